//! Reads, writes and merges the contents of files.

use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::{Entry, File, Git};
use crate::core::{BlobId, TreePath};
use crate::sys::files;
use crate::sys::process::INSTANCE;

/// Which side wins when a merge has a conflict.
#[derive(Clone, Copy, PartialEq)]
pub enum Favour {
    Neither,
    /// Both sides keep their changes. It is a conflict only if they change the same line.
    Both,
    Ours,
    Theirs,
}

impl Git {
    pub fn read_blob(&self, id: &BlobId) -> Result<Vec<u8>> {
        self.call(&["cat-file", "blob"]).arg(id).bytes()
    }

    pub fn write_blob(&self, content: Vec<u8>) -> Result<BlobId> {
        Ok(BlobId::new(
            self.call(&["hash-object", "-w", "--stdin"])
                .input(content)
                .bytes()?,
        ))
    }

    /// Hashes the exact bytes of `files`, without applying git's filters.
    pub(super) fn hash_files(
        &self,
        files: impl Iterator<Item = PathBuf>,
        options: &[&str],
    ) -> Result<Vec<BlobId>> {
        let quoted = files.flat_map(|file| {
            let name = file
                .as_os_str()
                .as_encoded_bytes()
                .replace("\\", "\\\\")
                .replace("\"", "\\\"");
            [b"\"", &name.replace("\n", "\\n")[..], b"\"\n"].concat()
        });
        let call = self
            .call(&["hash-object", "--no-filters", "--stdin-paths"])
            .args(options);
        Ok(call
            .input(quoted.collect::<Vec<_>>())
            .bytes()?
            .lines()
            .map(BlobId::new)
            .collect())
    }

    /// Puts files and links of the working tree into the object store.
    pub fn store_files(&self, paths: Vec<TreePath>) -> Result<Vec<(TreePath, Entry)>> {
        let (links, plain): (Vec<_>, Vec<_>) = paths
            .into_iter()
            .partition(|path| path.under(&self.root).is_symlink());
        let ids = self.hash_files(plain.iter().map(|path| path.under(&self.root)), &["-w"])?;
        let mut stored = Vec::new();
        for (path, id) in plain.into_iter().zip(ids) {
            let is_executable = is_executable(&path.under(&self.root)).unwrap_or(false);
            stored.push((path, Entry::File(File { id, is_executable })));
        }
        for path in links {
            let target = path
                .under(&self.root)
                .read_link()?
                .into_os_string()
                .into_encoded_bytes();
            stored.push((path, Entry::Link(self.write_blob(target)?)));
        }
        Ok(stored)
    }

    /// Rewrites each of these files in `dir` with the exact bytes of its blob, if a filter has
    /// changed them during the checkout.
    pub fn undo_filters(&self, dir: &Path, files: &[(TreePath, BlobId)]) -> Result<()> {
        let is_plain =
            |path: &TreePath| files::is_present(dir, path) && !path.under(dir).is_symlink();
        let files: Vec<_> = files.iter().filter(|(path, _)| is_plain(path)).collect();
        if files.is_empty() {
            return Ok(());
        }
        let found = self.hash_files(files.iter().map(|(path, _)| path.under(dir)), &[])?;
        for ((path, id), found) in files.into_iter().zip(found) {
            if *id != found {
                std::fs::write(path.under(dir), self.read_blob(id)?)?;
            }
        }
        Ok(())
    }

    /// Makes a three-way merge of the blobs. Returns `None` on a conflict, and for binary files.
    pub fn merge_blobs(
        &self,
        ours: &BlobId,
        base: &BlobId,
        theirs: &BlobId,
        favour: Favour,
    ) -> Result<Option<BlobId>> {
        let dir = files::temporary_dir(&INSTANCE)?;
        let mut call = self
            .call(&["merge-file", "--stdout", "--quiet"])
            .args(match favour {
                Favour::Neither | Favour::Both => None,
                Favour::Ours => Some("--ours"),
                Favour::Theirs => Some("--theirs"),
            });
        for (name, id) in [("ours", ours), ("base", base), ("theirs", theirs)] {
            std::fs::write(dir.path().join(name), self.read_blob(id)?)?;
            call = call.arg(dir.path().join(name));
        }
        let output = call.output()?;
        match output.status.code() {
            Some(0) => self.write_blob(output.stdout).map(Some),
            // The exit status is the number of conflicts, or 255 for a binary file.
            Some(1..=127 | 255) => Ok(None),
            _ => Err(call.failure(&output)),
        }
    }
}

/// Whether git would treat a regular file as executable. Returns `None` if the mode cannot be read,
/// which is always so on Windows.
#[cfg(unix)]
pub(super) fn is_executable(file: &Path) -> Option<bool> {
    let mode = std::os::unix::fs::MetadataExt::mode(&file.symlink_metadata().ok()?);
    Some(mode & 0o100 != 0)
}

#[cfg(windows)]
pub(super) fn is_executable(_: &Path) -> Option<bool> {
    None
}
