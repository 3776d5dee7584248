//! Process trees on Unix: each command leads a session of its own.

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use libc::{c_int, pid_t};

use super::watchdog::Watched;
use crate::core::Termination;
use crate::sys::signals;

/// The time between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// The time between SIGTERM and SIGKILL once the driver has received a second signal. It is enough
/// for git to remove its lock files.
const SHORT_GRACE: Duration = Duration::from_millis(100);

/// Makes `command` start in a new session. That session has no terminal, so a password prompt fails
/// instead of hanging unseen.
pub fn detach(command: &mut Command) -> &mut Command {
    // SAFETY: setsid is async-signal-safe and touches no memory.
    unsafe {
        command.pre_exec(|| {
            if libc::setsid() < 0 {
                Err(io::Error::last_os_error())
            } else {
                Ok(())
            }
        })
    }
}

/// Detaches one of the driver's own tools. If the driver has no terminal, a new process group is
/// enough. Rust can then use `posix_spawn` instead of `fork`, which takes as long as a git command.
///
/// But `posix_spawn` resets the signal handlers, so a signal to the driver's group can kill the
/// child before it has left that group. The restore cannot risk that, so it always uses `detach`.
pub fn detach_tool(command: &mut Command) -> &mut Command {
    static HAS_TERMINAL: LazyLock<bool> = LazyLock::new(|| File::open("/dev/tty").is_ok());
    if *HAS_TERMINAL || signals::is_shielded() {
        detach(command)
    } else {
        command.process_group(0)
    }
}

pub struct Leader {
    child: Child,
    tag: Option<String>,
    _watched: Watched,
}

impl Leader {
    pub fn spawn(mut command: Command, tag: Option<String>) -> io::Result<Self> {
        let child = detach(&mut command).spawn()?;
        Ok(Self {
            _watched: Watched::new(child.id()),
            child,
            tag,
        })
    }

    /// Returns how the command ended, if it has. The zombie is not reaped, so that an unrelated
    /// process cannot reuse its id before `drop` signals that id.
    pub fn termination(&mut self) -> io::Result<Option<Termination>> {
        // SAFETY: siginfo_t is plain data, which waitid fills in or leaves zeroed.
        unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
            if libc::waitid(
                libc::P_PID,
                self.child.id() as libc::id_t,
                &mut info,
                options,
            ) < 0
            {
                return Err(io::Error::last_os_error());
            }
            Ok(termination_of(info.si_code, info.si_status()).filter(|_| info.si_pid() != 0))
        }
    }
}

/// On macOS, `waitid` also reports a child that has only been stopped, even without `WSTOPPED`.
fn termination_of(code: c_int, status: c_int) -> Option<Termination> {
    match code {
        libc::CLD_EXITED => Some(Termination::Exit(status)),
        libc::CLD_KILLED | libc::CLD_DUMPED => Some(Termination::Signal(status)),
        _ => None,
    }
}

impl Drop for Leader {
    fn drop(&mut self) {
        stop(&[self.child.id()], self.tag.as_deref());
        let _ = self.child.try_wait();
    }
}

/// Stops the sessions and process groups of `leaders`, and every process that has `tag` in its
/// environment. Each process gets SIGTERM first, and SIGKILL after a grace period.
pub fn stop(leaders: &[u32], tag: Option<&str>) {
    let began = Instant::now();
    let mut asked = Vec::new();
    loop {
        let living = super::table::living(leaders, tag);
        // A process stuck in the kernel survives even SIGKILL, and must not hold up the restore.
        if living.is_empty() || began.elapsed() > GRACE * 3 {
            return;
        }
        // Record a kill only for a leader or a process that may hold a git lock. Stopping a server
        // that a finished command left running cannot leave a stale lock.
        let may_leave_lock = |&id: &pid_t| {
            !asked.contains(&id)
                && (leaders.contains(&(id as u32)) || super::lockers::may_hold_lock(id as u32))
        };
        if !super::any_was_killed() && living.iter().any(may_leave_lock) {
            super::note_kill();
        }
        let forced = began.elapsed()
            > if signals::insisted() {
                SHORT_GRACE
            } else {
                GRACE
            };
        for target in living {
            if forced {
                send(target, libc::SIGKILL);
            } else if !asked.contains(&target) {
                asked.push(target);
                send(target, libc::SIGTERM);
                send(target, libc::SIGCONT);
            }
        }
        std::thread::sleep(
            (began.elapsed() / 4).clamp(Duration::from_millis(1), Duration::from_millis(50)),
        );
    }
}

fn send(target: pid_t, signal: c_int) -> bool {
    // SAFETY: kill takes plain integers.
    unsafe { libc::kill(target, signal) == 0 }
}

pub fn has_ended(id: u32) -> bool {
    !send(id as pid_t, 0) && io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH)
}

pub fn add_path_argument(command: &mut Command, path: &std::path::Path) {
    command.arg(path);
}

/// Runs `install`, then ignores again each signal that was ignored before it, as under `nohup`.
pub fn keeping_ignored_signals<T>(install: impl FnOnce() -> T) -> T {
    // SAFETY: the first call only reads the disposition, and SIG_IGN runs no code.
    let is_ignored = |&signal: &c_int| unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    };
    let ignored: Vec<_> = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP]
        .into_iter()
        .filter(is_ignored)
        .collect();
    let installed = install();
    for signal in ignored {
        // SAFETY: as above.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
    installed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stopped_child_has_not_ended() {
        assert_eq!(termination_of(libc::CLD_STOPPED, libc::SIGSTOP), None);
        assert_eq!(
            termination_of(libc::CLD_DUMPED, libc::SIGSEGV),
            Some(Termination::Signal(libc::SIGSEGV))
        );
    }
}
