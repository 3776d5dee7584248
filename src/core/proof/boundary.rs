//! Shows that the change really lies between the suspect and its parents.

use super::ancestry::Parents;
use super::replay::Replay;
use super::{
    Check, NoAnswer, Proof, Suspect, ancestry, fresh, good_side, only, overlays, revert,
    stuck_anywhere, surprise, turns,
};
use crate::core::search::{Node, Side};
use crate::core::{
    Build, Case, CommitId, Line, Location, Observation, Place, Purpose, Reason, Request, candidates,
};

/// The runs that tell about `commit` itself, in the usual tree or in a temporary worktree.
pub fn runs<'a>(
    case: &'a Case,
    commit: &'a CommitId,
) -> impl DoubleEndedIterator<Item = &'a Observation> {
    // An experiment whose build the search went on to use was a run of the same tree.
    let began_a_build = move |seen: &Observation| {
        seen.purpose == Purpose::Control
            && seen.is_first_on_build()
            && case.marks_of(commit).any(|mark| mark.build == seen.build)
    };
    case.observations().filter(move |seen| {
        seen.commit() == commit
            && (case.is_mark(seen)
                || seen.purpose.is_repeat() && !seen.location.is_home()
                || began_a_build(seen))
    })
}

/// Returns the parents that are on the old side. There is at least one.
pub fn confirm(case: &Case, suspect: &Suspect, node: Node, repeats: usize) -> Check<Vec<CommitId>> {
    let new = &case.range.ids[node];
    match side(case, suspect, new, Side::New)? {
        Some(Side::New) => {}
        Some(Side::Old) => return end_is_wrong(case, new, Side::New),
        None => return untestable(case, suspect, new),
    }
    let mut sides = Vec::new();
    for parent in case.range.parents_of(&only(case, node)) {
        sides.push((parent, side(case, suspect, parent, Side::Old)?));
    }
    let Parents { old, origins } = ancestry::check_parents(case, suspect, node, &sides)?;
    let all_new = [std::slice::from_ref(new), &origins].concat();
    match case.judge().believes_one_run() {
        _ if case.plan.confirmations == 0 => {}
        true => repeat(case, suspect, &old, &all_new, repeats)?,
        false => turns::confirm(case, suspect, &old, new)?,
    }
    Ok(old)
}

/// A revert that passes replaces one repeat of the parents. That repeat is postponed only where
/// making it later needs no build.
fn counts_on_revert(case: &Case, suspect: &Suspect) -> bool {
    revert::is_run(case, suspect)
        && good_side(case) == Side::Old
        && case.plan.steps.build.is_empty()
        && fresh::location(case, suspect) == case.location()
}

/// The revert has not passed, so the `parents` get the repeat that it would have replaced.
pub fn make_up_for_revert(case: &Case, parents: &[CommitId], times: usize) -> Check {
    let is_due = |parent: &&CommitId| {
        // A run with the overlays committed is as good as a repeat.
        let is_repeat = |run: &&Observation| {
            run.purpose.is_repeat()
                || run.target.commits_overlays && run.purpose == Purpose::Control
        };
        let own = case.observations().filter(|run| run.commit() == *parent);
        own.filter(is_repeat)
            .filter(|run| case.side(run) == Some(Side::Old))
            .count()
            < times
    };
    match parents.iter().find(is_due) {
        Some(parent) => Err(Proof::Need(vec![case.request(parent, Purpose::Confirm)])),
        None => Ok(()),
    }
}

