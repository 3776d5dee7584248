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

/// Where a probe's news go while it runs.
#[derive(Clone)]
pub struct Feedback {
    pub warnings: WarningQueue,
    /// Shows a command's output, under `--verbose`.
    pub echo: fn(&[u8]),
    /// Shows what the worker with this number has begun to do.
    pub announce: fn(usize, Activity),
    /// Only the machine at which the user sits has one.
    pub person: Option<Person>,
}

impl Feedback {
    /// For commands that nobody watches.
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
