//! A test that is newer than the bug it detects, and so has to be copied into older commits.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{CommitId, TreePath};

/// The part of a commit's change that is a test.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NewTest {
    pub commit: CommitId,
    pub files: Vec<TestFile>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TestFile {
    pub path: TreePath,
    /// The lines that the commit adds to a source file, counted from 0. If this is empty, the whole
    /// file is copied.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<Range<usize>>,
}

/// The tests that a suspect changes, if the failing test may be among them.
#[derive(Clone)]
pub struct ChangedTests {
    pub test: NewTest,
    /// Whether the suspect adds the name of a failing test, or a file that the command names.
    pub adds_failing_test: bool,
}
