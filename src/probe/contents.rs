//! Lets a remote machine check that it sees the files that were just checked out locally.
//!
//! NFS answers from a cache for up to a minute, so a remote `make` could miss the checkout. Opening
//! a file makes the NFS client ask the server.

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
    /// This is `None` if there is no file at `path`.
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

    /// Waits until every file has its recorded checksum, or the round is `cancelled`.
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
