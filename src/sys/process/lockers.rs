//! Finds the running processes that may own one of git's lock files.
//!
//! A lock file does not name its owner, and git closes the file while it still holds the lock. So
//! any git process that can write is a candidate, and so is any other program that has a lock file
//! open.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;

/// Git commands that take no lock, and that may live for hours under a pager or an editor.
const READERS: [&str; 16] = [
    "blame",
    "cat-file",
    "check-attr",
    "check-ignore",
    "credential-cache--daemon",
    "daemon",
    "diff",
    "diff-tree",
    "difftool",
    "fsmonitor--daemon",
    "grep",
    "help",
    "log",
    "rev-list",
    "shortlog",
    "show",
];

pub struct Locker {
    pub id: u32,
    /// The directories that the process works in, or the lock files that it has open. This is
    /// `None` if the system does not report them.
    pub places: Option<Vec<PathBuf>>,
    /// The id of the user who runs the process, if the system reports it.
    pub user: Option<u32>,
}

struct Process {
    id: u32,
    parent: u32,
    name: String,
    arguments: Vec<String>,
}

impl Process {
    fn is_git(&self) -> bool {
        matches!(&*self.name, "git" | "git.exe")
    }

    /// Returns git's subcommand, such as `commit` in `git -C dir commit -a`.
    fn subcommand(&self) -> Option<&str> {
        let mut words = self.arguments.iter().map(String::as_str);
        while let Some(word) = words.next() {
            if ["-c", "-C", "--git-dir", "--work-tree", "--namespace"].contains(&word) {
                words.next();
            } else if !word.starts_with('-') {
                return Some(word);
            }
        }
        None
    }

    fn is_writing_git(&self) -> bool {
        self.is_git()
            && !self
                .subcommand()
                .is_some_and(|name| READERS.contains(&name))
    }

    /// Returns the directories in which this git process may have its repository.
    fn places(&self) -> Option<Vec<PathBuf>> {
        let dir = working_directory(self.id)?;
        let environment = proc_words(self.id, "environ");
        let words = &self.arguments;
        let separate = words.windows(2).filter(|pair| pair[0] == "--git-dir");
        let named = environment
            .iter()
            .filter_map(|word| word.strip_prefix("GIT_DIR="))
            .chain(
                words
                    .iter()
                    .filter_map(|word| word.strip_prefix("--git-dir=")),
            )
            .chain(separate.map(|pair| pair[1].as_str()))
            .map(|path| crate::sys::files::real_path(&dir.join(path)));
        Some(named.chain([dir.clone()]).collect())
    }
}

pub fn living() -> Vec<Locker> {
    let processes = if cfg!(target_os = "linux") {
        from_proc()
    } else {
        from_listing()
    };
    let parents: HashMap<_, _> = processes.iter().map(|own| (own.id, own.parent)).collect();
    let ancestors: Vec<_> =
        std::iter::successors(Some(std::process::id()), |id| parents.get(id).copied())
            .take(processes.len())
            .collect();
    let locker = |process: &Process| {
        // A git process that started the driver, as `git bisect-driver` does, only waits for the
        // driver and holds no lock. The exception is `git commit`, which holds the index lock while
        // its hooks and its editor run.
        let only_waits = ancestors.contains(&process.id) && process.subcommand() != Some("commit");
        let places = if process.is_writing_git() && !only_waits {
            process.places()
        } else {
            Some(Some(open_locks(process.id)).filter(|locks| !locks.is_empty())?)
        };
        Some(Locker {
            id: process.id,
            places,
            user: user(process.id),
        })
    };
    processes.iter().filter_map(locker).collect()
}

/// Whether killing this process could leave a lock file behind.
#[cfg(unix)]
pub(super) fn may_hold_lock(id: u32) -> bool {
    let process = if cfg!(target_os = "linux") {
        read_process(id)
    } else {
        from_listing().into_iter().find(|process| process.id == id)
    };
    process.is_some_and(|process| process.is_writing_git()) || !open_locks(id).is_empty()
}

fn proc_file(id: u32, name: &str) -> PathBuf {
    format!("/proc/{id}/{name}").into()
}

fn proc_words(id: u32, name: &str) -> Vec<String> {
    let text = std::fs::read(proc_file(id, name)).unwrap_or_default();
    text.split_str("\0")
        .map(|word| word.to_str_lossy().into_owned())
        .collect()
}

