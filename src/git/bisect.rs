//! Drives `git bisect run`.
//!
//! The program that git runs is a relay in `sh`: it asks the driver for a status and exits with it.
//! So one process owns the tree and the journal, the user's commands inherit nothing from git, and
//! git stops by itself when the driver dies.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::thread::JoinHandle;

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use super::Git;
use crate::core::CommitId;
use crate::sys::files;
use crate::sys::process::{self, INSTANCE, watchdog::Watched};

const RELAY: &str = r#"printf '\n%s\n' "$0"; read -r status || status=128; exit "$status""#;

/// What the relay can tell git about a commit.
#[derive(Clone, Copy)]
pub enum Answer {
    Old = 0,
    New = 1,
    Skip = 125,
}

pub struct Start<'a> {
    pub new: &'a CommitId,
    pub old: &'a [CommitId],
    pub term_old: &'a str,
    pub term_new: &'a str,
    pub first_parent: bool,
}

/// A running `git bisect run`. Dropping it makes the relay exit 128, so git stops without marking
/// the commit.
pub struct BisectRun {
    git: Git,
    child: Child,
    output: BufReader<ChildStdout>,
    complaints: Option<JoinHandle<Vec<u8>>>,
    _watched: Watched,
}

impl Git {
    /// Starts the bisect with `--no-checkout`, because git's own checkouts overwrite ignored files
    /// and can leave HEAD stuck at a tested commit.
    pub fn start_bisect(&self, start: &Start) -> Result<()> {
        let terms = [
            format!("--term-old={}", start.term_old),
            format!("--term-new={}", start.term_new),
        ];
        let call = self
            .call(&["bisect", "start"])
            .args(terms)
            .args(start.first_parent.then_some("--first-parent"));
        call.arg("--no-checkout")
            .arg(start.new)
            .args(start.old)
            .arg("--")
            .run()
    }

    pub fn run_bisect(&self) -> Result<BisectRun> {
        let mut call = self.call(&["bisect", "run", "sh", "-c", RELAY, &INSTANCE]);
        call.command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let (mut child, _watched) =
            process::spawn_tool(&mut call.command).context("cannot start git bisect run")?;
        let (output, mut errors) = child
            .stdout
            .take()
            .zip(child.stderr.take())
            .context("git has no pipes")?;
        let complaints = std::thread::spawn(move || {
            let mut text = Vec::new();
            let _ = errors.read_to_end(&mut text);
            text
        });
        Ok(BisectRun {
            git: self.clone(),
            child,
            output: BufReader::new(output),
            complaints: Some(complaints),
            _watched,
        })
    }

    /// The oldest commit that git has marked with the new term.
    pub fn bisect_bound(&self, term_new: &str) -> Result<Option<CommitId>> {
        self.resolve(&format!("refs/bisect/{term_new}"))
    }

    /// Whether `git bisect` might run a `reference-transaction` hook although hooks are turned off.
    /// In some releases, 2.47 among them, it does not read `core.hooksPath`.
    pub fn bisect_may_run_hook(&self) -> bool {
        self.common_dir.join("hooks/reference-transaction").exists()
    }

    pub fn is_bisecting(&self) -> bool {
        self.git_dir.join("BISECT_START").exists()
    }

    /// Whether the open bisect is the user's: its log has a start command other than the one that
    /// `start_bisect` runs.
    pub fn is_users_bisect(&self) -> bool {
        let log = std::fs::read(self.git_dir.join("BISECT_LOG")).unwrap_or_default();
        let start = log
            .split_str("\n")
            .find(|line| line.starts_with(b"git bisect start"));
        let is_drivers = |line: &[u8]| {
            line.starts_with(b"git bisect start '--term-old=")
                && line.contains_str("'--no-checkout'")
        };
        start.is_some_and(|line| !is_drivers(line))
    }

    /// Clears the bisect's state, and leaves HEAD alone.
    pub fn end_bisect(&self) -> Result<()> {
        let state = || {
            let is_state = |path: &std::path::PathBuf| {
                path.file_name()
                    .is_some_and(|name| name.as_encoded_bytes().starts_with(b"BISECT_"))
            };
            files::children(&self.git_dir).into_iter().filter(is_state)
        };
        if state().next().is_none() {
            return Ok(());
        }
        // An interrupted start or reset leaves no `BISECT_HEAD`. A plain `git bisect reset` would
        // then check out the commit at which the bisect began.
        let cut_off =
            !self.git_dir.join("BISECT_HEAD").exists() && self.resolve("BISECT_HEAD")?.is_none();
        self.call(&["bisect", "reset"])
            .args((cut_off && !self.bare).then_some("HEAD"))
            .run()
            .or_else(|error| if cut_off { Ok(()) } else { Err(error) })?;
        if cut_off {
            let refs = self
                .call(&["for-each-ref", "--format=delete %(refname)", "refs/bisect/"])
                .bytes()?;
            self.call(&["update-ref", "--stdin"]).input(refs).run()?;
        }
        state().try_for_each(|file| files::remove(&file))
    }
}

impl BisectRun {
    /// The commit that git wants tested, or `None` when it has ended.
    pub fn question(&mut self) -> Result<Option<CommitId>> {
        let mut line = Vec::new();
        while self.output.read_until(b'\n', &mut line)? > 0 {
            if line.trim_ascii_end() == INSTANCE.as_bytes() {
                // With the reftable backend, `BISECT_HEAD` is not a file.
                let written = std::fs::read(self.git.git_dir.join("BISECT_HEAD"));
                let commit = written.map_or_else(
                    |_| self.git.resolve("BISECT_HEAD"),
                    |id| Ok(Some(CommitId::new(id))),
                )?;
                return commit
                    .context("git bisect names no commit to test")
                    .map(Some);
            }
            line.clear();
        }
        Ok(None)
    }

    pub fn answer(&mut self, answer: Answer) -> Result<()> {
        let pipe = self
            .child
            .stdin
            .as_mut()
            .context("git bisect run has ended")?;
        pipe.write_all(format!("{}\n", answer as u8).as_bytes())
            .context("git bisect run ended early")
    }

    /// Waits for git to exit, and fails unless it succeeded. Call this after `question` has
    /// returned `None`.
    pub fn finish(mut self) -> Result<()> {
        let status = self.child.wait()?;
        if !status.success() {
            let complaints = self
                .complaints
                .take()
                .and_then(|reader| reader.join().ok())
                .unwrap_or_default();
            bail!(
                "git bisect run failed ({status}) {}",
                complaints.trim().to_str_lossy()
            );
        }
        Ok(())
    }
}

impl Drop for BisectRun {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let _ = std::io::copy(&mut self.output, &mut std::io::sink());
        let _ = self.child.wait();
    }
}
