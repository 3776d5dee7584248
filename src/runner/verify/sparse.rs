//! A commit that moves code out of a sparse checkout fails there, and only there.

use anyhow::Result;

use super::Ruling;
use crate::core::{Commit, Place, Reason};
use crate::runner::{Repository, Scheduler};

pub fn check(
    scheduler: &mut Scheduler,
    repository: &Repository,
    suspect: &Commit,
) -> Result<Option<Ruling>> {
    let evidence = scheduler.evidence();
    let git = repository.git;
    let Some(parent) = suspect.parents.first() else {
        return Ok(None);
    };
    if evidence.plan.place != Place::UsersTree || !git.is_sparse()? {
        return Ok(None);
    }
    let mut added = git.changes(&parent.tree(), &suspect.sha.tree())?;
    added.retain(|change| change.old.is_none());
    let hidden = git.outside_sparse_checkout(&added)?;
    if hidden.is_empty() {
        return Ok(None);
    }
    Ok(Some(Ruling::anywhere(
        Reason::SparseCheckout {
            suspect: suspect.clone(),
            hidden,
        },
        evidence,
    )))
}
