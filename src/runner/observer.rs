//! How the runner tells the layers above it what is going on.

use crate::core::proof::Culprit;
use crate::core::search::Side;
use crate::core::{Case, Commit, CommitId, Event, Label, Location, Observation};

pub enum Notice<'a> {
    /// The range is known, or has been replaced.
    Searching,
    /// The clues have changed.
    Following,
    Started {
        slot: usize,
        commit: &'a CommitId,
        label: &'a Label,
        log: &'a std::path::Path,
    },
    /// This comes many times a second while probes run.
    Waiting,
    Stopped {
        slot: usize,
    },
    Recorded(&'a Event),
    /// The search turns to the first of these open tests.
    Turning(&'a [String]),
    /// A person has taken back this answer, or found none to take back.
    Undone(Option<&'a Observation>),
    /// The test contradicts this mark of the user's own bisect.
    MarkDropped(&'a Observation, Side),
    Confirming(&'a Commit),
    /// The next probes are made at this location.
    BuildingAt(Location),
    Explaining(&'a Culprit),
}

pub trait Observer {
    fn notify(&mut self, case: &Case, notice: Notice);
}
