//! After a crash: tells a tree that still waits for its restore from one that the user has taken
//! back.

use anyhow::{Context, Result};

use super::checkout::{Checkout, MOVES_FILE};
use super::initial::Owner;
use super::restore::{RETURNING_FILE, positions};
use super::{ignore_rules, migration};
use crate::core::{Position, TreePath};
use crate::git::Locks;
use crate::sys::files;

impl Checkout {
    /// Whether HEAD is where the driver left it, or on commits made on top of that.
    fn is_away(&self) -> Result<bool> {
        if !self.root().is_dir() {
            return Ok(false);
        }
        let Some(head) = self.git.head()?.filter(|head| head.branch.is_none()) else {
            return Ok(false);
        };
        if self.git.operation_in_progress()?.is_some() || self.git.is_users_bisect() {
            return Ok(false);
        }
        // Without the list, any detached HEAD may be the driver's doing.
        let Some(moves) = positions(&self.store) else {
            return Ok(true);
        };
        // A crash can fall between recording a move and making it.
        let is_recent = moves
            .iter()
            .rev()
            .take(2)
            .any(|position| position.commit == head.commit);
        let is_nearly_back =
            head.commit == self.initial.head.commit && self.store.join(RETURNING_FILE).exists();
        Ok(is_recent
            || is_nearly_back
            || self.git.is_ancestor(&self.at.commit, &head.commit)?
                && !self.git.is_referenced(&head.commit)?)
    }

    pub fn is_unrestored(&self) -> Result<bool> {
        self.recorded_submodules()?
            .iter()
            .try_fold(self.is_away()?, |any, own| Ok(any || own.is_unrestored()?))
    }

    /// Restores the tree, unless the user has moved on.
    pub fn recover(mut self, reinstall: &dyn Fn()) -> Result<()> {
        self.recorded_submodules()?
            .into_iter()
            .try_for_each(|submodule| submodule.recover(&|| ()))?;
        if self.initial.owner == Owner::Borrowed || self.is_away()? {
            self.git.clear_stale_locks(Locks::All)?;
            self.replace_lost_moves()?;
            return self.restore(reinstall);
        }
        // The crash may have cut off the first move of HEAD.
        self.git.clear_stale_locks(Locks::Brief)?;
        self.hand_back_originals()?;
        let output = migration::output_set_aside(&self.store, self.root());
        let mut shelf = self.shelf();
        for path in output.stored.paths() {
            output.give_back_or_keep(&path, &mut shelf)?;
        }
        if self.root().is_dir() {
            ignore_rules::unpin_rules(&self.git)?;
            self.restore_ignored_files(&|| ())?;
        }
        files::remove_at_once(&self.store)
    }

    /// Takes the tree to be HEAD's. Files that differ from that are then kept, not dropped.
    fn replace_lost_moves(&mut self) -> Result<()> {
        let is_returning = self.store.join(RETURNING_FILE).exists();
        if self.initial.owner == Owner::Borrowed || is_returning || positions(&self.store).is_some()
        {
            return Ok(());
        }
        let head = self.git.head()?.context("HEAD has no commit")?;
        // A commit that the user has made since must not pass for one that the driver visited.
        self.keep_if_unreferenced(&head.commit)?;
        files::remove(&self.store.join(MOVES_FILE))?;
        self.record(Position::plain(&head.commit))
    }

    /// Removes the locks that a killed git has left in this tree and its submodules.
    pub fn clear_stale_locks(&self) -> Result<()> {
        self.recorded_submodules()?
            .iter()
            .try_for_each(Self::clear_stale_locks)?;
        self.git.clear_stale_locks(Locks::All)
    }

    /// Overwrites nothing, and drops only what git can make again.
    fn hand_back_originals(&self) -> Result<()> {
        self.touch_originals(&TreePath::default());
        let paths = self.originals.stored.paths();
        let start = &self.initial.head.commit;
        let mut shelf = self.shelf();
        let committed = self.git.exact_copies(&start.tree(), &paths, |path| {
            self.originals.stored.place_of(path)
        })?;
        let is_at_start = self.git.head()?.is_some_and(|head| head.commit == *start);
        for path in &paths {
            if !committed.covers(path) || is_at_start && files::is_vacant(self.root(), path) {
                self.originals.give_back_or_keep(path, &mut shelf)?;
            }
        }
        Ok(())
    }
}
