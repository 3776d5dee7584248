//! A commit that only adds the failing test has not caused the bug.

use super::replay::Replay;
use super::{Check, Proof, Suspect, boundary, fresh, side_of, stuck_anywhere};
use crate::core::search::{Node, Side};
use crate::core::{
    Build, Case, CommitId, Direction, Event, Finding, Label, Likeness, Obstacle, Purpose, Reason,
    Warning,
};

/// If the suspect changes tests, its parent is run with them. Should that fail as the bad end does,
/// the search goes on among the older commits.
pub fn try_on_parent(case: &Case, suspect: &Suspect) -> Check {
    let commit = &suspect.facts.commit;
    let notes = case.log.notes(case.test);
    let was_tried = case.has_withdrawn_test(&commit.sha)
        || notes.is_some_and(|notes| {
            notes
                .laid_tests
                .iter()
                .any(|test| test.commit == commit.sha)
        });
    let (Some(changed), Some(parent)) = (&suspect.facts.tests, commit.parents.first()) else {
        return Ok(());
    };
    if was_tried || case.plan.direction == Direction::Fix || !case.plan.checks_out() {
        return Ok(());
    }
    let mut request = case
        .request(parent, Purpose::Control)
        .at(fresh::location(case, suspect), Build::Reuse);
    request.target.tests.insert(0, changed.test.clone());
    request.label = Some(Label::WithTestsOf(commit.sha.clone()));
    let tested = Replay::new(case, suspect).test(request)?;
    let likeness = tested
        .observation
        .and_then(|id| case.baseline.likeness(case.log.get(id)));
    let has_the_bug =
        tested.side == Some(Side::New) && likeness.is_none_or(|found| found >= Likeness::Similar);
    if has_the_bug || changed.adds_failing_test && tested.side != Some(Side::Old) {
        return Err(Proof::Reopen(vec![Event::LayTest(changed.test.clone())]));
    }
    Ok(())
}

/// Call this when no commit passes. If a new test has run on the older commits, it is taken off
/// them again, and the search will then find the commit that adds it.
pub fn withdraw(case: &Case) -> Check {
    let Some((test, _)) = case.scope.laid_tests.last() else {
        return Ok(());
    };
    let mut with_test = case.marks().filter(|mark| mark.target.tests.contains(test));
    let was_laid = with_test.any(|mark| case.finding(mark) != Finding::Untestable(Obstacle::Fixup));
    // A runner that found no test has not passed, so such a commit cannot stand beside a culprit.
    let mut without = case
        .log
        .observations(case.test)
        .filter(|seen| seen.target.tests.is_empty());
    let ran_no_test =
        without.any(|seen| case.finding(seen) == Finding::Untestable(Obstacle::NoTests));
    if was_laid && !ran_no_test && side_of(case, &test.commit)? == Some(Side::New) {
        return Err(Proof::Reopen(vec![Event::WithdrawTest(
            test.commit.clone(),
        )]));
    }
    Ok(())
}

/// A parent that merely lacks a new test can stand only beside a suspect that has that test. If the
/// suspect lacks it too and still fails, the parent's own failure has another cause.
pub fn check_parents_ran(case: &Case, node: Node, parents: &[CommitId]) -> Check {
    let withdrawn = case.scope.withdrawn_test.as_ref();
    let mut runs = parents
        .iter()
        .flat_map(|parent| boundary::runs(case, parent));
    if withdrawn.is_some_and(|(_, heirs)| !heirs[node]) && runs.any(|run| case.lacks_the_test(run))
    {
        return stuck_anywhere(case, Reason::HiddenByUntestable);
    }
    Ok(())
}

/// The newest commit whose test the `culprit` needs in order to fail.
pub fn exposed_by(case: &Case, culprit: &CommitId) -> Option<CommitId> {
    case.tests_for(culprit)
        .last()
        .map(|test| test.commit.clone())
}

pub fn warning(case: &Case, culprit: &CommitId) -> Option<Warning> {
    case.has_withdrawn_test(culprit).then(|| Warning::NewTest {
        culprit: culprit.clone(),
    })
}
