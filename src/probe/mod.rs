//! Tests one commit in a workspace, and says what was found.

mod judge;
mod output;
mod signs;
mod steps;
mod worker;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use output::excerpt;
pub use worker::{Finished, Request, Worker};

use crate::git::Oid;
use crate::process::Ending;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Good,
    Bad,
    Untestable,
    Abort,
}

/// What happened, before it is compared with the bad endpoint.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Finding {
    Pass,
    Fail(Failure),
    Untestable(Obstacle),
    Abort(Obstacle),
}

/// How a test failed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub ending: Ending,
}

/// What kept a commit from being good or bad.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Obstacle {
    Checkout,
    NoDirectory,
    Build,
    Test,
    Crash,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    GoodEnd,
    BadEnd,
    MergeBase,
    Search,
    Confirm,
}

impl Purpose {
    pub fn is_endpoint(self) -> bool {
        matches!(self, Self::GoodEnd | Self::BadEnd | Self::MergeBase)
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Cost {
    pub builds: usize,
    pub runs: usize,
    /// The part of the time that a second round on the same commit would not take.
    pub build_seconds: f64,
    pub seconds: f64,
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.builds += other.builds;
        self.runs += other.runs;
        self.build_seconds += other.build_seconds;
        self.seconds += other.seconds;
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Probe {
    pub commit: Oid,
    pub subject: String,
    pub purpose: Purpose,
    pub finding: Finding,
    pub reason: String,
    pub cost: Cost,
    pub log: PathBuf,
}
