//! At the end of a run, restores the ignored files that were deleted, and saves the old content of
//! those that have changed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::backups::{Backup, Backups};
use super::kept::Kept;
use super::storage::Storage;
use crate::core::{PathSet, TreePath, Warning};
use crate::ecosystem::inventory;
use crate::sys::files::{self, Survives};
use crate::sys::moves;
use crate::sys::stamp::Stamp;

/// If a warning has more files than this, it names their topmost ignored directories instead.
const MOST_NAMED: usize = 5;

pub struct IgnoredChanges<'a> {
    pub root: &'a Path,
    pub backups: Backups,
    /// The paths that were ignored at the start. A wholly ignored directory is listed as one path.
    pub ignored: &'a PathSet,
    pub kept: &'a Kept,
    /// Whether the user's commit has been built since the last probe.
    pub is_rebuilt: bool,
}

/// Returns the directory for old content that the user is unlikely to want, such as that of
/// compiled files. It is kept until the next search begins.
pub fn old_output_in(run_dir: &Path) -> PathBuf {
    run_dir.join("old-output")
}

/// Restores a file from its backup, and returns whether that worked. A hard link is tried first, so
/// that the backup remains in case the file is deleted again.
fn put_back(source: &Path, place: &Path) -> bool {
    std::fs::hard_link(source, place).is_ok() || moves::file(source, place).is_ok()
}

