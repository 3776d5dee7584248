//! The user's stash list, HEAD and `BISECT_HEAD`, which the commands can change from any tree.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::core::{CommitId, Plan, Warning};
use crate::git::{self, Git, Head};
use crate::sys::WarningQueue;

#[derive(Default, Serialize, Deserialize)]
pub struct Refs {
    stashes: Vec<CommitId>,
    /// HEAD at the start, or `None` if it was on a branch without commits.
    head: Option<Head>,
    /// The starting state of `BISECT_HEAD`. It is recorded only if the probes may set that ref.
    #[serde(default)]
    pub bisect: Option<BisectHead>,
}

#[derive(Serialize, Deserialize)]
pub struct BisectHead {
    commit: Option<CommitId>,
    was_bisecting: bool,
}

impl BisectHead {
    /// Resets `BISECT_HEAD` to its starting value. Does nothing if the user has begun or ended a
    /// bisect since a crash.
    pub fn restore(&self, git: &Git) -> Result<()> {
        if git.is_bisecting() != self.was_bisecting || git.bisect_head() == self.commit {
            return Ok(());
        }
        git.set_bisect_head(self.commit.as_ref())
    }
}

impl Refs {
    pub fn read(git: &Git, plan: &Plan) -> Result<Self> {
        let (stashes, head) = git::both(|| git.stashes(), || git.head());
        Ok(Self {
            stashes: stashes?,
            head: head?,
            bisect: (!plan.checks_out()).then(|| BisectHead {
                commit: git.bisect_head(),
                was_bisecting: git.is_bisecting(),
            }),
        })
    }

    /// Creates a ref for each stash that is no longer in the stash list, as after `git stash pop`
    /// in a script.
    pub fn keep_dropped_stashes(&self, git: &Git, warnings: &WarningQueue) -> Result<()> {
        if self.stashes.is_empty() {
            return Ok(());
        }
        let left = git.stashes()?;
        for stash in self.stashes.iter().filter(|stash| !left.contains(stash)) {
            if git.resolve(stash.as_str())?.is_some()
                && let Some(name) = git.keep_if_unreferenced(stash)?
            {
                warnings.push(Warning::StashKept { name });
            }
        }
        Ok(())
    }

    /// Creates a ref for the starting commit if it has become unreachable, as after
    /// `git reset --hard "$BISECT_COMMIT"` in a script.
    fn keep_starting_commit(&self, git: &Git, warnings: &WarningQueue) -> Result<()> {
        let Some(start) = self.head.as_ref().filter(|start| start.branch.is_some()) else {
            return Ok(());
        };
        if git.resolve(start.commit.as_str())?.is_some()
            && let Some(name) = git.keep_if_unreferenced(&start.commit)?
        {
            warnings.push(Warning::CommitKept { name });
        }
        Ok(())
    }

    /// Under `--no-checkout`, undoes the checkouts that the commands made by themselves. After a
    /// crash the user `may_have_moved_on`, so HEAD is then left alone if it is on a branch.
    pub fn return_head(
        &self,
        git: &Git,
        may_have_moved_on: bool,
        warnings: &WarningQueue,
    ) -> Result<()> {
        let (Some(start), Some(now)) = (&self.head, git.head()?) else {
            return Ok(());
        };
        if now == *start || may_have_moved_on && now.branch.is_some() {
            return Ok(());
        }
        if now.branch.is_none()
            && let Some(name) = git.keep_if_unreferenced(&now.commit)?
        {
            warnings.push(Warning::CommitKept { name });
        }
        if now.branch.is_none() || now.branch != start.branch {
            git.switch(start.name())
                .with_context(|| format!("HEAD cannot go back to {}", start.name()))?;
        }
        if let Some(now) = git.head()?.filter(|now| now != start) {
            warnings.push(Warning::BranchMoved {
                branch: start.name().to_string(),
                tip: now.commit,
            });
            self.keep_starting_commit(git, warnings)?;
        }
        Ok(())
    }
}
