//! Makes sure that a verdict is about the commit, and not about what earlier builds left.

use anyhow::Result;

use super::{Ruling, outage};
use crate::core::{
    CommitId, Event, Evidence, Likeness, Location, Observation, ObservationId, OldEnd, Place,
    Purpose, StaleOutput, Verdict, Warning, bad_end_failures, closest,
};
use crate::runner::strategy::Trial;
use crate::runner::{Notice, Scheduler};

/// The locations that are worth a try, in order, and the slot that has the output.
fn locations(scheduler: &Scheduler) -> Result<(usize, Vec<Location>)> {
    let evidence = scheduler.evidence();
    if !evidence.plan.checks_fresh_build() || !evidence.location().is_home() {
        return Ok((0, Vec::new()));
    }
    let (slot, output) = scheduler.output()?;
    let locations = [
        (Location::Fresh, !output.paths.is_empty()),
        (Location::WithBackups, output.has_backups),
    ];
    let open = locations
        .into_iter()
        .filter(|(location, differs)| *differs && !evidence.ruled_out.contains(location));
    Ok((slot, open.map(|(location, _)| location).collect()))
}

/// Moves the next probes to a temporary worktree, if there is output that may be stale. Returns
/// whether it has.
pub fn begin(scheduler: &mut Scheduler) -> Result<bool> {
    let (slot, locations) = locations(scheduler)?;
    if let Some(&location) = locations.first() {
        scheduler.begin_visit(slot, location);
    }
    Ok(!locations.is_empty())
}

/// Tests `commit` at the current location. In a temporary worktree it is built from nothing.
fn control(scheduler: &mut Scheduler, commit: &CommitId) -> Result<Option<Verdict>> {
    let evidence = scheduler.evidence();
    let request = evidence.request(commit, Purpose::Control);
    let side = scheduler.run(Trial::new(evidence, request))?.side;
    Ok(side.map(|side| scheduler.evidence().plan.direction.verdict(side)))
}

/// Before the search gives up over `observation`, builds its commit from nothing.
pub fn retest(
    scheduler: &mut Scheduler,
    observation: ObservationId,
    hoped_for: Verdict,
) -> Result<Option<Ruling>> {
    let commit = scheduler.evidence().get(observation).commit().clone();
    let (slot, locations) = locations(scheduler)?;
    for location in locations {
        scheduler.begin_visit(slot, location);
        if control(scheduler, &commit)? == Some(hoped_for) && ends_behave(scheduler)? {
            return search_afresh(scheduler, commit).map(Some);
        }
    }
    scheduler.end_visit();
    Ok(None)
}

/// The commit that stands for the end with this `verdict`.
fn end(evidence: &Evidence, verdict: Verdict) -> Option<CommitId> {
    let is_testable = |end: &&CommitId| {
        let latest = evidence.latest(end);
        latest.is_none_or(|latest| evidence.side(latest).is_some())
    };
    let given = evidence.ends(verdict).first().filter(is_testable).cloned();
    given.or_else(|| outage::control(evidence).filter(|_| verdict == Verdict::Good))
}

/// Whether `failure` may be the one that the bad end had in the usual tree.
fn is_the_bug(evidence: &Evidence, failure: &Observation) -> bool {
    closest(evidence, &[failure], &bad_end_failures(evidence)) != Some(Likeness::Unlike)
        || !evidence.plan.compares_failures()
}

