//! The result for a person.

use std::path::Path;

use super::Summary;
use crate::case::{Case, Culprit};
use crate::git::Oid;
use crate::overlay::Pick;
use crate::probe::Verdict;
use crate::problem::Outcome;
use crate::search::{Side, Stretches};
use crate::text::{self, inert};
use crate::ui::BOLD;

/// Longer lists of commits are left to `--json`.
const LISTED: usize = 100;

pub fn render(summary: &Summary, bisect_log: Option<&Path>) -> Option<String> {
    let case = summary.case.filter(|_| summary.outcome() != Outcome::Refused)?;
    let mut parts = Vec::new();
    if let Some(culprit) = &case.conclusions.culprit {
        parts.push(culprit_block(case, culprit));
    } else if summary.outcome() == Outcome::Inconclusive {
        parts.extend(candidates(case));
    }
    parts.extend(repairs(case));
    parts.push(totals(case, summary.seconds, bisect_log));
    Some(parts.join("\n\n"))
}

fn culprit_block(case: &Case, Culprit { commit, diffstat }: &Culprit) -> String {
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

fn repairs(case: &Case) -> Option<String> {
    let entry = |pick: &&Pick| {
        let subject = case.git.describe(&pick.commit).map(|commit| commit.subject).unwrap_or_default();
        format!("\n  [[fixup]]\n  pick = \"{}\"  # {}", pick.commit, inert(text::shortened(&subject, 60)))
    };
    let entries: String = case.repairs().iter().map(entry).collect();
    (!entries.is_empty())
        .then(|| format!("Commits that did not build were repaired. To keep the repairs in a recipe:{entries}"))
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
