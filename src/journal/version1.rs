//! Reads the lines that version 1 of the journal wrote. It kept judgements, and no warnings.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use super::fingerprint::Doubt;
use crate::core::{
    CommitId, Cost, Cut, Event, Evidence, Finding, Label, Layer, Location, Observation, Pick,
    Position, Purpose, StepOutcome, TreeId, Warning,
};

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
enum Line {
    Probe(Box<Probe>),
    CalledOff(Cost),
    DifferentFailure,
    SetAside,
    Repairs {
        repairs: Vec<Pick>,
    },
    Forget {
        doubt: Doubt,
    },
    /// A resumed run retracts before it writes its own start.
    #[serde(untagged)]
    Current(Event),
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

/// `evidence` has the lines before this one.
pub fn upgrade(line: &Value, evidence: &Evidence) -> serde_json::Result<Vec<Event>> {
    Ok(match Line::deserialize(line)? {
        Line::Probe(probe) => vec![Event::Observation(Box::new(observation(*probe, evidence)))],
        Line::Current(event) => vec![event],
        Line::CalledOff(cost) => vec![Event::Cancelled(cost)],
        Line::Repairs { repairs } => vec![Event::Repairs { repairs }],
        Line::Forget { doubt } => doubt.events(evidence),
        // The verifier compares the failures again.
        Line::DifferentFailure => Vec::new(),
        Line::SetAside => {
            let range = &evidence.range;
            let root = range
                .graph
                .native()
                .zeroes()
                .next()
                .filter(|_| !range.seeks_old_end());
            let warning = root.map(|root| Warning::ImportedHistory {
                root: range.ids[root].clone(),
            });
            let warned = warning.map(|warning| Event::Warning { warning });
            warned
                .into_iter()
                .chain([Event::LeaveOut { cut: Cut::Imported }])
                .collect()
        }
    })
}

fn observation(probe: Probe, evidence: &Evidence) -> Observation {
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
        id: evidence.next_id(),
        position: Position {
            tree: tree.unwrap_or(commit.tree()),
            commit,
        },
        label: Label::Subject(subject),
        purpose,
        location: Location::Home,
        layers,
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
