//! Chooses the run that is expected to tell most per second.

use super::{Belief, Fitted, Inference, Spot};
use crate::search::{Node, Nodes, Stretches};

/// Untried commits are shortlisted, one for each of this many equal parts of the posterior.
const PARTS: usize = 12;
/// A move is charged more than its build, because the evidence usually sends the search on before a
/// visit has paid off.
const MOVING_PENALTY: f64 = 3.0;

/// In seconds.
#[derive(Clone, Copy)]
pub struct Costs {
    pub build: f64,
    pub run: f64,
}

#[derive(Default)]
pub struct Workers {
    /// What the idle ones have built.
    pub built: Vec<Spot>,
    pub pending: Vec<Spot>,
}

fn entropy(chance: f64) -> f64 {
    if chance <= 0.0 || chance >= 1.0 {
        0.0
    } else {
        -chance * chance.ln() - (1.0 - chance) * (1.0 - chance).ln()
    }
}

/// What a run at one spot offers.
struct Offer {
    spot: Spot,
    /// The chance that the spot is on the new side.
    mass: f64,
    /// What its outcome says about the culprit, in nats.
    information: f64,
}

impl Inference {
    fn tried(&self) -> Nodes {
        let mut tried = self.graph.none();
        tried.extend(self.sites.iter().filter_map(|site| site.spot.node()));
        tried
    }

    pub(super) fn stretches(&self) -> Stretches {
        Stretches::new(
            &self.graph,
            &self.graph.all(),
            &self.untestable,
            &self.tried(),
        )
    }

    pub(super) fn can_try(&self, spot: Spot, stretches: &Stretches) -> bool {
        let Spot::Commit(node) = spot else {
            return self.has_old_end;
        };
        !self.untestable[node]
            && !self.excluded[node]
            && (self.exhaustive || !stretches.presumes_broken(node))
    }

    pub fn choose(&self, belief: &Belief, mut costs: Costs, workers: &Workers) -> Option<Spot> {
        if matches!(&belief.model, Fitted::Levels(levels) if levels.skips_cold_runs) {
            costs.build += costs.run;
        }
        let stretches = self.stretches();
        let masses = self.graph.weigh_ancestors(&belief.posterior);
        let mass_at = |spot: Spot| spot.node().map_or(0.0, |node| masses[node]);
        let entropies: Vec<_> = belief
            .classes
            .iter()
            .map(|(_, fit)| fit.chances.map(entropy))
            .collect();
        let offer = |spot, new_shares: Vec<f64>| {
            let unchanged = belief.unchanged_fit.chances[0];
            let mut chance = belief.unchanged * unchanged;
            let mut noise = belief.unchanged * entropy(unchanged);
            for (((weight, fit), entropies), new) in
                belief.classes.iter().zip(&entropies).zip(new_shares)
            {
                chance += (weight - new) * fit.chances[0] + new * fit.chances[1];
                noise += (weight - new) * entropies[0] + new * entropies[1];
            }
            Offer {
                spot,
                mass: mass_at(spot),
                information: (entropy(chance) - noise).max(1e-12),
            }
        };

        let known = self
            .sites
            .iter()
            .enumerate()
            .filter(|(_, site)| self.can_try(site.spot, &stretches))
            .map(|(index, site)| {
                let shares =
                    self.classes
                        .iter()
                        .zip(&belief.classes)
                        .map(|(class, (weight, _))| {
                            if class.new.contains(index) {
                                *weight
                            } else {
                                0.0
                            }
                        });
                (offer(site.spot, shares.collect()), 1.0)
            });
        let untried =
            self.shortlist(&masses, 1.0 - belief.unchanged, &stretches)
                .into_iter()
                .map(|node| {
                    let mut shares = vec![0.0; self.classes.len()];
                    self.graph.ancestors(node).ones().for_each(|commit| {
                        shares[self.class_of[commit]] += belief.posterior[commit]
                    });
                    (
                        offer(Spot::Commit(node), shares),
                        stretches.chance_testable(node),
                    )
                });
        let worth = |(offer, chance_testable): (Offer, f64)| {
            let overlap =
                |&other: &Spot| (1.0 - (mass_at(other) - offer.mass).abs() * 4.0).max(0.0);
            let moving = if workers.built.contains(&offer.spot) {
                0.0
            } else {
                costs.build * MOVING_PENALTY
            };
            let rate = offer.best_rate(
                workers.pending.iter().map(overlap).sum(),
                moving,
                costs.run,
                belief.unchanged,
            );
            (offer.spot, rate * chance_testable)
        };
        known
            .chain(untried)
            .map(worth)
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(spot, _)| spot)
    }

    fn shortlist(&self, masses: &[f64], total: f64, stretches: &Stretches) -> Vec<Node> {
        let mut best = [None::<(Node, f64)>; PARTS + 1];
        for node in self
            .tried()
            .zeroes()
            .filter(|&node| self.can_try(Spot::Commit(node), stretches))
        {
            let place = (masses[node] / total.max(f64::MIN_POSITIVE)).min(1.0) * PARTS as f64;
            let aim = place.round().clamp(0.5, PARTS as f64 - 0.5);
            let score = stretches.chance_testable(node) * (1.0 - (place - aim).abs());
            let slot = &mut best[place.round() as usize];
            if slot.is_none_or(|(_, other)| score > other) {
                *slot = Some((node, score));
            }
        }
        best.into_iter().flatten().map(|(node, _)| node).collect()
    }
}

impl Offer {
    /// Information per second, for the best length of a visit. Runs at one spot can only ever tell
    /// which side it is on.
    fn best_rate(&self, pending_runs: f64, moving: f64, run: f64, unchanged: f64) -> f64 {
        let most = entropy(self.mass)
            .max(entropy(unchanged))
            .max(self.information);
        let left_after = |runs: f64| most * (-runs * self.information / most).exp();
        let rate = |runs: f64| {
            (left_after(pending_runs) - left_after(pending_runs + runs)) / (moving + runs * run)
        };
        (0..10)
            .map(|doublings| rate(f64::from(1 << doublings)))
            .fold(0.0, f64::max)
    }
}
