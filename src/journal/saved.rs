//! Reads the journal of the last run, for `--resume`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use serde::Deserialize;
use serde_json::Value;

use super::file::{FILE, VERSION};
use super::fingerprint::Revision;
use super::{Journal, Start, runs, version1};
use crate::core::{Diagnostic, ErrorCode, Event, Evidence, Staleness, Warning};

pub struct SavedRun {
    dir: PathBuf,
    lines: Vec<Value>,
    /// The last one.
    pub start: Start,
}

impl SavedRun {
    /// The newest run, if it got as far as a start.
    pub fn read(state_dir: &Path) -> Result<Option<Self>> {
        let Some(dir) = runs::all(state_dir)
            .into_iter()
            .next()
            .filter(|dir| dir.join(FILE).exists())
        else {
            return Ok(None);
        };
        let lines = read_lines(&dir.join(FILE))?;
        let Some(index) = lines.iter().rposition(|line| line["event"] == "start") else {
            return Ok(None);
        };
        let start = Start::deserialize(&lines[index])
            .map_err(|error| damaged(&dir.join(FILE), index, &error))?;
        Ok(Some(Self { dir, lines, start }))
    }

    /// Its journal, with the saved events added to `evidence`. Also returns how many probes are
    /// retried, and why.
    pub fn resume(
        self,
        mut evidence: Evidence,
        start: &Start,
    ) -> Result<(Journal, Vec<(usize, Staleness)>)> {
        let mut is_version_1 = false;
        for (index, line) in self.lines.iter().enumerate() {
            if line["event"] == "start" {
                is_version_1 = line["version"] == 1;
                continue;
            }
            let events = match is_version_1 {
                true => version1::upgrade(line, &evidence),
                false => Event::deserialize(line).map(|event| vec![event]),
            };
            for event in events.map_err(|error| damaged(&self.dir.join(FILE), index, &error))? {
                evidence.learn(event);
            }
        }
        let mut journal = Journal::in_dir(self.dir, evidence)?;
        journal.leave_question()?;
        // A crash before the retractions are written must find the old start, and make them again.
        let Revision { dropped, retried } = start
            .fingerprint
            .revise(&self.start.fingerprint, &mut journal)?;
        journal.begin(start)?;
        dropped
            .map(|because| journal.warn(Warning::VerdictsDropped { because }))
            .transpose()?;
        Ok((journal, retried))
    }
}

fn bad_journal(file: &Path, index: usize, cause: &str) -> Diagnostic {
    ErrorCode::BadJournal.because(
        format!("{}, line {}: {cause}", file.display(), index + 1),
        "leave out --resume to start afresh",
    )
}

fn damaged(file: &Path, index: usize, error: &serde_json::Error) -> Diagnostic {
    bad_journal(file, index, &error.to_string())
}

fn read_lines(file: &Path) -> Result<Vec<Value>> {
    let text = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let mut lines = Vec::new();
    let mut whole = 0;
    for (index, line) in text.lines_with_terminator().enumerate() {
        let value = match serde_json::from_slice::<Value>(line) {
            Ok(value) if line.ends_with(b"\n") => value,
            Err(error) if whole + line.len() < text.len() => {
                return Err(damaged(file, index, &error).into());
            }
            _ => break,
        };
        if let Some(version) = value["version"]
            .as_u64()
            .filter(|&version| version > VERSION)
        {
            return Err(bad_journal(
                file,
                index,
                &format!("format version {version} needs a newer bisect-driver"),
            )
            .into());
        }
        lines.push(value);
        whole += line.len();
    }
    // A torn last line would swallow the next one.
    File::options()
        .write(true)
        .open(file)?
        .set_len(whole as u64)?;
    Ok(lines)
}
