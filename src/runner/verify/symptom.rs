//! Only the bad end's own failure may be blamed.

use anyhow::Result;

use crate::model::{Event, Evidence, Finding, Observation, Warning};
use crate::runner::Scheduler;

/// Returns whether the search has ended on another failure, which from now on makes a commit
/// untestable.
pub fn notice_other_failure(scheduler: &mut Scheduler) -> Result<bool> {
    let evidence = scheduler.evidence();
    let odd = other_failure_at_boundary(evidence).filter(|_| !evidence.knows_other_failure);
    let (Some(odd), Some(symptom)) = (odd, evidence.symptom()) else {
        return Ok(false);
    };
    let commit = odd.commit().clone();
    scheduler.warn(Warning::DifferentFailure {
        observation: odd.id,
        symptom: symptom.termination,
    })?;
    scheduler.record(Event::DifferentFailure { commit })?;
    Ok(true)
}

fn other_failure_at_boundary(evidence: &Evidence) -> Option<&Observation> {
    let bad_side = evidence.plan.direction.bad_side();
    let (commit, _) = evidence
        .bounds()
        .into_iter()
        .find(|(_, side)| *side == bad_side)?;
    let is_failure = |mark: &&Observation| matches!(evidence.finding(mark), Finding::Fail(_));
    let mut failures: Vec<_> = evidence.marks_of(&commit).filter(is_failure).collect();
    let all_differ = failures
        .iter()
        .all(|failure| evidence.fails_differently(failure));
    failures.pop().filter(|_| all_differ)
}
