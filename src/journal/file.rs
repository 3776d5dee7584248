//! The append-only record of a run. `docs/reference.md` describes the format.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Fingerprint, runs};
use crate::core::{Clues, CommitId, Ends, Event, Evidence, Range, TreePath, Warning};
use crate::sys::files::{self, Survives};

pub(super) const VERSION: u64 = 3;
pub(super) const FILE: &str = "journal.jsonl";

/// One for the run, and one more each time that it is resumed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Start {
    /// The command lines so far, later over earlier.
    pub flags: Value,
    /// Where the first of them was typed.
    #[serde(rename = "standing")]
    pub start_dir: TreePath,
    pub named: Ends<String>,
    pub ends: Ends,
    pub fingerprint: Fingerprint,
}

#[derive(Serialize)]
#[serde(tag = "event", rename = "start")]
struct StartLine<'a> {
    version: u64,
    #[serde(flatten)]
    start: &'a Start,
}

pub struct Journal {
    dir: PathBuf,
    evidence: Evidence,
    logs: usize,
}

impl Journal {
    pub fn create(state_dir: &Path, evidence: Evidence, start: &Start) -> Result<Self> {
        let mut journal = Self::in_dir(runs::create(state_dir)?, evidence)?;
        journal.begin(start)?;
        Ok(journal)
    }

    pub(super) fn in_dir(dir: PathBuf, evidence: Evidence) -> Result<Self> {
        fs::create_dir_all(dir.join("logs"))?;
        let logs = files::last_number(&dir.join("logs"));
        Ok(Self {
            dir,
            evidence,
            logs,
        })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    pub(super) fn begin(&mut self, start: &Start) -> Result<()> {
        self.evidence.begin_invocation();
        self.append(&StartLine {
            version: VERSION,
            start,
        })
    }

    /// The evidence has the event even if it could not be written.
    pub fn record(&mut self, event: Event) -> Result<()> {
        let written = self.append(&event);
        self.evidence.learn(event);
        written
    }

    /// Makes the evidence be about a suite as a whole again.
    pub fn leave_question(&mut self) -> Result<()> {
        match self.evidence.question() {
            Some(_) => self.record(Event::Question { test: None }),
            None => Ok(()),
        }
    }

    /// Each warning is kept once.
    pub fn warn(&mut self, warning: Warning) -> Result<()> {
        if self.evidence.warnings.contains(&warning) {
            Ok(())
        } else {
            self.record(Event::Warning { warning })
        }
    }

    /// Nothing is written, because the same observations lead to the same range again.
    pub fn replace_range(&mut self, range: Range) {
        self.evidence.replace_range(range);
    }

    /// Nothing is written, because the same words give the same clues again.
    pub fn follow(&mut self, clues: Option<Clues>) {
        self.evidence.follow(clues);
    }

    pub fn next_log(&mut self, commit: &CommitId) -> PathBuf {
        self.logs += 1;
        // A value may be any text.
        let name: String = commit
            .short()
            .chars()
            .filter(|&c| c.is_ascii_alphanumeric() || ".-".contains(c))
            .take(40)
            .collect();
        self.dir
            .join("logs")
            .join(format!("{:03}-{name}.log", self.logs))
    }

    fn append(&self, line: &impl Serialize) -> Result<()> {
        files::append_json(&self.dir.join(FILE), line, Survives::Readers)
    }
}
