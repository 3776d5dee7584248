//! Backups of the user's ignored files, which git cannot bring back.
//!
//! A hard link protects a file of any size from deletion. A copy also protects it from being
//! overwritten in place.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::modes::DirectoryModes;
use crate::core::{PathSet, TreePath};
use crate::ecosystem::inventory::{self, Found, Managed};
use crate::sys::files::{self, Survives};
use crate::sys::moves;
use crate::sys::stamp::Stamp;

pub const LARGEST_COPY: u64 = 8 << 20;
const ALL_COPIES: u64 = 64 << 20;
const MOST_COPIES: usize = 2000;

const DIRECTORY: &str = "backups";
const LIST: &str = "list.json";
/// This file has one line for each file whose modification time the driver has changed.
const TOUCHED: &str = "touched";

#[derive(Default, Serialize, Deserialize)]
struct List {
    /// A file's index in this list is used as the name of its hard link and of its copy.
    files: Vec<(TreePath, Stamp)>,
    directories: DirectoryModes,
    dependencies: Vec<TreePath>,
}

/// What the backups do not cover.
#[derive(Default)]
pub struct Unprotected {
    /// These files have neither a hard link nor a copy.
    pub from_deletion: Vec<TreePath>,
    /// These files have a hard link, but no copy.
    pub from_overwriting: Vec<TreePath>,
}

/// The backup of one file. The hard link, the copy or both may be missing.
pub struct Backup {
    /// The stamp that the file had at the start.
    pub stamp: Stamp,
    pub link: PathBuf,
    pub copy: PathBuf,
}

impl Backup {
    /// Returns the hard link or the copy, if either still has the content that the file had at the
    /// start.
    pub fn old_content(&self) -> Option<&Path> {
        let is_whole =
            |file: &&PathBuf| Stamp::of(file).is_some_and(|own| own.matches_copy(self.stamp));
        let is_copied_link = self.copy.is_symlink().then_some(&self.copy);
        [&self.link, &self.copy]
            .into_iter()
            .find(is_whole)
            .or(is_copied_link)
            .map(PathBuf::as_path)
    }
}

#[derive(Default)]
pub struct Backups {
    pub files: BTreeMap<TreePath, Backup>,
    pub directories: DirectoryModes,
    /// The dependency directories, which have no backup.
    pub dependencies: Vec<TreePath>,
}

/// Returns the paths of the hard link and the copy for the file with this `number`. No directory
/// gets more than 4,096 files, so that adding a file stays fast.
fn places(store: &Path, number: usize) -> [PathBuf; 2] {
    let dir = store.join(DIRECTORY).join((number / 2048).to_string());
    ["link", "copy"].map(|kind| dir.join(format!("{number}.{kind}")))
}

impl Backups {
    /// Backs up the `ignored` paths of the tree at `root` in `store`, except for the driver's own
    /// `outputs`.
    pub fn make(
        root: &Path,
        ignored: &PathSet,
        outputs: &PathSet,
        store: &Path,
    ) -> Result<Unprotected> {
        let mut list = List::default();
        let mut directories = Vec::new();
        for (path, found) in ignored
            .0
            .iter()
            .flat_map(|path| inventory::walk(root, path))
        {
            match found {
                Found::File(_) if outputs.covers(&path) => {}
                Found::File(facts) => list.files.push((path, Stamp::from(&facts))),
                Found::Directory => directories.push(path),
                Found::Managed(Managed::Dependencies) => list.dependencies.push(path),
                Found::Managed(Managed::Cache) => {}
            }
        }
        if ignored.0.is_empty() {
            return Ok(Unprotected::default());
        }
        list.directories = DirectoryModes::read(root, directories.into_iter());
        // The space for copies is limited, so the files that a person most likely wrote come first.
        let is_generated = |path: &TreePath| {
            inventory::is_object_file(&path.to_relative())
                || inventory::version_control_dir(path).is_some()
        };
        list.files.sort_by_cached_key(|(path, stamp)| {
            (is_generated(path), path.prefixes().count(), stamp.size)
        });

        files::create_private_dir(&store.join(DIRECTORY))?;
        let mut unprotected = Unprotected::default();
        let mut room = ALL_COPIES;
        let mut copies = 0;
        for (number, (path, stamp)) in list.files.iter().enumerate() {
            let file = path.under(root);
            let [link, copy] = places(store, number);
            if number % 2048 == 0 {
                fs::create_dir_all(link.with_file_name(""))?;
            }
            let is_linked = fs::hard_link(&file, link).is_ok();
            let fits = stamp.size <= LARGEST_COPY.min(room) && copies < MOST_COPIES;
            if fits && moves::copy(&file, &copy).is_ok() {
                room -= stamp.size;
                copies += 1;
            } else if !is_linked && files::exists(&file) {
                unprotected.from_deletion.push(path.clone());
            } else if !is_generated(path)
                && (stamp.size <= LARGEST_COPY || !inventory::is_compiled(&file))
            {
                unprotected.from_overwriting.push(path.clone());
            }
        }
        files::write_json(
            &store.join(DIRECTORY).join(LIST),
            &list,
            Survives::PowerLoss,
        )?;
        Ok(unprotected)
    }

    /// Reads the backups that `store` records. The result is empty if it records none.
    pub fn open(store: &Path) -> Result<Self> {
        let dir = store.join(DIRECTORY);
        let list: List = files::read_json(&dir.join(LIST))?.unwrap_or_default();
        let backup = |(number, (path, stamp))| {
            let [link, copy] = places(store, number);
            (path, Backup { stamp, link, copy })
        };
        let mut files: BTreeMap<_, _> = list.files.into_iter().enumerate().map(backup).collect();
        for (path, before, after) in
            files::read_json_lines::<(TreePath, Stamp, Stamp)>(&dir.join(TOUCHED))
        {
            if let Some(backup) = files.get_mut(&path).filter(|backup| backup.stamp == before) {
                set_modified(&backup.copy, after.modified());
                backup.stamp = after;
            }
        }
        Ok(Self {
            files,
            directories: list.directories,
            dependencies: list.dependencies,
        })
    }

    /// Sets the modification time of `file` to now, so that build tools see it as newer than the
    /// output of other commits. If `file` is the ignored file `path`, the new time is recorded, so
    /// that it does not count as a change.
    pub fn touch(store: &Path, file: &Path, path: Option<&TreePath>) {
        let before = Stamp::of(file);
        set_modified(file, SystemTime::now());
        if let Some(line) = path.zip(before).zip(Stamp::of(file)) {
            let ((path, before), after) = line;
            // An error is harmless: without this record, the file is compared by its content.
            let _ = files::append_json(
                &store.join(DIRECTORY).join(TOUCHED),
                &(path, before, after),
                Survives::Readers,
            );
        }
    }

    /// The backups of the files at and below `dir`.
    pub fn below<'a>(
        &'a self,
        dir: &'a TreePath,
    ) -> impl Iterator<Item = (&'a TreePath, &'a Backup)> {
        self.files
            .range(dir.clone()..)
            .take_while(|(path, _)| path.as_bytes().starts_with(dir.as_bytes()))
            .filter(|(path, _)| path.starts_with(dir))
    }
}

fn set_modified(file: &Path, time: SystemTime) {
    if files::is_file(file) {
        // On Unix the owner can set the time without write access, and the file may be read-only.
        let opened = File::options().read(true).write(cfg!(windows)).open(file);
        let _ = opened.and_then(|file| file.set_modified(time));
    }
}