/// The side of a commit that the search has put on the `expected` one. It is another only if the
/// search merely presumed so, since any real contradiction is followed up as a surprise.
pub fn side(
    case: &Case,
    suspect: &Suspect,
    commit: &CommitId,
    expected: Side,
) -> Check<Option<Side>> {
    let node = case.range.node(commit);
    let is_set_aside = node.is_some_and(|node| case.scope.set_aside[node]);
    let may_presume = case.plan.confirmations == 0 && !is_set_aside;
    if runs(case, commit).next().is_none() && may_presume {
        return Ok(Some(expected));
    } else if case.range.skipped.contains(commit) {
        return Ok(None);
    }
    let request = request(case, suspect, commit, expected);
    let unexpected = if case.judge().believes_one_run() {
        let all: Vec<_> = runs(case, commit).collect();
        if all.is_empty() {
            return Err(Proof::Need(vec![request]));
        }
        let contrary = all
            .iter()
            .find(|run| case.side(run) == Some(expected.other()));
        // A later run in the usual tree does not explain one that went wrong in a worktree.
        let untestable_since = |location: Option<Location>| {
            let there = all
                .iter()
                .filter(|run| location.is_none_or(|own| own == run.location));
            there
                .rev()
                .take_while(|run| case.side(run).is_none())
                .last()
        };
        let untestable = untestable_since(Some(request.location).filter(|own| !own.is_home()))
            .or(untestable_since(None));
        contrary.or(untestable).copied()
    } else if node.map_or(case.range.bases.contains(commit), |node| {
        case.scope.nodes[node]
    }) && runs(case, commit).any(|run| case.side(run).is_some())
    {
        // The belief covers this commit, and the runs in turn will check it.
        None
    } else {
        let tested = Replay::new(case, suspect).test(Request {
            purpose: Purpose::Verify,
            ..request
        })?;
        if tested.side.is_some_and(|side| {
            side == expected || fresh::location(case, suspect) == case.location()
        }) {
            return Ok(tested.side);
        }
        let run = tested.observation.map(|id| case.log.get(id));
        run.map(|run| surprise::resolve(case, suspect, run, expected))
            .transpose()?;
        return Ok(tested.side);
    };
    let Some(run) = unexpected else {
        return Ok(Some(expected));
    };
    surprise::resolve(case, suspect, run, expected)?;
    Ok(case.side(run))
}

/// A run that confirms `commit`. In a fresh worktree the failing side is built on top of the
/// passing one, whose output cannot hold the bug. With several jobs, that may be in another worktree.
pub fn request(case: &Case, suspect: &Suspect, commit: &CommitId, side: Side) -> Request {
    let location = fresh::location(case, suspect);
    let last = case.observations().rfind(|seen| seen.location == location);
    // One run of a noisy test cannot tell, but its parents always take their turn first.
    let has_passed = |last: &Observation| match case.judge().believes_one_run() {
        true => case.side(last) == Some(good_side(case)),
        false => good_side(case) == Side::Old,
    };
    let may_build_on = |last: &Observation| match last.purpose {
        Purpose::Confirm => last.commit() == commit || side != good_side(case) && has_passed(last),
        // The parent has just passed here with the suspect's tests.
        Purpose::Control => {
            !last.target.tests.is_empty() && last.commit() == commit && has_passed(last)
        }
        _ => false,
    };
    let is_on_top = location == Location::Fresh
        && location != case.location()
        && case.plan.jobs == 1
        && last.is_some_and(may_build_on);
    let build = if is_on_top {
        Build::OnTop
    } else {
        Build::Reuse
    };
    case.request(commit, Purpose::Confirm).at(location, build)
}

