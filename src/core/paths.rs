//! Paths inside a tree.

use std::fmt;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice, ByteVec};
use serde::{Deserialize, Serialize, Serializer};

/// A path relative to the root of a tree. It may hold any bytes, has `/` between its parts, and has
/// no trailing `/`. The root is the empty path.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
pub struct TreePath(BString);

impl TreePath {
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        Self(bytes.strip_suffix(b"/").unwrap_or(bytes).into())
    }

    /// Returns `path` relative to the tree at `root`, or `None` if it is outside that tree.
    pub fn within(root: &Path, path: &Path) -> Option<Self> {
        path.strip_prefix(root).ok().map(Self::from_relative)
    }

    pub fn from_relative(path: &Path) -> Self {
        Self(
            bstr::join(
                "/",
                path.iter()
                    .map(|part| Vec::from_os_str_lossy(part).into_owned()),
            )
            .into(),
        )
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

    /// Joins this path to `root`. The result is never outside `root`: a component that would
    /// escape, such as `..`, is replaced by a name that no file has.
    pub fn under(&self, root: &Path) -> PathBuf {
        let mut place = root.to_owned();
        for name in self.0.split_str("/").filter(|name| !name.is_empty()) {
            if may_lead_out(name, cfg!(windows)) {
                place.push(format!("\u{fffd}{:08x}", super::fnv(name)));
            } else {
                place.push(name.to_path_lossy());
            }
        }
        place
    }

    pub fn join(&self, inner: &Self) -> Self {
        if self.is_root() {
            inner.clone()
        } else {
            Self::new([self.as_bytes(), b"/", inner.as_bytes()].concat())
        }
    }

    /// The parent directory. The parent of the root is the root.
    pub fn parent(&self) -> Self {
        Self::new(&self.0[..self.0.rfind_byte(b'/').unwrap_or(0)])
    }

    /// Whether this is `other`, or lies below it.
    pub fn starts_with(&self, other: &Self) -> bool {
        self.0
            .strip_prefix(other.as_bytes())
            .is_some_and(|rest| other.is_root() || matches!(rest, [] | [b'/', ..]))
    }

    /// The directories that lead to this path, outermost first, and then the path itself.
    pub fn prefixes(&self) -> impl Iterator<Item = Self> {
        self.0
            .find_iter("/")
            .chain([self.0.len()])
            .map(|end| Self::new(&self.0[..end]))
    }
}

/// Whether this path component could escape from the tree. A commit may hold any name, such as
/// `C:\data\out.csv`, which Windows reads as an absolute path.
fn may_lead_out(name: &[u8], is_windows: bool) -> bool {
    // Windows drops the dots and spaces at the end of a name.
    let is_only_dots = name.iter().all(|byte| b". ".contains(byte));
    name == b".." || is_windows && (is_only_dots || name.find_byteset(b"\\:").is_some())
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

/// A set of paths, in which a directory covers everything below it.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_path_leaves_its_root() {
        for path in ["../x", "a/../../x", "/etc/x", r"C:\data\out.csv", r"..\x"] {
            let place = path_clean::clean(TreePath::new(path).under(Path::new("root")));
            assert!(place.starts_with("root"), "{path}");
        }
        for name in [r"C:\data\out.csv", "C:x", r"\data", r"a\..\..\x", ".. "] {
            assert!(may_lead_out(name.as_bytes(), true), "{name}");
            assert!(!may_lead_out(name.as_bytes(), false), "{name}");
        }
    }
}
