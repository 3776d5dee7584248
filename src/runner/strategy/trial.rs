//! Finds out which side one tree is on, from as many runs as the noise calls for.

use anyhow::Result;

use super::{Next, Strategy, Workers};
use crate::core::search::Side;
use crate::core::{Evidence, Observation, ObservationId, Purpose, Request, runs_of};

/// A tree that is still in doubt after this many runs lies between the two sides.
const MOST_RUNS: usize = 300;

pub struct Trial {
    pub request: Request,
    /// Older observations are not used.
    since: ObservationId,
}

#[derive(Clone, Copy)]
pub struct TrialResult {
    /// `None` if it cannot be told.
    pub side: Option<Side>,
    /// The last one that was used. `None` if `--skip` forbids the test.
    pub observation: Option<ObservationId>,
}

impl Trial {
    /// With new runs only.
    pub fn new(evidence: &Evidence, request: Request) -> Self {
        Self {
            request,
            since: evidence.next_id(),
        }
    }

    pub fn since(since: ObservationId, request: Request) -> Self {
        Self { request, since }
    }

    /// With whatever runs the journal has of this tree.
    pub fn reusing(request: Request) -> Self {
        Self {
            request,
            since: ObservationId(0),
        }
    }

    fn uses(&self, evidence: &Evidence, observation: &Observation) -> bool {
        let purpose = observation.purpose;
        // A noisy search's own runs have shaped the belief already, and would count twice.
        let is_comparable = purpose == self.request.purpose
            || self.request.purpose == Purpose::Explain
                && evidence.plan.noise().is_none()
                && evidence.is_mark(observation);
        observation.id >= self.since
            && observation.position == self.request.target.position
            && is_comparable
    }

    /// `None` while more runs are needed.
    pub fn result(&self, evidence: &Evidence) -> Option<TrialResult> {
        if evidence.range.skipped.contains(self.request.commit()) {
            return Some(TrialResult {
                side: None,
                observation: None,
            });
        }
        let mut observations = evidence
            .observations()
            .filter(|seen| self.uses(evidence, seen));
        let result = |side, last: &Observation| {
            Some(TrialResult {
                side,
                observation: Some(last.id),
            })
        };
        let Some(estimate) = evidence.estimate() else {
            return observations
                .next_back()
                .and_then(|last| result(evidence.side(last), last));
        };
        let mut runs = Vec::new();
        for (count, observation) in observations.enumerate() {
            if evidence.side(observation).is_none() || count + 1 >= MOST_RUNS {
                return result(None, observation);
            }
            runs.extend(runs_of(evidence, observation));
            let log_odds = estimate.belief.log_odds_of_new(&runs);
            if log_odds.abs() >= evidence.plan.decisive_log_odds() {
                return result(
                    Some(if log_odds > 0.0 { Side::New } else { Side::Old }),
                    observation,
                );
            }
        }
        None
    }
}

impl Strategy for Trial {
    type Output = TrialResult;

    fn next(&mut self, evidence: &Evidence, _: &Workers) -> Result<Next<TrialResult>> {
        Ok(self
            .result(evidence)
            .map_or_else(|| Next::Test(vec![self.request.clone()]), Next::Done))
    }
}
