//! Removes the lock files that a killed git process has left behind.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use bstr::ByteSlice;

use super::Git;
use crate::sys::files;
use crate::sys::process::lockers::{self, Locker};

/// How long to wait before a lock counts as stale. This gives a git process that the driver cannot
/// see, such as one in a container, time to finish.
const GRACE: Duration = Duration::from_millis(500);
/// How long the restore waits for a running git process. After that it continues, and leaves the
/// lock in place.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub enum Locks {
    /// The locks on HEAD and on a bisect's refs, which a running git holds only for a moment.
    Brief,
    /// The brief locks, and also those that may be held for minutes. For example, `git commit`
    /// locks the index while its editor is open.
    All,
}

/// A lock file that may be stale.
struct Lock {
    path: PathBuf,
    modified: Option<SystemTime>,
    /// The processes that may hold the lock. A process that starts after the lock was seen cannot
    /// be its holder.
    holders: Vec<u32>,
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

impl Git {
    /// Removes the locks that no running process could be holding.
    pub fn clear_stale_locks(&self, which: Locks) -> Result<()> {
        let is_brief = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().as_encoded_bytes();
            name == b"HEAD.lock" || name.starts_with(b"BISECT_")
        };
        let own = files::children(&self.git_dir)
            .into_iter()
            .chain([self.common_dir.join("packed-refs.lock")]);
        let mut locks: Vec<_> = own
            .filter(|path| which == Locks::All || is_brief(path))
            .chain(
                ["refs/bisect", "reftable"]
                    .iter()
                    .flat_map(|dir| files::children(&self.git_dir.join(dir))),
            )
            .filter(|path| {
                path.extension()
                    .is_some_and(|extension| extension == "lock")
                    && path.exists()
            })
            .map(|path| Lock {
                modified: modified(&path),
                path,
                holders: Vec::new(),
            })
            .collect();
        if locks.is_empty() {
            return Ok(());
        }
        let living = lockers::living();
        for lock in &mut locks {
            lock.holders = self.possible_holders(&lock.path, &living);
        }
        let began = Instant::now();
        while !locks.is_empty() && began.elapsed() < PATIENCE {
            std::thread::sleep(GRACE);
            let living = lockers::living();
            // A lock file that has changed was released, or belongs to a git that is still working.
            locks.retain(|lock| modified(&lock.path) == lock.modified);
            let is_stale = |lock: &mut Lock| {
                !living
                    .iter()
                    .any(|locker| lock.holders.contains(&locker.id))
            };
            for lock in locks.extract_if(.., is_stale) {
                files::remove(&lock.path)?;
            }
        }
        Ok(())
    }

    fn possible_holders(&self, lock: &Path, living: &[Locker]) -> Vec<u32> {
        let mut dirs = vec![self.root.clone(), self.git_dir.clone()];
        if lock.ends_with("packed-refs.lock") || lock.starts_with(self.common_dir.join("reftable"))
        {
            dirs.push(self.common_dir.clone());
            dirs.extend(self.all_worktrees());
        }
        let may_hold = |locker: &&Locker| match &locker.places {
            Some(places) => places
                .iter()
                .any(|place| dirs.iter().any(|dir| place.starts_with(dir))),
            None => locker.user.is_none() || locker.user == lockers::owner(lock),
        };
        living
            .iter()
            .filter(may_hold)
            .map(|locker| locker.id)
            .collect()
    }

    /// The roots of the trees that share this repository's refs.
    fn all_worktrees(&self) -> Vec<PathBuf> {
        let dot_git = |record: PathBuf| {
            let text = std::fs::read(record.join("gitdir")).ok()?;
            Some(files::real_path(
                &record.join(text.trim_end().to_path().ok()?),
            ))
        };
        files::children(&self.common_dir.join("worktrees"))
            .into_iter()
            .filter_map(dot_git)
            .chain([self.common_dir.clone()])
            .filter(|path| path.ends_with(".git"))
            .filter_map(|path| path.parent().map(Path::to_owned))
            .collect()
    }
}
