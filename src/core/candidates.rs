//! The commits that may be the culprit, for a search that ends without one.

use std::collections::BTreeSet;

use super::search::{Node, Nodes, Side};
use super::{Case, CommitId, Finding, Observation};

/// The commits that may be the culprit, oldest first. The list is empty until a good commit is
/// known.
pub fn candidates(case: &Case) -> Vec<CommitId> {
    if case.range.seeks_old_end() {
        return Vec::new();
    }
    case.range.ids_of(&match case.estimate {
        Some(estimate) => estimate.likeliest(case.plan.confidence.max(0.99)),
        None => candidates_among(case, |mark| can_be_trusted(case, mark)),
    })
}

/// With several jobs a commit may fail before the bad end has, and its failure may be another one.
fn can_be_trusted(case: &Case, mark: &Observation) -> bool {
    let is_uncompared = case.plan.compares_failures()
        && case.baseline.failures.is_empty()
        && matches!(case.finding(mark), Finding::Fail(_));
    !is_uncompared && !may_follow_layers(case, mark)
}

/// Whether the verdict of `mark` may be caused by one of its fixups or repairs, and not by the
/// commit. A layer is ruled out once runs with it have been seen on both sides.
fn may_follow_layers(case: &Case, mark: &Observation) -> bool {
    let is_seen_on = |layer, side| {
        case.observations()
            .any(|other| other.layers.contains(layer) && case.side(other) == Some(side))
    };
    let is_neutral = |layer| is_seen_on(layer, Side::Old) && is_seen_on(layer, Side::New);
    case.side(mark).is_some() && !mark.layers.iter().all(is_neutral)
}

/// The commits that may be the culprit, judging only by the marks that `counts` accepts.
pub fn candidates_among(case: &Case, counts: impl Fn(&Observation) -> bool) -> Nodes {
    let mut candidates = case.search_among(&counts).candidates;
    match Line::shortest(case, counts) {
        Some(line) => candidates.extend(line.nodes),
        // Nothing can be ruled out: a line of first parents may begin at an untested commit.
        None => candidates.insert_range(..),
    }
    candidates
}

/// A chain of commits, each a parent of the next, from a commit that was seen on the old side to a
/// commit on the new side.
///
/// The search assumes that the ancestors of a passing commit pass, which is false for a bug that
/// was fixed and came back. Such a chain always contains a change in behaviour, so the candidates
/// include the commits of one chain.
pub struct Line {
    pub old: CommitId,
    pub new: CommitId,
    /// All commits of the line except `old`.
    nodes: Vec<Node>,
}

impl Line {
    pub fn of_candidates(case: &Case) -> Option<Self> {
        Self::shortest(case, |mark| can_be_trusted(case, mark))
    }

    /// Finds the line that adds the fewest commits to the search's remaining candidates.
    fn shortest(case: &Case, counts: impl Fn(&Observation) -> bool) -> Option<Self> {
        let range = case.range;
        let search = case.search_among(&counts);
        let seen_on = |side| {
            let marks = case
                .marks()
                .filter(|mark| counts(mark) && case.side(mark) == Some(side));
            marks.map(Observation::commit).collect::<BTreeSet<_>>()
        };
        let old: Vec<_> = seen_on(Side::Old)
            .into_iter()
            .chain(&range.bases)
            .cloned()
            .collect();
        let first = range.children_of(&old);
        // For each commit: how many commits the best line to it adds, and its parent on that line.
        let mut lines: Vec<Option<(usize, Option<Node>)>> = Vec::new();
        for node in 0..range.ids.len() {
            let through = |&parent: &Node| lines[parent].map(|(added, _)| (added, Some(parent)));
            let parents = range.graph.parents(node).iter().filter_map(through);
            let best = parents.chain(first[node].then_some((0, None))).min();
            let own = usize::from(!search.candidates[node]);
            lines.push(best.map(|(added, parent)| (added + own, parent)));
        }
        let new = range.nodes_of(seen_on(Side::New).into_iter().chain([&range.ends.new]));
        let (_, last) = new
            .ones()
            .filter_map(|node| Some((lines[node]?.0, node)))
            .min()?;
        let nodes: Vec<_> = std::iter::successors(Some(last), |&node| lines[node]?.1).collect();
        let mut start = range.graph.none();
        start.extend(nodes.last().copied());
        let old = range
            .parents_of(&start)
            .into_iter()
            .find(|parent| old.contains(parent))?;
        Some(Self {
            old: old.clone(),
            new: range.ids[last].clone(),
            nodes,
        })
    }
}
