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
    pub dir: PathBuf,
}

/// One numbered directory in it, made when first needed.
pub struct Shelf {
    kept: Kept,
    commit: Oid,
    dir: Option<PathBuf>,
}

impl Kept {
    pub fn in_run(run_dir: &Path) -> Self {
        Self { dir: Self::dir_in(run_dir) }
    }

    pub fn dir_in(run_dir: &Path) -> PathBuf {
        run_dir.join("kept")
    }

    pub fn shelf(&self, commit: &Oid) -> Shelf {
        Shelf { kept: self.clone(), commit: commit.clone(), dir: None }
    }
}

impl Shelf {
    fn dir(&mut self) -> Result<PathBuf> {
        if let Some(dir) = &self.dir {
            return Ok(dir.clone());
        }
        let dir = files::create_numbered(&self.kept.dir, &format!("-{}", self.commit.short()))?;
        let message = format!("files that appeared or changed during the run are kept in {}", self.kept.dir.display());
        ui::warn(Caution::FilesKept, message);
        Ok(self.dir.insert(dir).clone())
    }

    /// Moves `file`, known in its tree as `name`, onto the shelf.
    pub fn take(&mut self, file: &Path, name: &TreePath) -> Result<()> {
        if self.dir.as_ref().is_some_and(|dir| !files::is_vacant(&dir.join("files"), name)) {
            self.dir = None;
        }
        files::relocate(file, &name.under(&self.dir()?.join("files")))
    }

    pub fn write_patch(&mut self, name: &str, patch: &[u8]) -> Result<()> {
        if patch.is_empty() {
            return Ok(());
        }
        files::replace(&self.dir()?.join(name), patch, Survives::Readers)
    }
}
