//! Puts a commit in a tree where the steps can run.

mod bytecode;
mod checkout;
mod initial;
mod kept;
mod leftovers;
mod originals;
mod recover;
mod restore;
mod submodules;

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;

pub use checkout::Checkout;
pub use initial::{InitialState, TreeStatus};
pub use kept::Kept;

use crate::git::Git;
use crate::model::{CommitId, Plan, Position, TreePath, Unprepared};
use checkout::CheckoutFailed;
use leftovers::BuildOutput;

pub struct Workspace {
    git: Git,
    /// `None` when the commands fetch what they need by themselves.
    checkout: Option<Checkout>,
    /// Where the commands run.
    directory: TreePath,
    current: Option<Position>,
    built: Option<BuildOutput>,
    last_build: Option<SystemTime>,
}

impl Workspace {
    pub fn new(git: Git, checkout: Option<Checkout>, plan: &Plan) -> Self {
        Self {
            git,
            checkout,
            directory: plan.directory.clone(),
            current: None,
            built: None,
            last_build: None,
        }
    }

    pub fn directory(&self) -> PathBuf {
        self.directory.under(
            self.checkout
                .as_ref()
                .map_or(&self.git.root, Checkout::root),
        )
    }

    /// The repository as seen from this workspace.
    pub fn git(&self) -> &Git {
        self.checkout
            .as_ref()
            .map_or(&self.git, |checkout| &checkout.git)
    }

    pub fn is_built(&self) -> bool {
        self.built.is_some()
    }

    /// Readies the tree for a round at `position`, keeping its build if that is still whole.
    /// The error may be `Unprepared`.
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
            return checkout.tidy(built);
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
            bytecode::leave_second_of(time);
        }
        if !self.directory.is_root() {
            // Ignored files can keep a directory on disk that the commit does not have.
            let is_there = self.git.has_directory(&position.tree, &self.directory)?
                || checkout.initial().ignored.covers(&self.directory);
            if !is_there || !self.directory().is_dir() {
                return Err(Unprepared::NoDirectory {
                    path: self.directory.clone(),
                }
                .into());
            }
        }
        Ok(())
    }

    /// Where the steps have moved HEAD. A commit that they made on top of the one that they were
    /// given is no move.
    pub fn moved_head(&mut self) -> Result<Option<CommitId>> {
        let (Some(checkout), Some(Position { commit, .. })) = (&self.checkout, &self.current)
        else {
            return Ok(None);
        };
        let git = &checkout.git;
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

    /// Notes what the build made, so that later rounds can share it.
    ///
    /// If the test has run since the build `ended`, and has written anything, the two cannot be
    /// told apart.
    pub fn finish_build(&mut self, ran_steps: bool, ended: Option<SystemTime>) -> Result<()> {
        let mut output = BuildOutput::default();
        if let Some(checkout) = self.checkout.as_ref().filter(|_| ran_steps) {
            checkout.note_build_output(&mut output)?;
            self.last_build = Some(SystemTime::now());
        }
        self.built = Some(output).filter(|output| ended.is_none_or(|time| output.predates(time)));
        Ok(())
    }
}
