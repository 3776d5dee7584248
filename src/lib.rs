//! Finds the commit that broke something, and puts the repository back.
//!
//! This library exists for the binary, its tests and its benchmarks. It is not a public API.
//! `docs/architecture.md` describes the modules.

mod app;
mod cli;
mod core;
mod ecosystem;
mod git;
mod guard;
mod journal;
mod preflight;
mod probe;
mod report;
mod runner;
mod sys;

pub use app::main;

/// What the simulations in `tests` and `benches` need, to run real searches on made-up probes.
#[doc(hidden)]
pub mod for_tests {
    pub use crate::core::proof::{Basis, Culprit, Facts, NoAnswer};
    pub use crate::core::search::Side;
    pub use crate::core::{
        Attempts, Carry, Case, ChangedTests, Commit, CommitId, Cost, Digest, Direction, Ends,
        ErrorCode, Event, Layer, Layers, Location, Log, Member, Method, NewTest, Observation,
        OldEnd, Output, OutputSummary, Pattern, Place, Plan, Position, Range, Reason, Revert,
        Reverted, Step, StepOutcome, Steps, SuiteReport, Termination, Terms, TestResult, TreeId,
        TreePath, View, Warning, Weight,
    };
    pub use crate::journal::{Journal, replay};
    pub use crate::probe::{Finished, Job, Undo};
    pub use crate::runner::{
        Answer, Conclusion, Executor, Notice, Observer, Parts, Scheduler, Space, Values, run,
    };
}

/// What `tests/reference.rs` needs to write the man page and the tables of the reference.
#[doc(hidden)]
pub mod reference {
    pub use super::cli::Cli;
    pub use super::core::{ErrorCode, WarningCode};
    pub use super::report::format::name_of;
}
