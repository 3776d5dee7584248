//! The append-only record from which every result derives. `docs/reference.md` describes the format.

mod evidence;
mod runs;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use evidence::{Evidence, Rules};

use crate::cli::Options;
use crate::files;
use crate::git::{Oid, TreePath};
use crate::overlay::Pick;
use crate::probe::{Cost, Probe};
use crate::problem::Code;
use crate::range::Ends;
use crate::resume::Fingerprint;

pub const VERSION: u32 = 1;
const FILE: &str = "journal.jsonl";

#[derive(Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    /// One for the run, and one more each time that it is resumed.
    Start(Box<Start>),
    Probe(Probe),
    /// What a probe had cost when it was called off.
    CalledOff(Cost),
    DifferentFailure {
        commit: Oid,
    },
    /// History that shares nothing with the old end is left out from here on.
    SetAside,
    /// From here on search probes get these, oldest first, and what was untestable is open again.
    Repairs {
        repairs: Vec<Pick>,
    },
    Forget {
        doubt: Doubt,
    },
}

/// Which of the earlier probes no longer count.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Doubt {
    Everything,
    Untestable,
    /// Timeouts and crashes.
    CutShort,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Start {
    pub version: u32,
    /// The command lines so far, later over earlier.
    pub flags: Options,
    /// Where the first of them was typed.
    pub standing: TreePath,
    pub named: Ends<String>,
    pub ends: Ends,
    pub fingerprint: Fingerprint,
}

pub struct Journal {
    pub dir: PathBuf,
    pub evidence: Evidence,
    logs: usize,
}

impl Journal {
    pub fn create(state_dir: &Path) -> Result<Self> {
        Self::in_dir(runs::create(state_dir)?)
    }

    fn in_dir(dir: PathBuf) -> Result<Self> {
        fs::create_dir_all(dir.join("logs"))?;
        let logs = files::last_number(&dir.join("logs"));
        Ok(Self { dir, evidence: Evidence::default(), logs })
    }

    /// The newest run and its last start, if it got as far as that.
    pub fn reopen(state_dir: &Path) -> Result<Option<(Self, Start)>> {
        let Some(dir) = runs::all(state_dir).into_iter().next().filter(|dir| dir.join(FILE).exists()) else {
            return Ok(None);
        };
        let (path, mut journal, mut last_start) = (dir.join(FILE), Self::in_dir(dir)?, None);
        let text = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut whole = 0;
        for (index, line) in text.lines_with_terminator().enumerate() {
            let unreadable = |why: String| {
                let message = format!("{}, line {}: {why}", path.display(), index + 1);
                Code::BadJournal.because(message, "leave out --resume to start afresh")
            };
            let value = match serde_json::from_slice::<Value>(line) {
                Ok(value) if line.ends_with(b"\n") => value,
                Err(error) if whole + line.len() < text.len() => return Err(unreadable(error.to_string()).into()),
                _ => break,
            };
            if let Some(version) = value["version"].as_u64().filter(|&version| version > VERSION.into()) {
                return Err(unreadable(format!("format version {version} needs a newer bisect-driver")).into());
            }
            match serde_json::from_value(value).map_err(|error| unreadable(error.to_string()))? {
                Event::Start(start) => last_start = Some(*start),
                event => journal.evidence.learn(event),
            }
            whole += line.len();
        }
        // A torn last line would swallow the next one.
        File::options().write(true).open(&path)?.set_len(whole as u64)?;
        Ok(last_start.map(|start| (journal, start)))
    }

    pub fn record(&mut self, event: Event) -> Result<()> {
        let written = files::append_json(&self.dir.join(FILE), &event, files::Survives::Readers);
        self.evidence.learn(event);
        written
    }

    pub fn next_log(&mut self, commit: &Oid) -> PathBuf {
        self.logs += 1;
        self.dir.join("logs").join(format!("{:03}-{}.log", self.logs, commit.short()))
    }
}
