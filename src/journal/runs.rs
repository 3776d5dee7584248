//! The directories of past runs.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::guard::tree::{Kept, Survey, old_output_in};
use crate::sys::files;

/// How many runs keep their journal and logs. Those of older runs are deleted.
const REMEMBERED: usize = 10;

/// Returns the directories of all runs, newest first.
pub fn all(state_dir: &Path) -> Vec<PathBuf> {
    let mut runs = files::children(&state_dir.join("runs"));
    runs.retain(|run| files::number_of(run).is_some());
    runs.sort_by_key(|run| std::cmp::Reverse(files::number_of(run)));
    runs
}

pub fn create(state_dir: &Path) -> Result<PathBuf> {
    let dir = files::create_numbered(&state_dir.join("runs"), "")?;
    Survey::begin_run(&dir)?;
    let runs = all(state_dir);
    for run in &runs {
        let _ = files::remove(&old_output_in(run));
    }
    for run in runs.iter().skip(REMEMBERED) {
        for part in files::children(run)
            .iter()
            .filter(|part| **part != Kept::dir_in(run))
        {
            let _ = files::remove(part);
        }
        let _ = std::fs::remove_dir(run);
    }
    Ok(dir)
}
