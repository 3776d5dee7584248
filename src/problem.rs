//! Every way a run can end without a clean answer, and every warning, as data.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Found,
    Inconclusive,
    Unreliable,
    Aborted,
    Refused,
    Interrupted,
}

impl Outcome {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Found => 0,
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
    MissingTool => Refused, "git or sh is missing, or git is older than 2.30.";
    NotARepository => Refused, "The directory is not in a git repository.";
    DirtyTree => Refused, "The tree has edits or untracked files.";
    OperationInProgress => Refused, "A bisect, merge, rebase or the like is open.";
    Locked => Refused, "Another run is live in this working tree.";
    BadRevision => Refused, "A revision does not name a commit.";
    BadRange => Refused, "The endpoints are equal, swapped or unrelated.";
    NoMatchingPaths => Refused, "No commit in the range touches the paths.";
    BadEndpoint => Refused, "The good endpoint does not pass, or the bad one does not fail.";
    Preflight => Refused, "git or the file system failed before the search began.";
    OnlyUntestable => Inconclusive, "Untestable commits hide the culprit.";
    BadMergeBase => Inconclusive, "The change is older than the point where the endpoints' branches part.";
    Contradiction => Unreliable, "The test gave both verdicts where only one can be true.";
    CommandAborted => Aborted, "A command crashed, or failed in a way that was set to abort.";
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
            fallback.because(format!("{error:#}"), "mend the cause above, then run the same command again")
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
