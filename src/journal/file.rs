//! The append-only record of a run. `docs/architecture.md` describes the format.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::stored::Line;
use super::{Fingerprint, runs};
use crate::core::{CommitId, Ends, Event, Log, TreePath};
use crate::sys::files::{self, Survives};

pub(super) const VERSION: u64 = 3;
pub(super) const FILE: &str = "journal.jsonl";

/// The start line of a journal. One is written when the run begins, and another each time that it
/// is resumed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Start {
    /// The flags of all invocations so far. Later flags override earlier ones.
    pub flags: Value,
    /// The directory in which the first invocation was started.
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

/// Stores one line.
pub type Sink = Box<dyn FnMut(&Value) -> Result<()>>;

/// The log in memory, and the file to which each of its events is appended.
pub struct Journal {
    dir: PathBuf,
    log: Log,
    sink: Sink,
    /// In a suite, the test that the most recent lines were about.
    test: Option<String>,
    /// The number of the last probe's output file.
    logs: usize,
}

impl Journal {
    /// Creates a journal that continues `log`, whose last lines were about `test`.
    pub fn new(dir: PathBuf, log: Log, test: Option<String>, sink: Sink) -> Self {
        Self {
            dir,
            log,
            sink,
            test,
            logs: 0,
        }
    }

    pub fn create(state_dir: &Path, start: &Start) -> Result<Self> {
        let mut journal = Self::in_dir(runs::create(state_dir)?, Log::default(), None)?;
        journal.begin(start)?;
        Ok(journal)
    }

    pub(super) fn in_dir(dir: PathBuf, log: Log, test: Option<String>) -> Result<Self> {
        fs::create_dir_all(dir.join("logs"))?;
        let file = dir.join(FILE);
        let sink = Box::new(move |line: &Value| {
            // A person's answer is synced to disk. A reboot may follow it, and rerunning a command
            // cannot reproduce it.
            let is_answer = line["outcome"].get("answered").is_some();
            files::append_json(
                &file,
                line,
                if is_answer {
                    Survives::PowerLoss
                } else {
                    Survives::Readers
                },
            )
        });
        Ok(Self {
            logs: files::last_number(&dir.join("logs")),
            ..Self::new(dir, log, test, sink)
        })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn log(&self) -> &Log {
        &self.log
    }

    pub(super) fn begin(&mut self, start: &Start) -> Result<()> {
        self.log.begin_invocation();
        self.append(&StartLine {
            version: VERSION,
            start,
        })
    }

    /// Adds `event` to the log and writes it to the file. The log keeps the event even if the write
    /// fails. A repeated warning is recorded only once.
    pub fn record(&mut self, test: Option<&str>, event: Event) -> Result<()> {
        if matches!(&event, Event::Warning(warning) if self.log.warnings.contains(warning)) {
            return Ok(());
        }
        self.log.apply(test, event.clone());
        if self.test.as_deref() != test {
            let test = test.map(str::to_owned);
            self.append(&Line::Question { test: test.clone() })?;
            self.test = test;
        }
        self.append(&Line::from(event))
    }

    pub fn next_log(&mut self, commit: &CommitId) -> PathBuf {
        self.logs += 1;
        // Under `--values` the id may be any text, so it is made safe for a file name.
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

    fn append(&mut self, line: &impl Serialize) -> Result<()> {
        (self.sink)(&serde_json::to_value(line)?)
    }
}
