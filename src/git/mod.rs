//! The only place that starts git. It reads refs, the output of plumbing commands and exit codes,
//! and never parses messages that are meant for people.

pub mod bisect;
mod blobs;
mod diffs;
mod entry;
mod head;
mod history;
mod hooks;
mod line_edits;
mod linked;
mod locks;
mod open_bisect;
pub mod overlay;
pub mod range;
mod saved_index;
mod scratch_index;
mod submodule;
mod texts;
mod trees;
mod worktree;

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

pub use blobs::Favour;
pub use diffs::{Extent, Hunk};
pub use entry::{Change, Entry, File};
pub use head::Head;
pub use history::{Walk, Walked};
pub use locks::Locks;
pub use texts::{CommitText, SourceDiff};
pub use worktree::{Listing, Tracked};

use crate::core::{CommitId, TreePath, any_path};
use crate::sys::process;

/// The hint in errors that are caused by a shallow clone.
pub const UNSHALLOW: &str = "type `git fetch --unshallow --tags`";

/// The environment variables that tie a process to one repository. They are those of
/// `git rev-parse --local-env-vars`, except the ones that carry the user's settings.
const REPOSITORY_VARIABLES: [&str; 15] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// These variables would change what the driver's own pathspecs match, or how a patch looks.
const FORMAT_VARIABLES: [&str; 5] = [
    "GIT_DIFF_OPTS",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
];

/// Config overrides for every git command. They turn off settings that would run the user's
/// programs, hide edits, change what plumbing prints or accepts, or leave a trace in the
/// repository.
const SETTINGS: [&str; 17] = [
    "apply.whitespace=nowarn",
    "color.ui=false",
    "core.fsmonitor=",
    "core.ignoreStat=false",
    // Another git may be packing the refs when ours has to delete one.
    "core.packedRefsTimeout=10000",
    "core.safecrlf=false",
    "diff.orderFile=/dev/null",
    "diff.suppressBlankEmpty=false",
    "gc.auto=0",
    // Hooks that are defined in the config ignore `core.hooksPath`. These are the hook events that
    // the driver's commands can trigger.
    "hook.post-checkout.enabled=false",
    "hook.post-index-change.enabled=false",
    "hook.reference-transaction.enabled=false",
    "i18n.logOutputEncoding=UTF-8",
    "maintenance.auto=false",
    // Otherwise one git call could delete a shared index that a concurrent call is about to read.
    "splitIndex.sharedIndexExpire=never",
    "submodule.recurse=false",
    "worktree.useRelativePaths=false",
];

/// Turns hooks off by pointing `core.hooksPath` at a file, the driver's own executable. A file
/// cannot contain hooks, and git-lfs cannot write any into it. `/dev/null` is only the fallback,
/// because on Windows git-lfs would treat it as a directory in the tree.
static NO_HOOKS: LazyLock<OsString> = LazyLock::new(|| {
    let mut setting = OsString::from("core.hooksPath=");
    setting.push(std::env::current_exe().unwrap_or("/dev/null".into()));
    setting
});

pub fn forget_repository(command: &mut Command) -> &mut Command {
    REPOSITORY_VARIABLES
        .iter()
        .fold(command, Command::env_remove)
}

/// One repository, seen from one of its working trees.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Git {
    #[serde(with = "any_path")]
    pub git_dir: PathBuf,
    /// The git directory that all worktrees share.
    #[serde(with = "any_path")]
    pub common_dir: PathBuf,
    /// The top of the working tree; the git directory if there is none.
    #[serde(with = "any_path")]
    pub root: PathBuf,
    pub bare: bool,
}

impl Git {
    /// Opens the repository that contains `dir`, ignoring `GIT_DIR` and similar variables.
    pub fn open(dir: &Path) -> Result<Self> {
        Self::locate(dir, [])
    }

    /// Opens the submodule or linked worktree at `dir`, which belongs to a repository that is
    /// already open. Like `git submodule`, this needs no `safe.directory` entry for `dir`.
    fn open_dependent(dir: &Path) -> Result<Self> {
        Self::locate(dir, [("GIT_DIR", ".git".into())])
    }

    /// The repository that git itself would use in `dir`.
    pub fn discover(dir: &Path) -> Result<Self> {
        let given = |name| Some((name, std::env::var_os(name)?));
        let named = Self::locate(
            dir,
            ["GIT_DIR", "GIT_WORK_TREE"].into_iter().filter_map(given),
        )?;
        // When git runs an alias in a linked worktree, it exports `GIT_DIR` but not
        // `GIT_WORK_TREE`. Any current directory would then count as the top of the working tree.
        if given("GIT_DIR").is_some()
            && given("GIT_WORK_TREE").is_none()
            && let Ok(found) = Self::open(dir)
            && found.git_dir == named.git_dir
        {
            return Ok(found);
        }
        Ok(named)
    }

