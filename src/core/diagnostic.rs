//! Every way in which a run can end without an answer, as data. `report` puts them into words.

use std::path::PathBuf;

use serde::Serialize;

use super::{Carry, CommitId, Direction, Termination, TreePath};

/// A refusal or a failure, which can be told without the evidence.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{}", self.code().meaning())]
pub enum Diagnostic {
    /// From the layer that has the words: a mistake in the flags, the recipe or a report's path.
    Worded(Message),
    MissingTool(&'static str),
    OldGit {
        found: (u32, u32),
        needed: (u32, u32),
    },
    NotARepository {
        dir: PathBuf,
        cause: String,
    },
    Locked {
        root: PathBuf,
        /// What stands for the lock on a file system without locks.
        owner_file: Option<PathBuf>,
    },
    Unrestored,
    OpenBisect,
    OperationInProgress {
        command: &'static str,
    },
    DirtyTree {
        paths: Vec<TreePath>,
    },
    NothingToResume,
    DamagedJournal {
        file: PathBuf,
        line: usize,
        cause: String,
    },
    NewerJournal {
        file: PathBuf,
        line: usize,
        version: u64,
    },
    BadRevision {
        revision: String,
        cause: Option<MissingRevision>,
    },
    DateTooEarly {
        date: String,
        first: String,
        is_shallow: bool,
    },
    ShallowHistory {
        oldest: CommitId,
    },
    SameEnds(CommitId),
    SwappedEnds(Direction),
    UnrelatedEnds,
    NoMatchingPaths(Vec<String>),
    NothingToCarry(Carry),
    UnknownInstallFile(TreePath),
    EditableInstall {
        file: PathBuf,
    },
    SharedEnvironment {
        site: PathBuf,
    },
    LinkIntoMainTree {
        link: PathBuf,
        target: TreePath,
    },
    EmptyReplacement(PathBuf),
    BadPatch {
        file: PathBuf,
        cause: String,
    },
    PatchOutsideTree {
        file: PathBuf,
        path: TreePath,
    },
    Preflight {
        cause: String,
    },
    LauncherFailed {
        termination: Termination,
        commit: CommitId,
        log: PathBuf,
    },
    /// Stdout could not be written.
    ResultLost {
        cause: String,
    },
    Failed {
        cause: String,
    },
    NotRestored {
        cause: String,
        start: Option<String>,
        dir: PathBuf,
    },
    Interrupted,
    /// The person who was asked has quit.
    Quit,
}

/// The likeliest reason why a name is no commit.
#[derive(Debug, Clone)]
pub enum MissingRevision {
    IsPath,
    OnRemote(String),
    Shallow,
}

impl Diagnostic {
    pub fn code(&self) -> ErrorCode {
        match self {
            Self::Worded(message) => message.code,
            Self::MissingTool(_) | Self::OldGit { .. } => ErrorCode::MissingTool,
            Self::NotARepository { .. } => ErrorCode::NotARepository,
            Self::Locked { .. } => ErrorCode::Locked,
            Self::Unrestored => ErrorCode::Unrestored,
            Self::OpenBisect | Self::OperationInProgress { .. } => ErrorCode::OperationInProgress,
            Self::DirtyTree { .. } => ErrorCode::DirtyTree,
            Self::NothingToResume => ErrorCode::NothingToResume,
            Self::DamagedJournal { .. } | Self::NewerJournal { .. } => ErrorCode::BadJournal,
            Self::BadRevision { .. } | Self::DateTooEarly { .. } => ErrorCode::BadRevision,
            Self::ShallowHistory { .. } => ErrorCode::ShallowHistory,
            Self::SameEnds(_) | Self::SwappedEnds(_) | Self::UnrelatedEnds => ErrorCode::BadRange,
            Self::NoMatchingPaths(_) => ErrorCode::NoMatchingPaths,
            Self::NothingToCarry(_) | Self::UnknownInstallFile(_) => ErrorCode::Usage,
            Self::EditableInstall { .. }
            | Self::SharedEnvironment { .. }
            | Self::LinkIntoMainTree { .. } => ErrorCode::NotIsolated,
            Self::EmptyReplacement(_) | Self::BadPatch { .. } | Self::PatchOutsideTree { .. } => {
                ErrorCode::BadFixup
            }
            Self::Preflight { .. } => ErrorCode::Preflight,
            Self::LauncherFailed { .. } => ErrorCode::LauncherFailed,
            Self::ResultLost { .. } | Self::Failed { .. } => ErrorCode::Failed,
            Self::NotRestored { .. } => ErrorCode::NotRestored,
            Self::Interrupted | Self::Quit => ErrorCode::Interrupted,
        }
    }

