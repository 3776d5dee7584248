//! A cherry-pick between trees. Git's own needs a working tree before 2.40.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Laid;
use crate::git::{Change, Entry, Favour, Git, Oid};

/// The change from `base` to `commit`.
#[derive(Debug, Clone, PartialEq, Hash, Serialize, Deserialize)]
pub struct Pick {
    pub commit: Oid,
    pub base: Oid,
}

impl Pick {
    /// `tree` is that of `onto`, with the layers so far.
    pub fn lay(&self, git: &Git, onto: &Oid, tree: &Oid) -> Result<Laid> {
        if git.is_ancestor(&self.commit, onto)? {
            Ok(Laid::AlreadyThere)
        } else {
            self.merge(git, tree, Favour::Neither)
        }
    }

    pub fn merge(&self, git: &Git, tree: &Oid, favour: Favour) -> Result<Laid> {
        let (changes, entries) = (git.changes(&self.base, &self.commit)?, git.entries(tree)?);
        let is_missing = |change: &Change| change.old.is_some() && !entries.contains_key(&change.path);
        let renames = if changes.iter().any(is_missing) { git.renames(&self.base, tree)? } else { Default::default() };
        let mut edits = Vec::new();
        for Change { path, old, new } in changes {
            let path = renames.get(&path).cloned().unwrap_or(path);
            let ours = entries.get(&path).cloned();
            let merged = match (&old, &ours, &new) {
                _ if ours == new => continue,
                _ if ours == old => Some(new.clone()),
                (Some(old), Some(ours), Some(new)) if [old, ours, new].iter().all(|entry| entry.is_file()) => {
                    let mode = if old.mode == new.mode { ours.mode } else { new.mode };
                    git.merge_blobs(&ours.id, &old.id, &new.id, favour)?.map(|id| Some(Entry { mode, id }))
                }
                _ => None,
            };
            let merged = match (merged, favour) {
                (Some(merged), _) => merged,
                (None, Favour::Neither) => return Ok(Laid::Conflict),
                (None, Favour::Ours) => continue,
                (None, Favour::Theirs) => new,
            };
            if merged != ours {
                edits.push((path, merged));
            }
        }
        if edits.is_empty() { Ok(Laid::AlreadyThere) } else { git.edit_tree(tree, &edits).map(Laid::Changed) }
    }
}
