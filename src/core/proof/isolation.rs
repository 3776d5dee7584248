//! Makes sure that a worktree tests its own code.
//!
//! A command may run a copy that is installed elsewhere, and take only the tests from the worktree.
//! The search then ends at the commit that changes the test. So such a suspect is run once more with
//! its code destroyed. If it still fails in the same way, that code was never in use.

use super::replay::Replay;
use super::{Check, Suspect, stuck_anywhere};
use crate::core::{Case, Label, Likeness, Purpose, Reason, Verdict};

pub fn check_code_runs(case: &Case, suspect: &Suspect) -> Check {
    let Some(tree) = &suspect.facts.without_code else {
        return Ok(());
    };
    let commit = &suspect.facts.commit.sha;
    let request = case
        .request(commit, Purpose::Control)
        .with_tree(tree.clone(), Label::WithoutCode);
    let run = Replay::new(case, suspect).run(request)?;
    if case.verdict(run) == Verdict::Bad && case.baseline.likeness(run) == Some(Likeness::Same) {
        return stuck_anywhere(case, Reason::NotIsolated(commit.clone()));
    }
    Ok(())
}
