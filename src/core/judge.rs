//! The one way to ask whether a tree is on the old or the new side.

use super::search::{Nodes, Side};
use super::{Case, CommitId, Observation};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Decision {
    On(Side),
    Untestable,
    NeedMore,
}

/// Decides sides from runs. `Exact` is used when a single verdict is reliable, and `Estimate` when
/// the test is noisy.
pub trait Judge {
    /// Decides which side a tree is on from its `runs`, which are given oldest first.
    fn side(&self, case: &Case, runs: &[&Observation]) -> Decision;

    fn believes_one_run(&self) -> bool;

    /// The commits that the search has narrowed the culprit down to so far.
    fn suspects(&self, case: &Case) -> Nodes;

    /// The tested commits just after and just before the suspects, each with its side.
    fn bounds(&self, case: &Case) -> Vec<(CommitId, Side)>;
}

/// Trusts the latest observation. Under `--attempts`, one observation holds all the runs that
/// decided its verdict.
pub struct Exact;

impl Judge for Exact {
    fn side(&self, case: &Case, runs: &[&Observation]) -> Decision {
        runs.last().map_or(Decision::NeedMore, |last| {
            case.side(last).map_or(Decision::Untestable, Decision::On)
        })
    }

    fn believes_one_run(&self) -> bool {
        true
    }

    fn suspects(&self, case: &Case) -> Nodes {
        case.search().candidates
    }

    fn bounds(&self, case: &Case) -> Vec<(CommitId, Side)> {
        let search = case.search();
        let ids = &case.range.ids;
        let last_old = search.steps.iter().rfind(|(_, side)| *side == Side::Old);
        let old = last_old
            .map(|&(node, _)| &ids[node])
            .or(case.range.ends.old.known().first());
        let with_side =
            |commit: &CommitId| Some((commit.clone(), case.side(case.latest(commit)?)?));
        [&ids[search.tip]]
            .into_iter()
            .chain(old)
            .filter_map(with_side)
            .collect()
    }
}
