//! Makes submodules follow each commit. Each is a `Checkout` of its own, with the same guarantees.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::checkout::{Checkout, CheckoutFailed};
use super::guarded::{GuardedTree, STORES};
use super::initial::{InitialState, Owner, TreeStatus};
use super::restore::restore;
use crate::core::{CommitId, Position, TreePath};
use crate::git::{Change, Entry, Git};
use crate::sys::files;

#[derive(Default)]
pub struct Submodules {
    /// The submodule commits that the current position asks for.
    gitlinks: BTreeMap<TreePath, CommitId>,
    open: BTreeMap<TreePath, Checkout>,
    /// The user's submodules that are stored with the originals, because a checked-out commit lacks
    /// them.
    parked: BTreeSet<TreePath>,
}

impl Submodules {
    /// Records that the submodule at `path` should be at `commit`. Returns the commit that was
    /// wanted before.
    pub fn want(&mut self, path: &TreePath, commit: &CommitId) -> Option<CommitId> {
        self.gitlinks.insert(path.clone(), commit.clone())
    }

    pub fn is_open(&self, path: &TreePath) -> bool {
        self.open.contains_key(path)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Checkout> {
        self.open.values()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Checkout> {
        self.open.values_mut()
    }

    /// Removes from the tree each submodule that the next commit lacks.
    pub fn retire(&mut self, tree: &GuardedTree, changes: &[Change]) -> Result<()> {
        for change in changes
            .iter()
            .filter(|change| !change.new.as_ref().is_some_and(Entry::is_submodule))
        {
            let path = &change.path;
            if self.gitlinks.remove(path).is_none() {
                continue;
            }
            if let Some(submodule) = self.open.remove(path) {
                restore(submodule.tree, &|| false)?;
            }
            if tree.initial.submodules.0.contains(path) && !self.parked.contains(path) {
                tree.originals.take(path)?;
                self.parked.insert(path.clone());
            }
        }
        Ok(())
    }

    /// Puts each submodule of `tree` at the commit that is wanted.
    pub fn follow(&mut self, tree: &GuardedTree) -> Result<()> {
        for (path, commit) in self.gitlinks.clone() {
            let failed =
                |error: anyhow::Error| CheckoutFailed(error.context(format!("submodule {path}")));
            if !self.open.contains_key(&path) {
                let submodule = match self.open_one(tree, &path, &commit) {
                    // The user has not checked this submodule out, so the test may not need it.
                    Err(_) if tree.initial.dormant.0.contains(&path) => None,
                    opened => opened.map_err(failed)?,
                };
                self.open
                    .extend(submodule.map(|submodule| (path.clone(), submodule)));
            }
            if let Some(submodule) = self.open.get_mut(&path) {
                if submodule.tree.at.tree != commit.tree() {
                    let urls = || tree.git.module_urls(&tree.at.tree, &path);
                    submodule.git().obtain(&commit, urls).map_err(failed)?;
                }
                submodule.put(&Position::plain(&commit))?;
            }
        }
        Ok(())
    }

    fn open_one(
        &mut self,
        tree: &GuardedTree,
        path: &TreePath,
        commit: &CommitId,
    ) -> Result<Option<Checkout>> {
        let place = path.under(tree.root());
        if tree.initial.submodules.0.contains(path) {
            if self.parked.contains(path) {
                let _ = std::fs::remove_dir(&place);
                tree.originals.give_back(path, &mut tree.shelf())?;
                self.parked.remove(path);
            }
            let git = tree
                .git
                .submodule(path)?
                .context("its repository is gone")?;
            let mut status = TreeStatus::of(&git)?;
            status.initial.place = path.clone();
            return Checkout::occupy(status, &new_store(tree)?, tree.kept.for_submodule(path))
                .map(Some);
        }
        // Clone only into an empty directory. A sparse checkout may have left the directory out,
        // and a build may have filled it already.
        let is_unwanted =
            tree.initial.owner == Owner::Users && tree.initial.dormant.0.contains(path);
        if is_unwanted || !files::is_dir(&place) || !files::children(&place).is_empty() {
            return Ok(None);
        }
        let lender = tree.initial.lender.as_ref().unwrap_or(&tree.git);
        let Some(module) = tree.git.module_at(&tree.at.tree, path)? else {
            return Ok(None);
        };
        let local = lender.local_clone(&module, path)?;
        let git = Git::clone_into(&place, local.as_ref(), &module).with_context(|| {
            format!(
                "cannot clone it (`git config submodule.{}.update none` leaves it out)",
                module.name
            )
        })?;
        let initial = InitialState {
            place: path.clone(),
            pristine: tree.initial.pristine,
            ..InitialState::borrowed(git, commit, local)?
        };
        Checkout::borrow(initial, &new_store(tree)?, tree.kept.for_submodule(path)).map(Some)
    }
}

fn new_store(tree: &GuardedTree) -> Result<PathBuf> {
    files::create_numbered(&tree.store.join(STORES), "")
}
