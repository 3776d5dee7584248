//! Runs the steps on one tree, and says what was seen.

mod digest;
mod frameworks;
mod install;
pub mod launcher;
mod output;
mod scan;
mod steps;
mod worker;

pub use install::{Installer, make_up_install};
pub use output::excerpt;
pub use scan::match_again;
pub use steps::make_up_teardown;
pub use worker::{Finished, Job, Worker, WorkerSetup};

use crate::model::WarningQueue;

/// Where a probe's news go while it runs.
#[derive(Clone)]
pub struct Feedback {
    pub warnings: WarningQueue,
    /// Shows a command's output, under `--verbose`.
    pub echo: fn(&[u8]),
}
