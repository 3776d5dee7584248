//! Sentences shared by all human-readable formats. They are plain text, which each format escapes.

use super::format;
use super::summary::SearchSummary;
use crate::core::search::Stretches;
use crate::core::search::noisy::{Disturbance, Level, Noise};
use crate::core::{CommitId, Estimate, Verdict};
use crate::sys::text;

pub fn range(search: &SearchSummary) -> String {
    let shorts = |verdict| {
        search
            .case
            .ends(verdict)
            .iter()
            .map(CommitId::short)
            .collect::<Vec<_>>()
            .join(" ")
    };
    let good = Some(shorts(Verdict::Good))
        .filter(|ids| !ids.is_empty())
        .unwrap_or("unknown".into());
    format!(
        "{}, good {good}, bad {}",
        format::count(search.case.range.ids.len(), search.case.plan.noun()),
        shorts(Verdict::Bad)
    )
}

pub fn cost(search: &SearchSummary, seconds: f64) -> String {
    let cost = search.case.log.cost;
    let builds = (cost.builds > 0).then(|| format::count(cost.builds, "build"));
    Vec::from_iter(builds.into_iter().chain([
        format::count(cost.runs, "test run"),
        format::duration(seconds),
    ]))
    .join(", ")
}

/// Returns the number of candidates, and the hash, state and subject of up to `most` of them: the
/// likeliest in a noisy search, and otherwise the newest.
pub fn candidates(search: &SearchSummary, most: usize) -> (usize, Vec<[String; 3]>) {
    let range = &search.case.range;
    let case = search.case;
    let ids = &search.candidates;
    let estimate = search.case.estimate;
    let stretches = Stretches::of(&search.case.search());
    let mut nodes: Vec<_> = ids.iter().rev().filter_map(|id| range.node(id)).collect();
    if let Some(estimate) = estimate {
        nodes.sort_by(|a, b| estimate.chance(*b).total_cmp(&estimate.chance(*a)));
    }
    let row = |&node: &usize| {
        let tried = || {
            case.latest(&range.ids[node])
                .map(|probe| format::name_of(case.verdict(probe)))
        };
        let untried = if range.skipped.contains(&range.ids[node]) {
            "--skip"
        } else if stretches.presumes_broken(node) {
            "presumed broken"
        } else {
            "not tried"
        };
        let state = estimate
            .map(|estimate| format::percent(estimate.chance(node)))
            .or_else(tried)
            .unwrap_or(untried.into());
        [
            range.ids[node].short().to_owned(),
            state,
            range.subjects[node].to_string(),
        ]
    };
    (ids.len(), nodes.iter().take(most).map(row).collect())
}

pub fn quantity(estimate: &Estimate) -> &'static str {
    if estimate.noise() == Noise::Metric {
        "Measurement"
    } else {
        "Failure rate"
    }
}

fn with_interval(Level { value, low, high }: Level, number: fn(f64) -> String) -> String {
    if low == high {
        number(value)
    } else {
        format!("{} ({} to {})", number(value), number(low), number(high))
    }
}

/// Returns a description of the disturbance, and advice for reducing it.
pub fn disturbance(kind: Disturbance) -> [&'static str; 2] {
    match kind {
        Disturbance::Drift => [
            "a machine whose speed drifts",
            "let the machine warm up, fix its clock rate, or measure instructions or CPU time",
        ],
        Disturbance::Bursts => [
            "bursts of failures or slow runs that have nothing to do with the commit",
            "stop other work on the machine, and give the test services of its own",
        ],
        Disturbance::Builds => [
            "that builds differ by more than runs do",
            "make the build reproducible, or make the test's difference larger",
        ],
    }
}

pub fn levels(search: &SearchSummary, estimate: &Estimate) -> Vec<String> {
    let number = if estimate.noise() == Noise::Metric {
        format::number
    } else {
        format::percent
    };
    let quantity = quantity(estimate);
    let [before, after] = estimate.levels.map(|level| with_interval(level, number));
    let mut lines = if before == after {
        vec![format!("{quantity}: {after}")]
    } else {
        vec![
            format!("{quantity} before: {before}"),
            format!("{quantity} after:  {after}"),
        ]
    };
    lines.extend(
        estimate
            .belief
            .disturbance()
            .map(|kind| format!("The runs show {}.", disturbance(kind)[0])),
    );
    if let Some(confidence) = search.confidence() {
        let explains = |(share, _)| {
            format!(
                "Its share of the whole change: {}",
                with_interval(share, format::percent)
            )
        };
        lines.extend(estimate.share().map(explains));
        lines.push(format!("Confidence: {}", format::percent(confidence)));
    } else {
        lines.push(format!(
            "The chance that nothing changed: {}",
            format::percent(estimate.belief.unchanged)
        ));
    }
    lines
}

/// The repairs as `[[fixup]]` entries for a recipe file.
pub fn repairs(search: &SearchSummary) -> String {
    let subject = |commit| {
        search
            .case
            .range
            .node(commit)
            .map_or("", |node| &search.case.range.subjects[node])
    };
    let entries = search.repairs().into_iter().map(|pick| {
        format!(
            "[[fixup]]\npick = \"{}\"  # {}\n",
            pick.commit,
            text::inert(text::shortened(subject(&pick.commit), 60))
        )
    });
    entries.collect()
}
