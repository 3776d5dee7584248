//! Keeps Python from running another commit's bytecode.
//!
//! Python trusts a cached file if the source has the same size and was written in the same second.
//! Only the caches of sources that change are cleared, so libraries are not compiled again.

use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::checkout::{Checkout, INITIAL_STATE_FILE};
use crate::core::TreePath;
use crate::sys::files;

pub fn is_python(path: &TreePath) -> bool {
    path.as_bytes().ends_with(b".py")
}

/// The files in which interpreters and pytest may have cached `source`.
fn caches_of(source: &Path) -> Vec<PathBuf> {
    let (Some(dir), Some(module)) = (source.parent(), source.file_stem()) else {
        return Vec::new();
    };
    let relative: PathBuf = dir
        .components()
        .filter(|part| matches!(part, Component::Normal(_)))
        .collect();
    let mirror =
        std::env::var_os("PYTHONPYCACHEPREFIX").map(|prefix| Path::new(&prefix).join(relative));
    let prefix = [module.as_encoded_bytes(), b"."].concat();
    let is_cache = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().as_encoded_bytes();
        name.starts_with(&prefix) && name.ends_with(b".pyc")
    };
    let dirs = mirror
        .into_iter()
        .chain([dir.join("__pycache__")])
        .filter(|dir| files::is_dir(dir));
    let beside = Some(source.with_extension("pyc")).filter(|file| file.is_file());
    dirs.flat_map(|dir| files::children(&dir))
        .filter(is_cache)
        .chain(beside)
        .collect()
}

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

/// A build may copy sources to where their caches cannot be found. Then only a new second tells the
/// copies apart.
pub fn leave_second_of(last_build: SystemTime) {
    // File times come from a clock that may lag by a few milliseconds.
    const LAG: Duration = Duration::from_millis(20);
    let second = last_build
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs();
    let next = SystemTime::UNIX_EPOCH + Duration::from_secs(second + 1) + LAG;
    std::thread::sleep(
        next.duration_since(SystemTime::now())
            .unwrap_or_default()
            .min(Duration::from_secs(1) + LAG),
    );
}
