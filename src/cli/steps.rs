//! The user's commands, and how to judge them.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{OnBuildFail, Options, Treatment};
use crate::probe::Patterns;
use crate::problem::{Code, Problem};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Steps {
    pub build: Vec<String>,
    pub setup: Option<String>,
    pub test: String,
    pub teardown: Option<String>,
    pub patterns: Patterns,
    pub any_failure: bool,
    pub is_timed: bool,
    pub timeout: Option<Duration>,
    pub build_timeout: Option<Duration>,
    pub on_build_fail: OnBuildFail,
    pub on_timeout: Treatment,
    pub on_crash: Treatment,
}

impl Steps {
    pub fn new(options: &Options) -> Result<Self, Problem> {
        let Some(test) = options.cmd.clone().filter(|test| !test.trim().is_empty()) else {
            let hint = "add --cmd CMD, a command that exits 0 where the code is good";
            return Err(Code::Usage.because("no test was given", hint));
        };
        let pattern = |flag: &str, text: &Option<String>| {
            text.clone().map(TryInto::try_into).transpose().map_err(|error| {
                let hint = "mend it; a backslash makes any of ()[]{}.*+?|^$ stand for itself";
                Code::Usage.because(format!("{flag} is not a regular expression: {error}"), hint)
            })
        };
        Ok(Self {
            build: options.build.clone(),
            setup: options.setup.clone(),
            test,
            teardown: options.teardown.clone(),
            patterns: Patterns {
                bad: pattern("--bad-if", &options.bad_if)?,
                good: pattern("--good-if", &options.good_if)?,
                skip: pattern("--skip-if", &options.skip_if)?,
                metric: pattern("--metric", &options.metric)?,
            },
            any_failure: options.any_failure,
            is_timed: options.metric_time,
            timeout: options.timeout.map(|time| time.0),
            build_timeout: options.build_timeout.map(|time| time.0),
            on_build_fail: options.on_build_fail.unwrap_or_default(),
            on_timeout: options.on_timeout.unwrap_or(Treatment::Bad),
            on_crash: options.on_crash.unwrap_or(Treatment::Abort),
        })
    }

    /// A limit meant for a quick test would be too short for a service, but should still end a hang.
    pub fn service_timeout(&self) -> Option<Duration> {
        self.build_timeout.or(self.timeout.map(|limit| limit.max(Duration::from_secs(60))))
    }

    /// Whether the way a test ends is all that tells one failure from another.
    pub fn compares_failures(&self) -> bool {
        !self.any_failure && self.patterns.bad.is_none() && self.patterns.good.is_none()
    }
}
