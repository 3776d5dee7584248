//! Sentences about a culprit, and about what the proof has shown.

use super::format;
use super::observations::{commit_name, headline};
use crate::core::proof::Basis;
use crate::core::proof::Culprit;
use crate::core::{Case, Direction, Explanation, Finding, Revert, symptom};
use crate::sys::text;

/// What the revert showed, in the proof or else under `--explain`.
pub fn revert_of(culprit: &Culprit, explanation: Option<&Explanation>) -> Option<Revert> {
    culprit
        .revert
        .or_else(|| Some(explanation?.revert.as_ref()?.outcome))
}

/// The failure message of the test: at the culprit, or at its parent if a fix is sought.
pub fn failure(case: &Case, culprit: &Culprit) -> Option<String> {
    let [parent, own] = culprit.witnesses().map(|(_, basis)| basis);
    let Basis::Seen(run) = (if case.plan.direction == Direction::Fix {
        parent
    } else {
        own
    }) else {
        return None;
    };
    let run = case.log.get(run);
    let line =
        headline(&symptom(case, run)?).filter(|_| matches!(case.finding(run), Finding::Fail(_)))?;
    Some(text::shortened(&line, 300))
}

pub fn findings(case: &Case, culprit: &Culprit, explanation: Option<&Explanation>) -> Vec<String> {
    let exposed = culprit.exposed_by.iter().map(|commit| {
        format!(
            "The failing test was added later, in {}.",
            commit_name(case, commit)
        )
    });
    let revert = revert_of(culprit, explanation).map(|outcome| revert(case, culprit, outcome));
    exposed.chain(revert).collect()
}

fn revert(case: &Case, culprit: &Culprit, outcome: Revert) -> String {
    let newest = match case.plan.ends.new.as_str() {
        "HEAD" => "HEAD",
        _ => case.range.ends.new.short(),
    };
    let [before, after] = if case.plan.direction == Direction::Fix {
        ["fail", "passes"]
    } else {
        ["pass", "fails"]
    };
    let conflicts = culprit
        .facts()
        .reverted
        .as_ref()
        .map_or(&[][..], |reverted| &reverted.conflicts);
    let files = format::few(conflicts);
    match outcome {
        Revert::Fixes if conflicts.is_empty() => {
            format!("Reverting it on {newest} makes the test {before}.")
        }
        Revert::Fixes => {
            format!(
                "Reverting it on {newest} makes the test {before}, although these files conflict and were not reverted: {files}"
            )
        }
        Revert::Conflicts => {
            format!("Reverting it on {newest} conflicts with later changes in: {files}")
        }
        Revert::Untestable => format!("With it reverted, {newest} cannot be tested."),
        Revert::StillBad => {
            format!("With it reverted, {newest} still {after}, so there is a second cause.")
        }
    }
}
