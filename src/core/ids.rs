//! The names of git's objects, with a type for each kind.

use std::ffi::OsStr;
use std::fmt;
use std::sync::Arc;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

macro_rules! object_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn new(hex: impl AsRef<[u8]>) -> Self {
                Self(hex.as_ref().trim_ascii().to_str_lossy().into())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(&self.0)
            }
        }

        impl AsRef<OsStr> for $name {
            fn as_ref(&self) -> &OsStr {
                OsStr::new(&*self.0)
            }
        }
    };
}

object_id!(
/// A commit's hash. With `--values`, it holds the value itself.
CommitId);
object_id!(BlobId);
object_id!(
    /// A tree, named by its own hash or by that of a commit that has it.
    TreeId
);

impl CommitId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        let is_hash = self.0.len() >= 40 && self.0.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_hash { &self.0[..8] } else { &self.0 }
    }

    pub fn tree(&self) -> TreeId {
        TreeId(Arc::clone(&self.0))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Commit {
    pub sha: CommitId,
    pub subject: String,
    pub author: String,
    pub author_date: String,
    pub parents: Vec<CommitId>,
}
