//! Tests one commit in a workspace, and says what was found.

mod attempts;
mod judge;
pub mod launcher;
mod output;
mod runners;
mod signs;
mod steps;
mod worker;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use attempts::Attempts;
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
    Measured(f64),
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
    NoNumber,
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
    Explain,
}

impl Purpose {
    /// Whether the probe's verdict is about its commit, and not about some other tree made from it.
    pub fn has_a_say(self) -> bool {
        !matches!(self, Self::Control | Self::Explain)
    }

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
    /// What was tested in the commit's place, before any layer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tree: Option<Oid>,
    pub subject: String,
    pub purpose: Purpose,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub layers: Vec<Layer>,
    pub finding: Finding,
    pub reason: String,
    /// Of `cost.runs`.
    pub passes: usize,
    pub cost: Cost,
    pub log: PathBuf,
}

impl std::fmt::Display for Probe {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&crate::text::commit(&self.commit, &self.subject))?;
        if self.layers.is_empty() { Ok(()) } else { write!(f, " with {}", crate::overlay::describe(&self.layers)) }
    }
}
