//! A suspect whose change was taken back later cannot be what is wrong today.

use anyhow::Result;

use super::{Ruling, search_on_from};
use crate::core::search::Side;
use crate::core::{Commit, CommitId, Direction, Evidence, Purpose, Warning};
use crate::git::Git;
use crate::runner::strategy::Trial;
use crate::runner::{Repository, Scheduler};

/// Only this many of the commits after the suspect are read, and only this many of its files.
const MOST_COMMITS: usize = 5000;
const MOST_FILES: usize = 50;

pub fn check(
    scheduler: &mut Scheduler,
    repository: &Repository,
    suspect: &Commit,
) -> Result<Option<Ruling>> {
    let evidence = scheduler.evidence();
    let later = match known_to_be_old(evidence, suspect) {
        None if evidence.plan.confirmations > 0 => undoing(evidence, repository.git, suspect)?,
        known => known,
    };
    let Some(later) = later else { return Ok(None) };
    let side = match evidence
        .latest(&later)
        .filter(|_| evidence.estimate().is_none())
    {
        Some(latest) => evidence.side(latest),
        None => {
            scheduler
                .run(Trial::reusing(evidence.request(&later, Purpose::Verify)))?
                .side
        }
    };
    if side != Some(Side::Old) {
        return Ok(None);
    }
    scheduler.warn(Warning::ChangeUndone {
        suspect: suspect.sha.clone(),
        later: later.clone(),
    })?;
    search_on_from(scheduler, later, Side::Old).map(Some)
}

/// With several jobs, a commit after the suspect may have been seen without its change.
fn known_to_be_old(evidence: &Evidence, suspect: &Commit) -> Option<CommitId> {
    if evidence.estimate().is_some() || evidence.plan.direction == Direction::Fix {
        return None;
    }
    let range = &evidence.range;
    let mut later = range.descendants_of(std::slice::from_ref(&suspect.sha));
    later.intersect_with(&evidence.scope().nodes);
    let old = evidence
        .marks()
        .filter(|mark| evidence.side(mark) == Some(Side::Old));
    let newest = old
        .filter_map(|mark| range.node(mark.commit()))
        .filter(|&node| later[node])
        .max()?;
    Some(range.ids[newest].clone())
        .filter(|commit| *commit != suspect.sha && *commit != range.ends.new)
}

/// The newest commit that undoes all of the suspect's change, alone or along with other work.
fn undoing(evidence: &Evidence, git: &Git, suspect: &Commit) -> Result<Option<CommitId>> {
    let range = &evidence.range;
    // In a partial clone, reading those commits would fetch their files.
    let (Some(parent), false) = (suspect.parents.first(), git.is_partial()?) else {
        return Ok(None);
    };
    let changes = git.changes(&parent.tree(), &suspect.sha.tree())?;
    let paths: Vec<_> = changes
        .into_iter()
        .take(MOST_FILES)
        .map(|change| change.path)
        .collect();
    let mut later = range.descendants_of(std::slice::from_ref(&suspect.sha));
    later.intersect_with(&evidence.scope().nodes);
    let with_parent = |node: usize| match range.graph.parents(node) {
        [parent] if node + 1 < range.ids.len() => Some([&range.ids[node], &range.ids[*parent]]),
        _ => None,
    };
    let mut pairs = vec![[&suspect.sha, parent]];
    pairs.extend(
        later
            .ones()
            .skip(1)
            .take(MOST_COMMITS)
            .filter_map(with_parent),
    );
    if paths.is_empty() || pairs.len() == 1 {
        return Ok(None);
    }
    let edits = git.line_edits(&pairs, &paths)?;
    let [(_, own), others @ ..] = &edits[..] else {
        return Ok(None);
    };
    Ok(others
        .iter()
        .rfind(|(_, other)| other.undoes(own))
        .map(|(commit, _)| commit.clone()))
}
