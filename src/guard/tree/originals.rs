//! The user's own files, which are moved out of the tree before a commit's files replace them.
//!
//! Moving the same file back restores what git cannot: ignored files, bytes that a filter hides,
//! and permissions. It needs no filter, no git object and no free space.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::kept::Shelf;
use super::storage::Storage;
use crate::core::TreePath;
use crate::sys::{files, moves};

pub struct Originals {
    pub stored: Storage,
    root: PathBuf,
}

impl Originals {
    pub fn new(store: &Path, root: &Path) -> Self {
        Self::in_dir(store.join("originals"), root)
    }

    pub fn in_dir(dir: PathBuf, root: &Path) -> Self {
        Self {
            stored: Storage::new(dir),
            root: root.to_owned(),
        }
    }

    pub fn take(&self, path: &TreePath) -> Result<()> {
        self.stored.put(&path.under(&self.root), path)
    }

    /// Moves `path` back into the tree. Anything that is in its way is moved to `shelf`.
    pub fn give_back(&self, path: &TreePath, shelf: &mut Shelf) -> Result<()> {
        let place = path.under(&self.root);
        if !self.stored.holds(path) {
            return Ok(());
        } else if files::is_dir(&self.stored.place_of(path)) && files::is_dir(&place) {
            for child in self.stored.children(path) {
                self.give_back(&child, shelf)?;
            }
            files::remove_empty(&self.stored.place_of(path));
            return Ok(());
        }
        // Retry, because another program may create the path again as soon as it is cleared.
        for _ in 0..100 {
            if let Some(obstacle) = files::obstacle(&self.root, path) {
                shelf.take(&obstacle.under(&self.root), &obstacle)?;
            }
            match self.stored.take_out(path, &place) {
                Err(error) if moves::failed_with(&error, ErrorKind::AlreadyExists) => {}
                other => return other,
            }
        }
        self.stored.take_out(path, &place)
    }

    pub fn give_back_all(&self, shelf: &mut Shelf) -> Result<()> {
        let tops = self.stored.children(&TreePath::default());
        tops.iter().try_for_each(|path| self.give_back(path, shelf))
    }

    /// Moves the file `path` back into the tree if nothing is in its way, and to `shelf` otherwise.
    pub fn give_back_or_keep(&self, path: &TreePath, shelf: &mut Shelf) -> Result<()> {
        if files::is_vacant(&self.root, path) {
            self.give_back(path, shelf)
        } else {
            shelf.take(&self.stored.place_of(path), path)
        }
    }
}
