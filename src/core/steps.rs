//! The user's commands, and the settings by which they are judged.

use std::path::Component;
use std::time::Duration;

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::TreePath;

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
    /// Whether a crash such as SIGSEGV counts as a failure, provided that the bad end crashes too.
    #[serde(default)]
    pub crash_may_be_bug: bool,
    /// A person gives the verdict, and the test may be empty.
    #[serde(default)]
    pub asks: bool,
}

impl Steps {
    /// Steps that consist only of `test`, with default settings.
    pub fn new(test: String) -> Self {
        Self {
            build: Vec::new(),
            setup: None,
            test,
            teardown: None,
            patterns: Patterns::default(),
            any_failure: false,
            is_timed: false,
            timeout: None,
            build_timeout: None,
            on_build_fail: OnBuildFail::Skip,
            on_timeout: Treatment::Bad,
            on_crash: Treatment::Abort,
            crash_may_be_bug: false,
            asks: false,
        }
    }

    /// The build, setup and test scripts, which are the ones that lead to a verdict.
    pub fn scripts(&self) -> impl Iterator<Item = &str> {
        self.build
            .iter()
            .chain(&self.setup)
            .chain([&self.test])
            .map(String::as_str)
    }

    /// The timeout for the setup and teardown steps. A limit meant for a quick test would be too
    /// short to start a service, so it is raised to a minute, which still ends a hang.
    pub fn service_timeout(&self) -> Option<Duration> {
        let minute = Duration::from_secs(60);
        self.build_timeout
            .or(self.timeout.map(|limit| limit.max(minute)))
    }
}

/// Splits a script into words, and splits words like `--filter=NAME` and `FILE::NAME` into their
/// parts. Flags are left out.
pub fn script_words(script: &str) -> Vec<String> {
    let words = shlex::split(script).unwrap_or_default();
    let parts = words
        .iter()
        .flat_map(|word| word.split(['=', ';', '&', '|', '(', ')', '<', '>']));
    let parts = parts.flat_map(|word| word.split("::"));
    parts
        .filter(|word| !word.is_empty() && !word.starts_with('-'))
        .map(str::to_owned)
        .collect()
}

/// The paths in the tree that a script may name, if it runs in `directory`.
pub fn named_paths(script: &str, directory: &TreePath) -> Vec<TreePath> {
    let paths = script_words(script)
        .into_iter()
        .map(|word| path_clean::clean(directory.to_relative().join(word)));
    let inside = paths.filter(|path| {
        path.components()
            .all(|part| matches!(part, Component::Normal(_)))
    });
    inside.map(|path| TreePath::from_relative(&path)).collect()
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OnBuildFail {
    Skip,
    Abort,
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Treatment {
    Bad,
    Skip,
    Abort,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Patterns {
    pub bad: Option<Pattern>,
    pub good: Option<Pattern>,
    pub skip: Option<Pattern>,
    pub metric: Option<Pattern>,
}

/// A regular expression that is matched line by line.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern(pub Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, regex::Error> {
        RegexBuilder::new(&text)
            .multi_line(true)
            .crlf(true)
            .build()
            .map(Self)
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.as_str().to_owned()
    }
}
