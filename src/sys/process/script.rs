//! Runs a script with `sh`, and interprets its exit status.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::system;
use crate::core::Termination;

/// Returns `sh` from PATH, or else the `sh` that ships with Git for Windows.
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

/// Finds the `sh` of Git for Windows from the path of `git`, which is in `cmd`, `bin` or
/// `mingw64/bin`. `bin/sh.exe` is preferred to `usr/bin/sh.exe`, because it puts the Unix tools on
/// PATH.
fn shell_beside(git: &Path) -> Option<PathBuf> {
    let installed = |dir: &Path| ["bin/sh.exe", "usr/bin/sh.exe"].map(|name| dir.join(name));
    git.ancestors()
        .skip(2)
        .take(2)
        .flat_map(installed)
        .find(|shell| shell.is_file())
}

/// Builds the command that runs `script` with `paths` as its arguments. The directory `scratch`
/// must exist until the command has ended.
pub fn command(script: &str, scratch: &Path, paths: &[&Path]) -> io::Result<Command> {
    if cfg!(windows) {
        return from_file(script, scratch, paths);
    }
    let mut command = Command::new(shell()?);
    command.args(["-c", "--", script, "sh"]).args(paths);
    Ok(command)
}

/// Passes the script in a file, because MSYS does not parse a command line by the rules that Rust
/// uses to quote it.
fn from_file(script: &str, scratch: &Path, paths: &[&Path]) -> io::Result<Command> {
    // Each script gets a new file, because a shell that is still running in the background keeps
    // reading from its file.
    let (_, file) = tempfile::NamedTempFile::with_suffix_in(OsStr::new(".sh"), scratch)?.keep()?;
    std::fs::write(&file, script)?;
    let mut command = Command::new(shell()?);
    for path in [file.as_path()].iter().chain(paths) {
        system::add_path_argument(&mut command, path);
    }
    Ok(command)
}

/// Treats exit status 127 as a crash, unless the last line of `output` says that a program is
/// missing. MSYS uses 127 both for a missing program and for most crashes of a native program.
pub fn with_msys_crash(termination: Termination, output: &str) -> Termination {
    const SIGABRT: i32 = 6;
    let last_line = output.trim_end().lines().next_back().unwrap_or_default();
    let is_missing = [
        ": command not found",
        ": not found",
        ": No such file or directory",
    ]
    .iter()
    .any(|words| last_line.ends_with(words));
    match termination {
        Termination::Exit(127) if !is_missing => Termination::Signal(SIGABRT),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_in_a_file_keeps_its_quotes_and_arguments() {
        let scratch = tempfile::TempDir::with_prefix("it's here").unwrap();
        let script = r#"printf '%s|' 'a\\b' "c \"d\"" '*' "$1""#;
        let mut command = from_file(script, scratch.path(), &["e's f".as_ref()]).unwrap();
        assert_eq!(command.output().unwrap().stdout, br#"a\\b|c "d"|*|e's f|"#);
    }

    #[test]
    fn only_an_unexplained_127_is_a_crash() {
        let ended = |status, words| with_msys_crash(Termination::Exit(status), words);
        assert!(ended(127, "Assertion failed").is_fault());
        assert!(ended(127, "sh: line 1: ccache: command not found\n$ ./a.exe").is_fault());
        assert!(ended(127, "-- Looking for unistd.h - not found").is_fault());
        assert_eq!(
            ended(127, "sh: line 1: pytest: command not found"),
            Termination::Exit(127)
        );
        assert_eq!(
            ended(127, "sh: line 1: ./a.exe: No such file or directory"),
            Termination::Exit(127)
        );
        assert_eq!(ended(1, ""), Termination::Exit(1));
    }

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
