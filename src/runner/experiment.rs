//! Gets a verdict on one tree, outside the search.

use anyhow::Result;

use super::Runner;
use crate::overlay::Target;
use crate::probe::{Probe, Purpose};
use crate::search::Side;
use crate::workspace::Position;

/// A tree that is still in doubt after this many runs lies between the two sides.
const MOST_RUNS_FOR_A_VERDICT: usize = 300;

impl Runner<'_> {
    /// Which side `target` is on, from as many runs as the noise calls for. `None` if that cannot be told.
    pub(super) fn side_of(&mut self, target: Target, purpose: Purpose) -> Result<Option<Side>> {
        let (confidence, mut log_odds) = (self.case.plan.confidence, 0.0);
        let Position { commit, tree } = &target.position;
        let is_same = |probe: &&Probe| {
            // A noisy search's own runs have shaped the belief already, and would count twice.
            let is_comparable = probe.purpose == Purpose::Explain || probe.purpose.has_a_say() && self.belief.is_none();
            purpose == Purpose::Explain
                && is_comparable
                && probe.commit == *commit
                && probe.tree.as_ref().unwrap_or(commit) == tree
        };
        let mut earlier: Vec<_> = self.case.evidence().probes.iter().filter(is_same).cloned().collect();
        for _ in 0..MOST_RUNS_FOR_A_VERDICT {
            let probe = earlier.pop().map_or_else(|| self.test_target(target.clone(), purpose), Ok)?;
            let Some(belief) = self.belief.as_ref().filter(|_| self.case.side(&probe).is_some()) else {
                return Ok(self.case.side(&probe));
            };
            log_odds += self.runs_of(&probe).map(|run| belief.log_odds_of_new(run)).sum::<f64>();
            if log_odds.abs() >= (confidence / (1.0 - confidence)).ln() {
                return Ok(Some(if log_odds > 0.0 { Side::New } else { Side::Old }));
            }
        }
        Ok(None)
    }
}
