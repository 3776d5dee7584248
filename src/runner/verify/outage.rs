//! Tells failures that had nothing to do with their commits from the others, and takes them back.

use anyhow::Result;

use super::Ruling;
use super::symptom::Failing;
use crate::core::{
    CommitId, Event, Evidence, Likeness, ObservationId, Purpose, Reason, Verdict, Warning, likeness,
};
use crate::runner::Scheduler;
use crate::runner::strategy::Trial;

/// A commit that is known to pass gets this many runs to pass again.
const TRIES: usize = 6;
/// More than this in one search are no outages, but a test that cannot be relied on.
const MOST_OUTAGES: usize = 3;

pub fn count(evidence: &Evidence) -> usize {
    let is_outage = |warning: &&Warning| match warning {
        Warning::Outage { test, .. } => test.as_deref() == evidence.question(),
        _ => false,
    };
    evidence.warnings.iter().filter(is_outage).count()
}

/// One more run. `None` if `--skip` forbids it.
pub fn run_again(
    scheduler: &mut Scheduler,
    commit: &CommitId,
    purpose: Purpose,
) -> Result<Option<ObservationId>> {
    let evidence = scheduler.evidence();
    Ok(scheduler
        .run(Trial::new(evidence, evidence.request(commit, purpose)))?
        .observation)
}

/// A commit that is known to pass.
pub fn control(evidence: &Evidence) -> Option<CommitId> {
    evidence
        .marks()
        .find(|mark| evidence.verdict(mark) == Verdict::Good)
        .map(|mark| mark.commit().clone())
}

/// Tests a commit that is known to pass. `None` if it does so at once.
pub fn check(scheduler: &mut Scheduler) -> Result<Option<Ruling>> {
    let Some(control) = control(scheduler.evidence()) else {
        return Ok(None);
    };
    let mut failed = None;
    for _ in 0..TRIES {
        let Some(id) = run_again(scheduler, &control, Purpose::Control)? else {
            return Ok(None);
        };
        let evidence = scheduler.evidence();
        match (evidence.verdict(evidence.get(id)), failed) {
            (Verdict::Good, None) => return Ok(None),
            (Verdict::Good, Some(failed)) => return take_back(scheduler, &[failed]),
            _ => failed = Some(id),
        }
    }
    Ok(failed.map(|last| Ruling::anywhere(Reason::Outage(last), scheduler.evidence())))
}

/// Makes sure that each of two failures belongs to its commit.
pub fn rule_out_for(scheduler: &mut Scheduler, failures: [&Failing; 2]) -> Result<Option<Ruling>> {
    // A noisy search has seen each of them often.
    if scheduler.evidence().estimate().is_some() {
        return Ok(None);
    } else if let Some(ruling) = check(scheduler)? {
        return Ok(Some(ruling));
    }
    for failing in failures {
        let Some(again) = run_again(scheduler, &failing.commit, Purpose::Verify)? else {
            continue;
        };
        let evidence = scheduler.evidence();
        if likeness(
            evidence,
            evidence.get(failing.observation),
            evidence.get(again),
        ) == Likeness::Unlike
        {
            return take_back(scheduler, &[failing.observation]);
        }
    }
    Ok(None)
}

/// Retracts these failures, and each that followed or came before one without a pass between.
pub fn take_back(scheduler: &mut Scheduler, failures: &[ObservationId]) -> Result<Option<Ruling>> {
    let evidence = scheduler.evidence();
    let Some(&first) = failures.first().filter(|_| count(evidence) < MOST_OUTAGES) else {
        return Ok(None);
    };
    let all: Vec<_> = evidence.observations().collect();
    let passed = |observation| evidence.verdict(observation) == Verdict::Good;
    let streaks = all.split(|observation| passed(observation));
    let touched = streaks.filter(|streak| {
        streak
            .iter()
            .any(|observation| failures.contains(&observation.id))
    });
    let ids: Vec<_> = touched
        .flatten()
        .map(|observation| observation.id)
        .collect();
    scheduler.warn(Warning::Outage {
        observation: first,
        dropped: ids.len(),
        test: evidence.question().map(str::to_owned),
    })?;
    scheduler.record(Event::Retract { ids })?;
    Ok(Some(Ruling::SearchOn))
}
