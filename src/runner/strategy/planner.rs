//! The driver's own choice of commits, for a search whose verdicts can be believed.

use anyhow::Result;

use super::{Lead, Next, Strategy, Workers};
use crate::model::{Evidence, Purpose};

pub struct Planner;

impl Strategy for Planner {
    type Output = Lead;

    fn next(&mut self, evidence: &Evidence, workers: &Workers) -> Result<Next<Lead>> {
        let search = evidence.search();
        let range = &evidence.range;
        let running = workers
            .running
            .iter()
            .filter_map(|request| range.node(request.commit()));
        let nodes = search.fill(workers.slots, running);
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
