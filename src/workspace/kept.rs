//! Where files go that the driver must clear away but cannot prove to be its own.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::files::{self, Survives};
use crate::git::{Oid, TreePath};
use crate::problem::Caution;
use crate::ui;

/// A run's `kept` directory. Nothing in it is ever deleted.
#[derive(Clone)]
pub struct Kept {
    dir: Option<PathBuf>,
}

/// One numbered directory in it, made when first needed.
pub struct Shelf {
    kept: Kept,
    commit: Oid,
    dir: Option<PathBuf>,
}

impl Kept {
    pub fn in_run(run_dir: &Path) -> Self {
        Self { dir: Some(Self::dir_in(run_dir)) }
    }

    /// For a temporary worktree, in which only the commands write.
    pub fn nothing() -> Self {
        Self { dir: None }
    }

    pub fn dir_in(run_dir: &Path) -> PathBuf {
        run_dir.join("kept")
    }

    pub fn shelf(&self, commit: &Oid) -> Shelf {
        Shelf { kept: self.clone(), commit: commit.clone(), dir: None }
    }
}

impl Shelf {
    fn dir(&mut self) -> Result<Option<PathBuf>> {
        if let (None, Some(kept)) = (&self.dir, &self.kept.dir) {
            self.dir = Some(files::create_numbered(kept, &format!("-{}", self.commit.short()))?);
            let message = format!("files that appeared or changed during the run are kept in\n  {}", kept.display());
            ui::warn(Caution::FilesKept, message);
        }
        Ok(self.dir.clone())
    }

    /// Moves `file`, known in its tree as `name`, onto the shelf.
    pub fn take(&mut self, file: &Path, name: &TreePath) -> Result<()> {
        if self.dir.as_ref().is_some_and(|dir| !files::is_vacant(&dir.join("files"), name)) {
            self.dir = None;
        }
        self.dir()?.map_or_else(|| files::remove(file), |dir| files::relocate(file, &name.under(&dir.join("files"))))
    }

    pub fn write_patch(&mut self, name: &str, patch: &[u8]) -> Result<()> {
        if patch.is_empty() {
            return Ok(());
        }
        self.dir()?.map_or(Ok(()), |dir| files::replace(&dir.join(name), patch, Survives::Readers))
    }
}