/// Whether the good end passes at the location that is visited, and the bad end fails as it did.
fn ends_behave(scheduler: &mut Scheduler) -> Result<bool> {
    let evidence = scheduler.evidence();
    let since = scheduler.visit().map(|visit| visit.since);
    let mut order = [Verdict::Good, Verdict::Bad];
    // After a pass, the bad end is the likelier to behave otherwise.
    if evidence
        .observations()
        .next_back()
        .is_some_and(|last| evidence.verdict(last) == Verdict::Good)
    {
        order.reverse();
    }
    for wanted in order {
        let Some(commit) = end(scheduler.evidence(), wanted) else {
            continue;
        };
        let evidence = scheduler.evidence();
        let request = evidence.request(&commit, Purpose::Control);
        let tested = scheduler.run(Trial::since(since.unwrap_or_default(), request))?;
        let evidence = scheduler.evidence();
        let Some(last) = tested.observation.map(|id| evidence.get(id)) else {
            continue;
        };
        let behaves = match tested
            .side
            .map(|side| evidence.plan.direction.verdict(side))
        {
            Some(Verdict::Good) => wanted == Verdict::Good,
            Some(_) if wanted == Verdict::Bad => {
                evidence.estimate().is_some() || is_the_bug(evidence, last)
            }
            // A good commit that the search found by itself may have passed thanks to stale output.
            // That is believed only at the last location, since a missing file can look the same.
            Some(_) => {
                evidence.plan.ends.old == OldEnd::Sought
                    && closest(evidence, &[last], &bad_end_failures(evidence))
                        == Some(Likeness::Same)
                    && locations(scheduler)?.1.last() == Some(&last.location)
            }
            None => false,
        };
        if !behaves {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A commit disagrees with the search, and keeps doing so on its build.
///
/// If it was `seen_before`, then what differs between the two builds is the output around them.
pub fn explain(
    scheduler: &mut Scheduler,
    suspect: &CommitId,
    seen_before: bool,
) -> Result<Option<Ruling>> {
    if scheduler.visit().is_none() && seen_before {
        begin(scheduler)?;
    }
    let Some(visit) = scheduler.visit() else {
        return Ok(None);
    };
    if ends_behave(scheduler)? {
        return seen_before
            .then(|| search_afresh(scheduler, suspect.clone()))
            .transpose();
    }
    let made_there = scheduler.evidence().observations().map(|seen| seen.id);
    let ids = made_there.filter(|id| *id >= visit.since).collect();
    scheduler.record(Event::Retract { ids })?;
    scheduler.record(Event::RuleOut {
        location: visit.location,
    })?;
    if locations(scheduler)?.1.is_empty() {
        scheduler.warn(Warning::NoFreshBuild)?;
    }
    Ok(Some(Ruling::SearchOn))
}

/// `surprise` disagrees with another build of its commit. Unless that lasts, it is noise.
pub fn compare_builds(scheduler: &mut Scheduler, surprise: ObservationId) -> Result<Ruling> {
    let evidence = scheduler.evidence();
    let observation = evidence.get(surprise);
    let commit = observation.commit().clone();
    let verdict = evidence.verdict(observation);
    if !locations(scheduler)?.1.is_empty()
        && control(scheduler, &commit)? == Some(verdict)
        && let Some(ruling) = explain(scheduler, &commit, true)?
    {
        return Ok(ruling);
    }
    Ok(Ruling::SearchOn)
}

fn search_afresh(scheduler: &mut Scheduler, suspect: CommitId) -> Result<Ruling> {
    let stale = StaleOutput {
        location: scheduler
            .visit()
            .map_or(Location::Fresh, |visit| visit.location),
        suspect: Some(suspect),
        paths: scheduler.output()?.1.paths,
    };
    scheduler.record(Event::BuildAfresh(stale))?;
    scheduler.notify(Notice::SearchingAfresh);
    Ok(Ruling::SearchOn)
}

/// At the end of a search, which has led to `culprit` if to any commit.
pub fn finish(scheduler: &mut Scheduler, culprit: Option<&CommitId>) -> Result<()> {
    if scheduler.evidence().stale_output.is_some() {
        scheduler.warn(Warning::StaleBuild {
            culprit: culprit.cloned(),
        })?;
    }
    // A step such as `npm link` points something of the user's at the tree in which it runs. So the
    // last run takes place in the user's own tree, unless a signal or a limit forbids that.
    let evidence = scheduler.evidence();
    let last = evidence
        .next_id()
        .0
        .checked_sub(1)
        .map(|id| evidence.get(ObservationId(id)));
    let last = last.filter(|last| last.id >= evidence.resumed_at && !last.location.is_home());
    if let Some(last) = last.filter(|_| evidence.plan.place == Place::UsersTree) {
        let request = evidence.request(last.commit(), Purpose::Control);
        scheduler.begin_visit(0, Location::Home);
        scheduler.run_once(request);
    }
    Ok(())
}
