//! The user's own files, moved out of the tree before a commit takes their place.
//!
//! Moving the very file back restores what git cannot: ignored files, bytes that a filter hides,
//! permissions. It needs no filter, no object and no free space.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::kept::Shelf;
use crate::model::TreePath;
use crate::sys::files;

pub struct Originals {
    dir: PathBuf,
    root: PathBuf,
}

impl Originals {
    pub fn new(store: &Path, root: &Path) -> Self {
        Self {
            dir: store.join("originals"),
            root: root.to_owned(),
        }
    }

    pub fn place_of(&self, path: &TreePath) -> PathBuf {
        path.under(&self.dir)
    }

    pub fn has_room_for(&self, path: &TreePath) -> bool {
        files::is_vacant(&self.dir, path)
    }

    pub fn paths(&self) -> Vec<TreePath> {
        files::below(&self.dir)
            .filter_map(|file| TreePath::within(&self.dir, &file))
            .collect()
    }

    pub fn take(&self, path: &TreePath) -> Result<()> {
        files::relocate(&path.under(&self.root), &self.place_of(path))
    }

    pub fn give_back(&self, path: &TreePath) -> Result<()> {
        files::relocate(&self.place_of(path), &path.under(&self.root))?;
        files::prune_above(&self.place_of(path), |dir| dir == self.dir);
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
