//! Starts programs so that they can be stopped with all their children, and outlive nothing.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
pub(super) mod system;
pub mod watchdog;

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crate::model::Termination;

/// Inherited by every descendant, so that one that left its session can still be found.
const TAG_VARIABLE: &str = "BISECT_DRIVER_TAG";

/// Tells this driver's processes and temporary files from any other's.
pub static INSTANCE: LazyLock<String> =
    LazyLock::new(|| format!("{:010x}", fastrand::u64(..1 << 40)));

/// What happens to descendants that detach on purpose, such as a compiler's cache server.
#[derive(Clone, Copy, PartialEq)]
pub enum Daemons {
    StopWithGroup,
    StopWithRun,
}

/// A command and everything that it starts. Dropping it stops them all.
pub struct Group {
    leader: system::Leader,
    began: Instant,
}

impl Group {
    pub fn spawn(mut command: Command, daemons: Daemons) -> io::Result<Self> {
        let tag = tag(&mut command);
        let began = Instant::now();
        let leader =
            system::Leader::spawn(command, (daemons == Daemons::StopWithGroup).then_some(tag))?;
        Ok(Self { leader, began })
    }

    /// Waits for the command itself, not its children. `None` if `give_up` said so first.
    pub fn wait(
        &mut self,
        limit: Option<Duration>,
        give_up: &dyn Fn() -> bool,
    ) -> io::Result<Option<Termination>> {
        loop {
            if let Some(termination) = self.leader.termination()? {
                return Ok(Some(termination));
            }
            let elapsed = self.began.elapsed();
            if give_up() {
                return Ok(None);
            } else if limit.is_some_and(|limit| elapsed >= limit) {
                return Ok(Some(Termination::Timeout));
            }
            // Short enough that waking late adds about half a percent to a measured time.
            std::thread::sleep(
                (elapsed / 200).clamp(Duration::from_micros(100), Duration::from_millis(10)),
            );
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }
}

/// `sh` from PATH, or else the one that Git for Windows brings.
pub fn shell() -> io::Result<&'static Path> {
    static SHELL: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        which::which("sh")
            .ok()
            .or_else(|| shell_beside(&which::which("git").ok()?))
    });
    SHELL
        .as_deref()
        .ok_or_else(|| io::Error::other("sh is not on PATH"))
}

/// Git is in `cmd`, `bin` or `mingw64/bin`. Unlike the one in `usr/bin`, `bin/sh.exe` puts the Unix
/// tools on PATH.
fn shell_beside(git: &Path) -> Option<PathBuf> {
    let installed = |dir: &Path| ["bin/sh.exe", "usr/bin/sh.exe"].map(|name| dir.join(name));
    git.ancestors()
        .skip(2)
        .take(2)
        .flat_map(installed)
        .find(|shell| shell.is_file())
}

fn tag(command: &mut Command) -> String {
    static STARTED: AtomicU64 = AtomicU64::new(0);
    let tag = format!("{}.{}.", *INSTANCE, STARTED.fetch_add(1, Ordering::Relaxed));
    command.env(TAG_VARIABLE, &tag);
    tag
}

/// Starts one of the driver's own tools, out of reach of the terminal's Ctrl-C.
pub fn spawn_tool(command: &mut Command) -> io::Result<(Child, watchdog::Watched)> {
    tag(command);
    let child = system::detach_tool(command).spawn()?;
    let watched = watchdog::Watched::new(child.id());
    Ok((child, watched))
}

static HAS_KILLED: AtomicBool = AtomicBool::new(false);

/// Records that a descendant was ended by a signal.
pub fn note_kill() {
    HAS_KILLED.store(true, Ordering::SeqCst);
}

/// Whether a descendant may have died before it removed its lock files.
pub fn any_was_killed() -> bool {
    HAS_KILLED.load(Ordering::SeqCst)
}

/// Stops whatever the driver `instance` started that is still running.
pub fn stop_strays(instance: &str) {
    system::stop(&[], Some(instance));
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_shell_is_found_from_each_place_that_git_for_windows_uses() {
        let dir = tempfile::tempdir().unwrap();
        let shell = dir.path().join("bin/sh.exe");
        assert_eq!(super::shell_beside(&dir.path().join("cmd/git.exe")), None);
        std::fs::create_dir(dir.path().join("bin")).unwrap();
        std::fs::write(&shell, "").unwrap();
        for git in ["cmd/git.exe", "bin/git.exe", "mingw64/bin/git.exe"] {
            assert_eq!(
                super::shell_beside(&dir.path().join(git)).as_ref(),
                Some(&shell)
            );
        }
    }
}
