//! Checks that the suspect fails in the same way as the bad end.
//!
//! A failure that is wholly unlike it makes its commit untestable, so the search never ends at one.
//! This module deals with a failure that differs less. That is the same bug, unless a commit
//! between the two passes.

use super::replay::Replay;
use super::{Check, Proof, Suspect, good_side, leave_out, only, revert, side_of};
use crate::core::search::{Node, Search, Side};
use crate::core::{
    Case, CommitId, Cut, Direction, Event, Likeness, Method, Observation, Purpose, Revert, Verdict,
    Warning, bad_end_failures, closest, failures_of, symptom,
};

/// Each bisection ends where the failure changes, and the next one starts there. At most this many
/// kinds of failure are followed.
const MOST_LOOKS: usize = 3;

/// The test fails all the way from the first failure to the bad end, but not in the same words.
#[derive(Clone, Copy)]
pub struct FailureChange<'a> {
    first: &'a Observation,
    pub last_other: &'a Observation,
    pub first_like_bad_end: &'a Observation,
    /// The number of commits between those two that cannot be tested.
    untestable: usize,
}

impl FailureChange<'_> {
    /// Whether the later failure replaces the first, and does not just add to it.
    pub fn is_other_failure(self, case: &Case) -> bool {
        matches!(self.warning(case), Warning::FailureChanged { .. })
    }

    /// Names the tests that fail only later, or else both failures.
    pub fn warning(self, case: &Case) -> Warning {
        let more = || {
            let fewer = symptom(case, self.first)?.failed_tests;
            let all = symptom(case, bad_end_failures(case).pop()?)?.failed_tests;
            let tests: Vec<_> = all.difference(fewer).cloned().collect();
            (!fewer.is_empty() && !tests.is_empty()).then_some(Warning::MoreFailures { tests })
        };
        more().unwrap_or(Warning::FailureChanged {
            culprit: self.first.id,
            later: self.first_like_bad_end.id,
            untestable: self.untestable,
        })
    }
}

/// A flaky bad end gets this many more runs to fail once.
const MOST_RUNS_OF_BAD_END: usize = 40;

/// Until a flaky bad end has failed, any failure counts as the bug. So it is run until it fails,
/// and the search then goes on with what that has shown.
pub fn see_bad_end_fail(case: &Case, suspect: &Suspect) -> Check {
    if case.plan.method != Method::Flaky || !case.plan.compares_failures() {
        return Ok(());
    }
    match bad_end_failures(case).first() {
        Some(first) if first.id < suspect.since => Ok(()),
        Some(_) => Err(Proof::Reopen(Vec::new())),
        None => {
            let mut replay = Replay::new(case, suspect);
            let request = case.request(&case.ends(Verdict::Bad)[0], Purpose::BadEnd);
            (0..MOST_RUNS_OF_BAD_END).try_for_each(|_| replay.run(request.clone()).map(drop))
        }
    }
}

/// Compares the failure at which the search has ended with the bad end's.
pub fn compare_with_bad_end<'a>(
    case: &Case<'a>,
    suspect: &Suspect,
) -> Check<Option<FailureChange<'a>>> {
    let bound = case
        .judge()
        .bounds(case)
        .into_iter()
        .find(|(_, side)| *side != good_side(case));
    let odd = bound.and_then(|(commit, _)| failures_of(case, &commit).pop());
    let own = bad_end_failures(case)
        .pop()
        .filter(|_| case.plan.compares_failures());
    let Some((odd, own)) = odd
        .zip(own)
        .filter(|(odd, own)| !fail_alike(case, odd.commit(), own.commit()))
    else {
        return Ok(None);
    };
    let Some(odd_node) = case.range.node(odd.commit()) else {
        return Ok(None);
    };
    // Another exception is worth a warning, even if the suspect has caused both.
    let [one, other] =
        [odd, own].map(|run| symptom(case, run).and_then(|symptom| symptom.exception()));
    let is_breakage = case.plan.direction == Direction::Breakage;
    if is_breakage
        && (one == other || one.zip(other).is_none())
        && revert::test(case, suspect)? == Some(Revert::Fixes)
    {
        return Ok(None);
    }
    let warning = Warning::DifferentFailure {
        observation: odd.id,
        bad_end: own.id,
    };
    let mut reference = own.commit();
    let mut change = None;
    for _ in 0..MOST_LOOKS {
        let search = look(case, odd_node, reference, &warning)?;
        let nearest = search
            .steps
            .iter()
            .rfind(|(_, side)| *side == good_side(case));
        let nearest = nearest.map(|&(node, _)| &case.range.ids[node]);
        if is_breakage && reference == own.commit() {
            follow_other_parent(case, search.tip, odd_node, own)?;
            let last_failure = |commit| failures_of(case, commit).pop();
            change = Some(FailureChange {
                first: odd,
                last_other: nearest.and_then(last_failure).unwrap_or(odd),
                first_like_bad_end: last_failure(&case.range.ids[search.tip]).unwrap_or(own),
                untestable: search.remaining() - 1,
            });
        }
        match nearest {
            Some(other) if !fail_alike(case, other, odd.commit()) => reference = other,
            _ => break,
        }
    }
    Ok(change.filter(|_| case.baseline.likeness(odd) < Some(Likeness::Similar)))
}

