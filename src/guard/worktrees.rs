//! The temporary worktrees of one run.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::git::Git;
use crate::model::{CommitId, Warning, WarningQueue, any_path};
use crate::sys::files;
use crate::workspace::{Checkout, Environments, InitialState, Kept};

/// Recorded before any is made, so that a restore finds them all.
#[derive(Serialize, Deserialize)]
pub struct Worktrees {
    #[serde(with = "any_path")]
    dir: PathBuf,
    /// The innermost directory around `dir` that the driver did not make.
    #[serde(with = "any_path")]
    existing: PathBuf,
    /// Where a command may install one of them.
    #[serde(default)]
    python: Environments,
}

impl Worktrees {
    pub fn new(parent: &Path, instance: &str, python: Environments) -> Self {
        let existing = parent
            .ancestors()
            .find(|dir| dir.exists())
            .unwrap_or(parent)
            .to_owned();
        Self {
            dir: parent.join(format!("{}trees", files::temporary_prefix(instance))),
            existing,
            python,
        }
    }

    pub fn exist(&self) -> bool {
        self.dir.exists()
    }

    /// The ignore rules of `commit` say what is build output, unless the tree is to be `pristine`.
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

    pub fn remove(&self, git: &Git, warnings: &WarningQueue) -> Result<()> {
        if let Some(site) = self
            .python
            .holding(self.dir.file_name().unwrap_or_default().as_encoded_bytes())
        {
            let roots: Vec<_> = files::children(&self.dir)
                .iter()
                .map(|own| own.join(name_of(git)))
                .collect();
            // The warning says how to mend it, should this fail.
            let _ = self.python.repoint(&roots, &git.root);
            warnings.push(Warning::SharedEnvironment { site });
        }
        git.forget_worktrees(self.dir.file_name().unwrap_or_default())?;
        files::remove(&self.dir)?;
        files::prune_above(&self.dir, |dir| dir == self.existing);
        Ok(())
    }
}

/// Some builds take their project's name from the directory.
fn name_of(git: &Git) -> &std::ffi::OsStr {
    let name = git
        .root
        .file_name()
        .filter(|name| !name.as_encoded_bytes().starts_with(b"."));
    name.unwrap_or("tree".as_ref())
}
