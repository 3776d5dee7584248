//! What a noisy search believes, in the terms that reports use.

use crate::search::Node;
use crate::search::noisy::{Belief, Level, Noise};
use crate::text;

pub struct Estimate {
    pub noise: Noise,
    /// For each commit in the range, the chance that it is the culprit.
    pub posterior: Vec<f64>,
    pub unchanged: f64,
    /// The failure rate or the measurement, before the change and after it.
    pub levels: [Level; 2],
    /// How much of the change between the ends the suspect makes. Only measurements have it.
    pub share: Option<Level>,
}

impl Estimate {
    pub fn of(noise: Noise, belief: &Belief) -> Self {
        Self {
            noise,
            posterior: belief.posterior.clone(),
            unchanged: belief.unchanged,
            levels: belief.levels(),
            share: None,
        }
    }

    /// Likeliest first.
    pub fn leaders(&self, count: usize) -> Vec<Node> {
        let mut ranked: Vec<_> = (0..self.posterior.len()).rev().collect();
        ranked.sort_by(|a, b| self.posterior[*b].total_cmp(&self.posterior[*a]));
        ranked.truncate(count);
        ranked
    }

    /// The fewest commits that hold this `share` of the chance that there is a culprit, oldest first.
    pub fn suspects(&self, share: f64) -> Vec<Node> {
        let (mut missing, mut least) = (share * self.posterior.iter().sum::<f64>(), 0.0);
        for node in self.leaders(usize::MAX) {
            if missing > 0.0 {
                (missing, least) = (missing - self.posterior[node], self.posterior[node]);
            }
        }
        (0..self.posterior.len()).filter(|&node| self.posterior[node] >= least).collect()
    }

    pub fn quantity(&self) -> &'static str {
        if self.noise == Noise::Metric { "Measurement" } else { "Failure rate" }
    }

    pub fn show(&self, level: Level) -> String {
        with_interval(level, if self.noise == Noise::Metric { text::number } else { text::percent })
    }
}

pub fn with_interval(Level { value, low, high }: Level, number: fn(f64) -> String) -> String {
    if low == high { number(value) } else { format!("{} ({} to {})", number(value), number(low), number(high)) }
}
