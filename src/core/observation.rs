//! What a probe saw. Nothing here says whether that is good or bad.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{
    CommitId, Digest, Finding, Label, Layer, Location, Purpose, Steps, SuiteReport, Target,
    TreePath, judge,
};

/// An observation's place in its journal, counted from 0.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct ObservationId(pub usize);

impl ObservationId {
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// Runs with the same id were made on the same build. The id is that of the first such run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct BuildId(pub ObservationId);

#[derive(Debug, Clone)]
pub struct Observation {
    pub id: ObservationId,
    /// What the probe was asked to test.
    pub target: Target,
    pub label: Label,
    pub purpose: Purpose,
    pub location: Location,
    pub build: BuildId,
    /// The layers that really changed the tree.
    pub layers: Vec<Layer>,
    /// The outcomes of the rounds before the last one, under `--attempts`.
    pub earlier: Vec<StepOutcome>,
    /// The outcome of the last round, which decided the verdict.
    pub outcome: StepOutcome,
    pub cost: Cost,
    pub log: PathBuf,
}

impl Observation {
    pub fn commit(&self) -> &CommitId {
        &self.target.position.commit
    }

    pub fn report(&self) -> Option<&SuiteReport> {
        match &self.outcome {
            StepOutcome::Tested {
                termination,
                output,
                ..
            } => output.deciding_report(*termination),
            _ => None,
        }
    }

    pub fn rounds(&self) -> impl Iterator<Item = &StepOutcome> {
        self.earlier.iter().chain([&self.outcome])
    }

    /// How many of its runs passed.
    pub fn passes(&self, steps: &Steps) -> usize {
        let passes = |round: &StepOutcome| match round {
            StepOutcome::Judged { passes, .. } => *passes,
            _ => usize::from(judge(steps, round) == Finding::Pass),
        };
        self.rounds().map(passes).sum()
    }

    /// Whether the tree was checked out and built for this run.
    pub fn is_first_on_build(&self) -> bool {
        self.cost.build_seconds > 0.0
    }
}

/// How far one round of the steps got, and how its last step ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StepOutcome {
    Unprepared(Unprepared),
    Failed {
        step: Step,
        termination: Termination,
        line: Option<String>,
    },
    Tested {
        termination: Termination,
        output: Box<OutputSummary>,
        seconds: f64,
    },
    /// A person gave the verdict. `None` means that they skipped the commit.
    Answered {
        is_good: Option<bool>,
    },
    /// HEAD moved while the steps ran, so they did not test the commit that they were given.
    HeadMoved {
        to: CommitId,
    },
    /// A probe read from version 1 of the journal, which stores only this much about its rounds.
    Judged {
        finding: Finding,
        reason: String,
        passes: usize,
    },
}

/// A step that comes before the test.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    Install,
    Build,
    Setup,
}

/// Why no step could run.
#[derive(Debug, Clone, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "kebab-case")]
#[error("{self:?}")]
pub enum Unprepared {
    CheckoutFailed { cause: String },
    LayerFailed { layer: Layer, cause: String },
    LayerConflicts { layer: Layer },
    CarryFailed { cause: String },
    TestNotLaid { commit: CommitId, cause: String },
    EditsConflict { paths: Vec<TreePath> },
    NoDirectory { path: TreePath },
}

impl Unprepared {
    /// Git's error message, if there is one.
    pub fn cause(&self) -> Option<&str> {
        match self {
            Self::CheckoutFailed { cause }
            | Self::LayerFailed { cause, .. }
            | Self::TestNotLaid { cause, .. }
            | Self::CarryFailed { cause } => Some(cause),
            Self::LayerConflicts { .. } | Self::EditsConflict { .. } | Self::NoDirectory { .. } => {
                None
            }
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Termination {
    Exit(i32),
    Signal(i32),
    Timeout,
}

impl Termination {
    /// Whether the program crashed by itself, as opposed to being killed from outside.
    pub fn is_fault(self) -> bool {
        // SIGILL, SIGABRT, SIGBUS, SIGFPE and SIGSEGV.
        const SIGNALS: [i32; 5] = [4, 6, if cfg!(target_os = "linux") { 7 } else { 10 }, 8, 11];
        let seen = self.as_shell_reports_it();
        matches!(seen, Self::Exit(status @ 128..) if SIGNALS.contains(&(status - 128)))
    }

    /// Converts a signal into the exit status 128 + N. The same crash can arrive in either form,
    /// depending on whether sh waited for the program or replaced itself with it.
    pub fn as_shell_reports_it(self) -> Self {
        match self {
            Self::Signal(number) => Self::Exit(128 + number),
            other => other,
        }
    }
}

impl fmt::Display for Termination {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exit(status) => write!(f, "exit {status}"),
            Self::Signal(number) => write!(f, "signal {number} (exit {})", 128 + number),
            Self::Timeout => write!(f, "timeout"),
        }
    }
}

/// What was read from a command's output. `bad`, `good` and `skip` each hold the line that matched
/// that pattern.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OutputSummary {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bad: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub good: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip: Option<String>,
    /// What `--metric` last captured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub number: Option<String>,
    pub framework: FrameworkReport,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<SuiteReport>,
    #[serde(flatten)]
    pub digest: Digest,
    /// The byte range of this output in the log file. `None` if the logged output is incomplete or
    /// mixed with other output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub logged: Option<std::ops::Range<usize>>,
}

impl OutputSummary {
    /// The suite's report, unless the command has said that it cannot test this commit.
    pub fn deciding_report(&self, termination: Termination) -> Option<&SuiteReport> {
        self.report
            .as_ref()
            .filter(|_| termination != Termination::Exit(125) && self.skip.is_none())
    }

    /// The line that best says why the command failed.
    pub fn headline(&self) -> Option<String> {
        super::Symptom::of(&self.digest, &Default::default())
            .headline()
            .map(str::to_owned)
    }
}

/// What a known test framework said about the run as a whole.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FrameworkReport {
    pub uncompiled: bool,
    pub no_tests: bool,
    pub ran_tests: bool,
    /// The number of tests or targets that the framework reported, minus those that did nothing.
    pub counted: i64,
    /// The number of skips that were subtracted from `counted` but may really be subtests.
    pub skipped: i64,
    /// The number of files in which no test ran, and which the framework counted as passing tests.
    #[serde(skip)]
    pub bare_files: i64,
}

impl FrameworkReport {
    pub fn absorb(&mut self, other: Self) {
        self.uncompiled |= other.uncompiled;
        self.no_tests |= other.no_tests;
        self.ran_tests |= other.ran_tests;
        self.counted += other.counted;
        self.skipped += other.skipped;
        self.bare_files += other.bare_files;
    }

    pub fn ran_nothing(self) -> bool {
        self.no_tests && !self.ran_tests && self.counted <= 0
    }

    /// Whether this run has as many tests as `other`, and skips at least one but no more than
    /// `other` does.
    pub fn skips_no_more_than(self, other: Self) -> bool {
        (1..=other.skipped).contains(&self.skipped)
            && self.counted + self.skipped == other.counted + other.skipped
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
