//! Reads and moves HEAD, and detects unfinished operations such as a rebase.

use anyhow::{Result, bail};
use bstr::{BStr, BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::Git;
use crate::core::CommitId;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub commit: CommitId,
    /// The full name of the branch; `None` when detached.
    pub branch: Option<BString>,
}

impl Head {
    /// What to type after `git checkout` to get here.
    pub fn name(&self) -> &BStr {
        match &self.branch {
            Some(branch) => branch
                .strip_prefix(b"refs/heads/")
                .unwrap_or(branch)
                .as_bstr(),
            None => self.commit.as_str().into(),
        }
    }
}

impl Git {
    /// Returns `None` if the current branch has no commits yet.
    pub fn head(&self) -> Result<Option<Head>> {
        // `rev-parse --symbolic-full-name` could give both in one call, but that breaks if a tag is
        // named HEAD.
        let (branch, commit) = super::both(
            || self.call(&["symbolic-ref", "--quiet", "HEAD"]).optional(),
            || self.resolve("HEAD"),
        );
        let branch = branch?.map(|line| line.trim_ascii_end().into());
        match (commit?, branch) {
            (Some(commit), branch) => Ok(Some(Head { commit, branch })),
            (None, Some(_)) => Ok(None),
            (None, None) => bail!("HEAD names no commit"),
        }
    }

    /// The commit of the ref with this full `name`, if it exists.
    pub fn tip(&self, name: &[u8]) -> Result<Option<CommitId>> {
        let call = self.call(&["rev-parse", "--quiet", "--verify"]);
        Ok(call
            .arg(name.to_os_str_lossy())
            .optional()?
            .map(CommitId::new))
    }

    /// Whether the HEAD file shows that HEAD is detached at `commit`. This does not start git, so
    /// `false` may also mean that the file does not tell.
    pub fn is_plainly_at(&self, commit: &CommitId) -> bool {
        std::fs::read(self.git_dir.join("HEAD")).is_ok_and(|text| CommitId::new(text) == *commit)
    }

    /// Points HEAD itself at `commit`, never a branch. Fails if HEAD is not at `expected`.
    pub fn detach(&self, commit: &CommitId, expected: Option<&CommitId>) -> Result<()> {
        self.call(&["update-ref", "--no-deref", "-m", "bisect-driver", "HEAD"])
            .arg(commit)
            .args(expected)
            .run()
    }

    pub fn attach(&self, branch: &[u8]) -> Result<()> {
        self.call(&["symbolic-ref", "-m", "bisect-driver: restore", "HEAD"])
            .arg(branch.to_os_str_lossy())
            .run()
    }

    /// An ordinary checkout, which fails rather than overwrite anything.
    pub fn switch(&self, name: &[u8]) -> Result<()> {
        self.call(&["checkout", "--quiet", "--no-overwrite-ignore"])
            .arg(name.to_os_str_lossy())
            .arg("--")
            .run()
    }

    /// Creates a ref for `commit` if no other ref reaches it, and returns the new ref's name.
    pub fn keep_if_unreferenced(&self, commit: &CommitId) -> Result<Option<String>> {
        if self.is_referenced(commit)? {
            return Ok(None);
        }
        // `git bisect reset` deletes every ref whose name begins with `refs/bisect`.
        let name = format!("refs/kept-by-bisect-driver/{}", commit.short());
        self.call(&["update-ref", &name]).arg(commit).run()?;
        Ok(Some(name))
    }

    /// The entries of the stash list, newest first.
    pub fn stashes(&self) -> Result<Vec<CommitId>> {
        self.call(&[
            "rev-list",
            "--ignore-missing",
            "--walk-reflogs",
            "refs/stash",
            "--",
        ])
        .commits()
    }

    /// The git command that has stopped halfway in this tree, if any.
    pub fn operation_in_progress(&self) -> Result<Option<&'static str>> {
        const MARKERS: [(&str, &str); 7] = [
            ("rebase-merge", "rebase"),
            ("rebase-apply/applying", "am"),
            ("rebase-apply", "rebase"),
            ("MERGE_HEAD", "merge"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
            ("sequencer", "cherry-pick"),
        ];
        // With the reftable backend, names such as `MERGE_HEAD` may be refs that are not files.
        let reftable = self.common_dir.join("reftable").exists();
        for (name, command) in MARKERS {
            let may_be_ref = reftable && name.ends_with("_HEAD");
            if self.git_dir.join(name).exists() || may_be_ref && self.resolve(name)?.is_some() {
                return Ok(Some(command));
            }
        }
        Ok(None)
    }
}