    /// The diagnostic inside `error`, or else what `unforeseen` makes of its text.
    pub fn from_error(error: anyhow::Error, unforeseen: fn(String) -> Self) -> Self {
        error
            .downcast()
            .unwrap_or_else(|error| unforeseen(format!("{error:#}")))
    }
}

/// What happened, and what to type next.
#[derive(Debug, Clone, Serialize)]
pub struct Message {
    pub code: ErrorCode,
    pub message: String,
    pub hint: String,
}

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
        pub enum ErrorCode { $(#[doc = $meaning] $name,)* }

        impl ErrorCode {
            #[cfg(test)]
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
    Usage => Refused, "A flag is missing, malformed or at odds with another.";
    BadRecipe => Refused, "The recipe cannot be read, or has an unknown key or a wrong type.";
    BadFixup => Refused, "A patch or replacement cannot be used.";
    BadReport => Refused, "A report's path cannot be written, is no regular file, or ends in neither \
        `.md` nor `.html`.";
    MissingTool => Refused, "git or sh is missing, or git is older than 2.30.";
    NotARepository => Refused, "The directory is not in a git repository.";
    DirtyTree => Refused, "The tree has edits or untracked files.";
    OperationInProgress => Refused, "A bisect, merge, rebase or the like is open.";
    Locked => Refused, "Another run is live in this working tree.";
    Unrestored => Refused, "A run was killed, and the repository is still as it left it.";
    NothingToResume => Refused, "`--resume` found no earlier run.";
    BadJournal => Refused, "The journal is damaged, or from a newer release.";
    ShallowHistory => Refused, "Part of the range is missing from a shallow clone.";
    BadRevision => Refused, "A revision or a date does not name a commit.";
    BadRange => Refused, "The endpoints are equal, swapped or unrelated.";
    NoMatchingPaths => Refused, "No commit in the range touches the paths.";
    BadEndpoint => Refused, "The good endpoint does not pass, or the bad one does not fail.";
    NotIsolated => Refused, "A worktree would test the code of another tree.";
    Preflight => Refused, "git or the file system failed before the search began.";
    OnlyUntestable => Inconclusive, "Untestable commits, or another failure, hide the culprit.";
    BadMergeBase => Inconclusive, "The change is older than the point where the endpoints' \
        branches part.";
    NeverGood => Inconclusive, "`--find-good` found no commit that passes.";
    OverlayBoundary => Inconclusive, "The result follows a fixup or repair, or a repair cannot be \
        ruled out.";
    SparseCheckout => Inconclusive, "The suspect adds files that the sparse checkout leaves out.";
    NoChange => Inconclusive, "A noisy search found no difference between the endpoints.";
    GradualChange => Inconclusive, "The best suspect makes less than a quarter of the measured change.";
    LimitReached => Inconclusive, "`--max-runs` or `--max-time` was reached.";
    Contradiction => Unreliable, "The test gave both verdicts where only one can be true.";
    Outage => Unreliable, "A commit that had passed kept failing.";
    CommandAborted => Aborted, "A command crashed, or failed in a way that was set to abort.";
    LauncherFailed => Aborted, "`--launcher` did not bring a probe to its end, three times in a \
        row.";
    Failed => Aborted, "git, the file system or the driver itself failed.";
    NotRestored => Aborted, "The repository could not be put back.";
    Interrupted => Interrupted, "SIGINT, SIGTERM or SIGHUP arrived, or `--ask` was told to quit.";
}

impl ErrorCode {
    pub fn because(self, message: impl Into<String>, hint: impl Into<String>) -> Diagnostic {
        Diagnostic::Worded(Message {
            code: self,
            message: message.into(),
            hint: hint.into(),
        })
    }
}
