//! Where files go that the driver must clear away but cannot prove to be its own.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::{CommitId, TreePath, Warning, WarningQueue};
use crate::sys::files::{self, Survives};

/// A run's `kept` directory. Nothing in it is ever deleted.
#[derive(Clone)]
pub struct Kept {
    pub(super) warnings: WarningQueue,
    dir: Option<PathBuf>,
}

/// One numbered directory in it, made when first needed.
pub struct Shelf {
    kept: Kept,
    commit: CommitId,
    dir: Option<PathBuf>,
}

impl Kept {
    pub fn in_run(run_dir: &Path, warnings: WarningQueue) -> Self {
        Self {
            warnings,
            dir: Some(Self::dir_in(run_dir)),
        }
    }

    /// For a temporary worktree, in which only the commands write.
    pub fn nothing(warnings: WarningQueue) -> Self {
        Self {
            warnings,
            dir: None,
        }
    }

    pub fn dir_in(run_dir: &Path) -> PathBuf {
        run_dir.join("kept")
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
        if let (None, Some(kept)) = (&self.dir, &self.kept.dir) {
            self.dir = Some(files::create_numbered(
                kept,
                &format!("-{}", self.commit.short()),
            )?);
            self.kept
                .warnings
                .push(Warning::FilesKept { dir: kept.clone() });
        }
        Ok(self.dir.clone())
    }

    /// Moves `file`, known in its tree as `name`, onto the shelf.
    pub fn take(&mut self, file: &Path, name: &TreePath) -> Result<()> {
        if self
            .dir
            .as_ref()
            .is_some_and(|dir| !files::is_vacant(&dir.join("files"), name))
        {
            self.dir = None;
        }
        self.dir()?.map_or_else(
            || files::remove(file),
            |dir| files::relocate(file, &name.under(&dir.join("files"))),
        )
    }

    pub fn write_patch(&mut self, name: &str, patch: &[u8]) -> Result<()> {
        if patch.is_empty() {
            return Ok(());
        }
        self.dir()?.map_or(Ok(()), |dir| {
            files::replace(&dir.join(name), patch, Survives::Readers)
        })
    }
}
