//! What can be done when no commit has passed, before the search gives up.

use super::failures::FailureChange;
use super::replay::Replay;
use super::{Check, Suspect, fresh, hidden, new_test, only, overlays, revert, stuck_anywhere};
use crate::core::search::Side;
use crate::core::{Case, Finding, Observation, Obstacle, Purpose, Reason};

const PROBES_IN_GAPS: usize = 3;

pub fn nothing_passes(case: &Case) -> bool {
    // The other tests of a suite may be older than this one.
    let is_new_in_suite = case.test.is_some()
        && case.scope.laid_tests.is_empty()
        && good_end(case)
            .is_some_and(|end| case.finding(end) == Finding::Untestable(Obstacle::NoTests));
    // A noisy search that finds a good commit makes that its old end.
    let has_passed = || {
        case.judge().believes_one_run()
            && case.marks().any(|mark| case.side(mark) == Some(Side::Old))
    };
    case.range.seeks_old_end() || case.lacks_old_end() && !is_new_in_suite && !has_passed()
}

fn good_end<'a>(case: &Case<'a>) -> Option<&'a Observation> {
    case.observations().rfind(|seen| {
        seen.purpose == Purpose::GoodEnd && case.range.ends.old.known().contains(seen.commit())
    })
}

pub fn conclude<T>(case: &Case, suspect: &Suspect, change: Option<FailureChange>) -> Check<T> {
    let range = case.range;
    let bound = case
        .judge()
        .bounds(case)
        .into_iter()
        .find(|(_, side)| *side == Side::New);
    let failing = bound.map_or_else(|| range.ends.new.clone(), |(commit, _)| commit);
    // The search may have stepped over the commits that pass, onto older ones that fail alike.
    if let Some(node) = range.node(&failing).filter(|_| case.plan.proves_cause()) {
        revert::look_between(case, suspect, [node, case.scope.tip], PROBES_IN_GAPS)?;
    }
    hidden::try_repair(case, suspect)?;
    hidden::recheck_other_failures(case, suspect)?;
    let good_end = good_end(case);
    let mut replay = Replay::new(case, suspect);
    if let Some(end) = good_end.filter(|end| matches!(case.finding(end), Finding::Fail(_))) {
        // That run may have failed because of an outage.
        replay.run(case.request(end.commit(), Purpose::GoodEnd))?;
    }
    for commit in good_end
        .map(Observation::commit)
        .into_iter()
        .chain([&failing])
    {
        fresh::retest(&mut replay, commit, Side::Old)?;
    }
    new_test::withdraw(case)?;
    overlays::test_without_edits(&mut replay)?;

    // The user needs to hear what stops the commits as they are, without the repairs that were tried.
    let is_unrepaired =
        |seen: &&Observation| seen.layers.iter().all(|layer| layer.repair().is_none());
    let failures = case
        .marks()
        .filter(is_unrepaired)
        .filter(|mark| case.side(mark) == Some(Side::New));
    let oldest = failures
        .filter_map(|mark| range.node(mark.commit()))
        .min()
        .filter(|_| !case.log.repairs.is_empty());
    let failing = oldest.map_or(failing, |node| range.ids[node].clone());
    let change = change.filter(|change| {
        is_unrepaired(&change.first_like_bad_end) && change.first_like_bad_end.commit() != &failing
    });
    let before = range
        .node(&failing)
        .map(|node| range.parents_of(&only(case, node)))
        .unwrap_or_default();
    let mut runs_before = case
        .observations()
        .filter(|seen| seen.purpose.is_about_commit() && before.contains(&seen.commit()));
    let untestable = runs_before.find(|run| case.side(run).is_none());
    let (oldest, obstacle) = match change {
        Some(change) => (
            change.first_like_bad_end.commit().clone(),
            Some(change.last_other),
        ),
        None => (failing, untestable),
    };
    let reason = Reason::NothingPasses {
        good_end: good_end.map(|end| end.id),
        oldest,
        obstacle: obstacle.map(|run| run.id),
    };
    stuck_anywhere(case, reason)
}
