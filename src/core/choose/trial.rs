//! Finds out which side one tree is on, from as many runs as the judge calls for.

use anyhow::Result;

use super::{Chooser, Slots, Step};
use crate::core::search::Side;
use crate::core::{Case, Decision, Observation, ObservationId, Purpose, Request};

pub struct Trial {
    pub request: Request,
    /// Observations before this one are not used. With `None`, any run of this tree may be used.
    since: Option<ObservationId>,
}

#[derive(Clone, Copy)]
pub struct Tested {
    /// `None` if the side cannot be determined.
    pub side: Option<Side>,
    /// The run that decided. `None` if `--skip` forbids the test.
    pub observation: Option<ObservationId>,
}

impl Trial {
    pub fn since(since: ObservationId, request: Request) -> Self {
        Self {
            request,
            since: Some(since),
        }
    }

    /// Uses whatever runs the log has of this tree.
    pub fn reusing(request: Request) -> Self {
        Self {
            request,
            since: None,
        }
    }

    fn uses(&self, case: &Case, seen: &Observation) -> bool {
        if let Some(since) = self.since {
            return seen.id >= since && self.request.is_answered_by(seen);
        }
        let Request {
            target, purpose, ..
        } = &self.request;
        // A noisy search's own runs are already part of its belief. Using them here would count
        // them twice.
        let is_comparable = seen.purpose == *purpose
            && (matches!(purpose, Purpose::Explain | Purpose::Revert) || case.is_mark(seen))
            || case.judge().believes_one_run() && case.is_mark(seen);
        seen.target.position == target.position && is_comparable
    }

    /// Returns `None` while more runs are needed.
    pub fn result(&self, case: &Case) -> Option<Tested> {
        if case.range.skipped.contains(self.request.commit()) {
            return Some(Tested {
                side: None,
                observation: None,
            });
        }
        let runs: Vec<_> = case
            .observations()
            .filter(|seen| self.uses(case, seen))
            .collect();
        let decide = |count: usize| {
            let side = match case.judge().side(case, &runs[..count]) {
                Decision::On(side) => Some(side),
                Decision::Untestable => None,
                Decision::NeedMore => return None,
            };
            Some(Tested {
                side,
                observation: Some(runs[count - 1].id),
            })
        };
        let with_all = decide(runs.len())?;
        // A trial ends with the first run that decides it. Later ones belong to other trials.
        self.since
            .map_or(Some(with_all), |_| (1..=runs.len()).find_map(decide))
    }
}

impl Chooser for Trial {
    type Output = Tested;

    fn next(&mut self, case: &Case, _: &Slots) -> Result<Step<Tested>> {
        Ok(self
            .result(case)
            .map_or_else(|| Step::Test(vec![self.request.clone()]), Step::Done))
    }
}
