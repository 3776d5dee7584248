//! The model for a measurement: each side has its own unknown level, and the machine may or may not
//! be steady.

use super::filter::{STEP, State};
use super::measurements::Measurements;
use super::{Disturbance, Fit, Level, Model, Run, Site, log_sum};
use crate::core::search::Nodes;

/// The log odds that one exact measurement is worth. The measurements at the boundary are repeated
/// before any answer is given.
const EXACT_LOG_ODDS: f64 = 20.0;

/// The prior probability that the step is small, whatever the ends and the noise suggest. On a busy
/// machine both suggest far too large a step, and a real step would be mistaken for no change.
const MODEST_CHANCE: f64 = 0.3;
/// The size of such a small step, as a fraction of the level.
const MODEST_STEP: f64 = 0.1;

/// One model of what may move a measurement besides the commit. Sizes are in standard deviations of
/// one run.
#[derive(Clone, Copy)]
struct Machine {
    prior: f64,
    kind: Option<Disturbance>,
    per_build: f64,
    /// Whether `per_build` is raised to the observed difference between builds, however small the
    /// noise of a run is.
    is_open_ended: bool,
    /// The size of the linear drift per run.
    slope: f64,
    walk: f64,
    /// The probability per run of a sudden shift in the level.
    shifts: f64,
    /// The probability that a build of a commit on the new side behaves like the old side.
    hides: f64,
    /// How quickly further runs on one build become less informative.
    correlation: f64,
}

const STEADY: Machine = Machine {
    prior: 0.55,
    kind: None,
    per_build: 0.0,
    is_open_ended: false,
    slope: 0.0,
    walk: 0.0,
    shifts: 0.0,
    hides: 0.0,
    correlation: 0.0,
};
const BUILDS: Machine = Machine {
    kind: Some(Disturbance::Builds),
    ..STEADY
};
const DRIFT: Machine = Machine {
    kind: Some(Disturbance::Drift),
    ..STEADY
};

const MACHINES: [Machine; 9] = [
    STEADY,
    Machine {
        prior: 0.04,
        per_build: 0.9,
        correlation: 0.8,
        ..BUILDS
    },
    Machine {
        prior: 0.06,
        per_build: 2.2,
        correlation: 5.0,
        ..BUILDS
    },
    Machine {
        prior: 0.02,
        per_build: 6.0,
        is_open_ended: true,
        correlation: 36.0,
        ..BUILDS
    },
    Machine {
        prior: 0.14,
        hides: 0.4,
        correlation: 1.0,
        ..BUILDS
    },
    Machine {
        prior: 0.06,
        slope: 0.3,
        walk: 0.08,
        correlation: 0.3,
        ..DRIFT
    },
    Machine {
        prior: 0.04,
        slope: 0.05,
        walk: 0.4,
        per_build: 0.3,
        correlation: 1.0,
        ..DRIFT
    },
    Machine {
        prior: 0.02,
        slope: 0.5,
        walk: 1.0,
        per_build: 2.0,
        shifts: 0.02,
        correlation: 5.0,
        ..DRIFT
    },
    Machine {
        prior: 0.07,
        shifts: 0.03,
        correlation: 0.5,
        kind: Some(Disturbance::Bursts),
        ..STEADY
    },
];

pub struct Levels {
    pub data: Measurements,
    /// The median values at the old and the new end. While there is no old end, the site that
    /// differs most from the new end is used instead.
    ends: [f64; 2],
    /// How large a step is expected.
    step: f64,
    /// The planner treats a run as a coin flip: its value is either above or below this threshold.
    threshold: f64,
}

impl Levels {
    pub fn new(sites: &[Site]) -> Self {
        let data = Measurements::new(sites);
        let new = data.middle_at(1).or(data.middle_at(0)).unwrap_or(0.0);
        let farthest = || {
            (0..sites.len())
                .filter_map(|site| data.middle_at(site))
                .max_by(|a, b| (a - new).abs().total_cmp(&(b - new).abs()))
        };
        let old = data.middle_at(0).or_else(farthest).unwrap_or(new);
        Self {
            step: (old - new).abs().max(4.0 * data.noise),
            ends: [old, new],
            threshold: 0.0,
            data,
        }
    }

    fn outlier_width(&self) -> f64 {
        (5.0 * self.data.noise).max(0.3 * self.step)
    }

    fn modest_step(&self) -> f64 {
        if self.data.is_logarithmic {
            MODEST_STEP.max(self.data.noise).min(self.step)
        } else {
            self.step
        }
    }

