//! Everything that can happen to a search. The log is the result of applying these events in order.

use std::sync::Arc;

use super::{
    CommitId, Cost, Cut, Location, Narrowing, NewTest, Observation, ObservationId, Pick,
    StaleOutput, Warning,
};

#[derive(Clone)]
pub enum Event {
    Observed(Box<Observation>),
    /// An earlier observation whose saved output was matched against changed patterns. It adds no
    /// cost.
    Reread(Box<Observation>),
    /// A probe was stopped, after it had cost this much.
    Cancelled(Cost),
    /// These observations no longer count.
    Retract(Vec<ObservationId>),
    /// Some runs failed for a reason outside their commits.
    Outage,
    /// The proof runs of a noisy search did not confirm this suspect. They now count as ordinary
    /// evidence.
    Unproven(CommitId),
    /// This part of the range is no longer searched.
    LeaveOut(Cut),
    /// From here on these repairs are applied to each commit, oldest first, and untestable commits
    /// may be tried again.
    Repairs(Vec<Pick>),
    /// Nothing that was seen or concluded so far counts.
    StartOver,
    /// The search starts over, and from here on every commit is built from scratch.
    BuildAfresh(StaleOutput),
    /// The ends do not behave at this location as they do in the usual tree.
    RuleOut(Location),
    /// A second run on the same build gives a different result, so from here on every run gets a
    /// new build.
    RebuildEveryRun,
    /// From here on this test is copied into the commits that lack it. Their runs without the test
    /// no longer count.
    LayTest(NewTest),
    /// No older commit passes the test that this commit adds, so the test is no longer copied.
    WithdrawTest(CommitId),
    /// The commands undo or bypass the fixups or carried files. The search starts over, and from
    /// here on those changes are committed on top of each tested commit.
    CommitOverlays,
    /// From here on only the failing tests are run.
    Narrow(Arc<Narrowing>),
    /// Running only the failing tests gave no answer, so the search starts over with the whole
    /// command.
    Widen,
    /// A warning for the user. No decision depends on it.
    Warning(Warning),
}
