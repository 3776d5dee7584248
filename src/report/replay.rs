//! The verdicts as a log for `git bisect replay`.

use std::path::PathBuf;

use anyhow::Result;

use super::summary::SearchSummary;
use crate::core::search::Side;
use crate::sys::files::{self, Survives};

pub fn save(summary: &SearchSummary) -> Result<PathBuf> {
    let plan = &summary.case.plan;
    let range = &summary.case.range;
    let mut search = summary.case.search();
    // In a noisy search no single run is a verdict; only the answer is.
    if let Some(culprit) = summary
        .culprit
        .and_then(|culprit| range.node(&culprit.commit().sha))
    {
        search.mark(culprit, Side::New);
        range
            .graph
            .parents(culprit)
            .iter()
            .for_each(|&parent| search.mark(parent, Side::Old));
    }
    let first_parent = if plan.first_parent {
        " '--first-parent'"
    } else {
        ""
    };
    // Replay fails if the start line itself ends the search, so the ends get lines of their own.
    // Paths are left out because they may hide the culprit.
    let start = format!(
        "start '--term-old={}' '--term-new={}'{first_parent}",
        plan.terms.old, plan.terms.new
    );
    let ends = std::iter::once((&range.ends.new, Side::New))
        .chain(range.bases.iter().map(|base| (base, Side::Old)));
    // The only way to exclude part of the history from git's search is to mark its heads as old.
    let aside = &summary.case.scope.set_aside;
    let heads = aside
        .zeroes()
        .flat_map(|node| range.graph.parents(node))
        .filter(|&&parent| aside[parent]);
    let set_aside = heads.map(|&head| (&range.ids[head], Side::Old));
    let marks = ends.chain(set_aside).chain(
        search
            .steps
            .iter()
            .map(|&(node, side)| (&range.ids[node], side)),
    );
    let marks = marks.map(|(commit, side)| format!("{} {commit}", plan.terms.of(side)));
    let unusable = &search.untestable | &search.excluded;
    let skips = unusable
        .intersection(&search.candidates)
        .filter(|&node| node != search.tip);
    let skips = skips.map(|node| format!("skip {}", range.ids[node]));
    let log: String = std::iter::once(start)
        .chain(marks)
        .chain(skips)
        .map(|line| format!("git bisect {line}\n"))
        .collect();
    let path = summary.run_dir.join("bisect.log");
    files::replace(&path, log.as_bytes(), Survives::Readers)?;
    Ok(path)
}
