//! Finds, among the machine's processes, those that a command has started.

use bstr::ByteSlice;
use libc::pid_t;

/// Returns the running processes that are in the sessions or process groups of `leaders`, or that
/// have `tag` in their environment.
pub fn living(leaders: &[u32], tag: Option<&str>) -> Vec<pid_t> {
    let marker = tag.map(|tag| format!("{}={tag}", super::TAG_VARIABLE));
    if cfg!(target_os = "linux") {
        from_proc(leaders, marker.as_deref())
    } else {
        from_ps(leaders, marker.as_deref())
    }
}

struct Membership {
    /// The session id. It is 0 in a container if the session began outside the container.
    session: pid_t,
    group: pid_t,
}

impl Membership {
    fn of(pid: pid_t) -> Self {
        // SAFETY: both take a plain integer.
        unsafe {
            Self {
                session: libc::getsid(pid),
                group: libc::getpgid(pid),
            }
        }
    }

    /// Whether one of `leaders` leads this process's session or group. Returns `None` if the
    /// process has no group, which means that it is a kernel thread or has ended. Every process
    /// that the driver starts has a group.
    fn is_led(&self, leaders: &[u32]) -> Option<bool> {
        let is_leader = |id: pid_t| leaders.contains(&(id as u32));
        (self.group > 0).then(|| is_leader(self.session) || is_leader(self.group))
    }
}

fn from_proc(leaders: &[u32], marker: Option<&str>) -> Vec<pid_t> {
    let read =
        |pid: pid_t, file: &str| std::fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let belongs = |&pid: &pid_t| match Membership::of(pid).is_led(leaders) {
        None => false,
        Some(true) => read(pid, "stat")
            .rsplit_once_str(") ")
            .is_some_and(|(_, rest)| !rest.starts_with(b"Z")),
        Some(false) => marker.is_some_and(|marker| read(pid, "environ").contains_str(marker)),
    };
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .filter(belongs)
        .collect()
}

fn from_ps(leaders: &[u32], marker: Option<&str>) -> Vec<pid_t> {
    // With `e`, each command is followed by its environment.
    let mut ps = std::process::Command::new("ps");
    ps.args(["axeww", "-o", "pid=", "-o", "stat=", "-o", "command="]);
    let table = super::system::detach(&mut ps)
        .output()
        .map(|output| output.stdout);
    let belonging = |line: &[u8]| {
        let mut fields = line.fields();
        let pid = fields.next()?.to_str().ok()?.parse().ok()?;
        let is_running = !fields.next()?.starts_with(b"Z");
        let is_tagged = marker.is_some_and(|marker| line.contains_str(marker));
        (is_running && (is_tagged || Membership::of(pid).is_led(leaders)?)).then_some(pid)
    };
    table
        .unwrap_or_default()
        .lines()
        .filter_map(belonging)
        .collect()
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_group_is_found_in_a_container_without_a_session() {
        let is_led = |session, group| Membership { session, group }.is_led(&[7]);
        assert_eq!(is_led(0, 7), Some(true));
        assert_eq!(is_led(0, 8), Some(false));
        assert_eq!(is_led(7, 8), Some(true));
        assert_eq!([is_led(0, 0), is_led(-1, -1)], [None; 2]);
    }

    #[test]
    fn ps_finds_a_process_by_its_session_or_its_environment() {
        let marker = format!("MARK={}", *super::super::INSTANCE);
        let mut command = Command::new("sleep");
        command.arg("60").env("MARK", &marker[5..]);
        let mut child = super::super::system::detach(&mut command).spawn().unwrap();
        let found = [from_ps(&[child.id()], None), from_ps(&[], Some(&marker))];
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(found, [[child.id() as pid_t]; 2]);
        assert_eq!(from_ps(&[child.id()], Some(&marker)), [0; 0]);
    }
}
