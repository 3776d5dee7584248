//! Names that git gives to things.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::{BString, ByteSlice, ByteVec};
use serde::{Deserialize, Serialize, Serializer};

/// A full object name.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Oid(Arc<str>);

impl Oid {
    pub(super) fn new(hex: impl AsRef<[u8]>) -> Self {
        Self(hex.as_ref().trim_ascii().to_str_lossy().into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        self.0.get(..8).unwrap_or(&self.0)
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl AsRef<std::ffi::OsStr> for Oid {
    fn as_ref(&self) -> &std::ffi::OsStr {
        self.as_str().as_ref()
    }
}

/// A path from the root of a tree: any bytes, `/` between the parts and none at the end. The root is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
pub struct TreePath(BString);

impl TreePath {
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        Self(bytes.strip_suffix(b"/").unwrap_or(bytes).into())
    }

    /// The name of `path` in the tree at `root`, if it lies there.
    pub fn within(root: &Path, path: &Path) -> Option<Self> {
        path.strip_prefix(root).ok().map(Self::from_relative)
    }

    pub fn from_relative(path: &Path) -> Self {
        Self(bstr::join("/", path.iter().map(|part| Vec::from_os_str_lossy(part).into_owned())).into())
    }

    pub fn to_relative(&self) -> PathBuf {
        self.0.to_path_lossy().into_owned()
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn under(&self, root: &Path) -> PathBuf {
        if self.is_root() { root.to_owned() } else { root.join(self.0.to_path_lossy()) }
    }

    /// The directories that lead to this path, outermost first, and then the path itself.
    pub fn prefixes(&self) -> impl Iterator<Item = Self> {
        self.0.find_iter("/").chain([self.0.len()]).map(|end| Self::new(&self.0[..end]))
    }
}

impl fmt::Display for TreePath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for TreePath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.to_str() {
            Ok(text) => serializer.serialize_str(text),
            Err(_) => serializer.serialize_bytes(&self.0),
        }
    }
}

/// Files and whole directories.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PathSet(pub std::collections::BTreeSet<TreePath>);

impl PathSet {
    pub fn covers(&self, path: &TreePath) -> bool {
        !self.0.is_empty() && path.prefixes().any(|prefix| self.0.contains(&prefix))
    }
}

impl FromIterator<TreePath> for PathSet {
    fn from_iter<I: IntoIterator<Item = TreePath>>(paths: I) -> Self {
        Self(paths.into_iter().collect())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    File,
    Executable,
    Symlink,
    Submodule,
}

/// What a tree holds at one path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub mode: Mode,
    pub id: Oid,
}

impl Entry {
    /// `None` for the zeros with which git writes "nothing", and for directories.
    pub(super) fn parse(mode: &[u8], id: &[u8]) -> Option<Self> {
        let mode = match mode {
            b"100644" => Mode::File,
            b"100755" => Mode::Executable,
            b"120000" => Mode::Symlink,
            b"160000" => Mode::Submodule,
            _ => return None,
        };
        Some(Self { mode, id: Oid::new(id) })
    }

    pub(super) fn octal_mode(&self) -> &'static str {
        match self.mode {
            Mode::File => "100644",
            Mode::Executable => "100755",
            Mode::Symlink => "120000",
            Mode::Submodule => "160000",
        }
    }

    pub fn is_file(&self) -> bool {
        matches!(self.mode, Mode::File | Mode::Executable)
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == Mode::Submodule
    }
}

/// One path that differs between two trees.
#[derive(Debug, Clone)]
pub struct Change {
    pub path: TreePath,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Commit {
    pub sha: Oid,
    pub subject: String,
    pub author: String,
    pub author_date: String,
    #[serde(skip)]
    pub parents: Vec<Oid>,
}

impl fmt::Display for Commit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&crate::text::commit(&self.sha, &self.subject))
    }
}
