//! A working tree, together with what is recorded about it on disk.
//!
//! All of this can be read back after a crash, and a restore needs nothing else.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, bail};
use bstr::ByteSlice;

use super::backups::Backups;
use super::initial::{InitialState, Owner};
use super::kept::{Kept, Shelf};
use super::originals::Originals;
use crate::core::{CommitId, Position, TreePath, Warning};
use crate::git::Git;
use crate::sys::files::{self, Survives};
use crate::sys::stamp::Stamp;

pub(super) const INITIAL_STATE_FILE: &str = "home.json";
/// This file lists each position that was checked out, one on a line. It exists from the first
/// checkout until the restore has removed the driver's files.
pub(super) const MOVES_FILE: &str = "moves";
/// The restore renames `MOVES_FILE` to this once the driver's files are gone from the tree. A
/// rename needs no free space.
pub(super) const RETURNING_FILE: &str = "returning";
/// This directory holds a store for each submodule.
pub(super) const STORES: &str = "submodules";

pub struct GuardedTree {
    pub(super) git: Git,
    /// The directory in which this tree's state is recorded.
    pub(super) store: PathBuf,
    pub(super) kept: Kept,
    pub initial: InitialState,
    pub(super) originals: Originals,
    /// The position that was recorded last.
    pub(super) at: Position,
    /// The stamp of the index as the driver last left it.
    pub(super) index: Option<Stamp>,
}

impl GuardedTree {
    pub(super) fn new(initial: InitialState, store: &Path, kept: Kept, at: Position) -> Self {
        Self {
            git: initial.git.clone(),
            store: store.to_owned(),
            originals: Originals::new(store, &initial.git.root),
            kept,
            initial,
            at,
            index: None,
        }
    }

    /// Opens the tree that `store` records. Returns `None` if the run ended before it recorded one.
    ///
    /// The tree is that of `around` or one of its submodules. It is looked up from `around`,
    /// because the repository may have been moved since.
    pub fn reopen(store: &Path, kept: Kept, around: &Git) -> Result<Option<Self>> {
        let Some(mut initial) = files::read_json::<InitialState>(&store.join(INITIAL_STATE_FILE))?
        else {
            if store.join(MOVES_FILE).exists()
                || !Originals::new(store, &around.root)
                    .stored
                    .paths()
                    .is_empty()
            {
                bail!("{} is missing", store.join(INITIAL_STATE_FILE).display());
            }
            return Ok(None);
        };
        let root = initial.place.under(&around.root);
        if initial.git.root != root {
            initial.git = around.submodule(&initial.place)?.unwrap_or_else(|| Git {
                git_dir: root.join(".git"),
                common_dir: root.join(".git"),
                root,
                bare: false,
            });
        }
        let at = positions(store)
            .and_then(|mut all| all.pop())
            .unwrap_or_else(|| Position::plain(&initial.head.commit));
        let kept = kept.for_submodule(&initial.place);
        Ok(Some(Self::new(initial, store, kept, at)))
    }

    /// Opens the submodules that the guard has to restore.
    pub fn recorded_submodules(&self) -> Result<Vec<Self>> {
        let mut stores = files::children(&self.store.join(STORES));
        stores.retain(|store| !store.to_string_lossy().ends_with(files::TEMPORARY_SUFFIX));
        stores
            .iter()
            .filter_map(|store| Self::reopen(store, self.kept.clone(), &self.git).transpose())
            .collect()
    }

    pub fn root(&self) -> &Path {
        &self.git.root
    }

    /// Whether only the commands write in this tree, so that nothing in it need be kept.
    pub fn is_temporary(&self) -> bool {
        self.kept.run_dir.is_none()
    }

    pub fn shelf(&self) -> Shelf {
        self.kept.shelf(&self.at.commit)
    }

    pub fn record(&mut self, position: Position) -> Result<()> {
        let survives = if self.initial.owner == Owner::Users {
            Survives::PowerLoss
        } else {
            Survives::Readers
        };
        files::append_json(&self.store.join(MOVES_FILE), &position, survives)?;
        self.at = position;
        Ok(())
    }

    /// Returns the time on the clock of the tree's file system.
    pub fn now(&self) -> Result<SystemTime> {
        let file = self.store.join("now");
        files::remove(&file)?;
        Ok(std::fs::File::create(file)?.metadata()?.modified()?)
    }

    /// Points HEAD back at the recorded commit. If HEAD was detached at a commit that someone else
    /// made, that commit first gets a ref, so that it is not lost.
    pub fn reclaim_head(&self) -> Result<()> {
        let detached = self.git.head()?.filter(|head| head.branch.is_none());
        if detached
            .as_ref()
            .is_some_and(|head| head.commit == self.at.commit)
        {
            return Ok(());
        }
        if let Some(head) = detached.filter(|head| !self.has_visited(&head.commit)) {
            self.keep_if_unreferenced(&head.commit)?;
        }
        self.git.detach(&self.at.commit, None)
    }

    fn has_visited(&self, commit: &CommitId) -> bool {
        *commit == self.at.commit
            || positions(&self.store)
                .iter()
                .flatten()
                .any(|position| position.commit == *commit)
    }

    pub fn keep_if_unreferenced(&self, commit: &CommitId) -> Result<()> {
        let name = self.git.keep_if_unreferenced(commit)?;
        name.into_iter()
            .for_each(|name| self.kept.warnings.push(Warning::CommitKept { name }));
        Ok(())
    }

    /// Sets the modification time of the originals at and below `dir` to now. Otherwise `make`
    /// would keep the output that it built from other commits' versions of those files.
    pub fn touch_originals(&self, dir: &TreePath) {
        let stored = &self.originals.stored;
        for path in stored.paths().iter().filter(|path| path.starts_with(dir)) {
            let ignored = Some(path).filter(|path| self.initial.ignored.covers(path));
            Backups::touch(&self.store, &stored.place_of(path), ignored);
        }
    }
}

/// Reads the recorded moves. Returns `None` if the list is missing, empty or garbled, as after a
/// power cut.
pub(super) fn positions(store: &Path) -> Option<Vec<Position>> {
    let text = [MOVES_FILE, RETURNING_FILE]
        .iter()
        .find_map(|name| std::fs::read(store.join(name)).ok())?;
    let positions: Option<Vec<_>> = text
        .lines()
        .map(|line| serde_json::from_slice(line).ok())
        .collect();
    positions.filter(|positions| !positions.is_empty())
}
