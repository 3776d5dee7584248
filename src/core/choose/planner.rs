//! The driver's own choice of commits for an exact search, in which a single verdict is reliable.

use anyhow::Result;

use super::{Chooser, Lead, Slots, Step};
use crate::core::{Case, Purpose, guided, search_with_same_trees};

pub struct Planner;

impl Chooser for Planner {
    type Output = Lead;

    fn next(&mut self, case: &Case, slots: &Slots) -> Result<Step<Lead>> {
        let search = case.search();
        let range = &case.range;
        let running = || {
            slots
                .running
                .iter()
                .filter_map(|request| range.node(request.commit()))
        };
        let shared = guided(case, search_with_same_trees(case));
        let mut nodes = shared.fill(slots.count, running());
        if nodes.is_empty() {
            // A verdict taken from a commit with the same tree is not enough to blame a commit, so
            // test the suspect and its parents themselves.
            let boundary = range.graph.parents(shared.tip).iter().chain([&shared.tip]);
            nodes.extend(
                boundary
                    .filter(|&&node| search.is_open(node))
                    .take(slots.count),
            );
        }
        if nodes.is_empty() && shared.remaining() == 1 {
            nodes = search.fill(slots.count, running());
        }
        let wanted = nodes
            .iter()
            .map(|&node| case.request(&range.ids[node], Purpose::Search));
        let lead = || {
            if search.remaining() == 1 {
                Lead::Suspect(search.tip)
            } else {
                Lead::Hidden
            }
        };
        Ok(Step::test_or(wanted.collect(), lead))
    }
}
