//! Runs the user's `post-checkout` hook as a step. Its exit status is ignored.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::steps::Round;
use super::{Activity, Feedback};
use crate::core::{CommitId, Steps};
use crate::sys::files::{self, Survives};
use crate::sys::signals;

#[derive(Clone)]
pub struct Hook {
    /// The command that runs the hook, without its arguments.
    pub command: String,
    /// This is set only in the user's tree. It holds the starting commit, and the path of the note
    /// that tells the restore to run the hook for that commit.
    pub start: Option<(CommitId, PathBuf)>,
}

impl Hook {
    /// Returns a round that runs the hook in `root`, after a checkout from `previous`. The caller
    /// runs it before `usual`, the round that builds and tests the commit.
    pub fn begin(&self, previous: Option<&CommitId>, root: &Path, usual: &Round) -> Result<Round> {
        let round = |from: &CommitId, to: &CommitId| Round {
            steps: Steps {
                timeout: usual.steps.build_timeout,
                ..Steps::new(format!("{} {from} {to} 1", self.command))
            },
            activity: Some(Activity::Hook),
            needs_build: false,
            reports: None,
            directory: root.to_owned(),
            ..usual.clone()
        };
        let start = self.start.as_ref();
        if let Some((start, note)) = start {
            files::write_json(note, &round(&usual.commit, start), Survives::PowerLoss)?;
        }
        Ok(round(
            previous
                .or(start.map(|(start, _)| start))
                .unwrap_or(&usual.commit),
            &usual.commit,
        ))
    }
}

/// Runs the hook for the user's own `commit`, if `note` records that the hook has run for another
/// commit.
pub fn make_up_hook(note: &Path, commit: &CommitId) {
    if let Ok(Some(mut round)) = files::read_json::<Round>(note) {
        round.commit = commit.clone();
        round.log.set_file_name("hook.log");
        let _ = round.run(
            &Feedback::silent(Default::default()),
            &signals::insisted,
            &mut || Ok(()),
        );
        let _ = files::remove(note);
    }
}
