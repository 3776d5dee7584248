//! How the runner tells the layers above it what is going on.

use super::Culprit;
use crate::core::{Commit, CommitId, Evidence, Label, Location, Observation, Warning};

pub enum Notice<'a> {
    /// The range is known, or has been replaced.
    Searching,
    /// The clues have changed.
    Following,
    Started {
        slot: usize,
        commit: &'a CommitId,
        label: &'a Label,
    },
    /// Comes many times a second while probes run.
    Waiting,
    /// The search turns to the first of these open tests.
    Turning(&'a [String]),
    /// A person has taken back this answer, or found none to take back.
    Undone(Option<&'a Observation>),
    Stopped {
        slot: usize,
    },
    Observed(&'a Observation),
    Warned(&'a Warning),
    Repairing(&'a Commit),
    Confirming(&'a Commit),
    /// The next probes are made at this location.
    BuildingAt(Location),
    /// The search starts over, away from the usual tree.
    SearchingAfresh,
    Explaining(&'a Culprit),
}

pub trait Observer {
    fn notify(&mut self, evidence: &Evidence, notice: Notice);
}
