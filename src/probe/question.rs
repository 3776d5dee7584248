//! Implements `--ask`. The unanswered question is kept on disk, so that it survives a quit or a
//! reboot.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::{Ask, Reply, Undo};
use crate::core::{CommitId, ErrorCode, StepOutcome, Termination};
use crate::sys::files::{self, Survives};

#[derive(Debug, thiserror::Error)]
#[error("the person wants another look")]
pub struct Retry;

#[derive(Clone)]
pub struct Person {
    pub ask: Ask,
    pub run_dir: PathBuf,
}

fn note_in(run_dir: &Path) -> PathBuf {
    run_dir.join("question.json")
}

/// The commit that was built and asked about, but got no answer.
pub fn open_question(run_dir: &Path) -> Option<CommitId> {
    files::read_json(&note_in(run_dir)).ok()?
}

impl Person {
    /// Returns `None` if the round was cancelled. The error may be `Retry` or `Undo`.
    pub fn judge(
        &self,
        commit: &CommitId,
        ended: Option<Termination>,
        cancelled: &dyn Fn() -> bool,
    ) -> Result<Option<StepOutcome>> {
        let note = note_in(&self.run_dir);
        files::write_json(&note, commit, Survives::PowerLoss)?;
        let reply = (self.ask)(commit, ended, cancelled);
        if !matches!(reply, None | Some(Reply::Quit)) {
            files::remove(&note)?;
        }
        let is_good = match reply {
            None => return Ok(None),
            Some(Reply::Good) => Some(true),
            Some(Reply::Bad) => Some(false),
            Some(Reply::Skip) => None,
            Some(Reply::Retry) => bail!(Retry),
            Some(Reply::Undo) => bail!(Undo),
            Some(Reply::Quit) => {
                bail!(ErrorCode::Interrupted.because(
                    "stopped with no answer given",
                    "type `bisect-driver --resume` to continue"
                ))
            }
        };
        Ok(Some(StepOutcome::Answered { is_good }))
    }
}
