//! Brings a user's tree back from what is recorded on disk. Every step can be repeated after a
//! crash.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Result, bail};
use bstr::ByteSlice;

use super::backups::Backups;
use super::checkout::{Checkout, INITIAL_STATE_FILE, MOVES_FILE};
use super::ignored_changes::IgnoredChanges;
use super::initial::{InitialState, Owner, TreeStatus};
use super::kept::Kept;
use super::leftovers::Untracked;
use super::originals::Originals;
use super::{ignore_rules, migration};
use crate::core::{CommitId, PathSet, Position, TreePath, Warning};
use crate::git::{self, Git};
use crate::sys::files;
use crate::sys::stamp::{self, Stamp};
use crate::sys::text;

/// The moves, renamed once the driver's files are gone. A rename needs no free space.
pub(super) const RETURNING_FILE: &str = "returning";

/// `None` if the list is missing, empty or garbled, as after a power cut.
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

impl Checkout {
    /// The tree that `store` records, if it got as far as recording one.
    ///
    /// It is the tree of `around`, or one of its submodules, wherever that is now.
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

    pub fn initial(&self) -> &InitialState {
        &self.initial
    }

    pub(super) fn has_visited(&self, commit: &CommitId) -> bool {
        *commit == self.at.commit
            || positions(&self.store)
                .iter()
                .flatten()
                .any(|position| position.commit == *commit)
    }

    pub(super) fn restore_submodule(self) -> Result<()> {
        self.restore(&|| ())
    }

    /// Calls `reinstall` once the files are back, in time to clear up after it.
    pub fn restore(mut self, reinstall: &dyn Fn()) -> Result<()> {
        self.submodules.clear();
        self.recorded_submodules()?
            .into_iter()
            .try_for_each(Self::restore_submodule)?;
        if self.initial.owner == Owner::Borrowed {
            return self.discard();
        }
        if self.store.join(MOVES_FILE).exists() {
            self.clear_own_files()?;
            std::fs::rename(self.store.join(MOVES_FILE), self.store.join(RETURNING_FILE))?;
        }
        self.touch_originals(&TreePath::default());
        migration::output_set_aside(&self.store, self.root()).give_back_all(&mut self.shelf())?;
        self.originals.give_back_all(&mut self.shelf())?;
        ignore_rules::unpin_rules(&self.git)?;
        let mut swept_at = self.store.join(INITIAL_STATE_FILE).metadata()?.modified()?;
        if self.store.join(RETURNING_FILE).exists() {
            swept_at = self.settle(reinstall)?;
            if !self.return_head()? {
                return files::remove_at_once(&self.store);
            }
        }
        self.verify(swept_at)?;
        files::remove_at_once(&self.store)
    }

    fn discard(mut self) -> Result<()> {
        if self.store.join(MOVES_FILE).exists() && self.git.git_dir.is_dir() {
            self.index = Stamp::of(&self.git.index_file());
            self.sweep(&Default::default(), Untracked::Go)?;
            files::remove(&self.store.join(MOVES_FILE))?;
        }
        files::remove(self.root())?;
        files::remove_at_once(&self.store)
    }

    fn clear_own_files(&mut self) -> Result<()> {
        let changes = self
            .git
            .changes(&self.at.tree, &self.initial.head.commit.tree())?;
        let mut ours: PathSet = changes.into_iter().map(|change| change.path).collect();
        ours.0.extend(self.originals.stored.paths());
        ours.0.extend(self.initial.unsettled.0.clone());
        let stamp = |path: &TreePath| (path.clone(), Stamp::of(&path.under(self.root())));
        let stamps: BTreeMap<_, _> = ours.0.iter().map(stamp).collect();
        self.sweep(&Default::default(), Untracked::Stay)?;
        for file in self.git.tracked()? {
            if let Some(stamp) = stamps
                .get(&file.path)
                .filter(|_| !file.entry.is_submodule())
            {
                self.remove_tracked(&file.path, *stamp)?;
            }
        }
        ours.0.iter().try_for_each(|path| self.clear_bytecode(path))
    }

    /// With the originals back: the index, the files that commands removed, and what only old
    /// commits ignored. Returns when the last sweep began.
    fn settle(&mut self, reinstall: &dyn Fn()) -> Result<SystemTime> {
        self.git.restore_index(&self.store)?;
        self.git.refresh_index()?;
        self.index = Stamp::of(&self.git.index_file());
        self.at = Position::plain(&self.initial.head.commit);
        self.git.detach(&self.at.commit, None)?;
        self.initial
            .outputs
            .0
            .extend(self.initial.unsettled.0.clone());
        self.restore_ignored_files(reinstall)?;
        let swept_at = self.now()?;
        self.tidy(&Default::default(), Untracked::Go)?;
        for dir in &self.initial.directories.0 {
            std::fs::create_dir_all(dir.under(self.root()))?;
        }
        self.initial.modes.restore(self.root());
        Ok(swept_at)
    }

    pub(super) fn restore_ignored_files(&self, reinstall: &dyn Fn()) -> Result<()> {
        let mut backups = Backups::open(&self.store)?;
        self.record_output(&backups)?;
        migration::add_copies(&mut backups, &self.store);
        let changes = IgnoredChanges {
            root: self.root(),
            backups,
            ignored: &self.initial.ignored,
            kept: &self.kept,
        };
        changes.put_back_deleted();
        reinstall();
        changes.keep_old_content(&self.installed())
    }

    /// Returns whether HEAD is at the very commit that it started on.
    fn return_head(&self) -> Result<bool> {
        let start = &self.initial.head;

        let Some(branch) = &start.branch else {
            return Ok(true);
        };
        match self.git.tip(branch)? {
            Some(tip) if tip == start.commit => self.git.attach(branch).map(|()| true),
            Some(tip) => {
                self.git.switch(start.name())?;
                self.kept.warnings.push(Warning::BranchMoved {
                    branch: start.name().to_string(),
                    tip,
                });
                Ok(false)
            }
            None => bail!(
                "the branch {0} was deleted during the run; `git branch {0} {1}` makes it again",
                start.name(),
                start.commit
            ),
        }
    }

    /// What was saved after `swept_at` is the user's new work, and no fault of the restore.
    fn verify(&self, swept_at: SystemTime) -> Result<()> {
        let git = &self.git;
        let (head, status) = git::both(|| git.head(), || git.status());
        if head?.as_ref() != Some(&self.initial.head) {
            bail!("HEAD is not back on {}", self.initial.head.name());
        }
        let is_expected = |path: &TreePath| {
            self.initial.outputs.covers(path)
                || self.initial.unsettled.covers(path)
                || stamp::last_change(&path.under(self.root())) >= Some(swept_at)
        };
        if status?.0.iter().all(is_expected) {
            return Ok(());
        }
        // The sweep has warned of each untracked file that it could not move.
        let untracked = PathSet::from_iter(git.untracked_files(false)?);
        let mut strange = TreeStatus::of(git)?.dirty;
        strange.retain(|path| !is_expected(path) && !untracked.covers(path));
        if !strange.is_empty() {
            bail!(
                "these files differ from the start:{}",
                text::listing(&strange)
            );
        }
        Ok(())
    }
}
