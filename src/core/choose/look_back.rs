//! `--find-good`: searches the line of first parents, weighted by age and by clues, until a commit
//! passes.

use anyhow::Result;

use super::{Chooser, Lead, Slots, Step};
use crate::core::search::clues::{Guide, with_age};
use crate::core::search::{Node, Search, Side};
use crate::core::{Case, CommitId, Purpose};

/// A probe goes at most this many times as far back as the oldest probe so far. Without a limit,
/// clues could lead straight into history that no longer builds.
const LONGEST_JUMP: usize = 32;
/// The prior probability that no commit passes. It is added to the weight of the oldest commit.
const NEVER_GOOD: f64 = 0.03;

pub struct LookBack;

impl Chooser for LookBack {
    type Output = Lead;

    fn next(&mut self, case: &Case, slots: &Slots) -> Result<Step<Lead>> {
        let range = &case.range;
        let size = range.ids.len();
        let mut search = looked_back(case);
        if newest_good(&search).is_some() {
            return Ok(Step::Done(Lead::Hidden));
        }
        // Clues would draw probes into a stretch of untestable commits, so drop them then.
        let clues = case
            .clues
            .filter(|_| search.untestable.is_disjoint(&search.candidates));
        let mut weights =
            clues.map_or_else(|| with_age(&vec![1.0; size]), |clues| clues.weights.clone());
        weights[0] += NEVER_GOOD * size as f64;
        search.guide = Some(Guide {
            weights: &weights,
            probes_left: f64::INFINITY,
        });

        let running = || {
            slots
                .running
                .iter()
                .filter_map(|request| range.node(request.commit()))
        };
        let oldest = search
            .untestable
            .minimum()
            .map_or(search.tip, |node| node.min(search.tip));
        let mut near = search.clone();
        near.excluded
            .insert_range(..size.saturating_sub(LONGEST_JUMP * (size - oldest + 3)));
        let mut nodes = near.fill(slots.count, running());
        if nodes.is_empty() {
            nodes = search.fill(slots.count, running());
        }
        let wanted = nodes
            .iter()
            .map(|&node| case.request(&range.ids[node], Purpose::FindGood));
        Ok(Step::test_or(wanted.collect(), || Lead::Hidden))
    }
}

/// The search as far as the probes that sought a good commit determine it. A good end that turned
/// out bad before `--resume` counts too. Later probes are left out, so that a resumed search
/// arrives at the same range.
fn looked_back<'a>(case: &Case<'a>) -> Search<'a> {
    case.search_among(|mark| matches!(mark.purpose, Purpose::FindGood | Purpose::GoodEnd))
}

fn newest_good(search: &Search) -> Option<Node> {
    search
        .steps
        .iter()
        .rfind(|(_, side)| *side == Side::Old)
        .map(|&(node, _)| node)
}

/// Returns the old end, if one was being sought and the search that ended in `lead` found it. A
/// noisy search also seeks an old end when the given one cannot be tested.
pub fn good_commit_found(case: &Case, lead: &Lead) -> Option<CommitId> {
    if !(case.range.seeks_old_end() || case.estimate.is_some() && case.lacks_old_end())
        || matches!(
            lead,
            Lead::Unchanged | Lead::WrongEnd(_) | Lead::BuildsDiffer(_)
        )
    {
        return None;
    }
    match case.estimate {
        Some(_) => case
            .judge()
            .bounds(case)
            .into_iter()
            .find(|(_, side)| *side == Side::Old)
            .map(|(commit, _)| commit),
        None => newest_good(&looked_back(case)).map(|node| case.range.ids[node].clone()),
    }
}
