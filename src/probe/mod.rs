//! Runs the steps on one tree, and says what was seen.

mod contents;
mod digest;
mod install;
pub mod launcher;
mod output;
mod scan;
mod steps;
mod worker;

pub use install::Installer;
pub use output::excerpt;
pub use scan::match_again;
pub use worker::{Finished, Job, Worker, WorkerSetup};

use crate::core::{CommitId, Termination};
use crate::guard::OwedCommands;
use crate::sys::WarningQueue;

pub const OWED_COMMANDS: OwedCommands = OwedCommands {
    teardown: steps::make_up_teardown,
    install: install::make_up_install,
};

/// Where a probe's news go while it runs.
#[derive(Clone)]
pub struct Feedback {
    pub warnings: WarningQueue,
    /// Shows a command's output, under `--verbose`.
    pub echo: fn(&[u8]),
    /// Only the machine at which the user sits has it.
    pub ask: Option<Ask>,
}

/// Asks a person about a commit, given how the command ended. `None` once the last argument says to
/// give up.
pub type Ask = fn(&CommitId, Option<Termination>, &dyn Fn() -> bool) -> Option<Reply>;

#[derive(Clone, Copy)]
pub enum Reply {
    Good,
    Bad,
    Skip,
    Retry,
    Undo,
    Quit,
}

/// Ends a probe when the person takes back the answer before it.
#[derive(Debug, thiserror::Error)]
#[error("the last answer was taken back")]
pub struct Undo;
