//! `--dirty`: the user's uncommitted edits as an overlay.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Laid, pick};
use crate::core::{Pick, TreeId, TreePath, Unprepared};
use crate::git::{Favour, Git, range};

pub struct Edits(Pick);

impl Edits {
    /// Reads the uncommitted edits to `paths`. Returns `None` if `paths` is empty.
    pub fn read(git: &Git, paths: &[TreePath]) -> Result<Option<Self>> {
        if paths.is_empty() {
            return Ok(None);
        }
        let head = range::resolve(git, "HEAD")?;
        let tree = git.with_files_from_disk(&head.tree(), paths)?;
        Ok(Some(Self(Pick {
            commit: git.commit_on_top(&head, &tree)?,
            base: head.tree(),
        })))
    }

    pub fn fingerprint(&self) -> Value {
        json!(self.0.commit)
    }

    pub fn lay(&self, git: &Git, tree: TreeId) -> Result<TreeId, Unprepared> {
        let merged = pick::merge_around_conflicts(git, &self.0, &tree, Favour::Both);
        match merged.map_err(|error| Unprepared::CheckoutFailed {
            cause: format!("{error:#}"),
        })? {
            (_, paths) if !paths.is_empty() => Err(Unprepared::EditsConflict { paths }),
            (Laid::Changed(tree), _) => Ok(tree),
            (Laid::AlreadyThere | Laid::Conflict, _) => Ok(tree),
        }
    }
}
