//! File operations that stay safe when the process dies halfway.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::core::TreePath;

/// Whether anything is at `path`, a dangling link included.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Whether `path` is a directory itself, not a link to one.
pub fn is_dir(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// Whether `path` is a plain file itself, not a link to one.
pub fn is_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_file())
}

/// Returns the sorted entries of `dir`, or an empty list if it cannot be read.
pub fn children(dir: &Path) -> Vec<PathBuf> {
    let mut found: Vec<_> = fs::read_dir(dir)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    found.sort();
    found
}

/// Resolves the symlinks in the absolute `path`. The last components need not exist.
pub fn real_path(path: &Path) -> PathBuf {
    let resolved = path.ancestors().find_map(|dir| {
        Some(
            dunce::canonicalize(dir)
                .ok()?
                .join(path.strip_prefix(dir).ok()?),
        )
    });
    path_clean::clean(resolved.as_deref().unwrap_or(path))
}

pub fn read_at_most(path: &Path, mebibytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if File::open(path)?
        .take((mebibytes << 20) + 1)
        .read_to_end(&mut bytes)? as u64
        > mebibytes << 20
    {
        return Err(io::Error::other(format!(
            "it is larger than {mebibytes} MiB"
        )));
    }
    Ok(bytes)
}

/// Creates `dir` and any missing parents, with access for the current user only.
pub fn create_private_dir(dir: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(dir)
}

/// Everything below `dir` that is not a directory.
pub fn below(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(dir)
        .follow_root_links(false)
        .into_iter()
        .flatten();
    entries
        .filter(|entry| !entry.file_type().is_dir())
        .map(walkdir::DirEntry::into_path)
}

/// Removes whatever is at `path`, if anything.
pub fn remove(path: &Path) -> Result<()> {
    let removed = when_released(|| {
        if is_dir(path) {
            fs::remove_dir_all(path).or_else(|_| {
                make_directories_writable(path);
                fs::remove_dir_all(path)
            })
        } else {
            fs::remove_file(path)
        }
    });
    match removed {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(())
        }
        other => other.with_context(|| format!("cannot remove {}", path.display())),
    }
}

/// Windows cannot move or remove a file that another program has open, as a virus scanner or an
/// indexer does for a moment. So the `operation` is tried again until the file has been closed.
pub fn when_released(operation: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    const SHARING_OR_LOCK_VIOLATION: [i32; 2] = [32, 33];
    let codes: &[i32] = if cfg!(windows) {
        &SHARING_OR_LOCK_VIOLATION
    } else {
        &[]
    };
    retry_on(codes, Duration::from_secs(60), operation)
}

