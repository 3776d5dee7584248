//! The result for a person.

use std::path::Path;

use super::tallies::{Tally, tallies};
use super::{Summary, findings};
use crate::case::{Case, Culprit};
use crate::estimate::Estimate;
use crate::explanation::Explanation;
use crate::git::Oid;

use crate::probe::Verdict;
use crate::problem::Outcome;
use crate::search::{Side, Stretches};
use crate::text::{self, inert};
use crate::ui::BOLD;

/// Longer lists of commits are left to `--json`.
const LISTED: usize = 100;
/// A longer patch is left to its file.
const PATCH_LINES: usize = 1000;

pub fn render(summary: &Summary, bisect_log: Option<&Path>) -> Option<String> {
    let case = summary.case.filter(|_| summary.outcome() != Outcome::Refused)?;
    let mut parts = Vec::new();
    if let Some(culprit) = &case.conclusions.culprit {
        parts.push(culprit_block(case, culprit));
    } else if summary.outcome() == Outcome::Inconclusive {
        parts.extend(
            case.conclusions
                .estimate
                .as_ref()
                .map_or_else(|| candidates(case), |estimate| Some(suspects(case, estimate))),
        );
    }
    parts.extend(
        case.conclusions.estimate.iter().flat_map(|estimate| [runs(case), findings::levels(case, estimate).join("\n")]),
    );
    parts.extend(case.conclusions.explanation.iter().map(|found| explanation(case, found)));
    parts.extend(repairs(case));
    parts.push(totals(case, summary.seconds, bisect_log));
    Some(parts.join("\n\n"))
}

fn culprit_block(case: &Case, Culprit { commit, diffstat, .. }: &Culprit) -> String {
    format!(
        "{BOLD}First {} commit: {}{BOLD:#}\n  Subject: {}\n  Author:  {}\n  Date:    {}\n\n{}",
        case.plan.term(Side::New),
        commit.sha,
        inert(&commit.subject),
        inert(&commit.author),
        inert(&commit.author_date),
        text::inert_lines(diffstat),
    )
    .trim_end()
    .to_owned()
}

fn candidates(case: &Case) -> Option<String> {
    let mut ids = case.candidates();
    ids.reverse();
    let commits = case.git.describe_all(&ids[..ids.len().min(LISTED)]).ok().filter(|commits| !commits.is_empty())?;
    let mut lines =
        vec![format!("{BOLD}The first {} commit is one of {}:{BOLD:#}", case.plan.term(Side::New), ids.len())];
    let stretches = Stretches::of(&case.search());
    for commit in &commits {
        let state = match (case.evidence().latest(&commit.sha), case.range.node(&commit.sha)) {
            (Some(probe), _) => text::name_of(case.evidence().verdict(probe)),
            (_, Some(node)) if case.range.excluded[node] => "--skip".to_owned(),
            (_, Some(node)) if stretches.presumes_broken(node) => "presumed broken".to_owned(),
            _ => "not tried".to_owned(),
        };
        lines.push(format!("  {}  {state:<15}  {}", commit.sha.short(), inert(text::shortened(&commit.subject, 50))));
    }
    lines.extend((ids.len() > LISTED).then(|| format!("  and {} older ones; --json lists all", ids.len() - LISTED)));
    Some(lines.join("\n"))
}

fn suspects(case: &Case, estimate: &Estimate) -> String {
    let line = |node: usize| {
        let (commit, subject) = (case.range.ids[node].short(), inert(text::shortened(&case.range.subjects[node], 55)));
        format!("\n  {commit}  {:>6}  {subject}", text::percent(estimate.posterior[node]))
    };
    let lines: String = estimate.leaders(10).into_iter().map(line).collect();
    format!(
        "{BOLD}The best suspects, of {} candidates:{BOLD:#}{lines}\n  no change {:>6}",
        case.candidates().len(),
        text::percent(estimate.unchanged)
    )
}

fn runs(case: &Case) -> String {
    const SHOWN: usize = 12;
    let mut tallies = tallies(case, case.evidence().marks());
    let more =
        if tallies.len() > SHOWN { format!(" (the {SHOWN} most tested of {})", tallies.len()) } else { String::new() };
    tallies.sort_by_key(|tally| std::cmp::Reverse(tally.runs));
    tallies.truncate(SHOWN);
    tallies.sort_by_key(|tally| tally.node);
    let line = |tally: &Tally| {
        format!(
            "\n  {}  {:<24}  {}",
            tally.commit.short(),
            tally.to_string(),
            inert(text::shortened(tally.subject, 40))
        )
    };
    format!("Runs, oldest commit first{more}:{}", tallies.iter().map(line).collect::<String>())
}

fn explanation(case: &Case, explanation: &Explanation) -> String {
    let mut parts = findings::explanation(case, explanation);
    if let Some(smallest) =
        explanation.smallest.as_ref().filter(|smallest| smallest.patch.lines().count() <= PATCH_LINES)
    {
        parts.push(format!("\n{}", smallest.patch));
    }
    text::inert_lines(&parts.join("\n"))
}

fn repairs(case: &Case) -> Option<String> {
    let lines = Some(findings::repairs(case)).filter(|lines| !lines.is_empty())?;
    Some(format!("Commits that did not build were repaired. To keep the repairs in a recipe:\n{}", lines.trim_end()))
}

fn totals(case: &Case, seconds: f64, bisect_log: Option<&Path>) -> String {
    let shorts = |ids: &[Oid]| ids.iter().map(Oid::short).collect::<Vec<_>>().join(" ");
    let (cost, size) = (case.evidence().cost, text::count(case.range.ids.len(), "commit"));
    let mut lines = vec![
        format!("Range:   {size}, good {}, bad {}", shorts(case.ends(Verdict::Good)), shorts(case.ends(Verdict::Bad))),
        format!(
            "Cost:    {}, {}, {}",
            text::count(cost.builds, "build"),
            text::count(cost.runs, "test run"),
            text::duration(seconds)
        ),
    ];
    let skipped: Vec<_> = case.skipped().iter().map(|probe| probe.commit.clone()).collect();
    if !skipped.is_empty() {
        lines.push(format!("Skipped: {}", skipped.chunks(7).map(shorts).collect::<Vec<_>>().join("\n         ")));
    }
    lines
        .extend(bisect_log.map(|log| format!("Replay:  git bisect replay {}", inert(text::shell_word(log.display())))));
    lines.join("\n")
}
