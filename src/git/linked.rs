//! Adds and removes linked worktrees.

use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use super::Git;
use crate::core::CommitId;
use crate::sys::files;

impl Git {
    /// Adds a linked worktree without checking out any files. It does not inherit a sparse
    /// checkout.
    pub fn add_worktree(&self, place: &Path, commit: &CommitId) -> Result<Self> {
        self.call(&["worktree", "add", "--quiet", "--detach", "--no-checkout"])
            .arg(place)
            .arg(commit)
            .run()?;
        let worktree = Self::open_dependent(place)?;
        files::remove(&worktree.git_dir.join("info/sparse-checkout")).map(|()| worktree)
    }

    /// Gives this new worktree the sparse-checkout patterns of `other`, if that is sparse.
    pub fn copy_sparse_patterns(&self, other: &Self) -> Result<()> {
        if other.is_sparse()? {
            let [from, to] = [other, self].map(|git| git.git_dir.join("info/sparse-checkout"));
            std::fs::create_dir_all(self.git_dir.join("info"))?;
            std::fs::copy(from, to)?;
        }
        Ok(())
    }

    /// Unregisters the worktrees whose path contains `part`. `git worktree prune` would also remove
    /// the user's stale worktrees.
    pub fn forget_worktrees(&self, part: &std::ffi::OsStr) -> Result<()> {
        let register = self.common_dir.join("worktrees");
        for entry in files::children(&register) {
            if std::fs::read(entry.join("gitdir"))
                .is_ok_and(|path| path.contains_str(part.as_encoded_bytes()))
            {
                files::remove(&entry)?;
            }
        }
        let _ = std::fs::remove_dir(register);
        Ok(())
    }
}
