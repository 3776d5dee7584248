//! The commits that may be the culprit, for a search that ends without one.

use std::collections::HashSet;

use super::search::{Node, Nodes, Side};
use super::{Case, CommitId, Observation};

/// They come oldest first. None can be listed until a good commit is known.
pub fn candidates(case: &Case) -> Vec<CommitId> {
    if case.range.seeks_old_end() {
        return Vec::new();
    }
    case.range.ids_of(&match case.estimate {
        Some(estimate) => estimate.likeliest(case.plan.confidence.max(0.99)),
        None => candidates_among(case, |mark| !may_follow_layers(case, mark)),
    })
}

/// Until a layer has been seen on both sides, the verdicts under it may be its own doing.
fn may_follow_layers(case: &Case, mark: &Observation) -> bool {
    let is_seen_on = |layer, side| {
        case.observations()
            .any(|other| other.layers.contains(layer) && case.side(other) == Some(side))
    };
    let is_neutral = |layer| is_seen_on(layer, Side::Old) && is_seen_on(layer, Side::New);
    case.side(mark).is_some() && !mark.layers.iter().all(is_neutral)
}

/// The search presumes that the ancestors of a passing commit pass, which is untrue of a bug that
/// was fixed and came back. But a line of parents from a commit that was seen on the old side to
/// one on the new side always holds a change. So the candidates get such a line, if they lack one.
pub fn candidates_among(case: &Case, counts: impl Fn(&Observation) -> bool) -> Nodes {
    let range = case.range;
    let mut candidates = case.search_among(&counts).candidates;
    let seen_on = |side| {
        let marks = case
            .marks()
            .filter(|mark| counts(mark) && case.side(mark) == Some(side));
        marks.map(Observation::commit).collect::<HashSet<_>>()
    };
    let old: Vec<_> = seen_on(Side::Old)
        .into_iter()
        .chain(&range.bases)
        .cloned()
        .collect();
    let first = range.children_of(&old);
    // For each commit: how many others must be added for a line to reach it, and its parent there.
    let mut lines: Vec<Option<(usize, Option<Node>)>> = Vec::new();
    for node in 0..range.ids.len() {
        let through = |&parent: &Node| lines[parent].map(|(added, _)| (added, Some(parent)));
        let start = first[node].then_some((0, None));
        let best = range
            .graph
            .parents(node)
            .iter()
            .filter_map(through)
            .chain(start)
            .min();
        lines.push(best.map(|(added, parent)| (added + usize::from(!candidates[node]), parent)));
    }
    let new = range.nodes_of(seen_on(Side::New).into_iter().chain([&range.ends.new]));
    let mut next = new
        .ones()
        .filter(|&node| lines[node].is_some())
        .min_by_key(|&node| lines[node]);
    while let Some(node) = next {
        candidates.insert(node);
        next = lines[node].and_then(|(_, parent)| parent);
    }
    candidates
}
