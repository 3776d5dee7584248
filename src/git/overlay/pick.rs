//! A cherry-pick between trees. Before version 2.40, git cannot do that without a working tree.

use std::collections::HashMap;

use anyhow::Result;

use super::{Laid, line_merge};
use crate::core::{CommitId, Pick, TreeId, TreePath};
use crate::git::{Change, Entry, Favour, File, Git};

/// Cherry-picks `pick` into `tree`, which is the tree of `onto` with any earlier layers applied.
pub fn lay(git: &Git, pick: &Pick, onto: &CommitId, tree: &TreeId, favour: Favour) -> Result<Laid> {
    if git.is_ancestor(&pick.commit, onto)? {
        Ok(Laid::AlreadyThere)
    } else {
        merge(git, pick, tree, favour)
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

/// Like `merge`, but leaves each conflicting file unchanged and merges the others. Also returns the
/// paths of the conflicting files.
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
    let moves = moves_of_edited_files(git, pick, &changes, &entries)?;
    let mut edits = Vec::new();
    for change in &changes {
        if moves.values().any(|arrival| arrival.path == change.path) {
            continue;
        }
        let from = renames.get(&change.path).unwrap_or(&change.path);
        let (to, new) = match moves.get(&change.path) {
            Some(arrival) => (&arrival.path, &arrival.new),
            None => (from, &change.new),
        };
        let ours = entries.get(from).cloned();
        let merged = match (&change.old, &ours, new) {
            _ if ours == *new || change.old == *new => Some(ours.clone()),
            _ if ours == change.old => Some(new.clone()),
            (Some(Entry::File(old)), Some(Entry::File(ours)), Some(Entry::File(new))) => {
                let is_executable = if old.is_executable == new.is_executable {
                    ours.is_executable
                } else {
                    new.is_executable
                };
                let merged = match git.merge_blobs(&ours.id, &old.id, &new.id, favour)? {
                    None if favour == Favour::Both => {
                        line_merge::merge(git, &ours.id, &old.id, &new.id)?
                    }
                    merged => merged,
                };
                merged.map(|id| Some(Entry::File(File { id, is_executable })))
            }
            _ => None,
        };
        let merged = match (merged, favour) {
            (Some(merged), _) => merged,
            (None, Favour::Neither | Favour::Both) => {
                conflicts.push(from.clone());
                continue;
            }
            (None, Favour::Ours) => continue,
            (None, Favour::Theirs) => new.clone(),
        };
        if to != from {
            edits.extend([(from.clone(), None), (to.clone(), merged)]);
        } else if merged != ours {
            edits.push((to.clone(), merged));
        }
    }
    let laid = if edits.is_empty() {
        Laid::AlreadyThere
    } else {
        Laid::Changed(git.edit_tree(tree, &edits)?)
    };
    Ok((laid, conflicts))
}

/// Finds the files that `pick` renames and that are also edited in `entries`. Maps the old path of
/// each file to the change that adds its new path.
fn moves_of_edited_files<'a>(
    git: &Git,
    pick: &Pick,
    changes: &'a [Change],
    entries: &HashMap<TreePath, Entry>,
) -> Result<HashMap<TreePath, &'a Change>> {
    let is_edited = |change: &&Change| {
        entries
            .get(&change.path)
            .is_some_and(|ours| Some(ours) != change.old.as_ref())
    };
    let removed: Vec<_> = changes
        .iter()
        .filter(|change| change.new.is_none())
        .filter(is_edited)
        .collect();
    if removed.is_empty() {
        return Ok(HashMap::new());
    }
    let renames = git.renames(&pick.base, &pick.commit.tree())?;
    let with_arrival = |removal: &Change| {
        let to = renames
            .get(&removal.path)
            .filter(|to| !entries.contains_key(to))?;
        Some((
            removal.path.clone(),
            changes.iter().find(|change| change.path == *to)?,
        ))
    };
    Ok(removed.into_iter().filter_map(with_arrival).collect())
}
