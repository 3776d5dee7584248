//! The permissions of directories, which git does not record.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::core::TreePath;
use crate::sys::files;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct DirectoryModes(Vec<(TreePath, u32)>);

impl DirectoryModes {
    /// Reads the permissions of the `directories` and of their ancestors.
    pub fn read(root: &Path, directories: impl Iterator<Item = TreePath>) -> Self {
        let mut directories: Vec<_> = directories.collect();
        directories.dedup();
        let all: BTreeSet<_> = directories.iter().flat_map(TreePath::prefixes).collect();
        let with_mode = |dir: TreePath| mode(&dir.under(root)).map(|mode| (dir, mode));
        Self(all.into_iter().filter_map(with_mode).collect())
    }

    /// Recreates each directory for which `is_gone` is true, with access for the user only. Returns
    /// the recorded permissions of those directories.
    pub fn recreate(&self, root: &Path, is_gone: impl Fn(&TreePath) -> bool) -> Self {
        let gone: Vec<_> = self
            .0
            .iter()
            .filter(|(dir, _)| is_gone(dir))
            .cloned()
            .collect();
        for (dir, _) in &gone {
            let _ = files::create_private_dir(&dir.under(root));
        }
        Self(gone)
    }

    /// Restores the recorded permissions, since a checkout may have removed and recreated a
    /// directory.
    pub fn restore(&self, root: &Path) {
        for (dir, wanted) in self.0.iter().rev() {
            let place = dir.under(root);
            if mode(&place).is_some_and(|found| found != *wanted) && files::is_present(root, dir) {
                // This fails only for another user's directory, which no checkout can have
                // recreated.
                let _ = set_mode(&place, *wanted);
            }
        }
    }
}

#[cfg(unix)]
fn mode(dir: &Path) -> Option<u32> {
    let facts = dir.symlink_metadata().ok().filter(|facts| facts.is_dir())?;
    Some(std::os::unix::fs::MetadataExt::mode(&facts) & 0o7777)
}

#[cfg(unix)]
fn set_mode(dir: &Path, mode: u32) -> io::Result<()> {
    std::fs::set_permissions(dir, std::os::unix::fs::PermissionsExt::from_mode(mode))
}

#[cfg(windows)]
fn mode(_: &Path) -> Option<u32> {
    None
}

#[cfg(windows)]
fn set_mode(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}
