//! Stores the files that the driver must remove from a tree, but that may be the user's work.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::storage::Storage;
use crate::core::{CommitId, TreePath, Warning};
use crate::sys::WarningQueue;
use crate::sys::files::{self, Survives};

/// A run's `kept` directory, as seen from one tree. Nothing in it is ever deleted.
#[derive(Clone)]
pub struct Kept {
    pub(super) warnings: WarningQueue,
    /// The run's directory. It is `None` for a temporary worktree, whose files need not be kept
    /// because only the commands write there.
    pub(super) run_dir: Option<PathBuf>,
    /// The path of this tree within the outermost tree, if it is a submodule.
    pub(super) prefix: TreePath,
}

/// One numbered directory inside `kept`. It is created when it is first needed.
pub struct Shelf {
    kept: Kept,
    commit: CommitId,
    dir: Option<PathBuf>,
}

impl Kept {
    pub fn in_run(run_dir: &Path, warnings: WarningQueue) -> Self {
        Self {
            run_dir: Some(run_dir.to_owned()),
            ..Self::nothing(warnings)
        }
    }

    pub fn nothing(warnings: WarningQueue) -> Self {
        Self {
            warnings,
            run_dir: None,
            prefix: TreePath::default(),
        }
    }

    pub fn dir_in(run_dir: &Path) -> PathBuf {
        run_dir.join("kept")
    }

    pub(super) fn for_submodule(&self, path: &TreePath) -> Self {
        Self {
            prefix: self.prefix.join(path),
            ..self.clone()
        }
    }

    /// Creates a new numbered directory inside `kept`, which only the user can access.
    pub(super) fn new_dir(run_dir: &Path, suffix: &str) -> Result<PathBuf> {
        files::create_private_dir(&Self::dir_in(run_dir))?;
        files::create_numbered(&Self::dir_in(run_dir), suffix)
    }

    pub fn shelf(&self, commit: &CommitId) -> Shelf {
        Shelf {
            kept: self.clone(),
            commit: commit.clone(),
            dir: None,
        }
    }
}

impl Shelf {
    fn dir(&mut self) -> Result<Option<PathBuf>> {
        if let (None, Some(run_dir)) = (&self.dir, &self.kept.run_dir) {
            self.dir = Some(Kept::new_dir(
                run_dir,
                &format!("-{}", self.commit.short()),
            )?);
        }
        Ok(self.dir.clone())
    }

    fn announce(&self) {
        let dir = self.kept.run_dir.as_deref().map(Kept::dir_in);
        dir.into_iter()
            .for_each(|dir| self.kept.warnings.push(Warning::FilesKept { dir }));
    }

    /// Moves `file`, whose path in its tree is `name`, into this directory. Empty directories are
    /// deleted instead, and so is anything from a temporary worktree.
    pub fn take(&mut self, file: &Path, name: &TreePath) -> Result<()> {
        ensure!(!name.is_root(), "a whole tree cannot be kept");
        if files::below(file).next().is_none() {
            files::remove_empty(file);
            return Ok(());
        }
        let storage = |dir: &PathBuf| Storage::new(dir.join("files"));
        let name = self.kept.prefix.join(name);
        self.dir.take_if(|dir| !storage(dir).has_room_for(&name));
        let Some(dir) = self.dir()? else {
            return files::remove(file);
        };
        let moved = storage(&dir).put(file, &name);
        if files::below(&dir).next().is_some() {
            self.announce();
        }
        moved
    }

    pub fn write_patch(&mut self, name: &str, patch: &[u8]) -> Result<()> {
        if !patch.is_empty()
            && let Some(dir) = self.dir()?
        {
            files::replace(&dir.join(name), patch, Survives::Readers)?;
            self.announce();
        }
        Ok(())
    }
}
