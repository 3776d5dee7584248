//! The temporary worktrees of one run.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::core::{CommitId, Warning, any_path};
use crate::ecosystem::python::Environments;
use crate::git::Git;
use crate::guard::tree::{Checkout, InitialState, Kept};
use crate::sys::WarningQueue;
use crate::sys::files;
use crate::sys::process::INSTANCE;

/// A directory of temporary worktrees. This is saved to disk before any worktree is made, so that a
/// restore finds them all.
#[derive(Clone, Serialize, Deserialize)]
pub struct Worktrees {
    #[serde(with = "any_path")]
    dir: PathBuf,
    /// The nearest ancestor of `dir` that the driver did not create.
    #[serde(with = "any_path")]
    existing: PathBuf,
    /// The Python environments into which a command may install one of the worktrees.
    #[serde(default)]
    python: Environments,
}

impl Worktrees {
    pub fn new(parent: &Path, name: &str, python: Environments) -> Self {
        let existing = parent
            .ancestors()
            .find(|dir| dir.exists())
            .unwrap_or(parent)
            .to_owned();
        Self {
            dir: parent.join(format!("{}{name}", files::temporary_prefix(&INSTANCE))),
            existing,
            python,
        }
    }

    pub fn exist(&self) -> bool {
        self.dir.exists()
    }

    /// Makes the worktree of worker `job`, with HEAD at `commit` and no files yet. Untracked and
    /// ignored files stay in it between probes as build output, unless it is `pristine`.
    pub fn add(
        &self,
        git: &Git,
        job: usize,
        commit: &CommitId,
        pristine: bool,
        kept: Kept,
    ) -> Result<Checkout> {
        let own = self.dir.join(job.to_string());
        files::create_private_dir(&own)
            .with_context(|| format!("cannot make {}", own.display()))?;
        let worktree = git.add_worktree(&own.join(name_of(git)), commit)?;
        let initial = InitialState {
            pristine,
            ..InitialState::borrowed(worktree, commit, Some(git.clone()))?
        };
        Checkout::borrow(initial, &own.join(".store"), kept)
    }

    /// If a command has installed one of the worktrees into a Python environment, points that
    /// environment at the user's tree instead. Returns the environment, and whether this worked.
    pub fn repoint_python(&self, git: &Git) -> Option<(PathBuf, bool)> {
        let name = self.dir.file_name().unwrap_or_default();
        let site = self.python.holding(name.as_encoded_bytes())?;
        let roots: Vec<_> = files::children(&self.dir)
            .iter()
            .map(|own| own.join(name_of(git)))
            .collect();
        Some((site, self.python.repoint(&roots, &git.root).is_ok()))
    }

    pub fn remove(&self, git: &Git, warnings: &WarningQueue) -> Result<()> {
        git.forget_worktrees(self.dir.file_name().unwrap_or_default())?;
        // A build that runs as root in a container leaves files that the user may not remove.
        if files::remove(&self.dir).is_err() {
            warnings.push(Warning::WorktreeLeft {
                dir: self.dir.clone(),
            });
        }
        files::prune_above(&self.dir, |dir| dir == self.existing);
        Ok(())
    }
}

/// Returns the name for a worktree's directory. It is that of the user's tree where possible,
/// because some builds take the project's name from the directory.
fn name_of(git: &Git) -> &std::ffi::OsStr {
    let name = git
        .root
        .file_name()
        .filter(|name| !name.as_encoded_bytes().starts_with(b"."));
    name.unwrap_or("tree".as_ref())
}
