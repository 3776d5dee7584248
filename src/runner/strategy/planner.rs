//! The driver's own choice of commits, for a search whose verdicts can be believed.

use anyhow::Result;

use super::{Lead, Next, Strategy, Workers};
use crate::core::{Evidence, Purpose, guided, search_with_twins};

pub struct Planner;

impl Strategy for Planner {
    type Output = Lead;

    fn next(&mut self, evidence: &Evidence, workers: &Workers) -> Result<Next<Lead>> {
        let search = evidence.search();
        let range = &evidence.range;
        let running = || {
            workers
                .running
                .iter()
                .filter_map(|request| range.node(request.commit()))
        };
        let shared = guided(evidence, search_with_twins(evidence));
        let mut nodes = shared.fill(workers.slots, running());
        if nodes.is_empty() {
            // A verdict that was only lent is no ground for blame.
            let boundary = range.graph.parents(shared.tip).iter().chain([&shared.tip]);
            nodes.extend(
                boundary
                    .filter(|&&node| search.is_open(node))
                    .take(workers.slots),
            );
        }
        if nodes.is_empty() && shared.remaining() == 1 {
            nodes = search.fill(workers.slots, running());
        }
        let wanted = nodes
            .iter()
            .map(|&node| evidence.request(&range.ids[node], Purpose::Search));
        let lead = || {
            if search.remaining() == 1 {
                Lead::Suspect(search.tip)
            } else {
                Lead::Hidden
            }
        };
        Ok(Next::test_or(wanted.collect(), lead))
    }
}
