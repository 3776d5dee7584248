//! Everything that can happen to a search. The log is these events, added up.

use std::sync::Arc;

use super::{
    CommitId, Cost, Cut, Location, Narrowing, NewTest, Observation, ObservationId, Pick,
    StaleOutput, Warning,
};

#[derive(Clone)]
pub enum Event {
    Observed(Box<Observation>),
    /// An earlier observation, with other patterns matched against its output. It costs nothing.
    Reread(Box<Observation>),
    /// A probe was stopped, after it had cost this much.
    Cancelled(Cost),
    /// These observations no longer count.
    Retract(Vec<ObservationId>),
    /// Some runs failed for a reason outside their commits.
    Outage,
    /// The runs that were to prove a noisy search's suspect did not, and now count as evidence.
    Unproven(CommitId),
    /// This part of the range is no longer searched.
    LeaveOut(Cut),
    /// From here on these are laid over each commit, oldest first, and what was untestable is open
    /// again.
    Repairs(Vec<Pick>),
    /// Nothing that was seen or concluded so far counts.
    StartOver,
    /// The search starts over, and from here on every build starts from nothing.
    BuildAfresh(StaleOutput),
    /// The ends do not behave at this location as they do in the usual tree.
    RuleOut(Location),
    /// The test uses up its build, so from here on every run gets a new one.
    RebuildEveryRun,
    /// From here on this test is laid over the commits that lack it, and their other runs do not
    /// count.
    LayTest(NewTest),
    /// No older commit passes the test that this commit adds, so it is no longer laid.
    WithdrawTest(CommitId),
    /// The commands bypass what is laid over a commit. The search starts over, and from here on each
    /// changed tree is a commit of its own.
    CommitOverlays,
    /// From here on only the failing tests are run.
    Narrow(Arc<Narrowing>),
    /// That has given no answer, so the search starts over with the whole command.
    Widen,
    /// The user is told this. No decision depends on it.
    Warning(Warning),
}
