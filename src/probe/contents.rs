//! Proves to another machine that it sees the files that this one has just checked out.
//!
//! NFS answers from a cache for up to a minute, so `make` there could miss the checkout. Opening a
//! file makes it ask the server.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::core::{any_path, fnv};

const PATIENCE: Duration = Duration::from_secs(90);

#[derive(Serialize, Deserialize)]
struct File {
    #[serde(with = "any_path")]
    path: PathBuf,
    /// `None` where no file is.
    checksum: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct Contents(Vec<File>);

fn checksum(path: &Path) -> Option<u32> {
    let target = fs::read_link(path).map(|target| target.into_os_string().into_encoded_bytes());
    Some(fnv(&target.or_else(|_| fs::read(path)).ok()?))
}

impl Contents {
    pub fn of(paths: Vec<PathBuf>) -> Self {
        Self(
            paths
                .into_iter()
                .map(|path| File {
                    checksum: checksum(&path),
                    path,
                })
                .collect(),
        )
    }

    /// Waits until this machine sees the same, or the round is `cancelled`.
    pub fn wait_for(self, cancelled: &dyn Fn() -> bool) -> Result<()> {
        let began = Instant::now();
        for file in self.0 {
            while checksum(&file.path) != file.checksum && !cancelled() {
                ensure!(
                    began.elapsed() < PATIENCE,
                    "this machine does not see the checked-out version of {}",
                    file.path.display()
                );
                std::thread::sleep(Duration::from_millis(100));
            }
        }
        Ok(())
    }
}