/// Reads a process from `/proc`. Returns `None` if it has ended, even if it is still a zombie.
fn read_process(id: u32) -> Option<Process> {
    let stat = std::fs::read(proc_file(id, "stat")).ok()?;
    let stat = stat.to_str_lossy();
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let mut fields = rest.split(' ');
    fields.next().filter(|&state| state != "Z")?;
    Some(Process {
        id,
        parent: fields.next()?.parse().ok()?,
        name: name.to_owned(),
        arguments: proc_words(id, "cmdline").into_iter().skip(1).collect(),
    })
}

fn from_proc() -> Vec<Process> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter_map(|entry| read_process(entry.file_name().to_str()?.parse().ok()?))
        .collect()
}

fn output_of(program: &str, arguments: &[&str]) -> String {
    let output = super::system::detach(Command::new(program).args(arguments)).output();
    String::from_utf8_lossy(&output.map(|output| output.stdout).unwrap_or_default()).into_owned()
}

/// Lists the processes with `ps` or PowerShell. Each line has a process's id, its parent's id, its
/// name and its command line.
fn from_listing() -> Vec<Process> {
    let listing = if cfg!(windows) {
        const ASK: &str = "Get-CimInstance Win32_Process | ForEach-Object \
            { $_.ProcessId, $_.ParentProcessId, $_.Name, $_.CommandLine -join ' ' }";
        output_of(
            "powershell",
            &["-NoProfile", "-NonInteractive", "-Command", ASK],
        )
    } else {
        let columns = ["pid=", "ppid=", "ucomm=", "command="].map(|column| ["-o", column]);
        output_of("ps", &[&["axww"], columns.as_flattened()].concat())
    };
    listing.lines().filter_map(parse_line).collect()
}

fn parse_line(line: &str) -> Option<Process> {
    let mut words = line.split_whitespace();
    let id = words.next()?.parse().ok()?;
    let parent = words.next()?.parse().ok()?;
    let name = words.next()?.to_owned();
    // The path of the program may have spaces in it.
    let is_program = |word: &&str| {
        word.trim_end_matches('"')
            .trim_end_matches(".exe")
            .ends_with("git")
    };
    let arguments = words
        .skip_while(|word| !is_program(word))
        .skip(1)
        .map(str::to_owned)
        .collect();
    (!line.ends_with("<defunct>")).then_some(Process {
        id,
        parent,
        name,
        arguments,
    })
}

fn working_directory(id: u32) -> Option<PathBuf> {
    if cfg!(target_os = "linux") {
        std::fs::read_link(proc_file(id, "cwd")).ok()
    } else if cfg!(unix) {
        let fields = output_of("lsof", &["-a", "-d", "cwd", "-Fn", "-p", &id.to_string()]);
        fields
            .lines()
            .find_map(|line| line.strip_prefix('n'))
            .map(PathBuf::from)
    } else {
        None
    }
}

/// Returns the git lock files that a process has open. libgit2 and JGit keep theirs open. This
/// works only on Linux.
fn open_locks(id: u32) -> Vec<PathBuf> {
    let is_gits = |file: &Path| {
        file.extension().is_some_and(|ending| ending == "lock")
            && file.ancestors().any(|dir| dir.join("HEAD").is_file())
    };
    let descriptors = std::fs::read_dir(proc_file(id, "fd"))
        .into_iter()
        .flatten()
        .flatten();
    descriptors
        .filter_map(|descriptor| std::fs::read_link(descriptor.path()).ok())
        .filter(|file| is_gits(file))
        .collect()
}

fn user(id: u32) -> Option<u32> {
    owner(&proc_file(id, ""))
}

/// Returns the id of the user who owns `path`, on systems that have numeric user ids.
#[cfg(unix)]
pub fn owner(path: &Path) -> Option<u32> {
    Some(std::os::unix::fs::MetadataExt::uid(&path.metadata().ok()?))
}

#[cfg(not(unix))]
pub fn owner(_path: &Path) -> Option<u32> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_git_that_can_write_counts() {
        let writes = |line| parse_line(line).is_some_and(|process| process.is_writing_git());
        assert!(writes("7 1 git /usr/bin/git -C log commit -a"));
        assert!(writes("7 1 git.exe git.exe pack-refs --all"));
        assert!(!writes(
            r#"7 1 git.exe "C:\Program Files\Git\git.exe" -c a=b log"#
        ));
        assert!(!writes("7 1 git git --no-pager cat-file --batch"));
        assert!(!writes("7 1 git [git] <defunct>"));
        assert!(!writes("7 1 less less git"));
    }

    #[cfg(unix)]
    #[test]
    fn ps_lists_this_process() {
        let own = from_listing()
            .into_iter()
            .find(|process| process.id == std::process::id());
        assert_eq!(own.unwrap().parent, std::os::unix::process::parent_id());
    }
}
