//! Saves and restores a copy of the index, along with the objects and the shared index that it
//! refers to. Git does not know about the copy, so it might prune those.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::Git;
use crate::sys::files::{self, Survives};
use crate::sys::moves;

const INDEX: &str = "index";
const STAGED: &str = "staged.pack";

/// The files in `dir` that hold most of a split index.
fn shared_indexes(dir: &Path) -> Vec<PathBuf> {
    let mut found = files::children(dir);
    found.retain(|file| file.file_stem().is_some_and(|stem| stem == "sharedindex"));
    found
}

/// Copies `file` and keeps its modification time. Git uses the time of the index to decide which
/// entries it must compare by content.
fn save(file: &Path, copy: &Path) -> Result<()> {
    files::remove(copy)?;
    moves::copy(file, copy)?;
    let written = File::options().read(true).write(cfg!(windows)).open(copy);
    Ok(written?.sync_all()?)
}

impl Git {
    pub fn save_index(&self, store: &Path, may_have_staged: bool) -> Result<()> {
        if !self.index_file().exists() {
            return Ok(());
        }
        if may_have_staged {
            let call = self.call(&[
                "rev-list",
                "--single-worktree",
                "--objects",
                "--indexed-objects",
            ]);
            let staged = call.args(["^HEAD^{tree}", "--"]).bytes()?;
            let pack = self
                .call(&["pack-objects", "--quiet", "--stdout"])
                .input(staged)
                .bytes()?;
            files::replace(&store.join(STAGED), &pack, Survives::PowerLoss)?;
        }
        if !shared_indexes(&self.git_dir).is_empty() {
            let shared = self.call(&["rev-parse", "--shared-index-path"]).bytes()?;
            if let Some(name) = shared.trim_end().to_path_lossy().file_name() {
                save(&self.git_dir.join(name), &store.join(name))?;
            }
        }
        save(&self.index_file(), &store.join(INDEX))
    }

    /// Restores the index that was saved in `store`. It is safe to call this again after a crash.
    pub fn restore_index(&self, store: &Path) -> Result<()> {
        if !store.join(INDEX).exists() {
            return Ok(());
        }
        if store.join(STAGED).exists() {
            let pack = fs::read(store.join(STAGED))?;
            self.call(&["unpack-objects", "-q"]).input(pack).run()?;
        }
        for shared in shared_indexes(store) {
            fs::rename(&shared, self.git_dir.join(shared.strip_prefix(store)?))?;
        }
        Ok(fs::rename(store.join(INDEX), self.index_file())?)
    }
}
