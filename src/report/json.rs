//! The result for programs. Fields may be added, never removed or retyped.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;

use serde::Serialize;

use super::culprit::revert_of;
use super::observations;
use super::summary::{SearchSummary, Summary, WordedWarning};
use super::tallies::tallies;
use crate::core::search::noisy::Level;
use crate::core::{
    Case, CommitId, Diagnostic, Estimate, Explanation, MergeFault, Observation, Outcome,
    PackageChange, Purpose, Revert, TreePath, Verdict, proof,
};
use crate::runner::{Answer, FailureGroup};
use crate::sys::text;

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    outcome: Outcome,
    #[serde(flatten)]
    search: Search<'a>,
    seconds: f64,
    warnings: &'a [WordedWarning],
    error: Option<&'a Diagnostic>,
    restored: bool,
    bisect_log: Option<Cow<'a, str>>,
}

#[derive(Default, Serialize)]
struct Search<'a> {
    culprit: Option<Culprit<'a>>,
    revert: Option<Revert>,
    exposed_by: Option<&'a CommitId>,
    value: Option<Value<'a>>,
    candidates: &'a [CommitId],
    untried: Vec<&'a CommitId>,
    range: Option<Range<'a>>,
    probes: Vec<Probe<'a>>,
    builds: usize,
    runs: usize,
    repairs: Vec<&'a CommitId>,
    confidence: Option<f64>,
    noise: Option<Noise<'a>>,
    explanation: Option<Cause<'a>>,
    failures: Vec<Failure<'a>>,
}

#[derive(Serialize)]
struct Failure<'a> {
    tests: &'a [String],
    outcome: &'static str,
    culprit: Option<Culprit<'a>>,
    revert: Option<Revert>,
    exposed_by: Option<&'a CommitId>,
    candidates: &'a [CommitId],
    explanation: Option<Cause<'a>>,
}

#[derive(Serialize)]
struct Culprit<'a> {
    sha: &'a CommitId,
    subject: &'a str,
    author: &'a str,
    author_date: &'a str,
    body: &'a str,
    first_tag: Option<&'a str>,
    merged_by: Option<Merge<'a>>,
}

#[derive(Serialize)]
struct Merge<'a> {
    sha: &'a CommitId,
    subject: &'a str,
}

#[derive(Serialize)]
struct Value<'a> {
    first_bad: &'a CommitId,
    last_good: Option<&'a CommitId>,
}

#[derive(Serialize)]
struct Range<'a> {
    good: &'a [CommitId],
    bad: &'a CommitId,
    commits: usize,
}

#[derive(Serialize)]
struct Probe<'a> {
    commit: &'a CommitId,
    verdict: Verdict,
    reason: String,
    seconds: f64,
    log: Cow<'a, str>,
    purpose: Purpose,
    fixups: Vec<String>,
}

#[derive(Serialize)]
struct Noise<'a> {
    before: Level,
    after: Level,
    share: Option<Level>,
    disturbance: Option<crate::core::search::noisy::Disturbance>,
    unchanged: f64,
    suspects: Vec<Suspect<'a>>,
    commits: Vec<Runs<'a>>,
}

#[derive(Serialize)]
struct Suspect<'a> {
    sha: &'a CommitId,
    probability: f64,
}

#[derive(Serialize)]
struct Runs<'a> {
    sha: &'a CommitId,
    runs: usize,
    passes: usize,
    values: Vec<f64>,
}

#[derive(Serialize)]
struct Cause<'a> {
    revert: Option<Revert>,
    conflicts: &'a [TreePath],
    packages: &'a [PackageChange],
    hunks: Vec<Hunk<'a>>,
    base: Option<&'a CommitId>,
    patch_file: Option<Cow<'a, str>>,
    minimal: bool,
    inner: Vec<Inner<'a>>,
    interaction: Option<[&'a CommitId; 2]>,
    resolution: bool,
}

#[derive(Serialize)]
struct Hunk<'a> {
    path: String,
    patch: &'a str,
}

#[derive(Serialize)]
struct Inner<'a> {
    sha: &'a CommitId,
    subject: &'a str,
    submodule: Option<String>,
}

pub fn render(summary: &Summary, bisect_log: Option<&Path>) -> String {
    let document = Document {
        version: 1,
        outcome: summary.outcome(),
        search: summary.search.as_ref().map(search).unwrap_or_default(),
        seconds: summary.seconds,
        warnings: &summary.warnings,
        error: summary.error.as_ref(),
        restored: summary.is_restored,
        bisect_log: bisect_log.map(Path::to_string_lossy),
    };
    defused(&serde_json::to_string_pretty(&document).expect("every key is a string"))
}

