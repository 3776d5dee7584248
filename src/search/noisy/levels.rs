//! A measurement: each side has its own unknown level, under the same unknown noise and a few wild
//! outliers.

use std::f64::consts::PI;

use super::{Fit, Level, Model, Run, Site, log_sum};
use crate::search::Nodes;

const OUTLIERS: f64 = 0.05;
/// How much wider than the noise the outliers are spread, with Cauchy tails.
const OUTLIER_SPREAD: f64 = 5.0;
/// Likely sizes of the step in standard deviations, with their weights.
const STEPS: [(f64, f64); 5] = [
    (1.3, 0.45),
    (4.0, 0.25),
    (15.0, 0.15),
    (100.0, 0.1),
    (2000.0, 0.05),
];
/// How far an exact measurement is trusted. It is repeated at the boundary before any answer.
const EXACT_LOG_ODDS: f64 = 20.0;

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_unstable_by(f64::total_cmp);
    Some((values.get(values.len() / 2)? + values[(values.len() - 1) / 2]) / 2.0)
}

/// From the differences between runs on the same commit, so that neither a step nor an outlier
/// inflates it.
fn noise_of(sites: &[Vec<f64>]) -> Option<f64> {
    let differences = sites
        .iter()
        .flat_map(|values| values.windows(2).map(|pair| (pair[1] - pair[0]).abs()));
    median(differences).map(|typical| typical * 1.05)
}

#[derive(Clone, Copy, Default)]
struct Sums {
    count: f64,
    sum: f64,
    squares: f64,
}

impl Sums {
    fn add(&mut self, value: f64) {
        *self = Self {
            count: self.count + 1.0,
            sum: self.sum + value,
            squares: self.squares + value * value,
        };
    }

    fn mean(self) -> f64 {
        self.sum / self.count.max(1.0)
    }

    fn scatter(self) -> f64 {
        (self.squares - self.sum * self.mean()).max(0.0)
    }
}

/// What one division into old and new makes of the values.
#[derive(Clone, Copy, Default)]
struct Shape {
    log_evidence: f64,
    means: [f64; 2],
    counts: [f64; 2],
    deviation: f64,
}

pub struct Levels {
    /// For each site, and as logarithms if all are positive: noise in times and sizes is mostly
    /// relative.
    values: Vec<Vec<f64>>,
    is_logarithmic: bool,
    /// The first run after each build differs from the others, and is left out.
    pub skips_cold_runs: bool,
    /// No commit has given two different values.
    pub is_exact: bool,
    noise: f64,
    /// The least variance that the values' rounding allows.
    floor: f64,
    /// The middle of the values at the two ends, which are the first two sites.
    pub ends: [f64; 2],
}

impl Levels {
    pub fn new(sites: &[Site]) -> Self {
        let is_logarithmic = sites
            .iter()
            .flat_map(|site| &site.runs)
            .all(|run| run.value > 0.0);
        let select = |wanted: &dyn Fn(&Run) -> bool| -> Vec<Vec<f64>> {
            let scaled = |run: &Run| {
                if is_logarithmic {
                    run.value.ln()
                } else {
                    run.value
                }
            };
            sites
                .iter()
                .map(|site| {
                    site.runs
                        .iter()
                        .filter(|run| wanted(run))
                        .map(scaled)
                        .collect()
                })
                .collect()
        };
        let warm = select(&|run| !run.is_cold);
        let skips_cold_runs = differ(&select(&|run| run.is_cold), &warm);
        let values = if skips_cold_runs {
            warm
        } else {
            select(&|_| true)
        };

        let mut sorted = values.concat();
        sorted.sort_unstable_by(f64::total_cmp);
        let gaps = sorted
            .windows(2)
            .map(|pair| pair[1] - pair[0])
            .filter(|&gap| gap > 0.0);
        let floor = gaps.min_by(f64::total_cmp).unwrap_or(1.0).powi(2) / 12.0;
        Self {
            is_exact: values
                .iter()
                .all(|values| values.iter().all(|&value| value == values[0])),
            noise: noise_of(&values).unwrap_or(0.0).max(floor.sqrt()),
            ends: [0, 1].map(|site| median(values[site].iter().copied()).unwrap_or(0.0)),
            values,
            is_logarithmic,
            skips_cold_runs,
            floor,
        }
    }

