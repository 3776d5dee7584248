//! Makes sure that a verdict is about the commit, and not about what earlier builds left.

use super::replay::Replay;
use super::{Check, Proof, Suspect, overlays, surprise};
use crate::core::choose::Lead;
use crate::core::search::Side;
use crate::core::{
    Build, Case, CommitId, Event, Likeness, Location, Observation, OldEnd, Purpose, StaleOutput,
    Verdict, Warning, is_other_failure,
};

/// The temporary worktrees that are worth trying, in order. The list is empty if no output can be
/// stale.
fn locations(case: &Case, suspect: &Suspect) -> Vec<Location> {
    let is_wanted = case.plan.checks_fresh_build() && case.location().is_home();
    let output = &suspect.output;
    [
        (Location::Fresh, !output.paths.is_empty()),
        (Location::WithBackups, output.has_backups),
    ]
    .into_iter()
    .filter(|(location, differs)| is_wanted && *differs && !case.log.ruled_out.contains(location))
    .map(|(location, _)| location)
    .collect()
}

/// Where a suspect is confirmed.
pub fn location(case: &Case, suspect: &Suspect) -> Location {
    locations(case, suspect)
        .first()
        .copied()
        .unwrap_or(case.location())
}

/// Before the search gives up over `commit`, builds it from nothing. If it is on the `hoped_for`
/// side then, the search starts over.
pub fn retest(replay: &mut Replay, commit: &CommitId, hoped_for: Side) -> Check {
    let case = replay.case;
    overlays::retest(replay, commit, hoped_for)?;
    for location in locations(case, replay.suspect) {
        let request = case
            .request(commit, Purpose::Control)
            .at(location, Build::Reuse);
        if replay.test(request)?.side == Some(hoped_for)
            && ends_behave(replay, location, Some(commit))?
        {
            return search_afresh(replay, location, commit);
        }
    }
    Ok(())
}

/// `run` keeps disagreeing with the search. If its commit `was_seen` to agree, what differs
/// between the two builds is the output around them.
pub fn change_the_tree(replay: &mut Replay, run: &Observation, was_seen: bool) -> Check {
    let case = replay.case;
    let open = locations(case, replay.suspect);
    let Some(&location) = open
        .first()
        .filter(|&&first| was_seen || first == run.location)
    else {
        return Ok(());
    };
    if !ends_behave(replay, location, None)? {
        let mut events = vec![Event::RuleOut(location)];
        events.extend((open.len() == 1).then_some(Event::Warning(Warning::NoFreshBuild)));
        return Err(Proof::Reopen(events));
    }
    match replay.suspect.lead {
        _ if !was_seen => Ok(()),
        Lead::Suspect(node) => search_afresh(replay, location, &case.range.ids[node]),
        _ => search_afresh(replay, location, run.commit()),
    }
}

/// Whether the good end passes at `location`, and the bad end fails as it did in the usual tree.
/// One of them may have been `shown` to do so already.
fn ends_behave(replay: &mut Replay, location: Location, shown: Option<&CommitId>) -> Check<bool> {
    let case = replay.case;
    let mut order = [Verdict::Good, Verdict::Bad];
    // After a pass, the bad end is the likelier to behave otherwise.
    let last = case
        .observations()
        .take_while(|seen| seen.id < replay.next)
        .last();
    if last.is_some_and(|last| case.verdict(last) == Verdict::Good) {
        order.reverse();
    }
    for verdict in order {
        let Some(commit) = end(case, verdict).filter(|end| Some(*end) != shown) else {
            continue;
        };
        let last = if verdict == Verdict::Good && case.judge().believes_one_run() {
            surprise::keeps_failing(replay, commit, location)?
        } else {
            let tested = replay.test(
                case.request(commit, Purpose::Control)
                    .at(location, Build::Reuse),
            )?;
            tested
                .observation
                .filter(|_| tested.side != case.plan.direction.side(verdict))
        };
        let Some(last) = last.map(|id| case.log.get(id)) else {
            continue;
        };
        // The bad end may differ only by random words, which a second run in the usual tree shows.
        if verdict == Verdict::Bad
            && case.judge().believes_one_run()
            && is_other_failure(case, last)
        {
            replay.run(case.request(commit, Purpose::Verify))?;
        }
        // A good commit that the search found by itself may have passed thanks to stale output.
        // That is believed only at the last location, since a missing file can look the same.
        let has_the_bug = verdict == Verdict::Good
            && (case.plan.ends.old == OldEnd::Sought || !case.ends(verdict).contains(commit))
            && case.baseline.likeness(last) >= Some(Likeness::Similar)
            && locations(case, replay.suspect).last() == Some(&location);
        if !has_the_bug {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The commit that stands for the end with this `verdict`.
fn end<'a>(case: &Case<'a>, verdict: Verdict) -> Option<&'a CommitId> {
    let is_testable = |end: &&CommitId| {
        // A repair takes the mark from an untestable commit, so the mark alone cannot tell.
        let check = || {
            case.observations()
                .rfind(|seen| seen.commit() == *end && seen.purpose.is_endpoint())
        };
        let last = case.latest(end).or_else(check);
        !case.range.skipped.contains(*end) && last.is_none_or(|run| case.side(run).is_some())
    };
    let given = case.ends(verdict).iter().find(is_testable);
    given.or_else(|| surprise::known_to_pass(case).filter(|_| verdict == Verdict::Good))
}

fn search_afresh(replay: &Replay, location: Location, suspect: &CommitId) -> Check {
    Err(Proof::Reopen(vec![Event::BuildAfresh(StaleOutput {
        location,
        suspect: Some(suspect.clone()),
        paths: replay.suspect.output.paths.clone(),
    })]))
}
