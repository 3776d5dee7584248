//! Where files go that the driver must clear away but cannot prove to be its own.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::{CommitId, TreePath, Warning, WarningQueue};
use crate::sys::disguise;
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

    /// Keeps the `copy` of what the ignored file `name` held at the start. Returns where such
    /// copies are.
    pub(super) fn keep_earlier_version(
        &self,
        copy: &Path,
        name: &TreePath,
    ) -> Result<Option<PathBuf>> {
        let Some(kept) = &self.dir else {
            return Ok(None);
        };
        let is_free = |dir: &PathBuf| {
            !files::exists(&disguise::stored(&name.under(dir))) && files::is_vacant(dir, name)
        };
        let dir = (1..)
            .map(|number| kept.join(format!("ignored-{number}")))
            .find(is_free)
            .unwrap_or_default();
        files::create_private_dir(&dir)?;
        disguise::store(copy, &name.under(&dir)).map(|()| Some(dir))
    }

    /// Moves `file` to where it stays as long as the run's logs, in the place of any earlier one of
    /// this `name`.
    pub(super) fn keep_for_a_while(&self, file: &Path, name: &TreePath) -> Result<()> {
        let Some(kept) = &self.dir else {
            return files::remove(file);
        };
        let place = name.under(&kept.with_file_name("rebuilt"));
        files::remove(&place)?;
        disguise::store(file, &place)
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
        if self.dir.as_ref().is_some_and(|dir| {
            !files::is_vacant(&dir.join("files"), name)
                || files::exists(&disguise::stored(&name.under(&dir.join("files"))))
        }) {
            self.dir = None;
        }
        self.dir()?.map_or_else(
            || files::remove(file),
            |dir| disguise::store(file, &name.under(&dir.join("files"))),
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
