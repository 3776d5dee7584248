//! What `--explain` has found so far.

use std::path::PathBuf;

use serde::Serialize;

use super::{Commit, CommitId, TreePath};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Revert {
    Fixes,
    StillBad,
    Conflicts,
    Untestable,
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

/// The least of the change that is known to show the failure.
pub struct Smallest {
    /// The commit that it applies to.
    pub base: CommitId,
    pub file: PathBuf,
    pub patch: String,
    pub hunks: Vec<(TreePath, String)>,
    /// Nothing more can be dropped.
    pub is_minimal: bool,
}

#[derive(Default)]
pub struct Explanation {
    /// With the file that holds the revert.
    pub revert: Option<(Revert, PathBuf)>,
    pub inner: Vec<Inner>,
    pub merge_fault: Option<MergeFault>,
    pub smallest: Option<Smallest>,
    pub was_interrupted: bool,
}
