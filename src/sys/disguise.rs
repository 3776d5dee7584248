//! Gives stored files another ending, so that a build that walks the git directory does not take
//! them for source.
//!
//! Each step is one rename, and can be repeated after a crash.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::files;

pub const SUFFIX: &str = ".bisect-driver-kept";
/// File systems allow 255 bytes, and a copy between two of them needs room for a second suffix.
const LONGEST_NAME: usize = 210;

/// The name under which the file `path` is stored.
pub fn stored(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default();
    if name.len() > LONGEST_NAME || name.as_encoded_bytes().ends_with(SUFFIX.as_bytes()) {
        return path.to_owned();
    }
    let mut stored = path.as_os_str().to_owned();
    stored.push(SUFFIX);
    stored.into()
}

/// The name that the stored file `path` had.
pub fn original(path: &Path) -> PathBuf {
    if path
        .extension()
        .is_some_and(|extension| *extension == SUFFIX[1..])
    {
        path.with_extension("")
    } else {
        path.to_owned()
    }
}

/// Moves a file or a directory into storage.
pub fn store(from: &Path, to: &Path) -> Result<()> {
    if !files::is_dir(from) {
        return files::relocate(from, &stored(to));
    }
    files::relocate(from, to)?;
    // A file in a directory that may not be written keeps its name.
    keeping_dates(to, || {
        files::below(to)
            .collect::<Vec<_>>()
            .iter()
            .for_each(|file| drop(std::fs::rename(file, stored(file))))
    });
    Ok(())
}

/// Gives their names back to the stored file `path`, or to the files below it.
pub fn reveal(path: &Path) -> Result<()> {
    let found: Vec<_> = files::below(path)
        .chain(files::below(&stored(path)))
        .collect();
    let mut disguised = found
        .iter()
        .filter(|file| original(file) != **file && files::exists(file));
    keeping_dates(path, || {
        disguised.try_for_each(|file| files::relocate(file, &original(file)))
    })
}

/// A rename dates its directory, which would then pass for one that the commands wrote in.
fn keeping_dates<T>(path: &Path, rename: impl FnOnce() -> T) -> T {
    let entries = walkdir::WalkDir::new(path)
        .follow_root_links(false)
        .into_iter()
        .flatten();
    let directories = entries.filter(|entry| entry.file_type().is_dir());
    let dates: Vec<_> = directories
        .filter_map(|dir| Some((dir.metadata().ok()?.modified().ok()?, dir.into_path())))
        .collect();
    let renamed = rename();
    for (date, dir) in dates {
        let _ = std::fs::File::open(dir).and_then(|dir| dir.set_modified(date));
    }
    renamed
}
