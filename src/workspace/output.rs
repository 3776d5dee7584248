//! Sets the build output aside, so that a build starts from nothing, and brings it back.

use std::time::SystemTime;

use anyhow::Result;

use super::checkout::{Checkout, INITIAL_STATE_FILE};
use super::initial::InitialState;
use super::inventory;
use super::originals::Originals;
use crate::model::{PathSet, TreePath};
use crate::sys::files::{self, Survives};

/// Where the output waits, in the tree's store.
const DIRECTORY: &str = "output";

impl Checkout {
    /// When the tree was taken over, by its own file system's clock.
    pub(super) fn began(&self) -> Result<SystemTime> {
        Ok(self.store.join(INITIAL_STATE_FILE).metadata()?.modified()?)
    }

    fn waiting_output(&self) -> Originals {
        Originals::named(DIRECTORY, &self.store, self.root())
    }

    /// Returns the time on the clock of the tree's file system.
    pub(super) fn now(&self) -> Result<SystemTime> {
        let file = self.store.join("now");
        std::fs::write(&file, "now")?;
        Ok(file.metadata()?.modified()?)
    }

    /// What an install step has written `since` is no build output.
    pub(super) fn note_installed(&self, since: SystemTime) -> Result<()> {
        let known = self.installed();
        let written = inventory::written(&self.git, since)?;
        let mut new = written.iter().filter(|path| !known.covers(path));
        new.try_for_each(|path| {
            files::append_json(&self.store.join("installed"), path, Survives::Readers)
        })
    }

    pub(super) fn installed(&self) -> PathSet {
        files::read_json_lines(&self.store.join("installed"))
            .into_iter()
            .collect()
    }

    /// What the commands have written, in this invocation or before it was resumed.
    fn written(&self) -> Result<Vec<TreePath>> {
        let began = self.began()?;
        let mut pending = self.git.beside_the_commit()?;
        let mut written = Vec::new();
        while let Some(path) = pending.pop() {
            if self.has_replaced_below(&path) {
                // The checkouts have dated this directory.
                pending.extend(self.children_of(&path));
            } else if self.initial.earlier_output.covers(&path)
                || inventory::was_written(&path.under(self.root()), began)
            {
                written.push(path);
            }
        }
        Ok(written)
    }

    /// Returns whether there was any.
    pub(super) fn set_output_aside(&mut self) -> Result<bool> {
        let waiting = self.waiting_output();
        let cleared = waiting.taken_whole();
        let installed = self.installed();
        let mut output = self.written()?;
        output.retain(|path| {
            !installed.covers(path)
                && !self
                    .initial
                    .outputs
                    .0
                    .iter()
                    .any(|own| own.starts_with(path))
        });
        let mut pending = output.clone();
        while let Some(path) = pending.pop() {
            if path
                .prefixes()
                .any(|prefix| cleared.0.contains(&prefix) && waiting.holds(&prefix))
            {
                self.discard_rebuilt(&path)?;
            } else if waiting.has_room_for(&path) {
                waiting.take_whole(&path)?;
            } else {
                pending.extend(self.children_of(&path));
            }
        }
        let mut found = !output.is_empty();
        for submodule in self.submodules.values_mut() {
            found |= submodule.set_output_aside()?;
        }
        Ok(found)
    }

    /// Whatever was built since gives way.
    pub(super) fn bring_output_back(&mut self) -> Result<()> {
        let waiting = self.waiting_output();
        let listed = waiting.taken_whole().0;
        let tracked = if listed.is_empty() {
            Vec::new()
        } else {
            self.git.tracked()?
        };
        let claimed: PathSet = tracked
            .iter()
            .flat_map(|file| file.path.prefixes())
            .collect();
        for path in listed
            .iter()
            .filter(|path| waiting.holds(path) && !claimed.0.contains(path))
        {
            if files::is_present(self.root(), path) {
                self.discard_rebuilt(path)?;
            }
            if files::is_vacant(self.root(), path) {
                waiting.give_back(path)?;
            }
        }
        self.submodules
            .values_mut()
            .try_for_each(Self::bring_output_back)
    }

    /// At the end, with the user's commit in place. What cannot go back whole is merged in, or else
    /// kept.
    pub(super) fn return_all_output(&mut self) -> Result<()> {
        self.bring_output_back()?;
        self.hand_back_output()
    }

    /// After a crash, for a user who has moved on: overwrites nothing.
    pub(super) fn hand_back_output(&self) -> Result<()> {
        self.waiting_output().give_back_around(&mut self.shelf())
    }

    fn children_of(&self, path: &TreePath) -> Vec<TreePath> {
        let place = path.under(self.root());
        let children = if files::is_dir(&place) {
            files::children(&place)
        } else {
            Vec::new()
        };
        children
            .iter()
            .filter_map(|child| TreePath::within(self.root(), child))
            .collect()
    }

    /// The commands made this after its place was cleared. Should the user have done so, it is
    /// likely to be small.
    fn discard_rebuilt(&self, path: &TreePath) -> Result<()> {
        // A file of the user's may have come back here from among the originals.
        let InitialState {
            ignored,
            unsettled,
            outputs,
            ..
        } = &self.initial;
        let inside = [ignored, unsettled, outputs].into_iter().flat_map(|own| {
            own.0
                .range(path.clone()..)
                .take_while(|own| own.as_bytes().starts_with(path.as_bytes()))
        });
        let waiting = self.waiting_output();
        let mut back = inside.filter(|own| {
            own.starts_with(path) && !waiting.holds(own) && files::is_present(self.root(), own)
        });
        match back.next() {
            Some(own) if own == path => return Ok(()),
            Some(_) => {
                return self
                    .children_of(path)
                    .iter()
                    .try_for_each(|child| self.discard_rebuilt(child));
            }
            None => {}
        }
        let place = path.under(self.root());
        let size = |files: Vec<std::path::PathBuf>| {
            files
                .iter()
                .flat_map(|file| file.symlink_metadata())
                .map(|facts| facts.len())
                .sum()
        };
        if inventory::few_files(&place, 100)
            .map(size)
            .is_some_and(|size: u64| size <= 1 << 20)
        {
            self.kept.keep_for_a_while(&place, path)
        } else {
            files::remove(&place)
        }
    }
}
