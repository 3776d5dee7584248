//! Every warning, as data. The `report` module writes the messages.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{CommitId, Layer, Limit, ObservationId, Termination, TreePath, Verdict, any_path};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Warning {
    UntestableMergeBase {
        observation: ObservationId,
    },
    DifferentFailure {
        observation: ObservationId,
        bad_end: ObservationId,
    },
    /// The culprit fails in one way, and from a later commit on the test fails in another.
    FailureChanged {
        culprit: ObservationId,
        later: ObservationId,
        /// The number of commits before `later` that cannot be tested.
        untestable: usize,
    },
    NewTest {
        culprit: CommitId,
    },
    MoreFailures {
        tests: Vec<String>,
    },
    ChangeUndone {
        suspect: CommitId,
        later: CommitId,
    },
    Outage {
        observation: ObservationId,
        dropped: usize,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        test: Option<String>,
    },
    BranchSetAside {
        first: CommitId,
        parent: ObservationId,
    },
    SameTree {
        culprit: CommitId,
    },
    HeadMoved,
    ImportedHistory {
        root: CommitId,
    },
    FixupUnused {
        fixup: Layer,
    },
    FixupNotRuledOut {
        suspect: ObservationId,
        layers: Vec<Layer>,
    },
    /// Stale output changed a result. `culprit` is what the search found once it built from
    /// scratch.
    StaleBuild {
        #[serde(default)]
        culprit: Option<CommitId>,
    },
    NoFreshBuild,
    IgnoredChanged {
        paths: Vec<TreePath>,
        /// The number of files whose old content is gone.
        without_backup: usize,
        /// A script that restores the old content.
        #[serde(with = "any_path::optional")]
        script: Option<PathBuf>,
    },
    IgnoredPutBack {
        paths: Vec<TreePath>,
    },
    OutputOutdated {
        example: TreePath,
        more: usize,
    },
    DependenciesDeleted {
        paths: Vec<TreePath>,
    },
    /// This appears only in version 2 of the journal.
    IgnoredFilesChanged {
        paths: Vec<TreePath>,
        #[serde(with = "any_path::optional")]
        copies: Option<PathBuf>,
    },
    DependenciesDiffer {
        files: Vec<TreePath>,
    },
    InstallFailed {
        script: String,
        #[serde(with = "any_path")]
        log: PathBuf,
    },
    SharedEnvironment {
        #[serde(with = "any_path")]
        site: PathBuf,
    },
    LauncherRetried,
    LauncherCopies,
    PartialChange {
        culprit: CommitId,
        share: f64,
        /// The culprit's parent, if more of the remaining change lies before the culprit than after
        /// it.
        #[serde(default)]
        older: Option<CommitId>,
    },
    TimedInParallel,
    ExplanationLimited {
        limit: Limit,
    },
    ExplanationRefuted,
    /// `--explain` could not test any of the remaining parts without the others.
    ExplanationUncut,
    ExplanationFailed {
        cause: String,
    },
    NoInnerCulprit {
        old: CommitId,
        new: CommitId,
    },
    VerdictsDropped {
        because: Staleness,
    },
    TeardownFailed {
        termination: Termination,
        line: Option<String>,
    },
    TeardownStopped,
    TeardownNotStarted {
        cause: String,
    },
    FilesKept {
        #[serde(with = "any_path")]
        dir: PathBuf,
    },
    FilesLeft {
        paths: Vec<TreePath>,
    },
    WorktreeLeft {
        #[serde(with = "any_path")]
        dir: PathBuf,
    },
    StashKept {
        name: String,
    },
    CommitKept {
        name: String,
    },
    BranchMoved {
        branch: String,
        tip: CommitId,
    },
    ReportFailed {
        cause: String,
    },
}

/// Why saved observations cannot be used.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Staleness {
    TestChanged,
    PatternsChanged,
    AttemptsChanged,
    BuildChanged,
    LimitsChanged,
    Contradiction,
    NoChange,
    VerdictChanged {
        observation: ObservationId,
        was: Verdict,
    },
}

/// For how long a warning is repeated by `--resume`.
#[derive(PartialEq)]
pub enum Lifetime {
    /// The warning is not repeated. The next invocation issues it again if it still applies.
    Invocation,
    /// The warning is repeated until the search starts over.
    Search,
    Always,
}

