//! Reads the lines of a version 1 journal. That version stored findings in place of raw outcomes,
//! and stored no warnings.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use super::fingerprint::Doubt;
use super::stored::{Cut, Line, Observation};
use crate::core::{
    CommitId, Cost, Finding, Label, Layer, Log, Plan, Position, Purpose, Range, StepOutcome,
    TreeId, View, Warning,
};

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
enum OldLine {
    Probe(Box<Probe>),
    CalledOff(Cost),
    DifferentFailure,
    SetAside,
    Forget {
        doubt: Doubt,
    },
    /// A line in the current format. It can follow a version 1 start line, because a resumed run
    /// writes its retractions before its own start line.
    #[serde(untagged)]
    Current(Line),
}

#[derive(Deserialize)]
struct Probe {
    commit: CommitId,
    tree: Option<TreeId>,
    subject: String,
    purpose: Purpose,
    #[serde(default)]
    layers: Vec<Layer>,
    finding: Finding,
    reason: String,
    passes: usize,
    cost: Cost,
    log: PathBuf,
}

/// Converts one version 1 `line` to the current format. `log` holds the events of the earlier
/// lines.
pub fn upgrade(
    line: &Value,
    plan: &Plan,
    range: &Range,
    log: &Log,
) -> serde_json::Result<Vec<Line>> {
    Ok(match OldLine::deserialize(line)? {
        OldLine::Probe(probe) => vec![Line::Observation(Box::new(observation(*probe, log)))],
        OldLine::Current(line) => vec![line],
        OldLine::CalledOff(cost) => vec![Line::Cancelled(cost)],
        OldLine::Forget { doubt } => {
            let view = View::new(plan, log, range.clone(), None);
            doubt
                .events(&view.case(plan, log))
                .into_iter()
                .map(Line::from)
                .collect()
        }
        // This line can be dropped, because the proof compares the failures again.
        OldLine::DifferentFailure => Vec::new(),
        OldLine::SetAside => {
            let root = range
                .graph
                .native()
                .zeroes()
                .next()
                .filter(|_| !range.seeks_old_end());
            let warning = root.map(|root| Line::Warning {
                warning: Warning::ImportedHistory {
                    root: range.ids[root].clone(),
                },
            });
            warning
                .into_iter()
                .chain([Line::LeaveOut { cut: Cut::Imported }])
                .collect()
        }
    })
}

fn observation(probe: Probe, log: &Log) -> Observation {
    let id = log.next_id();
    let Probe {
        commit,
        tree,
        subject,
        purpose,
        layers,
        finding,
        reason,
        passes,
        cost,
        log,
    } = probe;
    Observation {
        id,
        position: Position {
            tree: tree.unwrap_or(commit.tree()),
            commit,
        },
        label: Label::Subject(subject),
        purpose,
        location: None,
        build: None,
        layers,
        tests: Vec::new(),
        narrowing: None,
        earlier: Vec::new(),
        outcome: StepOutcome::Judged {
            finding,
            reason,
            passes,
        },
        cost,
        log,
    }
}
