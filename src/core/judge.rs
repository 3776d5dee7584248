//! The one way to ask whether a tree is on the old or the new side.

use super::search::{Nodes, Side};
use super::{Case, CommitId, Observation};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Decision {
    On(Side),
    Untestable,
    NeedMore,
}

/// `Exact` judges when every verdict can be believed, and an `Estimate` when none can.
pub trait Judge {
    /// `runs` are of one tree, oldest first.
    fn side(&self, case: &Case, runs: &[&Observation]) -> Decision;

    fn believes_one_run(&self) -> bool;

    /// The commits among which the search has ended, or has got to.
    fn suspects(&self, case: &Case) -> Nodes;

    /// The tested commits just after and just before the suspects, each with its side.
    fn bounds(&self, case: &Case) -> Vec<(CommitId, Side)>;
}

/// Under `--attempts`, one observation holds all the runs that decided it.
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