    /// Runs the filter over all runs, assuming that the sites in `new` are on the new side. If
    /// `new` is `None`, no site is on the old side.
    fn follow(&self, machine: &Machine, new: Option<&Nodes>) -> State {
        let noise = self.data.noise;
        let mut per_build = machine.per_build * noise;
        if machine.is_open_ended {
            // A few builds may agree by chance, and the difference between the ends may be chance
            // too.
            per_build = per_build.max(self.data.build_noise).max(self.step / 3.0);
        }
        let mut state = State::new(
            self.ends[1],
            [self.step, machine.slope * noise, self.step, 0.0],
        );
        for build in &self.data.builds {
            state.begin_build(per_build);
            let run = |is_old| {
                build.values.iter().fold(state, |mut state, &value| {
                    state.advance(machine.walk * noise);
                    let observed = state.observe(is_old, value, noise, self.outlier_width());
                    if machine.shifts == 0.0 {
                        return observed;
                    }
                    state.covariance[0][0] += self.step * self.step;
                    observed.or(
                        &state.observe(is_old, value, noise, self.outlier_width()),
                        machine.shifts,
                    )
                })
            };
            state = match new.map(|new| new.contains(build.site)) {
                Some(true) if machine.hides > 0.0 => run(false).or(&run(true), machine.hides),
                is_new => run(is_new == Some(false)),
            };
        }
        state.begin_build(per_build);
        state.log_evidence += machine.prior.ln();
        if new.is_some() {
            let modest = self.modest_step();
            let weight = (1.0 - MODEST_CHANCE) * state.step_weight(self.step, self.step)
                + MODEST_CHANCE * state.step_weight(self.step, modest);
            state.log_evidence += weight.ln();
        }
        state
    }

    fn likeliest(&self, new: Option<&Nodes>) -> (&Machine, State) {
        let states = MACHINES
            .iter()
            .map(|machine| (machine, self.follow(machine, new)));
        states
            .max_by(|a, b| a.1.log_evidence.total_cmp(&b.1.log_evidence))
            .expect("there are machines")
    }

    fn is_like_new_end(&self, value: f64) -> bool {
        (value - self.ends[1]).abs() < (value - self.ends[0]).abs() || self.ends[0] == self.ends[1]
    }

    fn level(&self, middle: f64, variance: f64) -> Level {
        let margin = 1.96 * variance.sqrt();
        let [low, value, high] =
            [middle - margin, middle, middle + margin].map(|value| self.data.unscaled(value));
        Level { value, low, high }
    }

    /// Sets the planner's threshold between the two sides of the hypothesis `new`.
    pub fn aim(&mut self, new: &Nodes) {
        let (_, state) = self.likeliest(Some(new));
        let (level, ..) = state.level(false);
        let is_known = state.mean[STEP].powi(2) > state.covariance[STEP][STEP];
        self.threshold = level
            + if is_known {
                state.mean[STEP] / 2.0
            } else {
                (2.0 * self.data.noise).copysign(state.mean[STEP])
            };
    }

    pub fn chances(&self, fit: &Fit) -> [f64; 2] {
        if self.data.is_exact {
            return fit.expected;
        }
        [0, 1].map(|side| {
            0.025
                + 0.95
                    * libm::erfc(
                        (self.threshold - fit.expected[side]) / fit.deviations[side] / 2f64.sqrt(),
                    )
                    / 2.0
        })
    }
}

impl Model for Levels {
    fn fit(&self, new: Option<&Nodes>) -> Fit {
        if self.data.is_exact {
            let is_misplaced = |(site, values): &(usize, &Vec<f64>)| {
                values.first().is_some_and(|&value| {
                    self.is_like_new_end(value) != new.is_none_or(|new| new.contains(*site))
                })
            };
            let misplaced = self
                .data
                .values
                .iter()
                .enumerate()
                .filter(is_misplaced)
                .count();
            return Fit {
                log_evidence: -EXACT_LOG_ODDS * misplaced as f64,
                expected: [f64::from(new.is_none()), 1.0],
                ..Fit::default()
            };
        }
        let states = MACHINES.each_ref().map(|machine| self.follow(machine, new));
        let log_evidence = log_sum(&states.map(|state| state.log_evidence));
        let mut fit = Fit {
            log_evidence,
            ..Fit::default()
        };
        for (machine, state) in MACHINES.iter().zip(&states) {
            let share = (state.log_evidence - log_evidence).exp();
            fit.add(share, machine.kind, machine.correlation);
            for side in 0..2 {
                let (mean, variance, _) = state.level(side == 0 && new.is_some());
                fit.expected[side] += share * mean;
                fit.deviations[side] += share * (variance + self.data.noise.powi(2)).sqrt();
            }
        }
        fit
    }

    fn levels(&self, new: Option<&Nodes>) -> [Level; 2] {
        if self.data.is_exact {
            return self.ends.map(|end| self.level(end, 0.0));
        }
        let (_, mut state) = self.likeliest(new);
        state.begin_build(0.0);
        [new.is_some(), false].map(|is_old| {
            let (mean, variance, _) = state.level(is_old);
            self.level(mean, variance)
        })
    }

    fn log_odds_of_new(&self, new: &Nodes, runs: &[Run]) -> f64 {
        let counted = runs
            .iter()
            .filter(|run| !(run.is_cold && self.data.skips_cold_runs));
        let values: Vec<_> = counted.map(|run| self.data.scaled(run.value)).collect();
        if self.data.is_exact {
            return values
                .iter()
                .map(|&value| {
                    if self.is_like_new_end(value) {
                        EXACT_LOG_ODDS
                    } else {
                        -EXACT_LOG_ODDS
                    }
                })
                .sum();
        }
        let (_, mut state) = self.likeliest(Some(new));
        // There is only one build to judge by, so assume that it adds no offset.
        state.begin_build(0.0);
        let odds = |value| {
            [false, true].map(|is_old| {
                state
                    .observe(is_old, value, self.data.noise, self.outlier_width())
                    .log_evidence
            })
        };
        values
            .into_iter()
            .map(odds)
            .map(|[new, old]| new - old)
            .sum()
    }
}
