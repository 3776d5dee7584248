//! Lets a check make one experiment after another, although it starts from the top every time.

use super::{Check, Proof, Suspect};
use crate::core::choose::{Tested, Trial};
use crate::core::{Case, Observation, ObservationId, Request};

/// Each experiment is answered by the first matching runs after those of the one before it. If the
/// log has none yet, the proof asks for them.
pub struct Replay<'a> {
    pub case: &'a Case<'a>,
    pub suspect: &'a Suspect,
    /// Only this observation and later ones can answer the next experiment.
    pub next: ObservationId,
}

impl<'a> Replay<'a> {
    pub fn new(case: &'a Case<'a>, suspect: &'a Suspect) -> Self {
        Self {
            case,
            suspect,
            next: suspect.since,
        }
    }

    /// Accepts only runs that were made after `observation`.
    pub fn after(mut self, observation: &Observation) -> Self {
        self.next = self.next.max(observation.id.next());
        self
    }

    /// Runs the tree as often as the judge needs.
    pub fn test(&mut self, request: Request) -> Check<Tested> {
        let trial = Trial::since(self.next, request);
        let tested = trial
            .result(self.case)
            .ok_or_else(|| Proof::Need(vec![trial.request]))?;
        self.next = tested.observation.map_or(self.next, ObservationId::next);
        Ok(tested)
    }

    /// Runs the tree once.
    pub fn run(&mut self, request: Request) -> Check<&'a Observation> {
        let run = next_run(self.case, self.next, request)
            .map_err(|request| Proof::Need(vec![*request]))?;
        self.next = run.id.next();
        Ok(run)
    }
}

/// The first run since `next` that answers `request`. If there is none, the request comes back.
pub fn next_run<'a>(
    case: &Case<'a>,
    next: ObservationId,
    request: Request,
) -> Result<&'a Observation, Box<Request>> {
    let found = case
        .observations()
        .find(|seen| seen.id >= next && request.is_answered_by(seen));
    found.ok_or_else(|| Box::new(request))
}
