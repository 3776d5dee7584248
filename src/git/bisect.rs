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

/// A live `git bisect run`. Dropping it makes the relay exit 128, which marks nothing.
pub struct BisectRun {
    git: Git,
    child: Child,
    output: BufReader<ChildStdout>,
    complaints: Option<JoinHandle<Vec<u8>>>,
    _watched: Watched,
}

impl Git {
    /// Git's own checkouts overwrite ignored files and can strand HEAD, so it is told to make none.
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

    /// In some releases, 2.47 among them, `git bisect` does not read `core.hooksPath`.
    pub fn bisect_may_run_hook(&self) -> bool {
        self.common_dir.join("hooks/reference-transaction").exists()
    }

    pub fn is_bisecting(&self) -> bool {
        self.git_dir.join("BISECT_START").exists()
    }

    /// Whether a bisect is open that did not begin as `start_bisect` begins one.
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
        // A start or reset that was cut off has no BISECT_HEAD, and a plain reset would then check
        // out.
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
                // Under reftable it is no file.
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

    /// After the last question: whether git ended of its own accord without an error.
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
