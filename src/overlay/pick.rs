//! A cherry-pick between trees. Git's own needs a working tree before 2.40.

use anyhow::Result;

use super::Laid;
use crate::git::{Change, Entry, Favour, File, Git};
use crate::model::{CommitId, Pick, TreeId, TreePath};

/// `tree` is that of `onto`, with the layers so far.
pub fn lay(git: &Git, pick: &Pick, onto: &CommitId, tree: &TreeId) -> Result<Laid> {
    if git.is_ancestor(&pick.commit, onto)? {
        Ok(Laid::AlreadyThere)
    } else {
        merge(git, pick, tree, Favour::Neither)
    }
}

pub fn merge(git: &Git, pick: &Pick, tree: &TreeId, favour: Favour) -> Result<Laid> {
    let (laid, conflicts) = merge_around_conflicts(git, pick, tree, favour)?;
    Ok(if conflicts.is_empty() {
        laid
    } else {
        Laid::Conflict
    })
}

/// Leaves each file that conflicts as it is, and names it.
pub fn merge_around_conflicts(
    git: &Git,
    pick: &Pick,
    tree: &TreeId,
    favour: Favour,
) -> Result<(Laid, Vec<TreePath>)> {
    let mut conflicts = Vec::new();
    let changes = git.changes(&pick.base, &pick.commit.tree())?;
    let entries = git.entries(tree)?;
    let is_missing = |change: &Change| change.old.is_some() && !entries.contains_key(&change.path);
    let renames = if changes.iter().any(is_missing) {
        git.renames(&pick.base, tree)?
    } else {
        Default::default()
    };
    let mut edits = Vec::new();
    for Change { path, old, new } in changes {
        let path = renames.get(&path).cloned().unwrap_or(path);
        let ours = entries.get(&path).cloned();
        let merged = match (&old, &ours, &new) {
            _ if ours == new => continue,
            _ if ours == old => Some(new.clone()),
            (Some(Entry::File(old)), Some(Entry::File(ours)), Some(Entry::File(new))) => {
                let is_executable = if old.is_executable == new.is_executable {
                    ours.is_executable
                } else {
                    new.is_executable
                };
                git.merge_blobs(&ours.id, &old.id, &new.id, favour)?
                    .map(|id| Some(Entry::File(File { id, is_executable })))
            }
            _ => None,
        };
        let merged = match (merged, favour) {
            (Some(merged), _) => merged,
            (None, Favour::Neither) => {
                conflicts.push(path);
                continue;
            }
            (None, Favour::Ours) => continue,
            (None, Favour::Theirs) => new,
        };
        if merged != ours {
            edits.push((path, merged));
        }
    }
    let laid = if edits.is_empty() {
        Laid::AlreadyThere
    } else {
        Laid::Changed(git.edit_tree(tree, &edits)?)
    };
    Ok((laid, conflicts))
}