    pub fn runs_at(&self, site: usize) -> usize {
        self.values[site].len()
    }

    fn unscaled(&self, value: f64) -> f64 {
        if self.is_logarithmic {
            value.exp()
        } else {
            value
        }
    }

    /// The middle of one site's values, with a 95% interval.
    pub fn level_at(&self, site: usize) -> Option<Level> {
        let error = 1.25 * self.noise / (self.runs_at(site) as f64).sqrt();
        median(self.values[site].iter().copied()).map(|middle| self.level(middle, error))
    }

    fn level(&self, middle: f64, error: f64) -> Level {
        let margin = if self.is_exact { 0.0 } else { 1.96 * error };
        let [low, value, high] =
            [middle - margin, middle, middle + margin].map(|value| self.unscaled(value));
        Level { value, low, high }
    }

    fn is_like_new_end(&self, value: f64) -> bool {
        (value - self.ends[1]).abs() < (value - self.ends[0]).abs()
    }

    fn outlier_density(&self, residual: f64) -> f64 {
        let spread = OUTLIER_SPREAD * self.noise;
        OUTLIERS / (PI * spread * (1.0 + (residual / spread).powi(2)))
    }

    /// Sums over "the worst j values are outliers", for up to a quarter of them.
    fn shape(&self, new: &Nodes) -> Shape {
        let on = |side: usize| {
            self.values
                .iter()
                .enumerate()
                .filter(move |(site, _)| usize::from(new.contains(*site)) == side)
                .flat_map(|(_, values)| values.iter().copied())
        };
        let centres = [0, 1].map(|side| median(on(side)).unwrap_or(0.0));
        let mut residuals: Vec<_> = (0..2)
            .flat_map(|side| on(side).map(move |value| (side, value - centres[side])))
            .collect();
        residuals.sort_unstable_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
        let fewest = residuals.len() - residuals.len() / 4;
        let mut outliers: f64 = residuals[fewest..]
            .iter()
            .map(|(_, residual)| self.outlier_density(*residual).ln())
            .sum();
        let mut sums = [Sums::default(); 2];
        let mut shapes = Vec::new();
        for (rank, &(side, residual)) in residuals.iter().enumerate() {
            sums[side].add(residual);
            if rank >= fewest {
                outliers -= self.outlier_density(residual).ln();
            }
            if rank + 1 >= fewest {
                let shape = self.normal_shape(sums, centres);
                shapes.push(Shape {
                    log_evidence: shape.log_evidence + outliers,
                    ..shape
                });
            }
        }
        let likeliest = shapes
            .iter()
            .copied()
            .max_by(|a, b| a.log_evidence.total_cmp(&b.log_evidence))
            .unwrap_or_default();
        Shape {
            log_evidence: log_sum(
                &shapes
                    .iter()
                    .map(|shape| shape.log_evidence)
                    .collect::<Vec<_>>(),
            ),
            ..likeliest
        }
    }

    /// Normal noise, with the level, the step and the variance integrated out.
    fn normal_shape(&self, sums: [Sums; 2], centres: [f64; 2]) -> Shape {
        let means = [0, 1].map(|side| centres[side] + sums[side].mean());
        let counts = sums.map(|sums| sums.count);
        let count = counts[0] + counts[1];
        let step = means[1] - means[0];
        let contrast = counts[0] * counts[1] / count;
        let half = (count - 1.0).max(1.0) / 2.0;
        let scatter = sums[0].scatter() + sums[1].scatter() + count * self.floor;
        let by_step = STEPS.map(|(size, weight)| {
            let shrinkage = 1.0 + size * size * contrast;
            let rest = (scatter + contrast * step * step / shrinkage) / 2.0;
            // The prior is weighted by the step's square, so that it vanishes at zero and "no
            // change" can win.
            let moment =
                1.0 / shrinkage + (step * size * contrast / shrinkage).powi(2) * half / rest;
            (weight * moment / shrinkage.sqrt()).ln() - half * rest.ln()
        });
        let constant = libm::lgamma(half) - half * (2.0 * PI).ln() - count.ln() / 2.0
            + count * (1.0 - OUTLIERS).ln();
        Shape {
            log_evidence: constant + log_sum(&by_step),
            means,
            counts,
            deviation: (scatter / (count - 2.0).max(1.0)).sqrt(),
        }
    }

