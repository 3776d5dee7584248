//! Writes and removes tracked files while another program may be saving them.
//!
//! Git writes into a staging directory, and each file is then moved into the tree by a rename that
//! replaces nothing. A file that is to be deleted is first renamed, and only then checked for
//! edits.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::Result;

use super::checkout::CheckoutFailed;
use super::displaced::Displaced;
use super::guarded::GuardedTree;
use crate::core::{BlobId, TreePath};
use crate::git::{Change, Entry};
use crate::sys::process::INSTANCE;
use crate::sys::stamp::Stamp;
use crate::sys::{files, moves};

/// The staging directory, which exists only during a checkout. It is at the top of the tree, so
/// that it is on the same file system as the tracked files.
pub const STAGING: &str = ".bisect-driver-checkout";

/// Writes the missing files at `paths` from the index. The `verbatim` files are written without
/// git's filters.
pub fn write(
    tree: &mut GuardedTree,
    displaced: &mut Displaced,
    paths: &[TreePath],
    verbatim: &[(TreePath, BlobId)],
) -> Result<()> {
    let staging = tree.root().join(STAGING);
    let written = if tree.is_temporary() {
        let git = &tree.git;
        git.force_checkout(&tree.at.tree)
            .and_then(|()| git.undo_filters(&git.root, verbatim))
    } else if paths.is_empty() {
        Ok(())
    } else {
        let git = tree.git.clone();
        let placed = git
            .check_out_files(paths, STAGING)
            .and_then(|()| git.undo_filters(&staging, verbatim))
            .and_then(|()| {
                paths
                    .iter()
                    .try_for_each(|path| place(tree, displaced, &staging, path))
            });
        files::remove(&staging)?;
        placed.and_then(|()| git.refresh_index())
    };
    tree.index = Stamp::of(&tree.git.index_file());
    Ok(written.map_err(CheckoutFailed)?)
}

/// Moves one file from `staging` into the tree. Anything that has appeared at its path in the
/// meantime is moved away and kept.
fn place(
    tree: &GuardedTree,
    displaced: &mut Displaced,
    staging: &Path,
    path: &TreePath,
) -> Result<()> {
    let [from, to] = [staging, tree.root()].map(|root| path.under(root));
    // On a disk that ignores case, two names in one commit may share a file.
    let Some(stamp) = Stamp::of(&from) else {
        return Ok(());
    };
    for _ in 0..100 {
        if let Some(obstacle) = files::obstacle(tree.root(), path) {
            displaced.evict(tree, &obstacle, &mut tree.shelf())?;
        }
        match moves::file(&from, &to) {
            Err(error) if moves::failed_with(&error, ErrorKind::AlreadyExists) => {}
            other => {
                displaced.placed.insert(path.clone(), stamp);
                return other;
            }
        }
    }
    moves::file(&from, &to)
}

/// Deletes a tracked file. `stamp` is a stamp that the file had while it was known to be unedited.
/// If it has been edited since, it is moved to the `kept` directory instead.
pub fn remove(tree: &GuardedTree, path: &TreePath, stamp: Option<Stamp>) -> Result<()> {
    let place = path.under(tree.root());
    if !files::is_present(tree.root(), path) {
        return Ok(());
    } else if files::is_dir(&place) || tree.is_temporary() {
        return tree.shelf().take(&place, path);
    }
    // Rename the file first, so that no editor can save to it between the check and the deletion.
    // After a crash, the renamed file is kept like any untracked file.
    let moved = place.with_file_name(format!(".{}old", files::temporary_prefix(&INSTANCE)));
    match moves::file(&place, &moved) {
        Err(_) if !files::exists(&place) => return Ok(()),
        other => other?,
    }
    let is_committed = || {
        let same = tree
            .git
            .exact_copies(&tree.at.tree, std::slice::from_ref(path), |_| moved.clone());
        same.is_ok_and(|same| same.covers(path))
    };
    if Stamp::of(&moved) == stamp || is_committed() {
        files::remove(&moved)
    } else {
        tree.shelf().take(&moved, path)
    }
}

pub fn remove_emptied_directories(tree: &GuardedTree, changes: &[Change]) {
    for change in changes.iter().filter(|change| change.new.is_none()) {
        let place = change.path.under(tree.root());
        if change.old.as_ref().is_some_and(Entry::is_submodule) {
            let _ = std::fs::remove_dir(&place);
        }
        if files::is_vacant(tree.root(), &change.path) {
            files::prune_above(&place, |dir| tree.initial.must_stay(dir));
        }
    }
}

/// Filters out of `edited` the files whose bytes match the commit. Git also reports a file as
/// edited when its line endings disagree with the commit's attributes.
pub fn really_edited(tree: &GuardedTree, mut edited: Vec<TreePath>) -> Vec<TreePath> {
    // Git fails on a file that is being written. All the files then count as edited.
    let untouched = tree
        .git
        .exact_copies(&tree.at.tree, &edited, |path| path.under(tree.root()))
        .unwrap_or_default();
    edited.retain(|path| !untouched.covers(path));
    edited
}
