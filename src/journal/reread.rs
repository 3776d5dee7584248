//! Judges the saved output again, after the patterns have changed.

use crate::core::{Event, Finding, Location, Log, Observation, Plan, StepOutcome, judge};
use crate::probe;

/// Returns events that restart the search and then restore each observation that can be judged
/// again from its saved output. Also returns the number of observations that cannot.
pub fn events(plan: &Plan, log: &Log) -> (Vec<Event>, usize) {
    let reread: Vec<_> = log
        .observations(None)
        .filter_map(|observation| reread(plan, observation))
        .collect();
    let lost = log.observations(None).count() - reread.len();
    // The restarted search uses the usual tree again. Observations from other locations are
    // relabelled as made there, so that they still count.
    let renumbered = reread
        .into_iter()
        .zip(log.next_id().0..)
        .map(|(mut observation, id)| {
            observation.id.0 = id;
            observation.location = Location::Home;
            Event::Reread(Box::new(observation))
        });
    (
        [Event::StartOver].into_iter().chain(renumbered).collect(),
        lost,
    )
}

fn reread(plan: &Plan, observation: &Observation) -> Option<Observation> {
    let steps = &plan.steps;
    let mut rounds = Vec::new();
    let mut passes = 0;
    for mut outcome in observation.rounds().cloned() {
        match &mut outcome {
            StepOutcome::Tested { output, .. } => {
                probe::match_again(output, &observation.log, &steps.patterns)?
            }
            StepOutcome::Judged { .. } => return None,
            _ => {}
        }
        let finding = judge(steps, &outcome);
        passes += usize::from(finding == Finding::Pass);
        if plan
            .method
            .attempts()
            .are_decided(rounds.len() + 1, passes, finding)
        {
            let mut again = Observation {
                earlier: rounds,
                outcome,
                ..observation.clone()
            };
            again.cost.runs = again.cost.runs.min(again.rounds().count());
            return Some(again);
        }
        rounds.push(outcome);
    }
    None
}
