//! Keeps a second run out of a working tree.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::Project;
use crate::core::{Diagnostic, ErrorCode};
use crate::sys::files;
use crate::sys::process::{self, watchdog::Watchdog};

/// An exclusive lock on one working tree.
pub struct Lock {
    _watchdog: Watchdog,
    _driver: File,
    _owner: Option<OwnerFile>,
}

impl Lock {
    pub fn acquire(project: &Project) -> Result<Self> {
        let dir = project.state_dir();
        let open = |name| {
            fs::create_dir_all(&dir)
                .and_then(|()| File::create(dir.join(name)))
                .with_context(|| format!("cannot write in {}", dir.display()))
        };
        let driver = open("lock")?;
        let children = open("lock-children")?;
        // Retry for a moment. If a driver was just killed, a child that it had forked still holds
        // the lock until that child calls `exec`.
        let deadline = Instant::now() + Duration::from_millis(300);
        let owner = loop {
            match driver.try_lock() {
                Ok(()) => {
                    children.lock().context("cannot lock the repository")?;
                    break None;
                }
                Err(TryLockError::Error(_)) => break Some(OwnerFile::create(project)?),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_millis(10))
                }
                Err(TryLockError::WouldBlock) => {
                    bail!(locked(
                        project,
                        "wait for it to end, or stop it with Ctrl-C"
                    ))
                }
            }
        };
        Ok(Self {
            _watchdog: Watchdog::start(children).context("cannot start the watchdog")?,
            _driver: driver,
            _owner: owner,
        })
    }
}

/// The fallback for a file system without locks: a file that holds a host name and a process id.
struct OwnerFile(PathBuf);

impl OwnerFile {
    fn create(project: &Project) -> Result<Self> {
        let path = project.state_dir().join("lock-owner");
        let here = format!("{} ", gethostname::gethostname().display());
        let owner = fs::read_to_string(&path).unwrap_or_default();
        let local_id = owner.strip_prefix(&here).and_then(|id| id.parse().ok());
        if local_id.is_some_and(process::has_ended) {
            files::remove(&path)?;
        }
        match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                let hint = format!(
                    "wait for it to end; if the process named in {} is gone, delete that file",
                    path.display()
                );
                bail!(locked(project, &hint))
            }
            created => {
                let mut file = created.context("cannot lock the repository")?;
                let this = Self(path);
                file.write_all(format!("{here}{}", std::process::id()).as_bytes())?;
                Ok(this)
            }
        }
    }
}

impl Drop for OwnerFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

fn locked(project: &Project, hint: &str) -> Diagnostic {
    let message = format!(
        "another bisect-driver is running in {}",
        project.root().display()
    );
    ErrorCode::Locked.because(message, hint)
}
