//! Makes submodules follow each commit. Each is a `Checkout` of its own, with the same guarantees.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::checkout::{Checkout, CheckoutFailed};
use super::initial::{InitialState, Owner, TreeStatus};
use crate::core::{CommitId, Position, TreePath};
use crate::git::{Change, Entry, Git};
use crate::sys::files;

const STORES: &str = "submodules";

impl Checkout {
    fn new_store(&self) -> Result<PathBuf> {
        files::create_numbered(&self.store.join(STORES), "")
    }

    /// The submodules that the guard has to bring back.
    pub(super) fn recorded_submodules(&self) -> Result<Vec<Self>> {
        let mut stores = files::children(&self.store.join(STORES));
        stores.retain(|store| !store.to_string_lossy().ends_with(files::TEMPORARY_SUFFIX));
        stores
            .iter()
            .filter_map(|store| Self::reopen(store, self.kept.clone(), &self.git).transpose())
            .collect()
    }

    /// Clears the place of each submodule that the next commit lacks.
    pub(super) fn retire_submodules(&mut self, changes: &[Change]) -> Result<()> {
        for change in changes
            .iter()
            .filter(|change| !change.new.as_ref().is_some_and(Entry::is_submodule))
        {
            let path = &change.path;
            if self.gitlinks.remove(path).is_none() {
                continue;
            }
            if let Some(submodule) = self.submodules.remove(path) {
                submodule.restore_submodule()?;
            }
            if self.initial.submodules.0.contains(path) && !self.parked.contains(path) {
                self.originals.take(path)?;
                self.parked.insert(path.clone());
            }
        }
        Ok(())
    }

    pub(super) fn follow_submodules(&mut self) -> Result<()> {
        for (path, commit) in self.gitlinks.clone() {
            let failed =
                |error: anyhow::Error| CheckoutFailed(error.context(format!("submodule {path}")));
            if !self.submodules.contains_key(&path) {
                let submodule = match self.open_submodule(&path, &commit) {
                    // The user does without this one, so the test may not need it.
                    Err(_) if self.initial.dormant.0.contains(&path) => None,
                    opened => opened.map_err(failed)?,
                };
                self.submodules
                    .extend(submodule.map(|submodule| (path.clone(), submodule)));
            }
            if let Some(submodule) = self.submodules.get_mut(&path) {
                if submodule.at.tree != commit.tree() {
                    submodule.git.obtain(&commit).map_err(failed)?;
                }
                submodule.put(&Position::plain(&commit))?;
            }
        }
        Ok(())
    }

    fn open_submodule(&mut self, path: &TreePath, commit: &CommitId) -> Result<Option<Self>> {
        let place = path.under(self.root());
        if self.initial.submodules.0.contains(path) {
            if self.parked.contains(path) {
                let _ = std::fs::remove_dir(&place);
                self.originals.give_back(path, &mut self.shelf())?;
                self.parked.remove(path);
            }
            let git = self
                .git
                .submodule(path)?
                .context("its repository is gone")?;
            let mut status = TreeStatus::of(&git)?;
            status.initial.place = path.clone();
            return Self::occupy(status, &self.new_store()?, self.kept.for_submodule(path))
                .map(Some);
        }
        // A sparse checkout makes no directory, and a build may have filled it by itself.
        let is_unwanted =
            self.initial.owner == Owner::Users && self.initial.dormant.0.contains(path);
        if is_unwanted || !files::is_dir(&place) || !files::children(&place).is_empty() {
            return Ok(None);
        }
        let lender = self.initial.lender.as_ref().unwrap_or(&self.git);
        let Some(module) = self.git.module_at(&self.at.tree, path)? else {
            return Ok(None);
        };
        let local = lender.local_clone(&module, path)?;
        let git = Git::clone_into(&place, local.as_ref(), &module.url).with_context(|| {
            format!(
                "cannot clone it (`git config submodule.{}.update none` leaves it out)",
                module.name
            )
        })?;
        let initial = InitialState {
            place: path.clone(),
            pristine: self.initial.pristine,
            ..InitialState::borrowed(git, commit, local)?
        };
        Self::borrow(initial, &self.new_store()?, self.kept.for_submodule(path)).map(Some)
    }
}
