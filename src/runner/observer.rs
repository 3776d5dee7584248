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
    /// Sent many times a second while probes are running.
    Waiting,
    Stopped {
        slot: usize,
    },
    Recorded(&'a Event),
    /// The search moves on to the first of these unanswered tests.
    Turning(&'a [String]),
    /// The user has undone this answer. `None` if there was no answer to undo.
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
