//! Starts programs so that they can be stopped with all their children, and do not outlive the
//! driver.

pub mod lockers;
pub mod script;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
pub(super) mod system;
#[cfg(unix)]
mod table;
pub mod watchdog;

use std::io;
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crate::core::Termination;

/// Every descendant inherits this variable, so that a process can be found even after it has left
/// its session.
const TAG_VARIABLE: &str = "BISECT_DRIVER_TAG";

/// A random id that distinguishes this driver's processes and temporary files from those of other
/// drivers.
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

    /// Waits for the command itself, not its children. Returns `None` if `give_up` returns true
    /// before the command ends.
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
            // The interval is short enough that polling adds only about half a percent to a
            // measured time.
            std::thread::sleep(
                (elapsed / 200).clamp(Duration::from_micros(100), Duration::from_millis(10)),
            );
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }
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

/// Records that a descendant which may hold one of git's locks was ended by a signal.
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

/// Whether the process with this id is known to have ended.
pub fn has_ended(id: u32) -> bool {
    system::has_ended(id)
}
