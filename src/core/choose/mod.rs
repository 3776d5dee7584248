//! What to test next. A chooser reads the case and asks only for what is missing, so any chooser
//! can be resumed.

mod differing_builds;
mod endpoints;
mod look_back;
mod planner;
mod posterior;
mod trial;

use anyhow::Result;

pub use endpoints::WithEndpoints;
pub use look_back::{LookBack, good_commit_found};
pub use planner::Planner;
pub use posterior::{Posterior, costs};
pub use trial::{Tested, Trial};

use super::search::Node;
use super::{Case, Clues, CommitId, ObservationId, Request};

pub trait Chooser {
    type Output;

    /// Called at the start, and again whenever a probe has ended.
    fn next(&mut self, case: &Case, slots: &Slots) -> Result<Step<Self::Output>>;
}

pub enum Step<T> {
    /// Every probe that should be running now, the most urgent first. Any other is cancelled.
    Test(Vec<Request>),
    /// Store these clues in the case, and then ask the chooser again.
    Follow(Option<Clues>),
    Done(T),
}

impl<T> Step<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Step<U> {
        match self {
            Self::Test(wanted) => Step::Test(wanted),
            Self::Follow(clues) => Step::Follow(clues),
            Self::Done(output) => Step::Done(change(output)),
        }
    }

    /// Returns `Test(wanted)`, or `Done(output())` if `wanted` is empty.
    pub fn test_or(wanted: Vec<Request>, output: impl FnOnce() -> T) -> Self {
        if wanted.is_empty() {
            Self::Done(output())
        } else {
            Self::Test(wanted)
        }
    }
}

pub struct Slots {
    /// How many probes the chooser may have running.
    pub count: usize,
    pub running: Vec<Request>,
    /// The commits that the idle slots have built.
    pub built: Vec<CommitId>,
}

/// The unproven result of a search. Only `prove` can turn it into a culprit.
#[derive(Clone, Copy)]
pub enum Lead {
    Suspect(Node),
    /// No commit that can be tested tells the candidates apart.
    Hidden,
    /// The two ends behave alike.
    Unchanged,
    /// A result that never changes on one build changed sides on another build of the same commit.
    BuildsDiffer(ObservationId),
    /// An end does not behave as the user said.
    WrongEnd(ObservationId),
    /// This merge base has the change already.
    OlderThan(ObservationId),
}
