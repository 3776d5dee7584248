//! The result for programs. Fields may be added, never removed or retyped.

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Value, json};

use super::Summary;
use super::tallies::{Tally, tallies};
use crate::case::Case;
use crate::explanation::{Explanation, Inner, MergeFault};
use crate::git::{Oid, TreePath};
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
        "restored": summary.is_restored,
        "bisect_log": bisect_log.map(Path::to_string_lossy),
        "repairs": case.map(Case::repairs).unwrap_or_default().iter().map(|pick| &pick.commit).collect::<Vec<_>>(),
        "untried": case.map(untried).unwrap_or_default(),
        "confidence": case.and_then(Case::confidence),
        "noise": case.and_then(noise),
        "explanation": case.and_then(|case| case.conclusions.explanation.as_ref()).map(explanation),
    });
    defused(&format!("{result:#}"))
}

fn range(case: &Case) -> Value {
    json!({ "good": case.ends(Verdict::Good), "bad": case.ends(Verdict::Bad)[0], "commits": case.range.ids.len() })
}

fn explanation(explanation: &Explanation) -> Value {
    let smallest = explanation.smallest.as_ref();
    let hunk = |(path, patch): &(TreePath, String)| json!({ "path": path.to_string(), "patch": patch });
    let inner = |Inner { commit, submodule }: &Inner| {
        let submodule = submodule.as_ref().map(TreePath::to_string);
        json!({ "sha": commit.sha, "subject": commit.subject, "submodule": submodule })
    };
    let interaction = match &explanation.merge_fault {
        Some(MergeFault::Interaction(pair)) => json!([pair[0].sha, pair[1].sha]),
        _ => Value::Null,
    };
    json!({
        "revert": explanation.revert.as_ref().map(|(revert, _)| revert),
        "hunks": smallest.iter().flat_map(|smallest| &smallest.hunks).map(hunk).collect::<Vec<_>>(),
        "base": smallest.map(|smallest| &smallest.base),
        "patch_file": smallest.map(|smallest| smallest.file.to_string_lossy()),
        "minimal": smallest.is_some_and(|smallest| smallest.is_minimal),
        "inner": explanation.inner.iter().map(inner).collect::<Vec<_>>(),
        "interaction": interaction,
        "resolution": matches!(explanation.merge_fault, Some(MergeFault::Resolution)),
    })
}

fn noise(case: &Case) -> Option<Value> {
    let estimate = case.conclusions.estimate.as_ref()?;
    let suspect = |node: usize| json!({ "sha": case.range.ids[node], "probability": estimate.posterior[node] });
    let commit =
        |own: Tally| json!({ "sha": own.commit, "runs": own.runs, "passes": own.passes, "values": own.values });
    Some(json!({
        "before": estimate.levels[0],
        "after": estimate.levels[1],
        "share": estimate.share,
        "unchanged": estimate.unchanged,
        "suspects": estimate.leaders(10).into_iter().map(suspect).collect::<Vec<_>>(),
        "commits": tallies(case, case.evidence().marks()).into_iter().map(commit).collect::<Vec<_>>(),
    }))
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
