//! Finds out whether some trees are on their sides, by running them in turn. What the machine
//! does meanwhile then touches them all.

use anyhow::Result;

use super::posterior::costs;
use super::{Next, Strategy, Workers};
use crate::core::search::Side;
use crate::core::{Evidence, ObservationId, Request, runs_of};

/// A turn lasts as long as a build, within these numbers of runs.
const SHORTEST_TURN: usize = 3;
const LONGEST_TURN: usize = 20;
/// Sides that are still in doubt after this many runs cannot be told.
const MOST_RUNS: usize = 300;

/// For a noisy search.
pub struct Comparison {
    trees: Vec<(Request, Side)>,
    /// Older observations are not used.
    since: ObservationId,
    began: ObservationId,
    turn: usize,
}

impl Comparison {
    pub fn new(evidence: &Evidence, trees: Vec<(Request, Side)>, since: ObservationId) -> Self {
        let costs = costs(evidence);
        Self {
            trees,
            since,
            began: evidence.next_id(),
            turn: ((costs.build / costs.run) as usize).clamp(SHORTEST_TURN, LONGEST_TURN),
        }
    }

    fn log_odds(&self, evidence: &Evidence) -> f64 {
        let runs = |request: &Request| {
            evidence
                .observations()
                .filter(|seen| seen.id >= self.since && seen.position == request.target.position)
                .flat_map(|seen| runs_of(evidence, seen))
                .collect()
        };
        let trees: Vec<_> = self
            .trees
            .iter()
            .map(|(request, side)| (runs(request), *side))
            .collect();
        let estimate = evidence.estimate().expect("a noisy search has an estimate");
        estimate
            .inference
            .log_odds_of_sides(&estimate.belief, &trees)
    }
}

impl Strategy for Comparison {
    /// Whether each is on its side. `None` if it cannot be told.
    type Output = Option<bool>;

    fn next(&mut self, evidence: &Evidence, _: &Workers) -> Result<Next<Option<bool>>> {
        let own = || evidence.observations().filter(|seen| seen.id >= self.began);
        let made = own().count();
        if made >= MOST_RUNS || own().any(|seen| evidence.side(seen).is_none()) {
            return Ok(Next::Done(None));
        }
        let round = self.turn * self.trees.len();
        if made > 0 && made % round == 0 {
            let log_odds = self.log_odds(evidence);
            // In one round, a machine that changes looks like a tree on the wrong side.
            let is_believable = log_odds > 0.0 || made > round;
            if is_believable && log_odds.abs() >= evidence.plan.decisive_log_odds() {
                return Ok(Next::Done(Some(log_odds > 0.0)));
            }
        }
        let (request, _) = &self.trees[made % round / self.turn];
        Ok(Next::Test(vec![request.clone()]))
    }
}
