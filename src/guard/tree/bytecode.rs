//! Keeps Python from running another commit's bytecode.
//!
//! Only the caches of sources that change are cleared, so libraries are not compiled again.

use std::path::Path;

use anyhow::Result;

use super::guarded::{GuardedTree, INITIAL_STATE_FILE};
use crate::core::TreePath;
use crate::ecosystem::bytecode::{caches_of, is_python};
use crate::sys::files;

/// Removes the cached bytecode of `path`. Call this whenever the file at `path` is about to
/// change.
pub fn clear(tree: &GuardedTree, path: &TreePath) -> Result<()> {
    if !is_python(path)
        || files::obstacle(tree.root(), path).is_some_and(|obstacle| obstacle != *path)
    {
        return Ok(());
    }
    let modified = |file: &Path| {
        file.symlink_metadata()
            .and_then(|facts| facts.modified())
            .ok()
    };
    let began = modified(&tree.store.join(INITIAL_STATE_FILE));
    for cache in caches_of(&path.under(tree.root())) {
        match TreePath::within(tree.root(), &cache) {
            Some(own) if modified(&cache) < began && tree.originals.stored.has_room_for(&own) => {
                tree.originals.take(&own)?
            }
            _ => files::remove(&cache)?,
        }
    }
    Ok(())
}
