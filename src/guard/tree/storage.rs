//! A directory that holds files by their paths in a tree.
//!
//! Each file gets a suffix, so that a build that walks the git directory does not take it for
//! source. A name that already ends in the suffix gets a `_` first, so that no two names collide.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use crate::core::TreePath;
use crate::sys::{files, moves};

pub const SUFFIX: &str = ".bisect-driver-kept";
/// A name longer than this gets no suffix, because file systems limit names to 255 bytes.
const LONGEST_NAME: usize = 210;

fn needs_escape(name: &[u8]) -> bool {
    let underscores = name.iter().rev().take_while(|&&byte| byte == b'_').count();
    name[..name.len() - underscores].ends_with(SUFFIX.as_bytes())
}

fn stored_name(name: &OsStr, is_dir: bool) -> OsString {
    let mut stored = name.to_owned();
    if needs_escape(name.as_encoded_bytes()) {
        stored.push("_");
    }
    if !is_dir && name.len() <= LONGEST_NAME {
        stored.push(SUFFIX);
    }
    stored
}

fn original_name(stored: &OsStr, is_dir: bool) -> OsString {
    let stored = stored.as_encoded_bytes();
    let bare = stored.strip_suffix(SUFFIX.as_bytes()).filter(|_| !is_dir);
    let escaped = bare.unwrap_or(stored);
    let name = escaped.strip_suffix(b"_").filter(|name| needs_escape(name));
    name.unwrap_or(escaped).to_os_str_lossy().into_owned()
}

fn renamed(path: &Path, is_dir: bool, rename: fn(&OsStr, bool) -> OsString) -> PathBuf {
    let count = path.iter().count();
    let names = path.iter().zip(1..);
    names
        .map(|(name, depth)| rename(name, is_dir || depth < count))
        .collect()
}

pub struct Storage {
    dir: PathBuf,
}

impl Storage {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir }
    }

    fn place(&self, path: &TreePath, is_dir: bool) -> PathBuf {
        let relative = path.under(Path::new(""));
        self.dir.join(renamed(&relative, is_dir, stored_name))
    }

    /// Where the file or directory `path` is stored, if it is.
    pub fn place_of(&self, path: &TreePath) -> PathBuf {
        Some(self.place(path, false))
            .filter(|file| files::exists(file))
            .unwrap_or_else(|| self.place(path, true))
    }

    pub fn holds(&self, path: &TreePath) -> bool {
        files::exists(&self.place_of(path))
    }

    pub fn has_room_for(&self, path: &TreePath) -> bool {
        let is_file =
            |prefix: TreePath| self.holds(&prefix) && !files::is_dir(&self.place_of(&prefix));
        !self.holds(path) && !path.prefixes().any(is_file)
    }

    fn path_of(&self, stored: &Path) -> Option<TreePath> {
        let relative = stored.strip_prefix(&self.dir).ok()?;
        let original = renamed(relative, files::is_dir(stored), original_name);
        Some(TreePath::from_relative(&original))
    }

    /// Returns the tree paths of all stored files.
    pub fn paths(&self) -> Vec<TreePath> {
        files::below(&self.dir)
            .filter_map(|file| self.path_of(&file))
            .collect()
    }

    /// Returns the tree paths of the entries directly inside the stored directory `path`.
    pub fn children(&self, path: &TreePath) -> Vec<TreePath> {
        files::children(&self.place(path, true))
            .iter()
            .filter_map(|child| self.path_of(child))
            .collect()
    }

    /// Moves the file or directory at `from` into the storage, as `path`. It is not an error if
    /// another program has just removed `from`.
    pub fn put(&self, from: &Path, path: &TreePath) -> Result<()> {
        match moves::tree(from, &self.place(path, files::is_dir(from)), stored_name) {
            Err(error) if moves::failed_with(&error, ErrorKind::NotFound) => Ok(()),
            other => other,
        }
    }

    /// Moves the stored file or directory `path` to `to`. Fails rather than replace a file.
    pub fn take_out(&self, path: &TreePath, to: &Path) -> Result<()> {
        let place = self.place_of(path);
        moves::tree(&place, to, original_name)?;
        files::prune_above(&place, |dir| dir == self.dir);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_look_stored_come_back_apart() {
        let dir = tempfile::tempdir().unwrap();
        let tree = dir.path().join("tree");
        let names = [
            "X".to_owned(),
            format!("X{SUFFIX}"),
            format!("X{SUFFIX}_"),
            format!("X{SUFFIX}{SUFFIX}"),
            "Y".to_owned(),
            format!("Y{SUFFIX}/Z"),
            "long".repeat(60),
        ];
        for name in &names {
            std::fs::create_dir_all(tree.join(name).parent().unwrap()).unwrap();
            std::fs::write(tree.join(name), name).unwrap();
        }
        let storage = Storage::new(dir.path().join("storage"));
        storage.put(&tree, &TreePath::new("d")).unwrap();
        let mut paths = storage.paths();
        paths.sort();
        let mut expected = names.clone().map(|name| TreePath::new(format!("d/{name}")));
        expected.sort();
        assert_eq!(paths, expected);
        storage.take_out(&TreePath::new("d"), &tree).unwrap();
        for name in names {
            assert_eq!(std::fs::read_to_string(tree.join(&name)).unwrap(), name);
        }
    }
}
