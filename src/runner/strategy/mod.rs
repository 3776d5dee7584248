//! What to test next. A strategy reads the evidence and asks only for what is missing, so any of
//! them can be resumed.

mod clues;
mod comparison;
mod differing_builds;
mod endpoints;
mod git_bisect;
mod look_back;
mod planner;
mod posterior;
mod trial;

use anyhow::Result;

pub use clues::WithClues;
pub use comparison::Comparison;
pub use endpoints::WithEndpoints;
pub use git_bisect::GitBisect;
pub use look_back::{LookBack, good_commit_found};
pub use planner::Planner;
pub use posterior::Posterior;
pub use trial::Trial;

use crate::core::search::Node;
use crate::core::{Clues, CommitId, Evidence, ObservationId, Request};

pub trait Strategy {
    type Output;

    /// Called at the start, and again whenever a probe has ended.
    fn next(&mut self, evidence: &Evidence, workers: &Workers) -> Result<Next<Self::Output>>;
}

pub enum Next<T> {
    /// Every probe that should be running now, the most urgent first. Any other is cancelled.
    Test(Vec<Request>),
    /// The strategy is asked again once the evidence has these.
    Follow(Option<Clues>),
    Done(T),
}

impl<T> Next<T> {
    /// Done once nothing is `wanted`.
    pub fn test_or(wanted: Vec<Request>, output: impl FnOnce() -> T) -> Self {
        if wanted.is_empty() {
            Self::Done(output())
        } else {
            Self::Test(wanted)
        }
    }
}

pub struct Workers {
    /// How many probes the strategy may have running.
    pub slots: usize,
    pub running: Vec<Request>,
    /// What the idle workers have in place.
    pub built: Vec<CommitId>,
}

/// Where a search has led. Only the verifier can make a culprit of it.
pub enum Lead {
    Suspect(Node),
    /// No commit that can be tested tells the candidates apart.
    Hidden,
    /// The two ends behave alike.
    Unchanged,
    /// A result that is steady on one build changed sides on another build of the same commit.
    BuildsDiffer(ObservationId),
    /// An end is not what the user said.
    WrongEnd(ObservationId),
    /// This merge base has the change already.
    OlderThan(ObservationId),
}
