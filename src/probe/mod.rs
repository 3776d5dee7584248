//! Tests one commit in a workspace, and says what was found.

mod judge;
pub mod launcher;
mod output;
mod runners;
mod signs;
mod steps;
mod worker;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use output::excerpt;
pub use signs::Patterns;
pub use steps::make_up_teardown;
pub use worker::{Finished, Request, Worker};

use crate::git::Oid;
use crate::overlay::Layer;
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
    /// The test runner said that it could not compile or collect the tests.
    pub uncompiled: bool,
}

impl Failure {
    pub fn is_like(self, other: Self) -> bool {
        // Whether a signal shows as such depends on whether sh was still there to see it.
        let status = |ending| if let Ending::Signal(number) = ending { Ending::Exit(128 + number) } else { ending };
        status(self.ending) == status(other.ending) && self.uncompiled == other.uncompiled
    }
}

/// What kept a commit from being good or bad.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Obstacle {
    Checkout,
    Fixup,
    NoDirectory,
    Build,
    Setup,
    /// Exit 125, 126 or 127.
    Test,
    NoTests,
    /// The patterns gave no verdict.
    Unmatched,
    Timeout,
    Crash,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    GoodEnd,
    BadEnd,
    MergeBase,
    FindGood,
    Search,
    /// A resumed run checks that the saved verdicts still hold.
    Recheck,
    Confirm,
    /// One side of the boundary under the other side's layers.
    Control,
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub layers: Vec<Layer>,
    pub finding: Finding,
    pub reason: String,
    pub cost: Cost,
    pub log: PathBuf,
}

impl std::fmt::Display for Probe {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&crate::text::commit(&self.commit, &self.subject))?;
        if self.layers.is_empty() { Ok(()) } else { write!(f, " with {}", crate::overlay::describe(&self.layers)) }
    }
}
