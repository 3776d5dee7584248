//! Sentences that every format for people shares. They are plain text, for each format to escape.

use crate::case::Case;
use crate::estimate::{self, Estimate};
use crate::explanation::{Explanation, MergeFault, Revert};
use crate::git::Oid;
use crate::probe::{Probe, Verdict};
use crate::search::Stretches;
use crate::{overlay, text};

pub fn range(case: &Case) -> String {
    let shorts = |verdict| case.ends(verdict).iter().map(Oid::short).collect::<Vec<_>>().join(" ");
    let good = Some(shorts(Verdict::Good)).filter(|ids| !ids.is_empty()).unwrap_or("unknown".into());
    format!("{}, good {good}, bad {}", text::count(case.range.ids.len(), "commit"), shorts(Verdict::Bad))
}

pub fn cost(case: &Case, seconds: f64) -> String {
    let cost = case.evidence().cost;
    format!(
        "{}, {}, {}",
        text::count(cost.builds, "build"),
        text::count(cost.runs, "test run"),
        text::duration(seconds)
    )
}

/// With what was laid over the commit.
pub fn reason(probe: &Probe) -> String {
    let mut reason = text::shortened(&probe.reason, 160);
    if !probe.layers.is_empty() {
        reason += &format!(" [{}]", overlay::describe(&probe.layers));
    }
    reason
}

/// How many there are, and the hash, state and subject of the `most` likeliest or newest.
pub fn candidates(case: &Case, most: usize) -> (usize, Vec<[String; 3]>) {
    let (range, evidence, ids) = (&case.range, case.evidence(), case.candidates());
    let (estimate, stretches) = (case.conclusions.estimate.as_ref(), Stretches::of(&case.search()));
    let mut nodes: Vec<_> = ids.iter().rev().filter_map(|id| range.node(id)).collect();
    if let Some(estimate) = estimate {
        nodes.sort_by(|a, b| estimate.posterior[*b].total_cmp(&estimate.posterior[*a]));
    }
    let row = |&node: &usize| {
        let tried = || evidence.latest(&range.ids[node]).map(|probe| text::name_of(evidence.verdict(probe)));
        let untried = if range.excluded[node] {
            "--skip"
        } else if stretches.presumes_broken(node) {
            "presumed broken"
        } else {
            "not tried"
        };
        let state =
            estimate.map(|estimate| text::percent(estimate.posterior[node])).or_else(tried).unwrap_or(untried.into());
        [range.ids[node].short().to_owned(), state, range.subjects[node].to_string()]
    };
    (ids.len(), nodes.iter().take(most).map(row).collect())
}

/// A longer one is left to its file.
pub fn short_patch(explanation: &Explanation) -> Option<&str> {
    explanation.smallest.as_ref().map(|smallest| smallest.patch.as_str()).filter(|patch| patch.len() <= 100_000)
}

pub fn levels(case: &Case, estimate: &Estimate) -> Vec<String> {
    let (quantity, [before, after]) = (estimate.quantity(), estimate.levels.map(|level| estimate.show(level)));
    let mut lines = vec![format!("{quantity} before: {before}"), format!("{quantity} after:  {after}")];
    if let Some(confidence) = case.confidence() {
        let explains =
            |share| format!("Its share of the whole change: {}", estimate::with_interval(share, text::percent));
        lines.extend(estimate.share.map(explains));
        lines.push(format!("Confidence: {}", text::percent(confidence)));
    } else {
        lines.push(format!("The chance that nothing changed: {}", text::percent(estimate.unchanged)));
    }
    lines
}

pub fn explanation(case: &Case, explanation: &Explanation) -> Vec<String> {
    let newest = match case.plan.ends.new.as_str() {
        "HEAD" => "HEAD",
        _ => case.range.ends.new.short(),
    };
    let (undone, older_end) = if case.plan.options.find_fix { ("breaks", "--bad") } else { ("fixes", "--good") };
    let culprit = case.conclusions.culprit.as_ref().map_or("", |culprit| culprit.commit.sha.short());
    let revert = explanation.revert.iter().map(|(revert, file)| match revert {
        Revert::Fixes => format!("Reverting this {undone} {newest}."),
        Revert::Conflicts => format!("Reverting this on {newest} conflicts with later changes."),
        Revert::Untestable => format!("With this reverted, {newest} cannot be tested."),
        Revert::StillBad => format!(
            "With this reverted, {newest} is still {}, so there is a second cause. To find it, search again with: \
             {older_end} {culprit} --patch {}",
            case.plan.term_new,
            text::shell_word(file.display())
        ),
    });
    let inner = explanation.inner.iter().map(|inner| match &inner.submodule {
        Some(path) => format!("In the submodule {path}, the cause is {}.", inner.commit),
        None => format!("In the merged branch, the cause is {}.", inner.commit),
    });
    let merge = explanation.merge_fault.iter().map(|fault| match fault {
        MergeFault::Interaction(pair) => format!("{} and {} show it only together.", pair[0], pair[1]),
        MergeFault::Resolution => {
            "The merge's own conflict resolution is at fault: merging the parents mechanically does not show it.".into()
        }
    });
    let smallest = explanation.smallest.iter().map(|smallest| {
        let (hunks, so_far) =
            (text::count(smallest.hunks.len(), "hunk"), if smallest.is_minimal { "" } else { " so far" });
        format!(
            "The smallest change{so_far} is {hunks} on {}, saved in {}",
            smallest.base.short(),
            smallest.file.display()
        )
    });
    revert.chain(inner).chain(merge).chain(smallest).collect()
}

/// Lines for a recipe.
pub fn repairs(case: &Case) -> String {
    let subject = |commit| case.range.node(commit).map_or("", |node| &case.range.subjects[node]);
    let entries = case.repairs().into_iter().map(|pick| {
        format!(
            "[[fixup]]\npick = \"{}\"  # {}\n",
            pick.commit,
            text::inert(text::shortened(subject(&pick.commit), 60))
        )
    });
    entries.collect()
}
