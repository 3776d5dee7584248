//! A run's directory, and the append-only record in it from which every result derives.

mod evidence;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use evidence::Evidence;

use crate::cli::Options;
use crate::files;
use crate::git::Oid;
use crate::probe::{Cost, Probe};
use crate::range::Ends;

const VERSION: u32 = 1;
const FILE: &str = "journal.jsonl";

#[derive(Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    Start(Box<Start>),
    Probe(Probe),
    /// What a probe had cost when it was called off.
    CalledOff(Cost),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Start {
    pub version: u32,
    pub options: Options,
    pub ends: Ends,
}

impl Start {
    pub fn new(options: Options, ends: Ends) -> Self {
        Self { version: VERSION, options, ends }
    }
}

pub struct Journal {
    pub dir: PathBuf,
    pub evidence: Evidence,
    logs: usize,
}

impl Journal {
    pub fn create(state_dir: &Path) -> Result<Self> {
        let dir = files::create_numbered(&state_dir.join("runs"), "")?;
        std::fs::create_dir(dir.join("logs"))?;
        Ok(Self { dir, evidence: Evidence::default(), logs: 0 })
    }

    pub fn record(&mut self, event: Event) -> Result<()> {
        let written = files::append_json(&self.dir.join(FILE), &event);
        self.evidence.learn(event);
        written
    }

    pub fn next_log(&mut self, commit: &Oid) -> PathBuf {
        self.logs += 1;
        self.dir.join("logs").join(format!("{:03}-{}.log", self.logs, commit.short()))
    }
}