    /// The planner sees a run as a coin: does it fall nearer to the new end?
    fn fit_of(&self, shape: Shape) -> Fit {
        let middle = (self.ends[0] + self.ends[1]) / 2.0;
        let chance = |side: usize| {
            let side = if shape.counts[side] == 0.0 {
                1 - side
            } else {
                side
            };
            let spread = shape.deviation * (1.0 + 1.0 / shape.counts[side].max(1.0)).sqrt();
            let above = libm::erfc((middle - shape.means[side]) / spread / 2f64.sqrt()) / 2.0;
            above * (1.0 - OUTLIERS) + OUTLIERS / 2.0
        };
        Fit {
            log_evidence: shape.log_evidence,
            chances: [0, 1].map(chance),
        }
    }
}

/// Whether cold runs differ from the warm ones on the same commits by more than chance would
/// explain.
fn differ(cold: &[Vec<f64>], warm: &[Vec<f64>]) -> bool {
    let gap =
        |(cold, warm): (&Vec<f64>, &Vec<f64>)| Some(cold.first()? - median(warm.iter().copied())?);
    let gaps: Vec<_> = cold.iter().zip(warm).filter_map(gap).collect();
    let (Some(noise), Some(typical)) = (noise_of(warm), median(gaps.iter().copied())) else {
        return false;
    };
    let agreeing = gaps.iter().filter(|gap| **gap * typical > 0.0).count();
    agreeing * 4 >= gaps.len() * 3 && typical.abs() > 5.0 * noise / (gaps.len() as f64).sqrt()
}

impl Model for Levels {
    fn fit(&self, new: &Nodes) -> Fit {
        if !self.is_exact {
            return self.fit_of(self.shape(new));
        }
        let is_misplaced = |(site, values): &(usize, &Vec<f64>)| {
            values
                .first()
                .is_some_and(|&value| self.is_like_new_end(value) != new.contains(*site))
        };
        let misplaced = self.values.iter().enumerate().filter(is_misplaced).count();
        Fit {
            log_evidence: -EXACT_LOG_ODDS * misplaced as f64,
            chances: [0.0, 1.0],
        }
    }

    fn fit_unchanged(&self) -> Fit {
        let fit = self.fit(&Nodes::new());
        Fit {
            chances: [fit.chances[0]; 2],
            ..fit
        }
    }

    fn levels(&self, new: &Nodes) -> [Level; 2] {
        let shape = self.shape(new);
        [0, 1].map(|side| match self.is_exact {
            true => self.level(self.ends[side], 0.0),
            false => self.level(
                shape.means[side],
                shape.deviation / shape.counts[side].max(1.0).sqrt(),
            ),
        })
    }

    fn log_odds_of_new(&self, new: &Nodes, run: Run) -> f64 {
        let value = if self.is_logarithmic {
            run.value.max(f64::MIN_POSITIVE).ln()
        } else {
            run.value
        };
        if run.is_cold && self.skips_cold_runs {
            return 0.0;
        } else if self.is_exact {
            return if self.is_like_new_end(value) {
                EXACT_LOG_ODDS
            } else {
                -EXACT_LOG_ODDS
            };
        }
        let Shape {
            means, deviation, ..
        } = self.shape(new);
        let [old, new] = means.map(|mean| {
            let normal = (-((value - mean) / deviation).powi(2) / 2.0).exp()
                / (deviation * (2.0 * PI).sqrt());
            (1.0 - OUTLIERS) * normal + self.outlier_density(value - mean)
        });
        (new / old).ln()
    }
}
