//! Keeps a second run out of a working tree.

use std::fs::{self, File, TryLockError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::Site;
use crate::model::Diagnostic;
use crate::sys::process::watchdog::Watchdog;

/// The sole right to work in one working tree.
pub struct Lock {
    _watchdog: Watchdog,
    _driver: File,
}

impl Lock {
    pub fn acquire(site: &Site) -> Result<Self> {
        let dir = site.state_dir();
        let open = |name| {
            fs::create_dir_all(&dir)
                .and_then(|()| File::create(dir.join(name)))
                .with_context(|| format!("cannot write in {}", dir.display()))
        };
        let driver = open("lock")?;
        let children = open("lock-children")?;
        // A child of a driver that was just killed holds the lock until it has started its program.
        let deadline = Instant::now() + Duration::from_millis(300);
        loop {
            match driver.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => {
                    return Err(error).context("cannot lock the repository");
                }
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_millis(10))
                }
                Err(TryLockError::WouldBlock) => {
                    return Err(Diagnostic::Locked {
                        root: site.root().clone(),
                    }
                    .into());
                }
            }
        }
        children.lock().context("cannot lock the repository")?;
        Ok(Self {
            _watchdog: Watchdog::start(children).context("cannot start the watchdog")?,
            _driver: driver,
        })
    }
}
