//! The result for a person.

use std::path::Path;

use super::console::BOLD;
use super::summary::{SearchSummary, Summary};
use super::tallies::{Tally, tallies};
use super::{explanation, failures, findings, format};
use crate::core::proof::Culprit;
use crate::core::{Explanation, Outcome};
use crate::sys::text::{self, inert, shortened};

pub fn render(summary: &Summary, bisect_log: Option<&Path>) -> Option<String> {
    let search = summary
        .search
        .as_ref()
        .filter(|search| summary.outcome() != Outcome::Refused || !search.failures.is_empty())?;
    let mut parts = Vec::new();
    if !search.failures.is_empty() {
        parts.push(failure_table(search));
    } else if let Some(culprit) = search.culprit {
        parts.push(culprit_block(search, culprit));
    } else if summary.outcome() == Outcome::Inconclusive {
        parts.extend(candidates(search));
    }
    parts.extend(
        search
            .case
            .estimate
            .into_iter()
            .flat_map(|estimate| [runs(search), findings::levels(search, estimate).join("\n")]),
    );
    parts.extend(
        search
            .explanations()
            .into_iter()
            .map(|(culprit, found)| explained(search, culprit, found)),
    );
    parts.extend(repairs(search));
    parts.push(totals(search, summary.seconds, bisect_log));
    Some(parts.join("\n\n"))
}

fn failure_table(search: &SearchSummary) -> String {
    let mut table = format!("{BOLD}{}{BOLD:#}", failures::title(search.failures));
    for group in search.failures {
        let [name, words] = failures::heading(group);
        table += &format!("\n\n{BOLD}{name}{BOLD:#} {}", inert(words));
        table.extend(
            failures::tests(group)
                .iter()
                .map(|test| format!("\n  {}", inert(test))),
        );
    }
    table
}

fn culprit_block(search: &SearchSummary, culprit: &Culprit) -> String {
    let commit = culprit.commit();
    if let ([before], true) = (&commit.parents[..], search.case.plan.searches_values()) {
        return format!(
            "{BOLD}First bad value: {}{BOLD:#}\nLast good value: {}",
            inert(&commit.sha),
            inert(before)
        );
    }
    let block = format!(
        "{BOLD}First {} commit: {}{BOLD:#}\n  Subject: {}\n  Author:  {}\n  Date:    {}\n\n{}",
        search.case.plan.terms.new,
        commit.sha,
        inert(&commit.subject),
        inert(&commit.author),
        inert(&commit.author_date),
        text::inert_lines(&culprit.facts().diffstat),
    );
    block.trim_end().to_owned()
}

fn candidates(search: &SearchSummary) -> Option<String> {
    let (count, listed) = findings::candidates(
        search,
        if search.case.plan.noise().is_some() {
            10
        } else {
            100
        },
    );
    let line = |[commit, state, subject]: &[String; 3]| {
        format!(
            "\n  {}",
            inert(format!("{commit}  {state:<15}  {}", shortened(subject, 50)))
        )
    };
    let mut lines: String = listed.iter().map(line).collect();
    if count > listed.len() {
        lines += &format!("\n  and {} more; --json lists all", count - listed.len());
    }
    let heading = match search.case.plan.noise() {
        Some(_) => "The best suspects:".to_owned(),
        None => format!(
            "The first {} {} is one of {count}:",
            search.case.plan.terms.new,
            search.case.plan.noun()
        ),
    };
    (count > 0).then(|| format!("{BOLD}{heading}{BOLD:#}{lines}"))
}

fn runs(search: &SearchSummary) -> String {
    const SHOWN: usize = 12;
    let mut tallies = tallies(search.case, search.case.marks());
    let more = if tallies.len() > SHOWN {
        format!(" (the {SHOWN} most tested of {})", tallies.len())
    } else {
        String::new()
    };
    tallies.sort_by_key(|tally| std::cmp::Reverse(tally.runs));
    tallies.truncate(SHOWN);
    tallies.sort_by_key(|tally| tally.node);
    let line = |tally: &Tally| {
        format!(
            "\n  {}  {:<24}  {}",
            inert(tally.commit.short()),
            tally.to_string(),
            inert(shortened(&tally.subject, 40))
        )
    };
    format!(
        "Runs, oldest first{more}:{}",
        tallies.iter().map(line).collect::<String>()
    )
}

fn explained(search: &SearchSummary, culprit: &Culprit, found: &Explanation) -> String {
    const PATCH_LINES: usize = 20;
    let mut parts =
        Vec::from_iter((!search.failures.is_empty()).then(|| format!("In {}:", culprit.commit())));
    parts.extend(explanation::sentences(search, culprit, found));
    parts
        .extend(explanation::next_search(&search.case.plan, found).map(|lines| lines.join("\n  ")));
    parts.extend(explanation::patch(found, PATCH_LINES).map(|patch| format!("\n{patch}")));
    text::inert_lines(&parts.join("\n"))
}

pub fn repairs(search: &SearchSummary) -> Option<String> {
    let lines = Some(findings::repairs(search)).filter(|lines| !lines.is_empty())?;
    Some(format!(
        "To keep the repairs that mended the build, add to a recipe:\n{}",
        lines.trim_end()
    ))
}

fn totals(search: &SearchSummary, seconds: f64, bisect_log: Option<&Path>) -> String {
    let mut lines = vec![
        format!("Range:   {}", findings::range(search)),
        format!("Cost:    {}", findings::cost(search, seconds)),
    ];
    let skipped: Vec<_> = search
        .skipped()
        .iter()
        .map(|probe| probe.commit().short())
        .collect();
    if !skipped.is_empty() {
        lines.push(format!(
            "Skipped: {}",
            skipped
                .chunks(7)
                .map(|line| line.join(" "))
                .collect::<Vec<_>>()
                .join("\n         ")
        ));
    }
    lines.extend(bisect_log.map(|log| {
        format!(
            "Replay:  git bisect replay {}",
            inert(format::shell_word(log.display()))
        )
    }));
    text::inert_lines(&lines.join("\n"))
}
