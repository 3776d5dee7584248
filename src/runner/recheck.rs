//! A script can change while the command line stays the same. So a resumed search retests the
//! commits that it relies on most, which are those on either side of the suspects.

use super::{Halt, Scheduler};
use crate::core::choose::Trial;
use crate::core::{Case, Event, Purpose, Staleness, Verdict, Warning};

pub fn saved_bounds(scheduler: &mut Scheduler) -> Result<(), Halt> {
    // Under `--ask` there is no recheck, so that the user is never asked the same question twice.
    let case = scheduler.case();
    if case.log.resumed_at.0 > 0
        && !case.plan.steps.asks
        && let Some(because) = staleness(scheduler)?
    {
        scheduler.record(Event::StartOver)?;
        scheduler.warn(Warning::VerdictsDropped { because })?;
    }
    Ok(())
}

fn staleness(scheduler: &mut Scheduler) -> Result<Option<Staleness>, Halt> {
    let case = scheduler.case();
    match case.estimate {
        Some(estimate) if estimate.belief.unchanged >= case.plan.confidence => {
            return Ok(Some(Staleness::NoChange));
        }
        None if is_contradictory(&case) => return Ok(Some(Staleness::Contradiction)),
        _ => {}
    }
    for (commit, side) in case.judge().bounds(&case) {
        let case = scheduler.case();
        let was = case.plan.direction.verdict(side);
        let found = scheduler.run(Trial::since(
            case.log.next_id(),
            case.request(&commit, Purpose::Recheck),
        ))?;
        if let Some(observation) = found.observation.filter(|_| found.side != Some(side)) {
            return Ok(Some(Staleness::VerdictChanged { observation, was }));
        }
    }
    Ok(None)
}

/// Whether some commit has tested both good and bad.
fn is_contradictory(case: &Case) -> bool {
    let mut good = case
        .marks()
        .filter(|mark| case.verdict(mark) == Verdict::Good);
    good.any(|mark| {
        case.marks_of(mark.commit())
            .any(|other| case.verdict(other) == Verdict::Bad)
    })
}