    fn locate(
        dir: &Path,
        variables: impl IntoIterator<Item = (&'static str, OsString)>,
    ) -> Result<Self> {
        let mut call = Call::new(
            dir,
            &[
                "rev-parse",
                "--is-bare-repository",
                "--absolute-git-dir",
                "--git-common-dir",
            ],
        );
        call.command.envs(variables);
        // In a bare repository `--show-toplevel` fails, but only after git has printed the other
        // values.
        let mut call = call.arg("--show-toplevel");
        let output = call.output()?;
        let path = |line: &[u8]| dunce::canonicalize(dir.join(line.to_path_lossy()));
        match output.stdout.lines().collect::<Vec<_>>()[..] {
            [b"true", own, shared] => Ok(Self {
                git_dir: path(own)?,
                common_dir: path(shared)?,
                root: path(own)?,
                bare: true,
            }),
            [_, own, shared, top] => Ok(Self {
                git_dir: path(own)?,
                common_dir: path(shared)?,
                root: path(top)?,
                bare: false,
            }),
            _ => Err(call.failure(&output)),
        }
    }

    fn call(&self, args: &[&str]) -> Call {
        let call = Call::new(&self.root, args).env("GIT_DIR", &self.git_dir);
        if self.bare {
            call
        } else {
            call.env("GIT_WORK_TREE", &self.root)
        }
    }
}

/// The major and minor version of the git on `PATH`.
pub fn version() -> Result<(u32, u32)> {
    let line = Call::new(Path::new("."), &["version"]).text()?;
    let mut numbers = line.split([' ', '.']).filter_map(|word| word.parse().ok());
    numbers
        .next()
        .zip(numbers.next())
        .with_context(|| format!("cannot read a version in {line:?}"))
}

/// A builder for one git command.
pub struct Call {
    command: Command,
    name: String,
    input: Option<Vec<u8>>,
}

impl Call {
    pub fn new(dir: &Path, args: &[&str]) -> Self {
        let mut command = Command::new("git");
        forget_repository(&mut command)
            .current_dir(dir)
            .env("GIT_TERMINAL_PROMPT", "0");
        FORMAT_VARIABLES
            .iter()
            .fold(&mut command, Command::env_remove)
            .arg("-c")
            .arg(&*NO_HOOKS)
            .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .args(args);
        let name = args
            .iter()
            .find(|word| !word.starts_with('-') && !word.contains('='))
            .unwrap_or(&"");
        Self {
            command,
            name: format!("git {name}"),
            input: None,
        }
    }

    fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self
    }

    /// Gives paths on stdin, for a command that has `-z --stdin`.
    fn paths<'a>(self, paths: impl IntoIterator<Item = &'a TreePath>) -> Self {
        self.input(
            paths
                .into_iter()
                .flat_map(|path| [path.as_bytes(), b"\0"].concat())
                .collect::<Vec<_>>(),
        )
    }

    fn output(&mut self) -> Result<Output> {
        let stdin = if self.input.is_some() {
            Stdio::piped()
        } else {
            Stdio::null()
        };
        self.command
            .stdin(stdin)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let (mut child, _watched) = process::spawn_tool(&mut self.command)
            .with_context(|| format!("cannot start {}", self.name))?;
        std::thread::scope(|scope| {
            if let Some((mut pipe, input)) = child.stdin.take().zip(self.input.as_ref()) {
                // If git stops reading, its exit status says why.
                scope.spawn(move || pipe.write_all(input));
            }
            let output = child.wait_with_output()?;
            if output.status.code().is_none() {
                process::note_kill();
            }
            Ok(output)
        })
    }

    fn failure(&self, output: &Output) -> anyhow::Error {
        let failed = format!("{} failed ({})", self.name, output.status);
        match output.stderr.trim() {
            [] => anyhow!(failed),
            complaint => anyhow!("{failed}: {}", complaint.to_str_lossy()),
        }
    }

    fn bytes(mut self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.status.success() {
            Ok(output.stdout)
        } else {
            Err(self.failure(&output))
        }
    }

    /// Returns the output, or `None` if git exits with status 1, which many commands use for "no"
    /// or "not found".
    fn optional(mut self) -> Result<Option<Vec<u8>>> {
        let output = self.output()?;
        match output.status.code() {
            Some(0) => Ok(Some(output.stdout)),
            Some(1) => Ok(None),
            _ => Err(self.failure(&output)),
        }
    }

    pub fn text(self) -> Result<String> {
        Ok(self.bytes()?.trim_end().to_str_lossy().into_owned())
    }

    fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    fn commits(self) -> Result<Vec<CommitId>> {
        Ok(self.bytes()?.lines().map(CommitId::new).collect())
    }
}

/// Runs two closures in parallel. Starting git takes longer than most queries do, so this saves
/// time on independent calls.
pub fn both<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let first = scope.spawn(first);
        let second = second();
        (
            first
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            second,
        )
    })
}

/// The fields of `-z` output.
fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_str("\0").filter(|record| !record.is_empty())
}
