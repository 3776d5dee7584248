//! Where HEAD points, and what git has left half done there.

use anyhow::{Result, bail};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::Git;
use crate::model::CommitId;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub commit: CommitId,
    /// The full name of the branch; `None` when detached.
    pub branch: Option<String>,
}

impl Head {
    /// What to type after `git checkout` to get here.
    pub fn name(&self) -> &str {
        self.branch
            .as_deref()
            .map_or(self.commit.as_str(), |branch| {
                branch.trim_start_matches("refs/heads/")
            })
    }
}

impl Git {
    /// `None` on a branch without commits.
    pub fn head(&self) -> Result<Option<Head>> {
        let output = match self
            .call(&["rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--"])
            .bytes()
        {
            Err(_) if self.is_unborn()? => return Ok(None),
            output => output?,
        };
        let [commit, name, ..] = &output.lines().collect::<Vec<_>>()[..] else {
            bail!("git rev-parse printed an unexpected line");
        };
        let branch = (*name != b"HEAD").then(|| name.to_str_lossy().into_owned());
        Ok(Some(Head {
            commit: CommitId::new(commit),
            branch,
        }))
    }

    /// Whether HEAD is surely detached at `commit`, as seen without starting git.
    pub fn is_plainly_at(&self, commit: &CommitId) -> bool {
        std::fs::read(self.git_dir.join("HEAD")).is_ok_and(|text| CommitId::new(text) == *commit)
    }

    fn is_unborn(&self) -> Result<bool> {
        let is_on_branch = self
            .call(&["symbolic-ref", "--quiet", "HEAD"])
            .optional()?
            .is_some();
        Ok(is_on_branch && self.resolve("HEAD")?.is_none())
    }

    /// Points HEAD itself at `commit`, never a branch. Fails if HEAD is not at `expected`.
    pub fn detach(&self, commit: &CommitId, expected: Option<&CommitId>) -> Result<()> {
        self.call(&["update-ref", "--no-deref", "-m", "bisect-driver", "HEAD"])
            .arg(commit)
            .args(expected)
            .run()
    }

    pub fn attach(&self, branch: &str) -> Result<()> {
        self.call(&[
            "symbolic-ref",
            "-m",
            "bisect-driver: restore",
            "HEAD",
            branch,
        ])
        .run()
    }

    /// An ordinary checkout, which fails rather than overwrite anything.
    pub fn switch(&self, name: &str) -> Result<()> {
        self.call(&["checkout", "--quiet", "--no-overwrite-ignore", name, "--"])
            .run()
    }

    pub fn set_ref(&self, name: &str, commit: &CommitId) -> Result<()> {
        self.call(&["update-ref", name]).arg(commit).run()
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
        // Under reftable the names in capitals may be refs that are not files.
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
