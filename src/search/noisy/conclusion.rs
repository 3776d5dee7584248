//! When to stop.

use super::{Belief, Costs, Fitted, Inference, Level, Spot, Workers};
use crate::search::Node;

/// Runs at each end before measurements are compared, and at the boundary before an answer.
pub(super) const FIRST_MEASUREMENTS: usize = 3;
/// Runs at each end before "no change" is believed.
const LAST_LOOK: usize = 6;

#[derive(Debug, PartialEq)]
pub enum Conclusion {
    Culprit(Node),
    Unchanged,
    /// No commit that can be tested tells the suspects apart.
    Hidden,
}

pub enum Step {
    Run(Spot),
    /// For the pending runs.
    Wait,
    Stop(Conclusion),
}

impl Inference {
    pub fn step(&self, belief: &Belief, confidence: f64, costs: Costs, workers: &Workers) -> Step {
        let stretches = self.stretches();
        let runs_at = |spot| match (self.site_of(spot), &belief.model) {
            (Some(site), Fitted::Levels(levels)) => levels.runs_at(site),
            (site, _) => site.map_or(0, |site| self.sites[site].runs.len()),
        };
        let lacking = |mut spots: Vec<Spot>, wanted: usize| {
            spots.retain(|&spot| self.can_try(spot, &stretches) && runs_at(spot) < wanted);
            spots.sort_by_key(|spot| !workers.built.contains(spot));
            let free = spots.iter().find(|spot| !workers.pending.contains(spot));
            (!spots.is_empty()).then(|| free.map_or(Step::Wait, |&spot| Step::Run(spot)))
        };
        let ends = || vec![self.sites[0].spot, self.sites[1].spot];
        let least = match &belief.model {
            Fitted::Rates(_) => 0,
            Fitted::Levels(levels) => FIRST_MEASUREMENTS - usize::from(levels.is_exact),
        };
        let leader = belief.leader();
        if let Some(step) = lacking(ends(), least) {
            step
        } else if belief.unchanged >= confidence {
            lacking(ends(), LAST_LOOK).unwrap_or(Step::Stop(Conclusion::Unchanged))
        } else if belief.posterior[leader] >= confidence {
            let parents = self
                .graph
                .parents(leader)
                .iter()
                .copied()
                .filter(|&parent| self.prior[parent] > 0.0);
            let boundary = parents.chain([leader]).map(Spot::Commit).collect();
            let wanted = if least == 0 { 1 } else { FIRST_MEASUREMENTS };
            lacking(boundary, wanted).unwrap_or(Step::Stop(Conclusion::Culprit(leader)))
        } else {
            let class = self.class_of[leader];
            let mut members = (0..self.graph.len())
                .filter(|&node| self.class_of[node] == class && self.prior[node] > 0.0)
                .map(Spot::Commit);
            let is_hidden = belief.classes[class].0 >= confidence
                && !members
                    .any(|spot| self.can_try(spot, &stretches) && self.site_of(spot).is_none());
            let choice = if is_hidden {
                None
            } else {
                self.choose(belief, costs, workers)
            };
            choice.map_or(Step::Stop(Conclusion::Hidden), Step::Run)
        }
    }

    /// How much of the measured change between the ends lies between `culprit` and its first
    /// parent.
    pub fn share(&self, belief: &Belief, culprit: Node) -> Option<Level> {
        let Fitted::Levels(levels) = &belief.model else {
            return None;
        };
        let parent = self
            .graph
            .parents(culprit)
            .first()
            .map_or(Spot::OldEnd, |&parent| Spot::Commit(parent));
        let at = |spot| levels.level_at(self.site_of(spot)?);
        let before = at(parent)?;
        let after = at(Spot::Commit(culprit))?;
        let old = at(self.sites[0].spot)?;
        let new = at(self.sites[1].spot)?;
        let whole = new.value - old.value;
        let value = (after.value - before.value) / whole;
        let margin = |level: Level| ((level.high - level.low) / 2.0).powi(2);
        let margin = (margin(before) + margin(after) + value * value * (margin(old) + margin(new)))
            .sqrt()
            / whole.abs();
        value.is_finite().then_some(Level {
            value,
            low: value - margin,
            high: value + margin,
        })
    }
}
