//! Sentences that every format for people shares. They are plain text, for each format to escape.

use super::format;
use super::summary::SearchSummary;
use crate::model::{CommitId, Direction, Estimate, Explanation, MergeFault, Revert, Verdict, text};
use crate::runner::Culprit;
use crate::search::Stretches;
use crate::search::noisy::{Level, Noise};

pub fn range(search: &SearchSummary) -> String {
    let shorts = |verdict| {
        search
            .evidence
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
        format::count(search.evidence.range.ids.len(), "commit"),
        shorts(Verdict::Bad)
    )
}

pub fn cost(search: &SearchSummary, seconds: f64) -> String {
    let cost = search.evidence.cost;
    format!(
        "{}, {}, {}",
        format::count(cost.builds, "build"),
        format::count(cost.runs, "test run"),
        format::duration(seconds)
    )
}

/// How many there are, and the hash, state and subject of the `most` likeliest or newest.
pub fn candidates(search: &SearchSummary, most: usize) -> (usize, Vec<[String; 3]>) {
    let range = &search.evidence.range;
    let evidence = search.evidence;
    let ids = &search.candidates;
    let estimate = search.evidence.estimate();
    let stretches = Stretches::of(&search.evidence.search());
    let mut nodes: Vec<_> = ids.iter().rev().filter_map(|id| range.node(id)).collect();
    if let Some(estimate) = estimate {
        nodes.sort_by(|a, b| estimate.chance(*b).total_cmp(&estimate.chance(*a)));
    }
    let row = |&node: &usize| {
        let tried = || {
            evidence
                .latest(&range.ids[node])
                .map(|probe| format::name_of(evidence.verdict(probe)))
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

/// A longer one is left to its file.
pub fn short_patch(explanation: &Explanation) -> Option<&str> {
    explanation
        .smallest
        .as_ref()
        .map(|smallest| smallest.patch.as_str())
        .filter(|patch| patch.len() <= 100_000)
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

pub fn levels(search: &SearchSummary, estimate: &Estimate) -> Vec<String> {
    let number = if estimate.noise() == Noise::Metric {
        format::number
    } else {
        format::percent
    };
    let quantity = quantity(estimate);
    let [before, after] = estimate.levels.map(|level| with_interval(level, number));
    let mut lines = vec![
        format!("{quantity} before: {before}"),
        format!("{quantity} after:  {after}"),
    ];
    if let Some(confidence) = search.confidence() {
        let explains = |share| {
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

pub fn explanation(
    search: &SearchSummary,
    culprit: &Culprit,
    explanation: &Explanation,
) -> Vec<String> {
    let newest = match search.evidence.plan.ends.new.as_str() {
        "HEAD" => "HEAD",
        _ => search.evidence.range.ends.new.short(),
    };
    let (undone, older_end) = if search.evidence.plan.direction == Direction::Fix {
        ("breaks", "--bad")
    } else {
        ("fixes", "--good")
    };
    let culprit = culprit.commit().sha.short();
    let revert = explanation
        .revert
        .iter()
        .map(|(revert, file)| match revert {
            Revert::Fixes => format!("Reverting this {undone} {newest}."),
            Revert::Conflicts => {
                format!("Reverting this on {newest} conflicts with later changes.")
            }
            Revert::Untestable => format!("With this reverted, {newest} cannot be tested."),
            Revert::StillBad => format!(
                "With this reverted, {newest} is still {}, so there is a second cause. To find it, \
             search again with: \
             {older_end} {culprit} --patch {}",
                search.evidence.plan.terms.new,
                format::shell_word(file.display())
            ),
        });
    let inner = explanation
        .inner
        .iter()
        .map(|inner| match &inner.submodule {
            Some(path) => format!("In the submodule {path}, the cause is {}.", inner.commit),
            None => format!("In the merged branch, the cause is {}.", inner.commit),
        });
    let merge = explanation.merge_fault.iter().map(|fault| match fault {
        MergeFault::Interaction(pair) => {
            format!("{} and {} show it only together.", pair[0], pair[1])
        }
        MergeFault::Resolution => {
            "The merge's own conflict resolution is at fault: merging the parents mechanically \
             does not show it."
                .into()
        }
    });
    let smallest = explanation.smallest.iter().map(|smallest| {
        let hunks = format::count(smallest.hunks.len(), "hunk");
        let so_far = if smallest.is_minimal { "" } else { " so far" };
        format!(
            "The smallest change{so_far} is {hunks} on {}, saved in {}",
            smallest.base.short(),
            smallest.file.display()
        )
    });
    revert.chain(inner).chain(merge).chain(smallest).collect()
}

/// Lines for a recipe.
pub fn repairs(search: &SearchSummary) -> String {
    let subject = |commit| {
        search
            .evidence
            .range
            .node(commit)
            .map_or("", |node| &search.evidence.range.subjects[node])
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
