//! Reads the older format of a tree's store, which a killed run may have left on disk. There are
//! examples in `tests/fixtures/6456005`.

use std::path::Path;

use super::backups::{Backup, Backups};
use super::originals::Originals;
use super::storage::Storage;
use crate::sys::stamp::Stamp;

/// Opens the store's `output` directory. In the older format, it holds ignored files that were
/// moved out of the tree so that a build would start clean.
pub fn output_set_aside(store: &Path, root: &Path) -> Originals {
    Originals::in_dir(store.join("output"), root)
}

/// Adds the store's `copies` directory to `backups`. In the older format, it holds copies of small
/// ignored files, and there are no hard links.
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
