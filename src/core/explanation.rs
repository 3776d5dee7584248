//! What `--explain` has found so far.

use std::path::PathBuf;

use serde::Serialize;

use super::{Commit, CommitId, TreeId, TreePath};

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Revert {
    Fixes,
    StillBad,
    Conflicts,
    Untestable,
}

/// The new end, with a commit reverted.
#[derive(Clone)]
pub struct Reverted {
    /// It is `None` if the revert changes nothing.
    pub tree: Option<TreeId>,
    /// These files conflict, and stay as they are.
    pub conflicts: Vec<TreePath>,
}

pub struct RevertCheck {
    pub outcome: Revert,
    /// It holds the revert.
    pub file: PathBuf,
}

/// A version is `None` on the side that lacks the package.
#[derive(Serialize)]
pub struct PackageChange {
    pub name: String,
    pub from: Option<String>,
    pub to: Option<String>,
    pub file: TreePath,
}

/// A step down into a merge or a submodule.
pub struct Inner {
    pub commit: Commit,
    pub submodule: Option<TreePath>,
}

/// Why a merge of two good parents is bad.
pub enum MergeFault {
    Interaction(Box<[Commit; 2]>),
    Resolution,
}

/// The least of the change without which the culprit is known to be on the old side.
pub struct Smallest {
    /// The commit that it applies to.
    pub base: CommitId,
    pub file: PathBuf,
    pub patch: String,
    pub hunks: Vec<(TreePath, String)>,
    pub packages: Vec<PackageChange>,
    /// Nothing more can be dropped.
    pub is_minimal: bool,
}

#[derive(Default)]
pub struct Explanation {
    pub revert: Option<RevertCheck>,
    pub inner: Vec<Inner>,
    pub merge_fault: Option<MergeFault>,
    pub smallest: Option<Smallest>,
    pub was_interrupted: bool,
}
