//! Makes sure that a verdict is about the commit, and not about what earlier builds left.

use anyhow::Result;

use super::{Ruling, outage};
use crate::model::{
    CommitId, Event, Evidence, Likeness, ObservationId, OldEnd, Purpose, Verdict, Warning,
    bad_end_failures, closest,
};
use crate::runner::Scheduler;
use crate::runner::strategy::Trial;

fn is_wanted(evidence: &Evidence) -> bool {
    let is_impossible = evidence.warnings.contains(&Warning::NoFreshBuild);
    evidence.plan.checks_fresh_build() && !evidence.builds_afresh && !is_impossible
}

/// Sets the output aside, so that the next build starts from nothing. Returns whether there was
/// any.
pub fn begin(scheduler: &mut Scheduler, commit: &CommitId) -> Result<bool> {
    Ok(is_wanted(scheduler.evidence()) && scheduler.set_output_aside(commit)?)
}

fn verdict_of(
    scheduler: &mut Scheduler,
    commit: &CommitId,
    purpose: Purpose,
) -> Result<Option<Verdict>> {
    let evidence = scheduler.evidence();
    let side = scheduler
        .run(Trial::new(evidence, evidence.request(commit, purpose)))?
        .side;
    Ok(side.map(|side| scheduler.evidence().plan.direction.verdict(side)))
}

/// Before the search gives up over `observation`, builds its commit from nothing.
pub fn retest(
    scheduler: &mut Scheduler,
    observation: ObservationId,
    hoped_for: Verdict,
) -> Result<Option<Ruling>> {
    let commit = scheduler.evidence().get(observation).commit().clone();
    if !begin(scheduler, &commit)? {
        return Ok(None);
    }
    // A bad commit may well fail for the lack of something that was set aside.
    if verdict_of(scheduler, &commit, Purpose::Control)? == Some(hoped_for)
        && (hoped_for == Verdict::Good || works_from_nothing(scheduler)? == Some(true))
    {
        return search_afresh(scheduler, observation).map(Some);
    }
    scheduler.bring_output_back()?;
    Ok(None)
}

/// Whether the project can be tested from nothing. `None` if there is no output, or no commit that
/// is known to pass.
fn works_from_nothing(scheduler: &mut Scheduler) -> Result<Option<bool>> {
    let evidence = scheduler.evidence();
    let good = evidence
        .ends(Verdict::Good)
        .first()
        .filter(|end| {
            evidence
                .latest(end)
                .is_none_or(|latest| evidence.side(latest).is_some())
        })
        .cloned()
        .or_else(|| outage::control(evidence));
    let Some(good) = good.filter(|_| is_wanted(evidence)) else {
        return Ok(None);
    };
    if !scheduler.set_output_aside(&good)? && !scheduler.has_output_aside() {
        return Ok(None);
    }
    let verdict = verdict_of(scheduler, &good, Purpose::Control)?;
    let evidence = scheduler.evidence();
    // A good commit that the search found by itself may have passed thanks to stale output.
    let has_the_bug = evidence.plan.ends.old == OldEnd::Sought
        && evidence.observations().next_back().is_some_and(|last| {
            closest(evidence, &[last], &bad_end_failures(evidence)) == Some(Likeness::Same)
        });
    Ok(Some(verdict == Some(Verdict::Good) || has_the_bug))
}

/// `surprise` disagrees with the search, and keeps doing so on its build.
///
/// If its commit was `seen_before`, then what differs between the two builds is the leftovers.
pub fn explain(
    scheduler: &mut Scheduler,
    surprise: ObservationId,
    seen_before: bool,
) -> Result<Option<Ruling>> {
    if !seen_before && !scheduler.has_output_aside() {
        return Ok(None);
    }
    match works_from_nothing(scheduler)? {
        Some(true) if seen_before => search_afresh(scheduler, surprise).map(Some),
        Some(true) | None => Ok(None),
        Some(false) => {
            let since = scheduler.bring_output_back()?;
            let ids = scheduler
                .evidence()
                .observations()
                .map(|seen| seen.id)
                .filter(|id| Some(*id) >= since)
                .collect();
            scheduler.record(Event::Retract { ids })?;
            scheduler.warn(Warning::NoFreshBuild)?;
            Ok(Some(Ruling::SearchOn))
        }
    }
}

/// `surprise` disagrees with another build of its commit. Unless that lasts, it is noise.
pub fn compare_builds(scheduler: &mut Scheduler, surprise: ObservationId) -> Result<Ruling> {
    let evidence = scheduler.evidence();
    let observation = evidence.get(surprise);
    let commit = observation.commit().clone();
    let verdict = evidence.verdict(observation);
    if is_wanted(evidence)
        && verdict_of(scheduler, &commit, Purpose::Control)? == Some(verdict)
        && let Some(ruling) = explain(scheduler, surprise, true)?
    {
        return Ok(ruling);
    }
    Ok(Ruling::SearchOn)
}

fn search_afresh(scheduler: &mut Scheduler, observation: ObservationId) -> Result<Ruling> {
    scheduler.record(Event::BuildAfresh)?;
    scheduler.warn(Warning::StaleBuild { observation })?;
    Ok(Ruling::SearchOn)
}
