//! Puts a commit in a tree where the steps can run.

mod backups;
mod bytecode;
mod checkout;
mod displaced;
mod fresh;
mod guarded;
mod ignore_rules;
mod ignored_changes;
mod initial;
mod isolation;
mod kept;
mod leftovers;
mod migration;
mod modes;
mod originals;
mod output;
mod recover;
mod restore;
mod storage;
mod submodules;
mod tracked;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;

pub use backups::{Backups, Unprotected};
pub use checkout::Checkout;
pub use guarded::GuardedTree;
pub use ignored_changes::{IgnoredChanges, old_output_in};
pub use initial::{InitialState, TreeStatus};
pub use isolation::Isolation;
pub use kept::Kept;
pub use output::Survey;
pub use recover::{clear_stale_locks, is_unrestored, recover};
pub use restore::restore;
pub use storage::SUFFIX;

use crate::core::{CommitId, Location, Output, Plan, Position, TreePath, Unprepared};
use crate::ecosystem::bytecode::sleep_until_next_second;
use crate::ecosystem::python::ImportLog;
use crate::git::Git;
use checkout::CheckoutFailed;
use leftovers::BuildOutput;

pub struct Workspace {
    root: PathBuf,
    /// `None` when the commands fetch what they need by themselves.
    checkout: Option<Checkout>,
    /// Where the commands run.
    directory: TreePath,
    current: Option<Position>,
    built: Option<BuildOutput>,
    last_build: Option<SystemTime>,
    /// Redirects paths away from the user's tree. It is set only for a temporary worktree.
    isolation: Option<Arc<Isolation>>,
    has_checked_links: bool,
    is_one_of_several: bool,
}

impl Workspace {
    /// `root` is used only if there is no `checkout`.
    pub fn new(
        root: &std::path::Path,
        checkout: Option<Checkout>,
        plan: &Plan,
        isolation: Option<Arc<Isolation>>,
    ) -> Self {
        Self {
            root: checkout.as_ref().map_or(root, Checkout::root).to_owned(),
            checkout,
            directory: plan.directory.clone(),
            current: None,
            built: None,
            last_build: None,
            isolation,
            has_checked_links: false,
            is_one_of_several: plan.jobs > 1,
        }
    }

    pub fn root(&self) -> &std::path::Path {
        &self.root
    }

    pub fn directory(&self) -> PathBuf {
        self.directory.under(&self.root)
    }

    /// Returns the `Git` that runs in this workspace, or `None` if the workspace has no checkout.
    pub fn git(&self) -> Option<&Git> {
        self.checkout.as_ref().map(Checkout::git)
    }

    /// Returns the environment variables that the commands get in addition to the driver's own.
    pub fn environment(&self) -> Result<Vec<(OsString, OsString)>> {
        match self.isolation.as_ref().zip(self.checkout.as_ref()) {
            Some((isolation, checkout)) => isolation.environment(&self.root, &import_log(checkout)),
            None => Ok(Vec::new()),
        }
    }

    /// Fails if the last round in this worktree may have tested the code of another tree.
    pub fn check_isolation(&mut self) -> Result<()> {
        let (Some(isolation), Some(checkout)) = (&self.isolation, &self.checkout) else {
            return Ok(());
        };
        if !std::mem::replace(&mut self.has_checked_links, true) {
            isolation.check_links(checkout.git(), &self.directory())?;
        }
        let name = crate::sys::files::temporary_prefix(&crate::sys::process::INSTANCE);
        if self.is_one_of_several {
            isolation.python.check_unshared(name.as_bytes())?;
        }
        isolation.check_imports(&self.root, &import_log(checkout))
    }

    /// Returns the paths that the commands have written in this tree, which a later build may
    /// reuse.
    pub fn output(&self) -> Result<Output> {
        let survey = self.checkout.as_ref().map(Survey::of).transpose()?;
        Ok(survey.unwrap_or_default().output())
    }

    /// Makes the next round build again.
    pub fn forget_build(&mut self) {
        self.built = None;
    }

    /// Removes all but the tracked files of this temporary worktree.
    pub fn empty(&mut self) -> Result<()> {
        self.built = None;
        self.checkout.iter().try_for_each(fresh::empty)
    }

    /// Links or copies into this temporary worktree the untracked and ignored files of `home` that
    /// a build at `location` needs. Both trees must be at the same commit.
    pub fn take_inputs(&self, home: &Self, location: Location) -> Result<()> {
        let Some(checkout) = &home.checkout else {
            return Ok(());
        };
        let survey = Survey::of(checkout)?;
        fresh::link_inputs(&home.root, &survey, &self.root)?;
        if location == Location::WithBackups {
            fresh::lay_in_backups(&home.root, checkout, &survey, &self.root)?;
        }
        // The commands may run in a build directory.
        Ok(std::fs::create_dir_all(self.directory())?)
    }