/// Tests each commit again, this many `times`. The side that passes must do so between two failures
/// of the other side, so that an outage cannot look like a bug.
pub fn repeat(
    case: &Case,
    suspect: &Suspect,
    old: &[CommitId],
    new: &[CommitId],
    times: usize,
) -> Check {
    // The failures that were discarded as an outage may really have come from a flaky test.
    let times = times + 2 * case.log.notes(case.test).map_or(0, |notes| notes.outages);
    let location = fresh::location(case, suspect);
    let good = good_side(case);
    let [passing, failing] = match good {
        Side::Old => [old, new],
        Side::New => [new, old],
    };
    let repeats = |commit, side| {
        runs(case, commit)
            .filter(move |run| run.purpose.is_repeat() && case.side(run) == Some(side))
    };
    let is_due = |commit, side, times, after| {
        let there = || repeats(commit, side).filter(|run| run.location == location);
        there().count() < times || there().all(|run| Some(run.id) <= after)
    };
    let requests = |commits: Vec<&CommitId>, side| -> Vec<_> {
        commits
            .into_iter()
            .map(|commit| request(case, suspect, commit, side))
            .collect()
    };

    let first_failure = |commit| {
        let mut failures = runs(case, commit).filter(|run| case.side(run) == Some(good.other()));
        failures.next().map(|run| run.id)
    };
    let failed = failing.iter().filter_map(first_failure).max();
    let passes = (times - usize::from(counts_on_revert(case, suspect))).max(1);
    let mut due: Vec<_> = passing
        .iter()
        .filter(|commit| is_due(commit, good, passes, failed))
        .collect();
    // The runs of one commit follow each other, to share its build.
    let last = case.observations().next_back().map(Observation::commit);
    due.sort_by_key(|commit| Some(*commit) != last);
    if !due.is_empty() {
        let mut wanted = requests(due, good);
        if case.plan.jobs > 1 && location == case.location() {
            let early = failing
                .iter()
                .filter(|commit| repeats(commit, good.other()).count() + 1 < times);
            wanted.extend(requests(early.collect(), good.other()));
        }
        return Err(Proof::Need(wanted));
    }

    let first_pass = |commit| {
        repeats(commit, good)
            .map(|run| run.id)
            .find(|id| Some(*id) > failed)
    };
    let passed = passing.iter().filter_map(first_pass).max();
    // The last run has to be in the user's own tree. Without a revert, it may as well be a repeat.
    let comes_home = location != case.location()
        && case.plan.place == Place::UsersTree
        && !revert::is_run(case, suspect);
    let times_there = (times - usize::from(comes_home)).max(1);
    let due = failing
        .iter()
        .filter(|commit| is_due(commit, good.other(), times_there, passed));
    let mut wanted = requests(due.collect(), good.other());
    if wanted.is_empty() {
        let due = failing
            .iter()
            .filter(|commit| repeats(commit, good.other()).count() < times);
        wanted.extend(due.map(|commit| case.request(commit, Purpose::Confirm)));
    }
    if wanted.is_empty() {
        Ok(())
    } else {
        Err(Proof::Need(wanted))
    }
}

/// The candidates hold a culprit only if the verdicts at both ends of their line are true.
pub fn confirm_candidates(case: &Case, suspect: &Suspect) -> Check {
    let is_wanted = case.judge().believes_one_run() && case.plan.confirmations > 0;
    let Some(Line { old, new, .. }) = Line::of_candidates(case).filter(|_| is_wanted) else {
        return Ok(());
    };
    if side(case, suspect, &new, Side::New)? != Some(Side::New) {
        return Ok(());
    }
    match side(case, suspect, &old, Side::Old)? {
        Some(Side::Old) => {}
        Some(Side::New) if case.range.ends.old.known().contains(&old) => {
            return end_is_wrong(case, &old, Side::Old);
        }
        _ => {
            // Another commit has to pass, to show that the one failure was not an outage.
            if let Some(control) = surprise::known_to_pass(case)
                && good_side(case) == Side::Old
                && side(case, suspect, control, Side::Old)? == Some(Side::Old)
            {
                let [control, new] = [control, &new].map(std::slice::from_ref);
                repeat(case, suspect, control, new, 1)?;
            }
            return fresh::retest(&mut Replay::new(case, suspect), &new, Side::Old);
        }
    }
    let old = [old];
    repeat(case, suspect, &old, &[new], 1)?;
    overlays::check_not_bypassed(case, suspect, &old)
}

/// Ends the search, because `commit` cannot be tested. That is the suspect or one of its parents.
pub fn untestable<T>(case: &Case, suspect: &Suspect, commit: &CommitId) -> Check<T> {
    confirm_candidates(case, suspect)?;
    let mut candidates = candidates(case);
    if !candidates.contains(commit) {
        candidates.insert(0, commit.clone());
        candidates.sort_by_key(|commit| case.range.node(commit));
    }
    let reason = Reason::UntestableBoundary {
        suspect: suspect.facts.commit.sha.clone(),
        commit: commit.clone(),
        observation: runs(case, commit).next_back().map(|run| run.id),
    };
    Err(Proof::Stuck(NoAnswer { reason, candidates }))
}

/// Ends the search, because an end that was taken on trust is not on its `side`.
pub fn end_is_wrong<T>(case: &Case, end: &CommitId, side: Side) -> Check<T> {
    let reason = match runs(case, end).next_back() {
        Some(run) => Reason::Contradiction {
            observation: run.id,
            expected: case.plan.direction.verdict(side),
            is_flaky: false,
        },
        None => Reason::HiddenByUntestable,
    };
    stuck_anywhere(case, reason)
}
