//! Every way a run can end without a clean answer, and every warning, as data.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Found,
    /// Only `--restore` ends like this.
    Restored,
    Inconclusive,
    Unreliable,
    Aborted,
    Refused,
    Interrupted,
}

impl Outcome {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Found | Self::Restored => 0,
            Self::Inconclusive | Self::Unreliable | Self::Aborted => 1,
            Self::Refused => 2,
            Self::Interrupted => 130,
        }
    }
}

/// Declares each error code once, with its outcome and its line in the reference.
macro_rules! error_codes {
    ($($name:ident => $outcome:ident, $meaning:literal;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum Code { $(#[doc = $meaning] $name,)* }

        impl Code {
            #[cfg(test)]
            pub const ALL: &[(Self, &str)] = &[$((Self::$name, $meaning),)*];

            pub fn outcome(self) -> Outcome {
                match self { $(Self::$name => Outcome::$outcome,)* }
            }
        }
    };
}

error_codes! {
    Usage => Refused, "A flag is missing, malformed or at odds with another.";
    BadRecipe => Refused, "The recipe cannot be read, or has an unknown key or a wrong type.";
    BadFixup => Refused, "A patch or replacement cannot be used.";
    BadReport => Refused, "A report's path cannot be written, or ends in neither `.md` nor `.html`.";
    MissingTool => Refused, "git or sh is missing, or git is older than 2.30.";
    NotARepository => Refused, "The directory is not in a git repository.";
    DirtyTree => Refused, "The tree has edits or untracked files.";
    OperationInProgress => Refused, "A bisect, merge, rebase or the like is open.";
    Locked => Refused, "Another run is live in this working tree.";
    Unrestored => Refused, "A run was killed, and the repository is still as it left it.";
    NothingToResume => Refused, "`--resume` found no earlier run.";
    BadJournal => Refused, "The journal is damaged, or from a newer release.";
    ShallowHistory => Refused, "Part of the range is missing from a shallow clone.";
    BadRevision => Refused, "A revision does not name a commit.";
    BadRange => Refused, "The endpoints are equal, swapped or unrelated.";
    NoMatchingPaths => Refused, "No commit in the range touches the paths.";
    BadEndpoint => Refused, "The good endpoint does not pass, or the bad one does not fail.";
    Preflight => Refused, "git or the file system failed before the search began.";
    OnlyUntestable => Inconclusive, "Untestable commits hide the culprit.";
    BadMergeBase => Inconclusive, "The change is older than the point where the endpoints' branches part.";
    NeverGood => Inconclusive, "`--find-good` found no commit that passes.";
    OverlayBoundary => Inconclusive, "The result follows a fixup or repair, or a repair cannot be ruled out.";
    SparseCheckout => Inconclusive, "The suspect adds files that the sparse checkout leaves out.";
    NoChange => Inconclusive, "A noisy search found no difference between the endpoints.";
    GradualChange => Inconclusive, "The best suspect makes less than a quarter of the measured change.";
    LimitReached => Inconclusive, "`--max-runs` or `--max-time` was reached.";
    Contradiction => Unreliable, "The test gave both verdicts where only one can be true.";
    CommandAborted => Aborted, "A command crashed, or failed in a way that was set to abort.";
    LauncherFailed => Aborted, "`--launcher` did not bring a probe to its end, three times in a row.";
    Failed => Aborted, "git, the file system or the driver itself failed.";
    NotRestored => Aborted, "The repository could not be put back.";
    Interrupted => Interrupted, "SIGINT, SIGTERM or SIGHUP arrived.";
}

/// What happened, and what to type next.
#[derive(Debug, Clone, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub code: Code,
    pub message: String,
    pub hint: String,
}

impl Code {
    pub fn because(self, message: impl Into<String>, hint: impl Into<String>) -> Problem {
        Problem { code: self, message: message.into(), hint: hint.into() }
    }
}

impl Problem {
    /// The problem inside `error`; an unforeseen error is filed under `fallback`.
    pub fn from_error(error: anyhow::Error, fallback: Code) -> Self {
        error.downcast().unwrap_or_else(|error| {
            let again = if fallback == Code::Failed { "type `bisect-driver --resume`" } else { "try again" };
            fallback.because(format!("{error:#}"), format!("mend the cause above, then {again}"))
        })
    }
}

macro_rules! warning_codes {
    ($($name:ident => $meaning:literal;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum Caution { $(#[doc = $meaning] $name,)* }

        #[cfg(test)]
        impl Caution {
            pub const ALL: &[(Self, &str)] = &[$((Self::$name, $meaning),)*];
        }
    };
}

warning_codes! {
    UntestableMergeBase => "A merge base could not be tested, and was taken on trust.";
    DifferentFailure => "A suspect failed in another way than the bad endpoint.";
    ImportedHistory => "History with a root of its own was set aside.";
    FixupUnused => "A fixup changed none of the commits that were tested.";
    FixupNotRuledOut => "The culprit and its parent cannot be tested under the same fixups.";
    LauncherRetried => "`--launcher` failed, and the probe was launched again.";
    PartialChange => "The culprit makes less than 80% of the measured change.";
    TimedInParallel => "`--metric-time` was given with `--jobs`.";
    ExplanationIncomplete => "`--explain` met a limit, or could not narrow one of its steps.";
    VerdictsDropped => "A resumed run started over.";
    TeardownFailed => "`--teardown` did not exit 0.";
    FilesKept => "Files that appeared or changed during the run were moved to the run's directory.";
    CommitKept => "A commit made on the detached HEAD was kept under a ref.";
    BranchMoved => "The starting branch moved during the run; its new tip is checked out.";
    ReportFailed => "A report could not be written.";
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    pub code: Caution,
    pub message: String,
}
