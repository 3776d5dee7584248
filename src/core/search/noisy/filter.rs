//! Tracks a measurement from run to run under one hypothesis. This is a Kalman filter that merges
//! the possible explanations of each run, such as an outlier, into one normal distribution.

use std::array::from_fn;
use std::f64::consts::PI;

/// The index of the new side's current level.
pub const LEVEL: usize = 0;
/// The index of the amount by which the level moves with each run.
pub const SLOPE: usize = 1;
/// The index of the old side's level minus the new side's.
pub const STEP: usize = 2;
/// The index of the offset that the current build adds.
pub const BUILD: usize = 3;

const OUTLIERS: f64 = 0.05;

/// A normal distribution over the four unknowns, and the evidence so far.
#[derive(Clone, Copy)]
pub struct State {
    pub mean: [f64; 4],
    pub covariance: [[f64; 4]; 4],
    pub log_evidence: f64,
}

impl State {
    pub fn new(level: f64, deviations: [f64; 4]) -> Self {
        let covariance = from_fn(|row| {
            from_fn(|column| {
                if row == column {
                    deviations[row].powi(2)
                } else {
                    0.0
                }
            })
        });
        Self {
            mean: [level, 0.0, 0.0, 0.0],
            covariance,
            log_evidence: 0.0,
        }
    }

    pub fn begin_build(&mut self, deviation: f64) {
        self.mean[BUILD] = 0.0;
        self.covariance[BUILD] = [0.0; 4];
        self.covariance.iter_mut().for_each(|row| row[BUILD] = 0.0);
        self.covariance[BUILD][BUILD] = deviation * deviation;
    }

    /// Advances the state by one run, in which the level takes a random step of this `deviation`.
    pub fn advance(&mut self, deviation: f64) {
        self.mean[LEVEL] += self.mean[SLOPE];
        self.covariance[LEVEL] =
            from_fn(|column| self.covariance[LEVEL][column] + self.covariance[SLOPE][column]);
        self.covariance
            .iter_mut()
            .for_each(|row| row[LEVEL] += row[SLOPE]);
        self.covariance[LEVEL][LEVEL] += deviation * deviation;
    }

    /// The mean and variance of one side's level on the build in use, and its covariance with each
    /// unknown.
    pub fn level(&self, is_old: bool) -> (f64, f64, [f64; 4]) {
        let of = |values: &[f64; 4]| {
            values[LEVEL] + values[BUILD] + if is_old { values[STEP] } else { 0.0 }
        };
        let shared = self.covariance.each_ref().map(of);
        (of(&self.mean), of(&shared).max(0.0), shared)
    }

    /// Returns the state after a run that measured `value`. Outliers follow a Cauchy distribution
    /// of this `width`, and do not move the estimate.
    pub fn observe(&self, is_old: bool, value: f64, noise: f64, width: f64) -> Self {
        let (mean, variance, shared) = self.level(is_old);
        let variance = variance + noise * noise;
        let residual = value - mean;
        let normal = (1.0 - OUTLIERS) * (-residual * residual / variance / 2.0).exp()
            / (2.0 * PI * variance).sqrt();
        let density = normal + OUTLIERS / (PI * width * (1.0 + (residual / width).powi(2)));
        let trust = normal / density;
        let shrinkage = trust * (1.0 - (1.0 - trust) * residual * residual / variance) / variance;
        Self {
            mean: from_fn(|row| self.mean[row] + trust * shared[row] * residual / variance),
            covariance: from_fn(|row| {
                from_fn(|column| {
                    self.covariance[row][column] - shrinkage * shared[row] * shared[column]
                })
            }),
            log_evidence: self.log_evidence + density.ln(),
        }
    }

    /// The factor by which the evidence changes if the step's prior is replaced. The filter used a
    /// normal prior with deviation `used`. The replacement has deviation `wanted` and is weighted
    /// by the step's square, so it vanishes at zero and "no change" can win.
    pub fn step_weight(&self, used: f64, wanted: f64) -> f64 {
        let (mean, variance) = (self.mean[STEP], self.covariance[STEP][STEP]);
        let precision = wanted.powi(-2) - used.powi(-2);
        let narrowing = 1.0 + precision * variance;
        let mass =
            used / wanted / narrowing.sqrt() * (-precision * mean * mean / narrowing / 2.0).exp();
        mass * ((mean / narrowing).powi(2) + variance / narrowing) / wanted.powi(2)
    }

    /// Merges two states into one, where `other` has the prior probability `chance`.
    pub fn or(&self, other: &Self, chance: f64) -> Self {
        let logs = [
            self.log_evidence + (1.0 - chance).ln(),
            other.log_evidence + chance.ln(),
        ];
        let log_evidence = super::log_sum(&logs);
        let share = (logs[1] - log_evidence).exp();
        let gap: [f64; 4] = from_fn(|row| other.mean[row] - self.mean[row]);
        let covariance = |row: usize, column: usize| {
            (1.0 - share) * (self.covariance[row][column] + share * gap[row] * gap[column])
                + share * other.covariance[row][column]
        };
        Self {
            mean: from_fn(|row| self.mean[row] + share * gap[row]),
            covariance: from_fn(|row| from_fn(|column| covariance(row, column))),
            log_evidence,
        }
    }
}
