//! `--find-good`: steps back along first parents until a commit passes.

use anyhow::Result;

use super::{Chooser, Lead, Slots, Step};
use crate::core::search::{Node, Search, Side};
use crate::core::{Case, CommitId, Purpose};

pub struct LookBack;

impl Chooser for LookBack {
    type Output = Lead;

    fn next(&mut self, case: &Case, slots: &Slots) -> Result<Step<Lead>> {
        let range = &case.range;
        let mut search = looked_back(case);
        let running = slots
            .running
            .iter()
            .filter_map(|request| range.node(request.commit()));
        let mut nodes: Vec<_> = running.filter(|&node| search.is_open(node)).collect();
        // A commit that is being tested is stepped over, like one that cannot be.
        search.untestable.extend(nodes.iter().copied());
        while newest_good(&search).is_none()
            && nodes.len() < slots.count
            && let Some(node) = search.next_older(&range.times)
        {
            search.untestable.insert(node);
            nodes.push(node);
        }
        let wanted = nodes
            .iter()
            .map(|&node| case.request(&range.ids[node], Purpose::FindGood));
        Ok(Step::test_or(wanted.collect(), || Lead::Hidden))
    }
}

/// A good end that proved bad before `--resume` counts too. Later probes are left out,
/// so that a resumed search comes to the same range.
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

/// The old end, if one was sought and the search that ended in `lead` has found one. A noisy
/// search also seeks one in the place of an end that cannot be tested.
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
