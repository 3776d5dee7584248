//! Moves files without replacing any, while other programs may be writing beside them.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use anyhow::{Context, Result};

use super::files::{self, TEMPORARY_SUFFIX};
use super::stamp::Stamp;

/// Moves a file, and creates any missing parent directories of `to`. Fails if `to` exists.
pub fn file(from: &Path, to: &Path) -> Result<()> {
    let attempt = || {
        fs::create_dir_all(to.parent().unwrap_or(to))?;
        match rename_new(from, to) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices => copy_and_remove(from, to),
            other => other,
        }
    };
    files::when_released(attempt)
        .with_context(|| format!("cannot move {} to {}", from.display(), to.display()))
}

/// Moves a file, or a directory file by file, so that the move can be repeated after a crash.
///
/// `rename` gets the name of each thing inside and whether that is a directory, and returns its
/// new name.
pub fn tree(from: &Path, to: &Path, rename: fn(&OsStr, bool) -> OsString) -> Result<()> {
    if !files::is_dir(from) {
        return file(from, to);
    }
    let permissions = from.metadata()?.permissions();
    fs::create_dir_all(to)?;
    for dir in [from, to] {
        // This fails for another user's directory, and then so does the move of its first file.
        let _ = fs::set_permissions(dir, files::writable(permissions.clone()));
    }
    for child in files::children(from) {
        let name = rename(child.file_name().unwrap_or_default(), files::is_dir(&child));
        match tree(&child, &to.join(name), rename) {
            // Another program has just removed this one. The others still have to move.
            Err(_) if !files::exists(&child) => {}
            moved => moved?,
        }
    }
    let _ = fs::set_permissions(to, permissions);
    // A mount point stays, and so does a directory in which a new file has just appeared.
    let _ = fs::remove_dir(from);
    Ok(())
}

/// Whether a move failed with an I/O error of this `kind`.
pub fn failed_with(error: &anyhow::Error, kind: ErrorKind) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == kind)
}

fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_vendor = "apple"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        use rustix::io::Errno;
        match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
            // Some file systems, NFS among them, lack this flag.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
            other => return Ok(other?),
        }
    }
    if files::exists(to) {
        return Err(ErrorKind::AlreadyExists.into());
    }
    fs::rename(from, to)
}

fn copy_and_remove(from: &Path, to: &Path) -> io::Result<()> {
    // Copy to a temporary name, so that a partial copy cannot be mistaken for the real file.
    let partial = to.with_file_name(TEMPORARY_SUFFIX);
    loop {
        let stamp = Stamp::of(from);
        let _ = fs::remove_file(&partial);
        copy(from, &partial)?;
        if files::is_file(&partial) {
            let written = File::options()
                .read(true)
                .write(cfg!(windows))
                .open(&partial);
            written?.sync_all()?;
        }
        if Stamp::of(from) == stamp {
            break;
        }
    }
    rename_new(&partial, to).inspect_err(|_| drop(fs::remove_file(&partial)))?;
    fs::remove_file(from)
}

/// Copies a file, a symlink or a FIFO to a path that does not exist yet. Permissions are preserved,
/// and so is a regular file's modification time.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let facts = from.symlink_metadata()?;
    #[cfg(unix)]
    if facts.is_symlink() {
        return std::os::unix::fs::symlink(fs::read_link(from)?, to);
    } else if std::os::unix::fs::FileTypeExt::is_fifo(&facts.file_type()) {
        let name = std::ffi::CString::new(to.as_os_str().as_encoded_bytes())?;
        // SAFETY: `name` is a C string that outlives the call.
        if unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0 {
            return Err(io::Error::last_os_error());
        }
        return fs::set_permissions(to, facts.permissions());
    } else if !facts.is_file() {
        return Err(io::Error::other("it is a socket or a device"));
    }
    let mut source = File::open(from)?;
    let mut copy = File::create_new(to)?;
    copy.set_permissions(facts.permissions())?;
    io::copy(&mut source, &mut copy)?;
    copy.set_modified(facts.modified()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_move_replaces_nothing() {
        let dir = tempfile::tempdir().unwrap();
        let [one, other] = ["one", "other"].map(|name| {
            fs::write(dir.path().join(name), name).unwrap();
            dir.path().join(name)
        });
        let error = file(&one, &other).unwrap_err();
        assert!(failed_with(&error, ErrorKind::AlreadyExists));
        assert!(copy_and_remove(&one, &other).is_err());
        assert_eq!(files::children(dir.path()), [one, other.clone()]);
        assert_eq!(fs::read_to_string(other).unwrap(), "other");
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_move_between_file_systems_keeps_modes_and_fifos() {
        use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
        let here = tempfile::tempdir().unwrap();
        let there = tempfile::tempdir_in("/dev/shm").unwrap();
        let dir = here.path().join("dir");
        fs::create_dir(&dir).unwrap();
        fs::write(dir.join("file"), "text").unwrap();
        let mode = rustix::fs::Mode::from_raw_mode(0o640);
        rustix::fs::mkfifoat(rustix::fs::CWD, dir.join("fifo"), mode).unwrap();
        for (name, mode) in [("file", 0o604), ("", 0o550)] {
            fs::set_permissions(dir.join(name), PermissionsExt::from_mode(mode)).unwrap();
        }
        let moved = there.path().join("dir");
        tree(&dir, &moved, |name, _| name.to_owned()).unwrap();
        let facts = |name| moved.join(name).metadata().unwrap();
        assert_eq!(
            ["", "file"].map(|name| facts(name).mode() & 0o777),
            [0o550, 0o604]
        );
        assert!(facts("fifo").file_type().is_fifo() && !dir.exists());
        files::remove(&moved).unwrap();
    }
}
