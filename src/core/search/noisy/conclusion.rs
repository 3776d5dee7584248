//! Decides when a noisy search stops.

use super::{Belief, Costs, Fitted, Inference, Level, Spot, Workers};
use crate::core::search::{Node, Side};

/// The number of runs that each end needs before measurements are compared.
pub(super) const FIRST_MEASUREMENTS: usize = 3;
/// The number of runs that each end needs before "no change" is accepted.
const LAST_LOOK: usize = 6;
/// A noisy measurement needs more, since one slow first run or outlier can hide a small step.
const LAST_LOOK_AT_NOISY_METRIC: usize = 12;

#[derive(Debug, PartialEq)]
pub enum Ending {
    Suspect(Node),
    Unchanged,
    /// No commit that can be tested tells the suspects apart.
    Hidden,
}

pub enum Advice {
    Run(Spot),
    /// Wait for the pending runs to finish.
    Wait,
    Stop(Ending),
}

impl Inference {
    pub fn advise(
        &self,
        belief: &Belief,
        confidence: f64,
        costs: Costs,
        workers: &Workers,
    ) -> Advice {
        let stretches = self.stretches();
        let runs_at = |spot| match (self.site_of(spot), &belief.model) {
            (Some(site), Fitted::Levels(levels)) => levels.data.values[site].len(),
            (site, _) => site.map_or(0, |site| self.sites[site].runs.len()),
        };
        let lacking = |mut spots: Vec<Spot>, wanted: usize| {
            spots.retain(|&spot| self.can_try(spot, &stretches) && runs_at(spot) < wanted);
            spots.sort_by_key(|spot| !workers.built.contains(spot));
            let free = spots.iter().find(|spot| !workers.pending.contains(spot));
            (!spots.is_empty()).then(|| free.map_or(Advice::Wait, |&spot| Advice::Run(spot)))
        };
        let ends = || vec![self.sites[0].spot, self.sites[1].spot];
        let least = match &belief.model {
            Fitted::Rates(_) => 0,
            Fitted::Levels(levels) => FIRST_MEASUREMENTS - usize::from(levels.data.is_exact),
        };
        let leader = belief.leader();
        if let Some(step) = lacking(ends(), least) {
            step
        } else if belief.unchanged >= confidence {
            let runs = match &belief.model {
                Fitted::Levels(levels) if !levels.data.is_exact => LAST_LOOK_AT_NOISY_METRIC,
                _ => LAST_LOOK,
            };
            lacking(ends(), runs).unwrap_or(Advice::Stop(Ending::Unchanged))
        } else if belief.posterior[leader] >= confidence {
            let parents = self
                .graph
                .parents(leader)
                .iter()
                .copied()
                .filter(|&parent| self.prior[parent] > 0.0);
            let mut boundary: Vec<_> = parents.chain([leader]).map(Spot::Commit).collect();
            if self.graph.parents(leader).is_empty() && self.has_old_end {
                boundary.push(Spot::OldEnd);
            }
            boundary.retain(|&spot| self.can_try(spot, &stretches));
            lacking(boundary, 1).unwrap_or(Advice::Stop(Ending::Suspect(leader)))
        } else {
            let class = self.class_of[leader];
            let mut members = (0..self.graph.len())
                .filter(|&node| self.class_of[node] == class && self.prior[node] > 0.0)
                .map(Spot::Commit);
            let is_hidden = belief.classes[class].0 >= confidence
                && belief.posterior[leader] < confidence
                && !members
                    .any(|spot| self.can_try(spot, &stretches) && self.site_of(spot).is_none());
            let choice = if is_hidden {
                None
            } else {
                self.choose(belief, costs, workers)
            };
            choice.map_or(Advice::Stop(Ending::Hidden), Advice::Run)
        }
    }

    /// The fraction of the measured change between the ends that lies between `culprit` and its
    /// first parent. Also returns the side of the culprit on which more of the remainder lies.
    pub fn share(&self, belief: &Belief, culprit: Node) -> Option<(Level, Side)> {
        let Fitted::Levels(levels) = &belief.model else {
            return None;
        };
        let parent = self
            .graph
            .parents(culprit)
            .first()
            .map_or(Spot::OldEnd, |&parent| Spot::Commit(parent));
        let (parent, culprit) = (self.site_of(parent)?, self.site_of(Spot::Commit(culprit))?);
        let contrast = |from, to| {
            levels
                .data
                .contrast(from, to, belief.disturbance().is_none())
        };
        let (part, part_variance) = contrast(parent, culprit)?;
        // If the ends hardly differ, a fraction of their difference is meaningless.
        let (whole, whole_variance) =
            contrast(0, 1).filter(|(whole, variance)| whole * whole > 4.0 * variance)?;
        // A clearly negative fraction on an unsteady machine suggests that the ends were measured
        // during a burst, so it is meaningless too.
        let value =
            Some(part / whole).filter(|value| *value > -0.2 || belief.disturbance().is_none())?;
        // A step of several times the whole change, in the other direction, is an outlier's doing.
        if value < -3.0 && !levels.data.is_exact {
            return None;
        }
        let margin = 1.96 * (part_variance + value * value * whole_variance).sqrt() / whole.abs();
        let before = contrast(0, parent).map_or(0.0, |(rise, _)| rise / whole);
        let rest = if before > 1.0 - value - before {
            Side::Old
        } else {
            Side::New
        };
        Some((
            Level {
                value,
                low: value - margin,
                high: value + margin,
            },
            rest,
        ))
    }
}
