//! A script can change while the command line does not, so a resumed search tests what it relies on
//! most.

use anyhow::Result;

use super::Scheduler;
use super::strategy::Trial;
use crate::core::{Event, Evidence, Purpose, Staleness, Verdict, Warning};

pub fn saved_bounds(scheduler: &mut Scheduler) -> Result<()> {
    // A person is asked nothing twice.
    let evidence = scheduler.evidence();
    if evidence.resumed_at.0 > 0
        && !evidence.plan.steps.asks
        && let Some(because) = staleness(scheduler)?
    {
        scheduler.record(Event::StartOver)?;
        scheduler.warn(Warning::VerdictsDropped { because })?;
    }
    Ok(())
}

fn staleness(scheduler: &mut Scheduler) -> Result<Option<Staleness>> {
    let evidence = scheduler.evidence();
    match evidence.estimate() {
        Some(estimate) if estimate.belief.unchanged >= evidence.plan.confidence => {
            return Ok(Some(Staleness::NoChange));
        }
        None if is_contradictory(evidence) => return Ok(Some(Staleness::Contradiction)),
        _ => {}
    }
    for (commit, side) in evidence.bounds() {
        let request = scheduler.evidence().request(&commit, Purpose::Recheck);
        let found = scheduler.run(Trial::new(scheduler.evidence(), request))?;
        if let Some(observation) = found.observation.filter(|_| found.side != Some(side)) {
            let was = scheduler.evidence().plan.direction.verdict(side);
            return Ok(Some(Staleness::VerdictChanged { observation, was }));
        }
    }
    Ok(None)
}

/// Whether some commit has tested both good and bad.
fn is_contradictory(evidence: &Evidence) -> bool {
    let mut good = evidence
        .marks()
        .filter(|mark| evidence.verdict(mark) == Verdict::Good);
    good.any(|mark| {
        evidence
            .marks_of(mark.commit())
            .any(|other| evidence.verdict(other) == Verdict::Bad)
    })
}
