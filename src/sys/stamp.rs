//! Detects that a file was written, without reading it.

use std::fs::Metadata;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

/// A file's modification time, size and inode. All directories have the same stamp.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    /// The modification time since the Unix epoch, or zero for an older file.
    modified: Duration,
    pub size: u64,
    inode: u64,
}

impl Stamp {
    /// Returns `None` if nothing is at `path`.
    pub fn of(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().as_ref().map(Self::from)
    }

    pub fn modified(self) -> SystemTime {
        SystemTime::UNIX_EPOCH + self.modified
    }

    /// Whether `other` may be the stamp of a copy of this file.
    pub fn matches_copy(self, other: Self) -> bool {
        (self.modified, self.size) == (other.modified, other.size)
    }
}

impl From<&Metadata> for Stamp {
    fn from(facts: &Metadata) -> Self {
        if facts.is_dir() {
            return Self::default();
        }
        let modified = facts.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        Self {
            modified: modified
                .duration_since(SystemTime::UNIX_EPOCH)
                .unwrap_or_default(),
            size: facts.len(),
            #[cfg(unix)]
            inode: std::os::unix::fs::MetadataExt::ino(facts),
            #[cfg(windows)]
            inode: 0,
        }
    }
}

/// When the file at `path` was last written or, where the system records that, renamed.
pub fn last_change(path: &Path) -> Option<SystemTime> {
    changed_at(&path.symlink_metadata().ok()?)
}

/// Like `last_change`, but for metadata that has already been read.
pub fn changed_at(facts: &Metadata) -> Option<SystemTime> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let since_1970 = Duration::new(facts.ctime().try_into().ok()?, facts.ctime_nsec() as u32);
        Some(SystemTime::UNIX_EPOCH + since_1970)
    }
    #[cfg(windows)]
    facts.modified().ok()
}
