//! Where Python caches the bytecode of a source file, and when it trusts that cache.
//!
//! Python trusts a cached file if the source has the same size and was written in the same second.

use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::core::TreePath;
use crate::sys::files;

pub fn is_python(path: &TreePath) -> bool {
    path.as_bytes().ends_with(b".py")
}

/// The files in which interpreters and pytest may have cached `source`.
pub fn caches_of(source: &Path) -> Vec<PathBuf> {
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

/// Sleeps until the second in which `last_build` ended is over.
///
/// A build may copy sources to where the driver cannot find their caches. Python notices that such
/// a copy has changed only if it was written in another second.
pub fn sleep_until_next_second(last_build: SystemTime) {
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