impl Warning {
    pub fn code(&self) -> WarningCode {
        match self {
            Self::UntestableMergeBase { .. } => WarningCode::UntestableMergeBase,
            Self::DifferentFailure { .. } | Self::FailureChanged { .. } => {
                WarningCode::DifferentFailure
            }
            Self::NewTest { .. } => WarningCode::NewTest,
            Self::ImportedHistory { .. } => WarningCode::ImportedHistory,
            Self::MoreFailures { .. } => WarningCode::MoreFailures,
            Self::ChangeUndone { .. } => WarningCode::ChangeUndone,
            Self::Outage { .. } => WarningCode::Outage,
            Self::BranchSetAside { .. } => WarningCode::BranchSetAside,
            Self::SameTree { .. } => WarningCode::SameTree,
            Self::HeadMoved => WarningCode::HeadMoved,
            Self::FixupUnused { .. } => WarningCode::FixupUnused,
            Self::FixupNotRuledOut { .. } => WarningCode::FixupNotRuledOut,
            Self::StaleBuild { .. } => WarningCode::StaleBuild,
            Self::IgnoredChanged { .. }
            | Self::IgnoredPutBack { .. }
            | Self::OutputOutdated { .. }
            | Self::DependenciesDeleted { .. }
            | Self::IgnoredFilesChanged { .. } => WarningCode::IgnoredFilesChanged,
            Self::DependenciesDiffer { .. } => WarningCode::DependenciesDiffer,
            Self::InstallFailed { .. } => WarningCode::InstallFailed,
            Self::SharedEnvironment { .. } => WarningCode::SharedEnvironment,
            Self::NoFreshBuild => WarningCode::NoFreshBuild,
            Self::LauncherRetried => WarningCode::LauncherRetried,
            Self::LauncherCopies => WarningCode::LauncherCopies,
            Self::PartialChange { .. } => WarningCode::PartialChange,
            Self::TimedInParallel => WarningCode::TimedInParallel,
            Self::ExplanationLimited { .. }
            | Self::ExplanationRefuted
            | Self::ExplanationUncut
            | Self::ExplanationFailed { .. }
            | Self::NoInnerCulprit { .. } => WarningCode::ExplanationIncomplete,
            Self::VerdictsDropped { .. } => WarningCode::VerdictsDropped,
            Self::TeardownFailed { .. }
            | Self::TeardownStopped
            | Self::TeardownNotStarted { .. } => WarningCode::TeardownFailed,
            Self::FilesKept { .. } | Self::FilesLeft { .. } | Self::WorktreeLeft { .. } => {
                WarningCode::FilesKept
            }
            Self::CommitKept { .. } | Self::StashKept { .. } => WarningCode::CommitKept,
            Self::BranchMoved { .. } => WarningCode::BranchMoved,
            Self::ReportFailed { .. } => WarningCode::ReportFailed,
        }
    }

    pub fn lifetime(&self) -> Lifetime {
        self.code().lifetime()
    }
}

/// Declares each code once, with its lifetime and its line in the reference.
macro_rules! warning_codes {
    ($($name:ident => $lifetime:ident, $meaning:literal;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum WarningCode { $(#[doc = $meaning] $name,)* }

        impl WarningCode {
            pub const ALL: &[(Self, &str)] = &[$((Self::$name, $meaning),)*];

            fn lifetime(self) -> Lifetime {
                match self { $(Self::$name => Lifetime::$lifetime,)* }
            }
        }
    };
}

warning_codes! {
    UntestableMergeBase => Invocation, "A merge base could not be tested, and was taken on trust.";
    DifferentFailure => Search, "A commit failed in another way than the bad commit.";
    ImportedHistory => Search, "Merged history with its own root commit was left out of the search.";
    MoreFailures => Invocation, "The culprit explains only some of the bad commit's failing tests.";
    NewTest => Invocation, "The culprit adds the failing test, and no older commit passes that test.";
    ChangeUndone => Search, "The test passes again after a suspect, so the search continued from there.";
    Outage => Search, "Some runs failed for a reason outside their commits, and were discarded.";
    BranchSetAside => Search, "A branch was left out of the search, because it forked from a commit that already \
                had the change.";
    SameTree => Invocation, "The culprit has the same files as its parent.";
    HeadMoved => Search, "HEAD moved while a command ran, so that run did not count.";
    FixupUnused => Invocation, "A fixup changed none of the commits that were tested.";
    FixupNotRuledOut => Invocation, "The culprit and its parent cannot be tested under the same fixups.";
    StaleBuild => Invocation, "Output from earlier builds changed a result, so each commit was built \
        from nothing in a temporary worktree.";
    NoFreshBuild => Search, "The good and the bad commit behave differently in a temporary worktree, so stale build \
        output was not ruled out.";
    IgnoredFilesChanged => Always, "Ignored files that you had were changed or deleted during the \
        run.";
    DependenciesDiffer => Invocation, "The culprit pins other packages than those you have installed, and the failure or \
                its diff names one of them. It is also given for a lock file that cannot be parsed.";
    InstallFailed => Always, "`--install` failed when it ran for your own commit at the end.";
    SharedEnvironment => Always, "A command installed a worktree into a package environment \
        outside it.";
    LauncherRetried => Always, "`--launcher` failed, and the probe was launched again.";
    LauncherCopies => Always, "`--launcher` started several copies of a probe; only one of them ran.";
    PartialChange => Invocation, "The culprit makes less than three quarters of the measured change.";
    TimedInParallel => Search, "`--metric-time` was given with `--jobs`.";
    ExplanationIncomplete => Invocation, "`--explain` reached a limit, or could not narrow the cause all the way.";
    VerdictsDropped => Invocation, "A resumed run started over.";
    TeardownFailed => Always, "`--teardown` did not exit 0.";
    FilesKept => Always, "Files that appeared or changed during the run were moved to the run's \
        directory, or could not be removed.";
    CommitKept => Always, "A commit or a stash that would have been lost was kept under a ref.";
    BranchMoved => Always, "The starting branch moved during the run; its new tip is checked out.";
    ReportFailed => Invocation, "A report could not be written.";
}
