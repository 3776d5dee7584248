//! Writes and removes tracked files while another program may be saving them.
//!
//! Git writes only where no file is, and a file is moved out of its place before it is checked and
//! deleted.

use std::collections::BTreeSet;

use anyhow::Result;

use super::checkout::CheckoutFailed;
use super::displaced::Displaced;
use super::guarded::GuardedTree;
use crate::core::TreePath;
use crate::git::{Change, Entry};
use crate::sys::process::INSTANCE;
use crate::sys::stamp::Stamp;
use crate::sys::{files, moves};

/// Writes the missing files at `paths` from the index.
pub fn write(
    tree: &mut GuardedTree,
    displaced: &mut Displaced,
    paths: Vec<TreePath>,
) -> Result<()> {
    let written = match tree.is_temporary() {
        true => tree.git.force_checkout(&tree.at.tree),
        false => write_around_saves(tree, displaced, paths),
    };
    tree.index = Stamp::of(&tree.git.index_file());
    Ok(written.map_err(CheckoutFailed)?)
}

/// Keeps whatever has taken the place of one of these files, and tries again.
fn write_around_saves(
    tree: &GuardedTree,
    displaced: &mut Displaced,
    mut paths: Vec<TreePath>,
) -> Result<()> {
    let git = &tree.git;
    let mut shelf = tree.shelf();
    for _ in 0..100 {
        let Err(error) = git.check_out_files(&paths) else {
            return Ok(());
        };
        git.refresh_index()?;
        let unwritten = BTreeSet::from_iter(really_edited(tree, git.edited()?));
        // On a disk that ignores case, two names in one commit may share a place.
        let is_shared = |path: &TreePath| {
            files::is_present(&git.root, path) && files::as_spelled(&git.root, path) != *path
        };
        paths.retain(|path| unwritten.contains(path) && !is_shared(path));
        let obstacles: Vec<_> = paths
            .iter()
            .filter_map(|path| files::obstacle(&git.root, path))
            .collect();
        if obstacles.is_empty() && !paths.is_empty() {
            return Err(error);
        }
        obstacles
            .iter()
            .try_for_each(|path| displaced.evict(tree, path, &mut shelf))?;
    }
    git.check_out_files(&paths)
}

/// Deletes a tracked file that had this `stamp` before the last sweep found it unchanged. If it
/// was saved since, it is kept.
pub fn remove(tree: &GuardedTree, path: &TreePath, stamp: Option<Stamp>) -> Result<()> {
    let place = path.under(tree.root());
    if !files::is_present(tree.root(), path) {
        return Ok(());
    } else if files::is_dir(&place) || tree.is_temporary() {
        return tree.shelf().take(&place, path);
    }
    // No save can reach the file under this name. After a crash it is kept as an untracked file.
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

/// Git also reports a file as edited when its line endings disagree with the commit's
/// attributes. This leaves those out.
pub fn really_edited(tree: &GuardedTree, mut edited: Vec<TreePath>) -> Vec<TreePath> {
    // Git fails on a file that is being written, which is an edit too.
    let untouched = tree
        .git
        .exact_copies(&tree.at.tree, &edited, |path| path.under(tree.root()))
        .unwrap_or_default();
    edited.retain(|path| !untouched.covers(path));
    edited
}
