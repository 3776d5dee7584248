//! Distinguishes the reports that a test has written from those that existed before it ran.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::open;
use crate::sys::stamp::{self, Stamp};

/// The files that the patterns matched just before the test. The state is `None` for anything but a
/// readable regular file.
pub struct Snapshot(HashMap<PathBuf, Option<FileState>>);

impl Snapshot {
    /// Records the state of the `files`, and then waits until a new write would change their time
    /// stamps.
    pub fn of(files: Vec<PathBuf>) -> Self {
        let states: HashMap<_, _> = files
            .into_iter()
            .map(|file| (file.clone(), FileState::of(&file)))
            .collect();
        let now = SystemTime::now();
        let times = states.values().flatten().filter_map(|state| state.changed);
        let wait = times.map(|time| rest_of_tick(time, now)).max();
        std::thread::sleep(wait.unwrap_or_default());
        Self(states)
    }

    pub fn contains(&self, file: &Path) -> bool {
        self.0.contains_key(file)
    }

    pub fn was_written_since(&self, file: &Path) -> bool {
        let Some(now) = FileState::of(file) else {
            return false;
        };
        match self.0.get(file) {
            Some(Some(old)) if old.version == now.version => {
                old.changed != now.changed && old.attributes == now.attributes
            }
            // A test runner may rename the previous report before it writes its own. The renamed
            // file does not count as written.
            _ => !self.0.iter().any(|(path, old)| {
                old.as_ref().is_some_and(|old| old.version == now.version)
                    && FileState::of(path).is_none_or(|there| there.version != now.version)
            }),
        }
    }
}

/// Enough about a file to notice that it was written, even with the same bytes as before.
struct FileState {
    version: Version,
    /// When the inode last changed. Unlike the modification time, `cp -p` cannot set this.
    changed: Option<SystemTime>,
    /// The mode, owner, group and number of links. A change to these updates `changed` without a
    /// write.
    attributes: [u64; 4],
}

/// The properties of a file that stay the same when it is renamed.
#[derive(PartialEq)]
struct Version {
    stamp: Stamp,
    created: Option<SystemTime>,
    /// A checksum of the content, where the system has no inode numbers.
    checksum: Option<u32>,
}

impl FileState {
    fn of(path: &Path) -> Option<Self> {
        // NFS may answer from its cache unless the file is opened.
        let facts = open(path)?.metadata().ok()?;
        #[cfg(unix)]
        let (checksum, attributes) = {
            use std::os::unix::fs::MetadataExt;
            let [mode, owner, group] = [facts.mode(), facts.uid(), facts.gid()].map(u64::from);
            (None, [mode, owner, group, facts.nlink()])
        };
        #[cfg(not(unix))]
        let (checksum, attributes) = {
            let content = crate::sys::files::read_at_most(path, super::LARGEST_MIB);
            (Some(crate::core::fnv(&content.unwrap_or_default())), [0; 4])
        };
        let version = Version {
            stamp: Stamp::from(&facts),
            created: facts.created().ok(),
            checksum,
        };
        Some(Self {
            version,
            changed: stamp::changed_at(&facts),
            attributes,
        })
    }
}

/// Returns how long after `now` a write could still get the time stamp `time`.
fn rest_of_tick(time: SystemTime, now: SystemTime) -> Duration {
    let is_whole_second = time
        .duration_since(UNIX_EPOCH)
        .is_ok_and(|since| since.subsec_nanos() == 0);
    // FAT counts in steps of two seconds. Finer stamps follow a clock that ticks every 16 ms or
    // less.
    let tick = Duration::from_millis(if is_whole_second { 2020 } else { 20 });
    tick.saturating_sub(now.duration_since(time).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_round_waits_until_a_coarse_time_stamp_would_change() {
        let at = |millis| UNIX_EPOCH + Duration::from_millis(millis);
        let wait = |time, now| rest_of_tick(at(time), at(now)).as_millis();
        assert_eq!(wait(10_000, 10_500), 1520);
        assert_eq!(wait(10_495, 10_500), 15);
        assert_eq!(wait(5_000, 10_500), 0);
        assert_eq!(wait(99_001, 10_500), 20, "another clock is not waited for");
    }
}
