//! Moves the user's files out of the way of a commit's files.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::guarded::GuardedTree;
use super::kept::Shelf;
use super::submodules::Submodules;
use super::{bytecode, tracked};
use crate::core::TreePath;
use crate::git::Change;
use crate::sys::files;
use crate::sys::stamp::Stamp;

#[derive(Default)]
pub struct Displaced {
    /// The paths whose file is no longer the one that the user had there.
    pub replaced: BTreeSet<TreePath>,
    /// The stamp of each file that a checkout has put in the tree.
    pub placed: BTreeMap<TreePath, Stamp>,
    /// The user's ignored files that are stored with the originals while a commit needs their
    /// paths.
    aside: BTreeSet<TreePath>,
}

impl Displaced {
    /// Moves away or deletes whatever is at each changed path.
    pub fn make_room(
        &mut self,
        tree: &GuardedTree,
        submodules: &mut Submodules,
        changes: &[Change],
    ) -> Result<()> {
        for change in changes {
            if change.old.as_ref().is_some_and(|old| !old.is_submodule()) {
                self.vacate(tree, &change.path)?;
            }
        }
        let mut shelf = tree.shelf();
        for change in changes {
            let Some(new) = &change.new else { continue };
            if let Some(commit) = new.submodule()
                && submodules.want(&change.path, commit).is_some()
            {
                continue;
            }
            self.replaced.insert(change.path.clone());
            bytecode::clear(tree, &change.path)?;
            if let Some(obstacle) = files::obstacle(tree.root(), &change.path) {
                self.evict(tree, &files::as_spelled(tree.root(), &obstacle), &mut shelf)?;
            }
        }
        Ok(())
    }

    /// Updates the stamps of files that a build has touched without changing their content. The
    /// stamps are read before git is asked which files are edited, so that no save in between can
    /// be missed.
    pub fn note_touched(&mut self, tree: &GuardedTree, changes: &[Change]) -> Result<()> {
        let new_stamp = |change: &Change| {
            let placed = self.placed.get(&change.path)?;
            let stamp =
                Stamp::of(&change.path.under(tree.root())).filter(|stamp| stamp != placed)?;
            Some((change.path.clone(), stamp))
        };
        let mut touched: BTreeMap<_, _> = changes.iter().filter_map(new_stamp).collect();
        if !touched.is_empty() {
            for path in tree.git.edited()? {
                touched.remove(&path);
            }
            self.placed.append(&mut touched);
        }
        Ok(())
    }

    /// Removes a tracked file from the tree. If it is the user's original, it is stored for the
    /// restore.
    pub fn vacate(&mut self, tree: &GuardedTree, path: &TreePath) -> Result<()> {
        let is_original = self.replaced.insert(path.clone());
        bytecode::clear(tree, path)?;
        if is_original && files::is_present(tree.root(), path) {
            tree.originals.take(path)
        } else {
            tracked::remove(tree, path, self.placed.remove(path))
        }
    }

    /// Moves an untracked or ignored file or directory out of the way of a commit's file.
    pub fn evict(&mut self, tree: &GuardedTree, path: &TreePath, shelf: &mut Shelf) -> Result<()> {
        let root = tree.root().to_owned();
        let place = path.under(tree.root());
        let inside: Vec<_> = files::below(&place)
            .filter_map(|file| TreePath::within(&root, &file))
            .collect();
        let is_users = inside.iter().any(|file| tree.initial.ignored.covers(file));
        if is_users && tree.originals.stored.has_room_for(path) {
            self.aside.insert(path.clone());
            return tree.originals.take(path);
        } else if is_users && files::is_dir(&place) {
            inside
                .iter()
                .try_for_each(|file| self.evict(tree, file, shelf))?;
        }
        shelf.take(&place, path)
    }

    /// Moves each of the user's ignored files back as soon as its path is free, because the tests
    /// may need it.
    pub fn recall_aside(&mut self, tree: &GuardedTree) -> Result<()> {
        for path in self.aside.clone() {
            if files::is_vacant(tree.root(), &path) {
                tree.touch_originals(&path);
                tree.originals.give_back(&path, &mut tree.shelf())?;
                self.aside.remove(&path);
            }
        }
        Ok(())
    }
}
