//! Rebuilds the user's own commit during the restore, so that the build output matches it again.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Feedback;
use super::steps::Round;
use crate::core::{CommitId, Plan, StepOutcome, Steps};
use crate::sys::files::{self, Survives};
use crate::sys::signals;

/// Writes the file `note`, which tells the restore to build `commit` in the tree at `root`.
pub fn owe_build(
    note: &Path,
    plan: &Plan,
    root: &Path,
    commit: &CommitId,
    log: PathBuf,
) -> Result<()> {
    let round = Round {
        steps: Steps {
            build: plan.steps.build.clone(),
            build_timeout: plan.steps.build_timeout,
            ..Steps::new(String::new())
        },
        activity: None,
        needs_build: true,
        commit: commit.clone(),
        is_value: false,
        job: 1,
        directory: plan.directory.under(root),
        environment: Vec::new(),
        log,
        verbose: false,
        teardown_note: note.with_extension("teardown"),
        reports: None,
    };
    files::write_json(note, &round, Survives::Readers)
}

/// Runs the build that `note` describes, if that file exists. Returns whether a build ran and
/// succeeded. Any signal stops the build.
pub fn make_up_build(note: &Path) -> bool {
    let Ok(Some(round)) = files::read_json::<Round>(note) else {
        return false;
    };
    let _ = files::remove(note);
    let result = round.run(
        &Feedback::silent(Default::default()),
        &signals::received,
        &mut || Ok(()),
    );
    result.is_ok_and(|result| !matches!(result.outcome, Some(StepOutcome::Failed { .. })))
        && !signals::received()
}
