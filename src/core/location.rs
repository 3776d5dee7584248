//! Where a commit is built, and what is known about stale build output.

use serde::{Deserialize, Serialize};

use super::{CommitId, TreePath};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Location {
    /// The search's usual tree, on top of whatever earlier builds left there.
    #[default]
    Home,
    /// A temporary worktree without any build output.
    Fresh,
    /// Like `Fresh`, but with the user's ignored files as they were at the start.
    WithBackups,
    /// A temporary worktree with every file, for a user whose checkout is sparse.
    Full,
}

impl Location {
    pub fn is_home(&self) -> bool {
        *self == Self::Home
    }
}

/// What the commands have written in a tree.
#[derive(Default)]
pub struct Output {
    /// The written files, each given by its topmost directory.
    pub paths: Vec<TreePath>,
    /// Whether the user had files in one of those paths.
    pub has_backups: bool,
    /// Whether the user already had build output, in those paths or in a build tool's cache.
    pub had_build: bool,
}

/// Records that stale output in the usual tree changed a result, so that the search continues in a
/// temporary worktree.
#[derive(Debug, Clone, PartialEq)]
pub struct StaleOutput {
    pub location: Location,
    /// The commit that the search in the usual tree led to, or stopped at.
    pub suspect: Option<CommitId>,
    pub paths: Vec<TreePath>,
}
