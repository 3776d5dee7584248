//! Reads the journal of the last run, for `--resume`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use serde::Deserialize;
use serde_json::Value;

use super::file::{FILE, VERSION};
use super::fingerprint::Revision;
use super::stored::Line;
use super::{Journal, Start, runs, version1};
use crate::core::{
    Diagnostic, ErrorCode, Event, Finding, Log, Plan, Range, Staleness, StepOutcome, Steps,
    Warning, judge,
};
use crate::probe::open_question;

pub struct SavedRun {
    dir: PathBuf,
    lines: Vec<Value>,
    /// The last start line of the journal.
    pub start: Start,
}

impl SavedRun {
    /// Reads the newest run, if its journal has a start line. If that run could test nothing, as
    /// after a typo in the command, an earlier run is preferred.
    pub fn read(state_dir: &Path) -> Result<Option<Self>> {
        let mut runs = runs::all(state_dir).into_iter().map(Self::in_dir);
        let Some(newest) = runs.next().transpose()?.flatten() else {
            return Ok(None);
        };
        if !newest.tested_nothing() {
            return Ok(Some(newest));
        }
        let earlier = runs
            .map_while(|run| run.ok()?)
            .find(|run| !run.tested_nothing());
        Ok(Some(earlier.unwrap_or(newest)))
    }

    /// Whether the run made probes, and none of them gave a verdict.
    fn tested_nothing(&self) -> bool {
        let steps = Steps::new(String::new());
        let outcomes = self
            .lines
            .iter()
            .filter_map(|line| StepOutcome::deserialize(line.get("outcome")?).ok());
        let findings: Vec<_> = outcomes.map(|outcome| judge(&steps, &outcome)).collect();
        !findings.is_empty()
            && findings
                .iter()
                .all(|finding| matches!(finding, Finding::Untestable(_)))
            && open_question(&self.dir).is_none()
    }

    fn in_dir(dir: PathBuf) -> Result<Option<Self>> {
        if !dir.join(FILE).exists() {
            return Ok(None);
        }
        let lines = read_lines(&dir.join(FILE))?;
        let Some(index) = lines.iter().rposition(|line| line["event"] == "start") else {
            return Ok(None);
        };
        let start = Start::deserialize(&lines[index])
            .map_err(|error| damaged(&dir.join(FILE), index, &error))?;
        Ok(Some(Self { dir, lines, start }))
    }

    /// Reopens the run's journal, with the saved events in its log. Also returns how many probes
    /// must be repeated, and why.
    pub fn resume(
        self,
        plan: &Plan,
        range: &Range,
        start: &Start,
    ) -> Result<(Journal, Vec<(usize, Staleness)>)> {
        let (log, test) = replay(&self.lines, plan, range)
            .map_err(|(index, error)| damaged(&self.dir.join(FILE), index, &error))?;
        let mut journal = Journal::in_dir(self.dir, log, test)?;
        // The retractions are written before the new start line. After a crash in between, the next
        // resume finds the old start line and makes them again.
        let Revision { dropped, retried } =
            start
                .fingerprint
                .revise(&self.start.fingerprint, &mut journal, plan, range)?;
        journal.begin(start)?;
        if let Some(because) = dropped {
            journal.record(None, Event::Warning(Warning::VerdictsDropped { because }))?;
        }
        Ok((journal, retried))
    }
}

/// Rebuilds the log from the `lines` of a journal of any version. Also returns the test that the
/// last lines were about. An error comes with the index of the line that caused it.
pub fn replay(
    lines: &[Value],
    plan: &Plan,
    range: &Range,
) -> Result<(Log, Option<String>), (usize, serde_json::Error)> {
    let mut log = Log::default();
    let mut test = None;
    let mut version = VERSION;
    for (index, line) in lines.iter().enumerate() {
        if line["event"] == "start" {
            version = line["version"].as_u64().unwrap_or(VERSION);
            continue;
        }
        let read = match version {
            1 => version1::upgrade(line, plan, range, &log),
            _ => Line::deserialize(line).map(|line| vec![line]),
        };
        for line in read.map_err(|error| (index, error))? {
            match &line {
                Line::Question { test: next } => test = next.clone(),
                // Version 2 recorded an outage only as a warning.
                Line::Warning {
                    warning: Warning::Outage { .. },
                } if version == 2 => log.apply(test.as_deref(), Event::Outage),
                _ => {}
            }
            if let Some(event) = line.into_event(&log) {
                log.apply(test.as_deref(), event);
            }
        }
    }
    Ok((log, test))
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
    // An incomplete last line is cut off, or the next line would be appended to it.
    File::options()
        .write(true)
        .open(file)?
        .set_len(whole as u64)?;
    Ok(lines)
}
