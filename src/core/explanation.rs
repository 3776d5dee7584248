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
    /// The resulting tree, or `None` if the revert changes nothing.
    pub tree: Option<TreeId>,
    /// The files in which the revert conflicts. They are left unchanged.
    pub conflicts: Vec<TreePath>,
}

pub struct RevertCheck {
    pub outcome: Revert,
    /// The patch file that holds the revert.
    pub file: PathBuf,
}

/// A package whose version changed. `from` or `to` is `None` if that side lacks the package.
#[derive(Serialize)]
pub struct PackageChange {
    pub name: String,
    pub from: Option<String>,
    pub to: Option<String>,
    pub file: TreePath,
}

/// The commit that causes the bug inside a merged branch or a submodule.
pub struct Inner {
    pub commit: Commit,
    pub submodule: Option<TreePath>,
}

/// Why a merge of two good parents is bad.
pub enum MergeFault {
    Interaction(Box<[Commit; 2]>),
    Resolution,
}

/// The smallest part of the culprit's change whose removal is known to put the culprit on the old
/// side.
pub struct Smallest {
    /// The commit that the patch applies to.
    pub base: CommitId,
    pub file: PathBuf,
    pub patch: String,
    pub hunks: Vec<(TreePath, String)>,
    pub packages: Vec<PackageChange>,
    /// Whether it was shown that nothing more can be dropped from the patch.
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
