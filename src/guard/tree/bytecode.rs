//! Keeps Python from running another commit's bytecode.
//!
//! Python trusts a cached file if the source has the same size and was written in the same second.
//! Only the caches of sources that change are cleared, so libraries are not compiled again.

use std::path::Path;

use anyhow::Result;

use super::checkout::{Checkout, INITIAL_STATE_FILE};
use crate::core::TreePath;
use crate::ecosystem::bytecode::{caches_of, is_python};
use crate::sys::files;

impl Checkout {
    /// Call this whenever the file at `path` is about to change.
    pub(super) fn clear_bytecode(&self, path: &TreePath) -> Result<()> {
        if !is_python(path)
            || files::obstacle(self.root(), path).is_some_and(|obstacle| obstacle != *path)
        {
            return Ok(());
        }
        let modified = |file: &Path| {
            file.symlink_metadata()
                .and_then(|facts| facts.modified())
                .ok()
        };
        let began = modified(&self.store.join(INITIAL_STATE_FILE));
        for cache in caches_of(&path.under(self.root())) {
            match TreePath::within(self.root(), &cache) {
                Some(own)
                    if modified(&cache) < began && self.originals.stored.has_room_for(&own) =>
                {
                    self.originals.take(&own)?
                }
                _ => files::remove(&cache)?,
            }
        }
        Ok(())
    }
}
