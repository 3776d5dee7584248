//! Chooses the run that is expected to give the most information per second.

use super::{Belief, Fitted, Inference, Spot};
use crate::core::search::{Node, Nodes, Stretches};

/// The posterior is cut into this many equal parts, and one untried commit is shortlisted for each.
const PARTS: usize = 12;
/// Moving to another commit is charged this many times its build time, because the search usually
/// moves on again before the build has paid off.
const MOVING_PENALTY: f64 = 3.0;

/// The time of one build and of one run, in seconds.
#[derive(Clone, Copy)]
pub struct Costs {
    pub build: f64,
    pub run: f64,
}

#[derive(Default)]
pub struct Workers {
    /// The spots that the idle workers have built.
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

/// What one run at a spot is expected to gain.
struct Offer {
    spot: Spot,
    /// The chance that the spot is on the new side.
    mass: f64,
    /// The expected information about the culprit, in nats.
    information: f64,
}

#[derive(Default)]
struct Best {
    spot: Option<Spot>,
    rate: f64,
}

impl Best {
    fn consider(&mut self, spot: Spot, rate: f64) {
        if rate >= self.rate {
            *self = Self {
                spot: Some(spot),
                rate,
            };
        }
    }
}

impl Belief {
    /// How many runs after each build are discarded as warm-up.
    fn wasted_runs(&self) -> usize {
        usize::from(matches!(&self.model, Fitted::Levels(levels) if levels.data.skips_cold_runs))
    }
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
        // Give even a free build a small cost, so that the search does not move without a reason.
        costs.build = costs.build.max(costs.run / 30.0) + belief.wasted_runs() as f64 * costs.run;
        let stretches = self.stretches();
        let masses = self.graph.weigh_ancestors(&belief.posterior);
        let mass_at = |spot: Spot| spot.node().map_or(0.0, |node| masses[node]);
        let chances: Vec<_> = belief
            .classes
            .iter()
            .map(|(_, fit)| belief.model.chances(fit))
            .collect();
        let entropies: Vec<_> = chances.iter().map(|chances| chances.map(entropy)).collect();
        let offer = |spot, new_shares: Vec<f64>| {
            let unchanged = belief.model.chances(&belief.unchanged_fit)[0];
            let mut chance = belief.unchanged * unchanged;
            let mut noise = belief.unchanged * entropy(unchanged);
            for ((((weight, _), chances), entropies), new) in belief
                .classes
                .iter()
                .zip(&chances)
                .zip(&entropies)
                .zip(new_shares)
            {
                chance += (weight - new) * chances[0] + new * chances[1];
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
        let mut best = Best::default();
        let mut best_move = Best::default();
        let mut rebuilding = 0.0;
        for (mut offer, chance_testable) in known.chain(untried) {
            let overlap =
                |&other: &Spot| (1.0 - (mass_at(other) - offer.mass).abs() * 4.0).max(0.0);
            let pending = workers.pending.iter().map(overlap).sum();
            let moving = costs.build * MOVING_PENALTY;
            let mut rate =
                offer.best_rate(pending, moving, costs.run, belief.unchanged) * chance_testable;
            if workers.built.contains(&offer.spot) {
                rebuilding = offer
                    .best_rate(
                        pending,
                        moving + costs.build + costs.run,
                        costs.run,
                        belief.unchanged,
                    )
                    .max(rebuilding);
                offer.information = offer
                    .information
                    .min(offer.doubt(belief.unchanged))
                    .max(1e-12)
                    * self.worth_of_staying(belief, &offer);
                rate = offer.best_rate(pending, 0.0, costs.run, belief.unchanged);
            } else {
                best_move.consider(offer.spot, rate);
            }
            best.consider(offer.spot, rate);
        }
        // A commit is only rebuilt after another commit has been built. So if a rebuild is worth
        // most, move away first.
        let leader = Some(Spot::Commit(belief.leader()))
            .filter(|&spot| self.can_try(spot, &stretches) && !workers.built.contains(&spot));
        if rebuilding > best.rate {
            leader.or(best_move.spot).or(best.spot)
        } else {
            best.spot
        }
    }

    /// The value of one more run on the current build, relative to a run on a new build. It is
    /// small if the hypotheses on one side of the commit can explain its runs as an effect of the
    /// build.
    fn worth_of_staying(&self, belief: &Belief, offer: &Offer) -> f64 {
        let Some(site) = self.site_of(offer.spot) else {
            return 1.0;
        };
        let runs = self.sites[site]
            .builds()
            .last()
            .map_or(0, |runs| runs.len() - belief.wasted_runs());
        // While "nothing changed" leads, the two groups are that hypothesis and all the commits.
        let is_unchanged = belief.unchanged > 0.5;
        let sides = self
            .classes
            .iter()
            .map(|class| !is_unchanged && class.new.contains(site));
        let sides = sides.chain([is_unchanged || offer.mass < 0.5]);
        let mut sums = [[0.0; 2]; 2];
        for ((chance, fit), side) in belief.hypotheses().zip(sides) {
            let [total, worth] = &mut sums[usize::from(side)];
            *total += chance;
            *worth += chance * fit.worth_after(runs);
        }
        sums.iter()
            .filter(|[total, _]| *total > 0.0)
            .map(|[total, worth]| worth / total)
            .fold(1.0, f64::min)
            .max(1e-6)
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
    /// The most information that any number of runs at this spot can give.
    fn doubt(&self, unchanged: f64) -> f64 {
        entropy(self.mass).max(entropy(unchanged))
    }

    /// Information per second, for the best number of runs in a row at this spot. The gain levels
    /// off, because runs at one spot can only tell which side that spot is on.
    fn best_rate(&self, pending_runs: f64, moving: f64, run: f64, unchanged: f64) -> f64 {
        let most = self.doubt(unchanged).max(self.information);
        let left_after = |runs: f64| most * (-runs * self.information / most).exp();
        let rate = |runs: f64| {
            (left_after(pending_runs) - left_after(pending_runs + runs)) / (moving + runs * run)
        };
        (0..10)
            .map(|doublings| rate(f64::from(1 << doublings)))
            .fold(0.0, f64::max)
    }
}
