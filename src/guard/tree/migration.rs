//! Reads what the release at 6456005 left in a tree's store when it was killed.

use std::path::Path;

use super::backups::{Backup, Backups};
use super::originals::Originals;
use super::storage::Storage;
use crate::sys::stamp::Stamp;

/// That release moved ignored files out of the tree, so that a build would start from nothing.
pub fn output_set_aside(store: &Path, root: &Path) -> Originals {
    Originals::in_dir(store.join("output"), root)
}

/// That release copied small ignored files, and made no links.
pub fn add_copies(backups: &mut Backups, store: &Path) {
    let copies = Storage::new(store.join("copies"));
    for path in copies.paths() {
        let copy = copies.place_of(&path);
        if let Some(stamp) = Stamp::of(&copy) {
            let link = copy.clone();
            backups.files.insert(path, Backup { stamp, link, copy });
        }
    }
}