    /// Runs `install`, and notes what it writes.
    pub fn installing<T>(&self, install: impl FnOnce() -> Result<T>) -> Result<T> {
        let Some(checkout) = &self.checkout else {
            return install();
        };
        let began = checkout.tree.now()?;
        let result = install()?;
        output::note_installed(&checkout.tree, began).map(|()| result)
    }

    /// Returns the files that were checked out so recently that a remote machine may still have an
    /// older version in its cache.
    pub fn recently_written(&self) -> Vec<PathBuf> {
        // NFS caches files for up to a minute by default.
        let period = std::time::Duration::from_secs(300);
        self.checkout
            .iter()
            .flat_map(|checkout| checkout.written_within(period))
            .collect()
    }

    /// Returns the commit that this workspace was last prepared for.
    pub fn commit(&self) -> Option<&CommitId> {
        self.current.as_ref().map(|position| &position.commit)
    }

    pub fn is_built(&self) -> bool {
        self.built.is_some()
    }

    /// Prepares the tree for a round at `position`. The last build is reused if it was made at the
    /// same position and its output is unchanged. The error may be `Unprepared`.
    pub fn prepare(&mut self, position: Position) -> Result<()> {
        let in_place = self
            .current
            .replace(position.clone())
            .is_some_and(|current| current == position);
        self.built.take_if(|built| !in_place || !built.is_intact());
        let Some(checkout) = &mut self.checkout else {
            return Ok(());
        };
        if let Some(built) = &self.built {
            return checkout.tidy(built, checkout.tree.initial.between_probes());
        }
        checkout
            .put(&position)
            .map_err(|error| match error.downcast::<CheckoutFailed>() {
                Ok(failure) => Unprepared::CheckoutFailed {
                    cause: failure.to_string(),
                }
                .into(),
                Err(error) => error,
            })?;
        if let Some(time) = self.last_build.filter(|_| checkout.changed_python) {
            sleep_until_next_second(time);
        }
        Ok(())
    }

    /// Fails with `Unprepared` if the commit lacks the directory in which the commands run.
    pub fn check_directory(&self) -> Result<()> {
        if let (Some(checkout), Some(position)) = (&self.checkout, &self.current)
            && !self.directory.is_root()
            && self.built.is_none()
        {
            // Ignored files can keep a directory on disk that the commit does not have.
            let is_there = checkout
                .git()
                .has_directory(&position.tree, &self.directory)?
                || checkout.tree.initial.ignored.covers(&self.directory);
            if !is_there || !self.directory().is_dir() {
                return Err(Unprepared::NoDirectory {
                    path: self.directory.clone(),
                }
                .into());
            }
        }
        Ok(())
    }

    /// Returns the new HEAD if the steps have moved it. A commit that they made directly on top of
    /// the tested commit does not count as a move, unless a ref leads to it.
    pub fn moved_head(&mut self) -> Result<Option<CommitId>> {
        let (Some(checkout), Some(Position { commit, .. })) = (&self.checkout, &self.current)
        else {
            return Ok(None);
        };
        let git = checkout.git();
        if git.is_plainly_at(commit) {
            return Ok(None);
        }
        let Some(head) = git.resolve("HEAD")?.filter(|head| head != commit) else {
            return Ok(None);
        };
        if git.describe(&head)?.parents == std::slice::from_ref(commit)
            && !git.is_referenced(&head)?
        {
            return Ok(None);
        }
        self.built = None;
        Ok(Some(head))
    }

    /// Records what the build wrote, so that later rounds can reuse the build.
    ///
    /// Pass the time at which the build `ended` if the test has already run. If anything was
    /// written after that time, the test's output cannot be told from the build's, so the build is
    /// not reused.
    pub fn finish_build(&mut self, ran_steps: bool, ended: Option<SystemTime>) -> Result<()> {
        let mut output = BuildOutput::default();
        if let Some(checkout) = self.checkout.as_ref().filter(|_| ran_steps) {
            output.note(checkout)?;
            self.last_build = Some(SystemTime::now());
        }
        self.built = Some(output).filter(|output| ended.is_none_or(|time| output.predates(time)));
        Ok(())
    }
}

fn import_log(worktree: &Checkout) -> ImportLog {
    ImportLog(worktree.tree.store.join("python"))
}
