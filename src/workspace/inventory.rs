//! What lies in a tree beside the commit, and which of that the commands wrote.
//!
//! A large directory is walked only when this is asked, never for each probe.

use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use walkdir::WalkDir;

use crate::git::Git;
use crate::model::{TreePath, is_self_keeping_name};
use crate::sys::files;

/// Whether `dir` holds installed dependencies, or a cache that notices a change by itself.
pub fn is_self_keeping(dir: &Path) -> bool {
    dir.file_name()
        .is_some_and(|name| is_self_keeping_name(&name.to_string_lossy()))
        || ["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"]
            .iter()
            .any(|marker| dir.join(marker).exists())
}

/// Whether anything at `path` has changed since `time`, self-keeping directories aside.
pub fn was_written(path: &Path, since: SystemTime) -> bool {
    let is_new = |entry: &walkdir::DirEntry| {
        entry
            .metadata()
            .is_ok_and(|facts| facts.modified().is_ok_and(|time| time >= since))
    };
    let mut entries = WalkDir::new(path).follow_root_links(false).into_iter();
    while let Some(Ok(entry)) = entries.next() {
        if !entry.file_type().is_dir() {
            if is_new(&entry) {
                return true;
            }
        } else if is_self_keeping(entry.path()) {
            entries.skip_current_dir();
        // A directory is also dated by a cache that appears in it.
        } else if is_new(&entry)
            && !files::children(entry.path())
                .iter()
                .any(|child| is_self_keeping(child))
        {
            return true;
        }
    }
    false
}

/// The untracked and ignored paths that were written since `time`, each by its topmost directory.
pub fn written(git: &Git, since: SystemTime) -> Result<Vec<TreePath>> {
    let mut paths = git.beside_the_commit()?;
    paths.retain(|path| was_written(&path.under(&git.root), since));
    Ok(paths)
}

/// Whether a compiler makes files of this name.
pub fn is_object_file(path: &Path) -> bool {
    const ENDINGS: [&str; 12] = [
        "o", "obj", "a", "lib", "so", "dylib", "dll", "d", "lo", "pyc", "class", "gcda",
    ];
    path.extension()
        .is_some_and(|ending| ENDINGS.iter().any(|own| ending == *own))
}

/// The files at `path`, unless there are more than `most`.
pub fn few_files(path: &Path, most: usize) -> Option<Vec<std::path::PathBuf>> {
    let found: Vec<_> = files::below(path).take(most + 1).collect();
    (found.len() <= most).then_some(found)
}
