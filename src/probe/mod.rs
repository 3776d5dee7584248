//! Runs the steps on one tree, and says what was seen.

mod contents;
mod digest;
mod hook;
mod install;
pub mod launcher;
mod output;
mod question;
mod rebuild;
mod scan;
mod steps;
mod worker;

pub use hook::Hook;
pub use install::Installer;
pub use output::{excerpt, logged_output};
pub use question::{Person, open_question};
pub use rebuild::owe_build;
pub use scan::match_again;
pub use worker::{Finished, Job, Worker, WorkerSetup};

use crate::core::{CommitId, Termination};
use crate::guard::OwedCommands;
use crate::sys::WarningQueue;

pub const OWED_COMMANDS: OwedCommands = OwedCommands {
    teardown: steps::make_up_teardown,
    hook: hook::make_up_hook,
    install: install::make_up_install,
    build: rebuild::make_up_build,
};

/// The channels through which a running probe reports to the user.
#[derive(Clone)]
pub struct Feedback {
    pub warnings: WarningQueue,
    /// Shows a command's output, under `--verbose`.
    pub echo: fn(&[u8]),
    /// Shows what the worker with this number has begun to do.
    pub announce: fn(usize, Activity),
    /// The person who judges commits under `--ask`. This is `None` on the remote side of a
    /// launcher.
    pub person: Option<Person>,
}

impl Feedback {
    /// Returns feedback that only collects warnings, for commands that nobody watches.
    pub fn silent(warnings: WarningQueue) -> Self {
        Self {
            warnings,
            echo: |_| {},
            announce: |_, _| {},
            person: None,
        }
    }
}

#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub enum Activity {
    Hook,
    Install,
    Build,
    Setup,
    Test,
    Teardown,
}

/// Asks a person about a commit, given how the test command ended. Returns `None` if the last
/// argument, which checks for cancellation, returns true before there is an answer.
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

/// The error that ends a probe when the person undoes their previous answer.
#[derive(Debug, thiserror::Error)]
#[error("the last answer was taken back")]
pub struct Undo;