fn fail_alike(case: &Case, one: &CommitId, other: &CommitId) -> bool {
    closest(case, &failures_of(case, one), &failures_of(case, other)) == Some(Likeness::Same)
}

/// Searches for the commit at which the failure of `odd` changes into that of `reference`, which
/// lies toward the bad end. If a commit on the way passes, the main search goes on from there.
fn look<'a>(
    case: &Case<'a>,
    odd: Node,
    reference: &CommitId,
    warning: &Warning,
) -> Check<Search<'a>> {
    let range = case.range;
    let good = good_side(case);
    let mut search = Search::new(&range.graph);
    search.excluded = range.nodes_of(&range.skipped);
    search.preferred = Some(&range.preferred);
    search.mark(case.scope.tip, Side::New);
    search.candidates.intersect_with(&case.scope.nodes);
    if good == Side::Old {
        search
            .candidates
            .intersect_with(&range.graph.descendants(only(case, odd)));
    }
    search.mark(odd, good);
    range
        .node(reference)
        .into_iter()
        .for_each(|node| search.mark(node, good.other()));

    let side_in_look = |node: Node| {
        let commit = &range.ids[node];
        if failures_of(case, commit).is_empty() {
            return match side_of(case, commit) {
                Ok(Some(side)) if side == good => leave_out(
                    Cut::Beyond {
                        commit: commit.clone(),
                        side,
                    },
                    warning.clone(),
                ),
                // A measurement has no failures to compare.
                Ok(side) => Ok(Some(side)),
                Err(_) => Ok(None),
            };
        }
        Ok(Some(Some(if fail_alike(case, commit, reference) {
            good.other()
        } else {
            good
        })))
    };
    // The commits that have been tested already come for free.
    let mut tested = range.nodes_of(case.marks().map(Observation::commit));
    tested.intersect_with(&search.candidates);
    for node in tested.ones().rev().filter(|&node| node != case.scope.tip) {
        match side_in_look(node)? {
            Some(Some(side)) => search.mark(node, side),
            Some(None) => search.untestable.insert(node),
            None => {}
        }
    }
    let unknown = search.bisect(case.plan.jobs, side_in_look)?;
    let wanted: Vec<_> = unknown
        .iter()
        .map(|&node| case.request(&range.ids[node], Purpose::Verify))
        .collect();
    if wanted.is_empty() {
        Ok(search)
    } else {
        Err(Proof::Need(wanted))
    }
}

/// `first` is the first commit after `odd` that fails just as the bad end does. If it is a merge
/// that has that failure from another branch, the search goes on there.
fn follow_other_parent(case: &Case, first: Node, odd: Node, own: &Observation) -> Check {
    let range = case.range;
    let after_odd = range.graph.descendants(only(case, odd));
    for &parent in range
        .graph
        .parents(first)
        .iter()
        .filter(|&&parent| !after_odd[parent] && case.scope.nodes[parent])
    {
        let commit = &range.ids[parent];
        if side_of(case, commit)? == Some(Side::New) && fail_alike(case, commit, own.commit()) {
            return Err(Proof::Reopen(vec![Event::LeaveOut(Cut::Beyond {
                commit: commit.clone(),
                side: Side::New,
            })]));
        }
    }
    Ok(())
}
