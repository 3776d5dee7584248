//! Why a search that has begun ends without a culprit. The `report` module writes the message.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Commit, CommitId, Diagnostic, ErrorCode, Layer, ObservationId, TreePath, Verdict};

#[derive(Debug, Clone)]
pub enum Reason {
    BadEndpoint(ObservationId),
    BadMergeBase(ObservationId),
    /// No commit was seen to pass. The good end was either sought, or cannot be tested.
    NothingPasses {
        good_end: Option<ObservationId>,
        /// The oldest commit that fails as the bad end does.
        oldest: CommitId,
        /// The run of the commit before `oldest`, which was untestable or failed in another way.
        obstacle: Option<ObservationId>,
    },
    HiddenByUntestable,
    /// `commit`, which is the suspect or one of its parents, cannot be tested. `observation` is
    /// `None` if `--skip` names that commit.
    UntestableBoundary {
        suspect: CommitId,
        commit: CommitId,
        observation: Option<ObservationId>,
    },
    Contradiction {
        observation: ObservationId,
        expected: Verdict,
        is_flaky: bool,
    },
    Outage(ObservationId),
    HiddenByOtherFailure {
        other: ObservationId,
        own: ObservationId,
    },
    FollowsLayers {
        layers: Vec<Layer>,
        observation: ObservationId,
    },
    LayersNotRuledOut {
        layers: Vec<Layer>,
        suspect: ObservationId,
    },
    SparseCheckout {
        suspect: Box<Commit>,
        hidden: Vec<TreePath>,
    },
    /// This suspect fails in the same way when the code in its worktree is destroyed, so the test
    /// must be running code from somewhere else.
    NotIsolated(CommitId),
    NoChange,
    /// New runs of a noisy search's best suspect and its parents did not confirm the suspect.
    Unproven(Box<Commit>),
    GradualChange {
        suspect: CommitId,
        share: f64,
    },
    LimitReached(Limit),
    CommandAborted(ObservationId),
    Error(Diagnostic),
}

impl Reason {
    pub fn code(&self) -> ErrorCode {
        match self {
            Self::BadEndpoint(_) => ErrorCode::BadEndpoint,
            Self::BadMergeBase(_) => ErrorCode::BadMergeBase,
            Self::NothingPasses {
                good_end: Some(_), ..
            } => ErrorCode::BadEndpoint,
            Self::NothingPasses { good_end: None, .. } => ErrorCode::NeverGood,
            Self::Outage(_) => ErrorCode::Outage,
            Self::HiddenByUntestable
            | Self::HiddenByOtherFailure { .. }
            | Self::UntestableBoundary { .. } => ErrorCode::OnlyUntestable,
            Self::Contradiction { .. } | Self::Unproven(_) => ErrorCode::Contradiction,
            Self::FollowsLayers { .. } | Self::LayersNotRuledOut { .. } => {
                ErrorCode::OverlayBoundary
            }
            Self::SparseCheckout { .. } => ErrorCode::SparseCheckout,
            Self::NotIsolated(_) => ErrorCode::NotIsolated,
            Self::NoChange => ErrorCode::NoChange,
            Self::GradualChange { .. } => ErrorCode::GradualChange,
            Self::LimitReached(_) => ErrorCode::LimitReached,
            Self::CommandAborted(_) => ErrorCode::CommandAborted,
            Self::Error(diagnostic) => diagnostic.code,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Limit {
    Runs(usize),
    Time(Duration),
}