fn search<'a>(search: &'a SearchSummary) -> Search<'a> {
    let case = search.case;
    let found = search.culprit.map(|found| found.commit());
    let is_of_values = case.plan.searches_values();
    let tried: HashSet<_> = case.marks().map(Observation::commit).collect();
    Search {
        culprit: search.culprit.filter(|_| !is_of_values).map(culprit),
        revert: search
            .culprit
            .and_then(|found| revert_of(found, search.explanation)),
        exposed_by: search.culprit.and_then(|found| found.exposed_by.as_ref()),
        value: found.filter(|_| is_of_values).map(|value| Value {
            first_bad: &value.sha,
            last_good: value.parents.first(),
        }),
        candidates: &search.candidates,
        untried: search
            .candidates
            .iter()
            .filter(|commit| !tried.contains(commit))
            .collect(),
        range: Some(Range {
            good: case.ends(Verdict::Good),
            bad: &case.ends(Verdict::Bad)[0],
            commits: case.range.ids.len(),
        }),
        probes: case
            .observations()
            .map(|observation| probe(case, observation))
            .collect(),
        builds: case.log.cost.builds,
        runs: case.log.cost.runs,
        repairs: search
            .repairs()
            .into_iter()
            .map(|pick| &pick.commit)
            .collect(),
        confidence: search.confidence(),
        noise: case.estimate.map(|estimate| noise(case, estimate)),
        explanation: search.culprit.zip(search.explanation).map(cause),
        failures: search.failures.iter().map(failure).collect(),
    }
}

fn failure(group: &FailureGroup) -> Failure<'_> {
    let (found, explanation) = match &group.answer {
        Answer::Found {
            culprit,
            explanation,
            ..
        } => (Some(&**culprit), explanation.as_deref()),
        _ => (None, None),
    };
    Failure {
        tests: &group.tests,
        outcome: super::failures::outcome(&group.answer),
        culprit: found.map(culprit),
        revert: found.and_then(|found| revert_of(found, explanation)),
        exposed_by: found.and_then(|found| found.exposed_by.as_ref()),
        candidates: &group.candidates,
        explanation: found.zip(explanation).map(cause),
    }
}

fn culprit(found: &proof::Culprit) -> Culprit<'_> {
    let (commit, facts) = (found.commit(), found.facts());
    Culprit {
        body: &facts.body,
        first_tag: facts.first_tag.as_deref(),
        merged_by: facts.merged_by.as_ref().map(|merge| Merge {
            sha: &merge.sha,
            subject: &merge.subject,
        }),
        sha: &commit.sha,
        subject: &commit.subject,
        author: &commit.author,
        author_date: &commit.author_date,
    }
}

fn probe<'a>(case: &Case, observation: &'a Observation) -> Probe<'a> {
    Probe {
        commit: observation.commit(),
        verdict: case.verdict(observation),
        reason: observations::reason(case, observation),
        seconds: observation.cost.seconds,
        log: observation.log.to_string_lossy(),
        purpose: observation.purpose,
        fixups: observation.layers.iter().map(ToString::to_string).collect(),
    }
}

fn noise<'a>(case: &'a Case<'a>, estimate: &Estimate) -> Noise<'a> {
    let suspect = |node: usize| Suspect {
        sha: &case.range.ids[node],
        probability: estimate.chance(node),
    };
    let tallies = tallies(case, case.marks()).into_iter();
    Noise {
        before: estimate.levels[0],
        after: estimate.levels[1],
        share: estimate.share().map(|(share, _)| share),
        disturbance: estimate.belief.disturbance(),
        unchanged: estimate.belief.unchanged,
        suspects: estimate.leaders(10).into_iter().map(suspect).collect(),
        commits: tallies
            .map(|own| Runs {
                sha: own.commit,
                runs: own.runs,
                passes: own.passes,
                values: own.values,
            })
            .collect(),
    }
}

fn cause<'a>((culprit, explanation): (&'a proof::Culprit, &'a Explanation)) -> Cause<'a> {
    let smallest = explanation.smallest.as_ref();
    let hunks = smallest.into_iter().flat_map(|smallest| &smallest.hunks);
    let inner = explanation.inner.iter().map(|inner| Inner {
        sha: &inner.commit.sha,
        subject: &inner.commit.subject,
        submodule: inner.submodule.as_ref().map(ToString::to_string),
    });
    Cause {
        revert: explanation.revert.as_ref().map(|check| check.outcome),
        conflicts: culprit
            .facts()
            .reverted
            .as_ref()
            .map_or(&[], |reverted| &reverted.conflicts),
        packages: smallest.map_or(&[], |smallest| &smallest.packages),
        hunks: hunks
            .map(|(path, patch)| Hunk {
                path: path.to_string(),
                patch,
            })
            .collect(),
        base: smallest.map(|smallest| &smallest.base),
        patch_file: smallest.map(|smallest| smallest.file.to_string_lossy()),
        minimal: smallest.is_some_and(|smallest| smallest.is_minimal),
        inner: inner.collect(),
        interaction: match &explanation.merge_fault {
            Some(MergeFault::Interaction(pair)) => Some([&pair[0].sha, &pair[1].sha]),
            _ => None,
        },
        resolution: matches!(explanation.merge_fault, Some(MergeFault::Resolution)),
    }
}

/// Escapes the characters in `json` that a terminal or a CI runner could interpret as a command.
/// The parsed value stays the same.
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