fn retry_on(
    codes: &[i32],
    patience: Duration,
    mut operation: impl FnMut() -> io::Result<()>,
) -> io::Result<()> {
    let began = Instant::now();
    loop {
        let result = operation();
        let code = result.as_ref().err().and_then(io::Error::raw_os_error);
        let is_held = code.is_some_and(|code| codes.contains(&code));
        if !is_held || began.elapsed() >= patience || super::signals::insisted() {
            return result;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Some tools, Go's module cache among them, leave read-only directories.
fn make_directories_writable(dir: &Path) {
    #[cfg(unix)]
    let _ = fs::set_permissions(dir, std::os::unix::fs::PermissionsExt::from_mode(0o700));
    children(dir)
        .iter()
        .filter(|child| is_dir(child))
        .for_each(|child| make_directories_writable(child));
}

/// Removes the directories above `path` that are now empty, up to the first that is `spared`.
pub fn prune_above(path: &Path, spared: impl Fn(&Path) -> bool) {
    let _ = path
        .ancestors()
        .skip(1)
        .take_while(|dir| !spared(dir))
        .try_for_each(fs::remove_dir);
}

/// Removes `dir` and the directories below it, except for those that contain a file at any depth.
pub fn remove_empty(dir: &Path) {
    if is_dir(dir) {
        children(dir).iter().for_each(|child| remove_empty(child));
        let _ = fs::remove_dir(dir);
    }
}

/// Adds read, write and search access for the owner to a directory's `permissions`.
pub fn writable(permissions: fs::Permissions) -> fs::Permissions {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        PermissionsExt::from_mode(permissions.mode() | 0o700)
    }
    #[cfg(windows)]
    permissions
}

/// Whether both are plain files with the same bytes, or links with the same target.
pub fn have_same_content(one: &Path, other: &Path) -> bool {
    if let (Ok(one), Ok(other)) = (fs::read_link(one), fs::read_link(other)) {
        return one == other;
    }
    let compare = || {
        let mut files = [File::open(one)?, File::open(other)?];
        let mut is_same = files[0].metadata()?.len() == files[1].metadata()?.len();
        let mut is_at_end = false;
        while is_same && !is_at_end {
            let mut pieces = [Vec::new(), Vec::new()];
            for (file, piece) in files.iter_mut().zip(&mut pieces) {
                is_at_end = file.take(1 << 20).read_to_end(piece)? == 0;
            }
            is_same = pieces[0] == pieces[1];
        }
        io::Result::Ok(is_same)
    };
    is_file(one) && is_file(other) && compare().unwrap_or(false)
}

pub const TEMPORARY_SUFFIX: &str = ".bisect-driver-partial";

/// Returns the temporary path at which a new version of `path` is written before it is renamed.
pub fn temporary_twin(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(TEMPORARY_SUFFIX);
    name.into()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Survives {
    /// Readers see the old content or the new, never a part.
    Readers,
    PowerLoss,
}

pub fn replace(path: &Path, content: &[u8], survives: Survives) -> Result<()> {
    let partial = temporary_twin(path);
    let attempt = || {
        let mut file = File::create(&partial)?;
        file.write_all(content)?;
        if survives == Survives::Readers {
            return fs::rename(&partial, path);
        }
        file.sync_all()?;
        fs::rename(&partial, path)?;
        sync_name(path);
        Ok(())
    };
    attempt()
        .inspect_err(|_| drop(fs::remove_file(&partial)))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Flushes the directory entry of `path` to disk. Errors are ignored, because Windows and some
/// network file systems cannot sync a directory.
fn sync_name(path: &Path) {
    let _ = File::open(path.parent().unwrap_or(path)).and_then(|dir| dir.sync_all());
}

/// Removes a directory atomically: after a crash, `dir` is either complete or gone.
pub fn remove_at_once(dir: &Path) -> Result<()> {
    let doomed = temporary_twin(dir);
    remove(&doomed)?;
    if exists(dir) {
        fs::rename(dir, &doomed).with_context(|| format!("cannot remove {}", dir.display()))?;
    }
    remove(&doomed)
}

pub fn write_json(path: &Path, value: &impl Serialize, survives: Survives) -> Result<()> {
    replace(path, &serde_json::to_vec(value)?, survives)
}

/// The value stored at `path`, or `None` if there is no such file.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read
            .map_err(anyhow::Error::from)
            .and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
    }
    .with_context(|| format!("cannot read {}", path.display()))
}

/// Adds one line of JSON to `path` in a single write.
pub fn append_json(path: &Path, value: &impl Serialize, survives: Survives) -> Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    let attempt = || {
        let is_new = !exists(path);
        let mut file = File::options().create(true).append(true).open(path)?;
        file.write_all(&line)?;
        if survives == Survives::PowerLoss {
            file.sync_data()?;
            if is_new {
                sync_name(path);
            }
        }
        io::Result::Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// The number with which the file's name begins.
pub fn number_of(path: &Path) -> Option<usize> {
    path.file_name()?.to_str()?.split('-').next()?.parse().ok()
}

pub fn last_number(dir: &Path) -> usize {
    children(dir)
        .iter()
        .filter_map(|child| number_of(child))
        .max()
        .unwrap_or(0)
}

/// Makes `dir/<n><suffix>` with the next number.
pub fn create_numbered(dir: &Path, suffix: &str) -> Result<PathBuf> {
    let attempt = || {
        fs::create_dir_all(dir)?;
        let mut number = last_number(dir);
        loop {
            number += 1;
            let path = dir.join(format!("{number:03}{suffix}"));
            match fs::create_dir(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                made => return made.map(|()| path),
            }
        }
    };
    attempt().with_context(|| format!("cannot write in {}", dir.display()))
}

/// Returns what is in the way of creating `path` under `root`. That is `path` itself if it exists,
/// or an ancestor that is a file or a symlink. For `a/b/c`, it is `a` if `a` is a file.
pub fn obstacle(root: &Path, path: &TreePath) -> Option<TreePath> {
    let reached = path
        .prefixes()
        .find(|prefix| prefix == path || !is_dir(&prefix.under(root)))?;
    exists(&reached.under(root)).then_some(reached)
}

/// Returns `path` as it is spelled on disk. On a case-insensitive file system, `src/config.h` may
/// be `Src/Config.h`.
pub fn as_spelled(root: &Path, path: &TreePath) -> TreePath {
    let folded = |path: &Path| {
        path.file_name()
            .map(|name| name.to_string_lossy().to_lowercase())
    };
    let spelled = path
        .to_relative()
        .iter()
        .fold(root.to_owned(), |dir, name| {
            let typed = dir.join(name);
            let listed = children(&dir);
            let alike = listed.iter().find(|child| folded(child) == folded(&typed));
            alike
                .filter(|_| !listed.contains(&typed))
                .cloned()
                .unwrap_or(typed)
        });
    TreePath::within(root, &spelled).unwrap_or_else(|| path.clone())
}

pub fn is_vacant(root: &Path, path: &TreePath) -> bool {
    obstacle(root, path).is_none()
}

/// Whether `path` exists under `root`, and none of its ancestors there is a symlink.
pub fn is_present(root: &Path, path: &TreePath) -> bool {
    obstacle(root, path).as_ref() == Some(path)
}

/// Returns the prefix that the driver `instance` gives the names of its temporary directories.
pub fn temporary_prefix(instance: &str) -> String {
    format!("bisect-driver-{instance}-")
}

pub fn temporary_dir(instance: &str) -> Result<TempDir> {
    TempDir::with_prefix(temporary_prefix(instance)).context("cannot make a temporary directory")
}

/// Returns the values that `append_json` has added to `path`. A line that a crash left incomplete
/// is skipped.
pub fn read_json_lines<T: DeserializeOwned>(path: &Path) -> Vec<T> {
    let text = fs::read(path).unwrap_or_default();
    text.split(|&byte| byte == b'\n')
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_held_open_is_waited_for() {
        let ended = |errors: &[i32], patience| {
            let mut errors = errors
                .iter()
                .map(|&code| io::Error::from_raw_os_error(code));
            retry_on(&[32], patience, || errors.next().map_or(Ok(()), Err)).is_ok()
        };
        assert!(ended(&[32, 32], Duration::MAX));
        assert!(!ended(&[32, 5], Duration::MAX) && !ended(&[32], Duration::ZERO));
    }

    #[test]
    fn a_path_is_spelled_as_on_disk() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir_all(root.path().join("Src/Config.h")).unwrap();
        let spelled = |path| as_spelled(root.path(), &TreePath::new(path)).to_string();
        assert_eq!(spelled("src/config.h"), "Src/Config.h");
        assert_eq!(spelled("Src/other"), "Src/other");
    }
}
