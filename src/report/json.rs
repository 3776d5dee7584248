//! The result for programs. Fields may be added, never removed or retyped.

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Value, json};

use super::Summary;
use crate::case::Case;
use crate::git::Oid;
use crate::probe::Verdict;
use crate::{text, ui};

pub fn render(summary: &Summary, bisect_log: Option<&Path>) -> String {
    let case = summary.case;
    let cost = case.map(|case| case.evidence().cost).unwrap_or_default();
    let result = json!({
        "version": 1,
        "outcome": summary.outcome(),
        "culprit": case.and_then(|case| case.conclusions.culprit.as_ref()).map(|culprit| &culprit.commit),
        "candidates": case.map(Case::candidates).unwrap_or_default(),
        "range": case.map(range),
        "probes": case.map(probes).unwrap_or_default(),
        "builds": cost.builds,
        "runs": cost.runs,
        "seconds": summary.seconds,
        "warnings": ui::warnings(),
        "error": summary.problem,
        "restored": summary.is_restored(),
        "bisect_log": bisect_log.map(Path::to_string_lossy),
        "repairs": case.map(Case::repairs).unwrap_or_default().iter().map(|pick| &pick.commit).collect::<Vec<_>>(),
        "untried": case.map(untried).unwrap_or_default(),
        "confidence": null,
        "explanation": null,
    });
    defused(&format!("{result:#}"))
}

fn range(case: &Case) -> Value {
    json!({ "good": case.ends(Verdict::Good), "bad": case.ends(Verdict::Bad)[0], "commits": case.range.ids.len() })
}

fn untried(case: &Case) -> Vec<Oid> {
    let tried: HashSet<_> = case.evidence().probes.iter().map(|probe| &probe.commit).collect();
    case.candidates().into_iter().filter(|commit| !tried.contains(commit)).collect()
}

fn probes(case: &Case) -> Vec<Value> {
    let evidence = case.evidence();
    let probes = evidence.probes.iter().map(|probe| {
        json!({
            "commit": probe.commit,
            "verdict": evidence.verdict(probe),
            "reason": probe.reason,
            "seconds": probe.cost.seconds,
            "log": probe.log.to_string_lossy(),
            "purpose": probe.purpose,
            "fixups": probe.layers.iter().map(ToString::to_string).collect::<Vec<_>>(),
        })
    });
    probes.collect()
}

/// The same JSON, spelled so that a terminal or CI runner that shows it finds no command in it.
fn defused(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        if c != '\n' && text::is_unsafe(c) || c == '#' && safe.ends_with('#') {
            safe.push_str(&format!("\\u{:04x}", c as u32));
        } else {
            safe.push(c);
        }
    }
    safe
}
