//! The user's own files, moved out of the tree before a commit takes their place.
//!
//! Moving the very file back restores what git cannot: ignored files, bytes that a filter hides,
//! permissions. It needs no filter, no object and no free space.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::kept::Shelf;
use crate::model::{PathSet, TreePath};
use crate::sys::disguise;
use crate::sys::files::{self, Survives};

pub struct Originals {
    dir: PathBuf,
    root: PathBuf,
}

impl Originals {
    pub fn new(store: &Path, root: &Path) -> Self {
        Self::named("originals", store, root)
    }

    pub fn named(name: &str, store: &Path, root: &Path) -> Self {
        Self {
            dir: store.join(name),
            root: root.to_owned(),
        }
    }

    /// Where the file or directory `path` waits, if it does.
    pub fn place_of(&self, path: &TreePath) -> PathBuf {
        let plain = path.under(&self.dir);
        Some(disguise::stored(&plain))
            .filter(|stored| files::exists(stored))
            .unwrap_or(plain)
    }

    pub fn holds(&self, path: &TreePath) -> bool {
        files::exists(&self.place_of(path))
    }

    pub fn has_room_for(&self, path: &TreePath) -> bool {
        let is_file = |prefix: TreePath| {
            files::exists(&disguise::stored(&prefix.under(&self.dir)))
                && !files::is_dir(&self.place_of(&prefix))
        };
        files::is_vacant(&self.dir, path) && !path.prefixes().any(is_file)
    }

    pub fn paths(&self) -> Vec<TreePath> {
        files::below(&self.dir)
            .filter_map(|file| TreePath::within(&self.dir, &disguise::original(&file)))
            .collect()
    }

    pub fn take(&self, path: &TreePath) -> Result<()> {
        disguise::store(&path.under(&self.root), &path.under(&self.dir))
    }

    /// Also notes that the place was cleared as a whole.
    pub fn take_whole(&self, path: &TreePath) -> Result<()> {
        files::append_json(&self.dir.with_extension("list"), path, Survives::Readers)?;
        self.take(path)
    }

    pub fn taken_whole(&self) -> PathSet {
        files::read_json_lines(&self.dir.with_extension("list"))
            .into_iter()
            .collect()
    }

    pub fn give_back(&self, path: &TreePath) -> Result<()> {
        let place = path.under(&self.dir);
        disguise::reveal(&place)?;
        files::relocate(&place, &path.under(&self.root))?;
        files::prune_above(&place, |dir| dir == self.dir);
        Ok(())
    }

    /// Puts back each file whose place is free. The others go on `shelf`.
    pub fn give_back_around(&self, shelf: &mut Shelf) -> Result<()> {
        for path in self.paths() {
            if files::is_vacant(&self.root, &path) {
                self.give_back(&path)?
            } else {
                shelf.take(&self.place_of(&path), &path)?
            }
        }
        Ok(())
    }

    /// Dates a file now, so that build tools see it as newer than what other commits built.
    pub fn freshen(&self, path: &TreePath) {
        let file = self.place_of(path);
        if !file.is_symlink() {
            // Unix wants only ownership for this, and the file may be read-only.
            let opened = File::options().read(true).write(cfg!(windows)).open(file);
            let _ = opened.and_then(|file| file.set_modified(SystemTime::now()));
        }
    }

    /// Puts everything back. Whatever is in the way goes on `shelf`.
    pub fn give_back_all(&self, shelf: &mut Shelf) -> Result<()> {
        disguise::reveal(&self.dir)?;
        self.merge(&self.dir, shelf)
    }

    fn merge(&self, dir: &Path, shelf: &mut Shelf) -> Result<()> {
        for original in files::children(dir) {
            let Some(path) = TreePath::within(&self.dir, &original) else {
                continue;
            };
            let place = path.under(&self.root);
            if files::is_dir(&original) && files::is_dir(&place) {
                self.merge(&original, shelf)?;
                continue;
            }
            if files::below(&place).next().is_some() {
                shelf.take(&place, &path)?;
            }
            files::remove(&place)?;
            files::relocate(&original, &place)?;
        }
        Ok(())
    }
}
