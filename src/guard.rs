//! Records the starting state on disk, and restores and verifies it on every path out.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::files::{self, Survives};
use crate::git::Git;
use crate::problem::{Code, Problem};
use crate::process::{self, INSTANCE, signals, watchdog::Watchdog};
use crate::text;
use crate::workspace::{Checkout, Kept, Survey};

/// Freed before the restore, which must work on a full disk.
const BALLAST_BYTES: usize = 256 * 1024;

/// The driver's directory for this working tree.
pub fn state_dir(git: &Git) -> PathBuf {
    git.git_dir.join("bisect-driver")
}

/// The sole right to work in one working tree.
pub struct Lock {
    _watchdog: Watchdog,
    _driver: File,
}

impl Lock {
    pub fn acquire(git: &Git) -> Result<Self> {
        let dir = state_dir(git);
        let open = |name| {
            fs::create_dir_all(&dir)
                .and_then(|()| File::create(dir.join(name)))
                .with_context(|| format!("cannot write in {}", dir.display()))
        };
        let (driver, children) = (open("lock")?, open("lock-children")?);
        // A child of a driver that was just killed holds the lock until it has started its program.
        let deadline = Instant::now() + Duration::from_millis(300);
        loop {
            match driver.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(error).context("cannot lock the repository"),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_millis(10))
                }
                Err(TryLockError::WouldBlock) => {
                    let message = format!("another bisect-driver is running in {}", git.root.display());
                    return Err(Code::Locked.because(message, "wait for it to end, or stop it with Ctrl-C").into());
                }
            }
        }
        children.lock().context("cannot lock the repository")?;
        Ok(Self { _watchdog: Watchdog::start(children).context("cannot start the watchdog")?, _driver: driver })
    }
}

#[derive(Serialize, Deserialize)]
struct Record {
    instance: String,
    run_dir: PathBuf,
    temp_dir: PathBuf,
}

/// Its directory exists for as long as there is something to put back.
pub struct Guard {
    git: Git,
    dir: PathBuf,
    record: Record,
}

impl Guard {
    pub fn arm(git: &Git, run_dir: &Path) -> Result<Self> {
        let dir = state_dir(git).join("guard");
        let record = Record { instance: INSTANCE.clone(), run_dir: run_dir.to_owned(), temp_dir: std::env::temp_dir() };
        fs::create_dir_all(&dir)?;
        fs::write(dir.join("ballast"), vec![1; BALLAST_BYTES]).context("cannot write in the git directory")?;
        files::write_json(&dir.join("record.json"), &record, Survives::PowerLoss)?;
        Ok(Self { git: git.clone(), dir, record })
    }

    fn kept(&self) -> Kept {
        Kept::in_run(&self.record.run_dir)
    }

    /// Takes over the user's tree.
    pub fn occupy(&self, survey: Survey) -> Result<Checkout> {
        Checkout::occupy(survey, &self.dir.join("tree"), self.kept())
    }

    pub fn restore(self) -> Result<(), Problem> {
        let mut way_home = None;
        self.undo(&mut way_home).map_err(|error| {
            let checkout =
                way_home.map(|name| format!("\n  git checkout {}", text::shell_word(name))).unwrap_or_default();
            let hint = format!(
                "mend the cause and type:\n  git bisect reset HEAD{checkout}\nFiles of yours may be waiting in {}",
                self.dir.display()
            );
            Code::NotRestored.because(format!("THE REPOSITORY WAS NOT RESTORED: {error:#}"), hint)
        })
    }

    fn undo(&self, way_home: &mut Option<String>) -> Result<()> {
        signals::shield();
        process::stop_strays(&self.record.instance);
        files::remove(&self.dir.join("ballast"))?;
        let prefix = files::temporary_prefix(&self.record.instance);
        for dir in files::children(&self.record.temp_dir) {
            if dir.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(prefix.as_bytes())) {
                let _ = files::remove(&dir);
            }
        }
        let ended = if self.git.is_drivers_bisect() { self.git.end_bisect() } else { Ok(()) };
        if let Some(checkout) = Checkout::reopen(&self.dir.join("tree"), self.kept())? {
            *way_home = Some(checkout.home().head.name().to_owned());
            checkout.go_home()?;
        }
        ended?;
        files::remove(&self.dir)
    }
}