impl IgnoredChanges<'_> {
    pub fn put_back_deleted(&self) {
        let root = self.root;
        // The internal files of a repository or a database, such as an SQLite `-wal` file, are
        // restored only if that repository or database was deleted too.
        let was_deleted = |path: &TreePath| {
            files::is_vacant(root, path)
                && inventory::owner_of(path).is_none_or(|owner| files::is_vacant(root, &owner))
        };
        let gone: Vec<_> = self
            .backups
            .files
            .iter()
            .filter(|(path, _)| was_deleted(path))
            .collect();
        let directories = self.backups.directories.recreate(root, was_deleted);
        let mut back = Vec::new();
        for (path, backup) in gone {
            // Prefer the hard link, which has everything that was written to the file before it was
            // deleted.
            let source = [&backup.link, &backup.copy]
                .into_iter()
                .find(|file| files::exists(file));
            let place = path.under(root);
            // If this fails, `keep_old_content` treats the file as changed and saves its backup.
            if source.is_some_and(|source| put_back(source, &place)) && !is_output(path, &place) {
                back.push(path);
            }
        }
        directories.restore(root);
        if !back.is_empty() {
            self.kept.warnings.push(Warning::IgnoredPutBack {
                paths: self.names(&back),
            });
        }
    }

    /// Saves the old content of the ignored files that have changed, and warns about them. The
    /// files themselves stay as they are, since the user may have changed them. Changes in the
    /// `installed` paths are expected, and cause no warning.
    pub fn keep_old_content(&self, installed: &PathSet) -> Result<()> {
        let mut changed = Vec::new();
        let mut binaries = Vec::new();
        let mut wanted = Vec::new();
        let mut unwanted = Vec::new();
        for (path, backup) in self
            .backups
            .files
            .iter()
            .filter(|(path, backup)| self.has_changed(path, backup))
        {
            let old = backup.old_content();
            let is_inner_state =
                inventory::owner_of(path).is_some_and(|owner| files::is_present(self.root, &owner));
            if is_inner_state || installed.covers(path) {
                unwanted.extend(old.map(|old| (path, old)));
            } else if inventory::is_compiled(old.unwrap_or(&path.under(self.root))) {
                binaries.push(path);
                unwanted.extend(old.map(|old| (path, old)));
            } else {
                changed.push(path);
                wanted.extend(old.map(|old| (path, old)));
            }
        }
        let Some(run_dir) = &self.kept.run_dir else {
            return Ok(());
        };
        if !unwanted.is_empty() {
            files::create_private_dir(&old_output_in(run_dir))?;
            self.store(
                &unwanted,
                &files::create_numbered(&old_output_in(run_dir), "")?,
            )?;
        }
        let mut script = None;
        if !wanted.is_empty() {
            script = Some(self.store(&wanted, &Kept::new_dir(run_dir, "-ignored")?)?);
        }
        if !changed.is_empty() {
            self.kept.warnings.push(Warning::IgnoredChanged {
                paths: self.names(&changed),
                without_backup: changed.len() - wanted.len(),
                script,
            });
        } else if !binaries.is_empty() && !self.is_rebuilt {
            binaries.sort_by_key(|path| inventory::is_object_file(&path.to_relative()));
            self.kept.warnings.push(Warning::OutputOutdated {
                example: self.kept.prefix.join(binaries[0]),
                more: binaries.len() - 1,
            });
        }
        let mut gone: Vec<_> = self.backups.dependencies.iter().collect();
        gone.retain(|dir| !files::exists(&dir.under(self.root)));
        if !gone.is_empty() {
            self.kept.warnings.push(Warning::DependenciesDeleted {
                paths: self.names(&gone),
            });
        }
        Ok(())
    }

    fn has_changed(&self, path: &TreePath, backup: &Backup) -> bool {
        let place = path.under(self.root);
        let Some(stamp) = Stamp::of(&place) else {
            return true;
        };
        stamp != backup.stamp
            && match backup.old_content() {
                Some(old) => !files::have_same_content(old, &place),
                None => !stamp.matches_copy(backup.stamp),
            }
    }

    /// Moves the `old` versions into `dir`, and returns a script there that copies them back.
    fn store(&self, old: &[(&TreePath, &Path)], dir: &Path) -> Result<PathBuf> {
        let storage = Storage::new(dir.join("files"));
        let quoted = |bytes: &[u8]| {
            shlex::bytes::try_quote(bytes)
                .unwrap_or_default()
                .into_owned()
        };
        let mut text = RESTORE_SCRIPT.as_bytes().to_vec();
        for (path, file) in old {
            let name = self.kept.prefix.join(path);
            storage.put(file, &name)?;
            let [from, to] = [storage.place_of(&name), path.under(self.root)]
                .map(|place| quoted(place.as_os_str().as_encoded_bytes()));
            text.extend([&b"restore"[..], &quoted(name.as_bytes()), &from, &to].join(&b' '));
            text.push(b'\n');
        }
        let script = dir.join("restore.sh");
        files::replace(&script, &text, Survives::Readers)?;
        Ok(script)
    }

    fn names(&self, paths: &[&TreePath]) -> Vec<TreePath> {
        let name = |path: &TreePath| {
            let topmost = path.prefixes().find(|dir| self.ignored.0.contains(dir));
            let name = topmost
                .filter(|_| paths.len() > MOST_NAMED)
                .unwrap_or(path.clone());
            (
                inventory::is_object_file(&name.to_relative()),
                self.kept.prefix.join(&name),
            )
        };
        let names: BTreeSet<_> = paths.iter().map(|path| name(path)).collect();
        names.into_iter().map(|(_, name)| name).collect()
    }
}

const RESTORE_SCRIPT: &str = r#"#!/bin/sh
# Brings back what ignored files held before the search, and overwrites what they hold now.
# The argument is a file or a directory, from the top of the repository. Without one, all come back.
wanted=${1%/}
restore() {
    case $1/ in "${wanted:+$wanted/}"*)
        mkdir -p "$(dirname "$3")" && rm -f "$3" && cp -Pp "$2" "$3" && touch -c "$3" && printf '%s\n' "$1"
    esac
}
"#;

/// Whether the file is build output. Restoring such a file, as after `make clean`, needs no
/// warning.
fn is_output(path: &TreePath, file: &Path) -> bool {
    inventory::is_object_file(&path.to_relative()) || inventory::is_compiled(file)
}
