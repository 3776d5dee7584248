//! Removes the lock files of a git that was killed.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::Git;
use crate::sys::files;

/// How long a git that is alive gets to finish.
const GRACE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq)]
pub enum Locks {
    /// Those on HEAD and a bisect's refs, which a living git holds only for a moment.
    Brief,
    /// Also those that a user may hold for minutes, as `git commit` holds the index while its
    /// editor is open.
    All,
}

impl Git {
    pub fn clear_stale_locks(&self, which: Locks) -> Result<()> {
        let is_brief = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().as_encoded_bytes();
            name == b"HEAD.lock" || name.starts_with(b"BISECT_")
        };
        let own = files::children(&self.git_dir)
            .into_iter()
            .chain([self.common_dir.join("packed-refs.lock")]);
        let locks: Vec<_> = own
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
            .collect();
        if !locks.is_empty() {
            std::thread::sleep(GRACE);
        }
        locks.iter().try_for_each(|lock| files::remove(lock))
    }
}
