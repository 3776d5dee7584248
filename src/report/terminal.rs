//! The result for a person.

use std::path::Path;

use super::tallies::{Tally, tallies};
use super::{Summary, findings};
use crate::case::{Case, Culprit};
use crate::explanation::Explanation;
use crate::problem::Outcome;
use crate::text::{self, inert, shortened};
use crate::ui::BOLD;

pub fn render(summary: &Summary, bisect_log: Option<&Path>) -> Option<String> {
    let case = summary.case.filter(|_| summary.outcome() != Outcome::Refused)?;
    let (conclusions, mut parts) = (&case.conclusions, Vec::new());
    if let Some(culprit) = &conclusions.culprit {
        parts.push(culprit_block(case, culprit));
    } else if summary.outcome() == Outcome::Inconclusive {
        parts.extend(candidates(case));
    }
    parts.extend(
        conclusions.estimate.iter().flat_map(|estimate| [runs(case), findings::levels(case, estimate).join("\n")]),
    );
    parts.extend(conclusions.explanation.iter().map(|found| explanation(case, found)));
    parts.extend(repairs(case));
    parts.push(totals(case, summary.seconds, bisect_log));
    Some(parts.join("\n\n"))
}

fn culprit_block(case: &Case, Culprit { commit, diffstat, .. }: &Culprit) -> String {
    let block = format!(
        "{BOLD}First {} commit: {}{BOLD:#}\n  Subject: {}\n  Author:  {}\n  Date:    {}\n\n{}",
        case.plan.term_new,
        commit.sha,
        inert(&commit.subject),
        inert(&commit.author),
        inert(&commit.author_date),
        text::inert_lines(diffstat),
    );
    block.trim_end().to_owned()
}

fn candidates(case: &Case) -> Option<String> {
    let (count, listed) = findings::candidates(case, if case.plan.noise.is_some() { 10 } else { 100 });
    let line = |[commit, state, subject]: &[String; 3]| {
        format!("\n  {commit}  {state:<15}  {}", inert(shortened(subject, 50)))
    };
    let mut lines: String = listed.iter().map(line).collect();
    if count > listed.len() {
        lines += &format!("\n  and {} more; --json lists all", count - listed.len());
    }
    let heading = match case.plan.noise {
        Some(_) => "The best suspects:".to_owned(),
        None => format!("The first {} commit is one of {count}:", case.plan.term_new),
    };
    (count > 0).then(|| format!("{BOLD}{heading}{BOLD:#}{lines}"))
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
        format!("\n  {}  {:<24}  {}", tally.commit.short(), tally.to_string(), inert(shortened(tally.subject, 40)))
    };
    format!("Runs, oldest commit first{more}:{}", tallies.iter().map(line).collect::<String>())
}

fn explanation(case: &Case, explanation: &Explanation) -> String {
    let mut parts = findings::explanation(case, explanation);
    parts.extend(findings::short_patch(explanation).map(|patch| format!("\n{patch}")));
    text::inert_lines(&parts.join("\n"))
}

pub fn repairs(case: &Case) -> Option<String> {
    let lines = Some(findings::repairs(case)).filter(|lines| !lines.is_empty())?;
    Some(format!("To keep the repairs that mended the build, add to a recipe:\n{}", lines.trim_end()))
}

fn totals(case: &Case, seconds: f64, bisect_log: Option<&Path>) -> String {
    let mut lines =
        vec![format!("Range:   {}", findings::range(case)), format!("Cost:    {}", findings::cost(case, seconds))];
    let skipped: Vec<_> = case.skipped().iter().map(|probe| probe.commit.short()).collect();
    if !skipped.is_empty() {
        lines.push(format!(
            "Skipped: {}",
            skipped.chunks(7).map(|line| line.join(" ")).collect::<Vec<_>>().join("\n         ")
        ));
    }
    lines
        .extend(bisect_log.map(|log| format!("Replay:  git bisect replay {}", inert(text::shell_word(log.display())))));
    lines.join("\n")
}
