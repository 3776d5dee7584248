//! The refusals and failures with which a run can end, and their codes.

use serde::Serialize;

/// A refusal or a failure. The code that detects the cause also writes the message.
#[derive(Debug, Clone, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Diagnostic {
    pub code: ErrorCode,
    /// What happened.
    pub message: String,
    /// What to type next.
    pub hint: String,
}

impl Diagnostic {
    /// An unforeseen failure during the search.
    pub fn failed(cause: String) -> Self {
        ErrorCode::Failed.because(
            cause,
            "fix the problem above, then type `bisect-driver --resume`",
        )
    }

    /// An unforeseen failure before the search began.
    pub fn preflight(cause: String) -> Self {
        ErrorCode::Preflight.because(cause, "fix the problem above, then try again")
    }

    pub fn interrupted() -> Self {
        ErrorCode::Interrupted.because(
            "stopped by a signal",
            "type `bisect-driver --resume` to continue",
        )
    }

    /// Returns the diagnostic inside `error`. Any other error's text is passed to `unforeseen`.
    pub fn from_error(error: anyhow::Error, unforeseen: fn(String) -> Self) -> Self {
        error
            .downcast()
            .unwrap_or_else(|error| unforeseen(format!("{error:#}")))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Found,
    /// Only `--restore` has this outcome.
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
        pub enum ErrorCode { $(#[doc = $meaning] $name,)* }

        impl ErrorCode {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub fn meaning(self) -> &'static str {
                match self { $(Self::$name => $meaning,)* }
            }

            pub fn outcome(self) -> Outcome {
                match self { $(Self::$name => Outcome::$outcome,)* }
            }
        }
    };
}

error_codes! {
    Usage => Refused, "A flag is missing or malformed, or conflicts with another.";
    BadRecipe => Refused, "The recipe cannot be read, or has an unknown key or a wrong type.";
    BadFixup => Refused, "A patch or replacement cannot be used.";
    BadReport => Refused, "A report's path cannot be written, is no regular file, or ends in neither \
        `.md` nor `.html`.";
    MissingTool => Refused, "git or sh is missing, or git is older than 2.30.";
    NotARepository => Refused, "The directory is not in a git repository.";
    DirtyTree => Refused, "The tree has edits or untracked files.";
    OperationInProgress => Refused, "A bisect, merge, rebase or the like is open.";
    Locked => Refused, "Another search is running in this working tree.";
    Unrestored => Refused, "A run was killed, and the repository is still as it left it.";
    NothingToResume => Refused, "`--resume` found no earlier run.";
    BadJournal => Refused, "The journal is damaged, or from a newer release.";
    ShallowHistory => Refused, "Part of the range is missing from a shallow clone.";
    BadRevision => Refused, "A revision or a date does not name a commit.";
    BadRange => Refused, "The good and the bad commit are the same, swapped or unrelated.";
    NoMatchingPaths => Refused, "No commit in the range touches the paths.";
    BadEndpoint => Refused, "The good commit does not pass, or the bad one does not fail.";
    NotIsolated => Refused, "A worktree would test the code of another tree.";
    Preflight => Refused, "git or the file system failed before the search began.";
    OnlyUntestable => Inconclusive, "Untestable commits, or another failure, hide the culprit.";
    BadMergeBase => Inconclusive, "The change is older than the merge base of the good and the bad commit.";
    NeverGood => Inconclusive, "`--find-good` found no commit that passes.";
    OverlayBoundary => Inconclusive, "A fixup or a repair changes the result, or cannot be ruled out as its cause.";
    SparseCheckout => Inconclusive, "The suspect fails only because the sparse checkout leaves out files that it adds.";
    NoChange => Inconclusive, "A noisy search found no difference between the good and the bad commit.";
    GradualChange => Inconclusive, "The best suspect makes less than a quarter of the measured change.";
    LimitReached => Inconclusive, "`--max-runs` or `--max-time` was reached.";
    Contradiction => Unreliable, "The test both passed and failed on one commit, or contradicted a commit that was \
                taken on trust.";
    Outage => Unreliable, "A commit that had passed kept failing.";
    CommandAborted => Aborted, "A command crashed, or failed in a way that was set to abort.";
    LauncherFailed => Aborted, "`--launcher` failed three times in a row.";
    Failed => Aborted, "git, the file system or the driver itself failed.";
    NotRestored => Aborted, "The repository could not be put back.";
    Interrupted => Interrupted, "SIGINT, SIGTERM or SIGHUP arrived, or `--ask` was told to quit.";
}

impl ErrorCode {
    pub fn because(self, message: impl Into<String>, hint: impl Into<String>) -> Diagnostic {
        Diagnostic {
            code: self,
            message: message.into(),
            hint: hint.into(),
        }
    }
}
