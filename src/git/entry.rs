//! What a tree holds at one path.

use std::fmt;

use crate::core::{BlobId, CommitId, TreePath};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Entry {
    File(File),
    Link(BlobId),
    Submodule(CommitId),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct File {
    pub id: BlobId,
    pub is_executable: bool,
}

impl Entry {
    /// Returns `None` for a directory, and for the mode `000000`, which git prints for a missing
    /// file.
    pub(super) fn parse(mode: &[u8], id: &[u8]) -> Option<Self> {
        Some(match mode {
            b"100644" | b"100755" => Self::File(File {
                id: BlobId::new(id),
                is_executable: mode == b"100755",
            }),
            b"120000" => Self::Link(BlobId::new(id)),
            b"160000" => Self::Submodule(CommitId::new(id)),
            _ => return None,
        })
    }

    pub fn file(&self) -> Option<&File> {
        if let Self::File(file) = self {
            Some(file)
        } else {
            None
        }
    }

    pub fn submodule(&self) -> Option<&CommitId> {
        if let Self::Submodule(commit) = self {
            Some(commit)
        } else {
            None
        }
    }

    pub fn is_submodule(&self) -> bool {
        self.submodule().is_some()
    }
}

/// The mode and the id, as `git update-index --index-info` reads them.
impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::File(File {
                id,
                is_executable: false,
            }) => write!(f, "100644 {id}"),
            Self::File(File {
                id,
                is_executable: true,
            }) => write!(f, "100755 {id}"),
            Self::Link(id) => write!(f, "120000 {id}"),
            Self::Submodule(id) => write!(f, "160000 {id}"),
        }
    }
}

/// One path that differs between two trees.
#[derive(Debug, Clone)]
pub struct Change {
    pub path: TreePath,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}
