//! A copy of the index, with what it refers to. Git does not know of the copy, and may prune those.

use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::Git;
use crate::sys::files::{self, Survives};

const INDEX: &str = "index";
const STAGED: &str = "staged.pack";

/// The files in `dir` that hold most of a split index.
fn shared_indexes(dir: &Path) -> Vec<PathBuf> {
    let mut found = files::children(dir);
    found.retain(|file| file.file_stem().is_some_and(|stem| stem == "sharedindex"));
    found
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
                files::copy_durably(&self.git_dir.join(name), &store.join(name))?;
            }
        }
        Ok(files::copy_durably(&self.index_file(), &store.join(INDEX))?)
    }

    /// Can be repeated after a crash.
    pub fn restore_index(&self, store: &Path) -> Result<()> {
        if !store.join(INDEX).exists() {
            return Ok(());
        }
        if store.join(STAGED).exists() {
            let pack = std::fs::read(store.join(STAGED))?;
            self.call(&["unpack-objects", "-q"]).input(pack).run()?;
        }
        for shared in shared_indexes(store) {
            files::relocate(&shared, &self.git_dir.join(shared.strip_prefix(store)?))?;
        }
        files::relocate(&store.join(INDEX), &self.index_file())
    }
}
