//! A flaky test: each side fails at its own unknown rate, and the bad side's is the higher.

use std::array::from_fn;
use std::f64::consts::FRAC_PI_2;
use std::sync::LazyLock;

use super::uneven::{self, Builds};
use super::{Disturbance, Fit, Level, Model, Site, log_sum};
use crate::core::search::{Nodes, Side};

const CELLS: usize = 48;
/// The prior falls off as the two rates get closer than about this many grid cells, because so
/// small a difference counts as "no change".
const CLOSE: f64 = 4.0;
/// Extra prior weight for "always fails". "Never fails" gets none, because that would make one rare
/// failure seem stronger evidence than it is.
const SURE: f64 = 4.0;

type Cells = [f64; CELLS];

struct Grid {
    /// The failure rates of the grid, spaced so that adjacent rates are equally hard to tell apart.
    rates: Cells,
    logs: [Cells; 2],
    good: Cells,
    bad: Cells,
    total: f64,
}

static GRID: LazyLock<Grid> = LazyLock::new(|| {
    let rates: Cells = from_fn(|cell| {
        (FRAC_PI_2 * (cell as f64 + 0.5) / CELLS as f64)
            .sin()
            .powi(2)
    });
    let good = from_fn(|cell| (1.0 - rates[cell]).powi(2) + 0.1);
    let bad = from_fn(|cell| 1.0 + if cell == CELLS - 1 { SURE } else { 0.0 });
    let logs = [rates.map(|rate| (1.0 - rate).ln()), rates.map(f64::ln)];
    Grid {
        total: pairs(&good, &bad),
        rates,
        logs,
        good,
        bad,
    }
});

/// The sum of `good[i] * bad[j] * (1 - fade^(j - i))^2` over `j > i`, in one pass.
fn pairs(good: &Cells, bad: &Cells) -> f64 {
    let fade = (-1.0 / CLOSE).exp();
    let mut plain = 0.0;
    let mut once = 0.0;
    let mut twice = 0.0;
    let mut sum = 0.0;
    for (good, bad) in good.iter().zip(bad).rev() {
        sum += good * f64::max(plain - 2.0 * once + twice, 0.0);
        plain += bad;
        once = (once + bad) * fade;
        twice = (twice + bad) * fade * fade;
    }
    sum.max(f64::MIN_POSITIVE)
}

#[derive(Clone, Copy, Default)]
struct Tally {
    runs: f64,
    failures: f64,
}

impl Tally {
    /// Returns prior times likelihood for each rate, divided by a common factor to avoid underflow,
    /// and the logarithm of that factor.
    fn weigh(self, prior: &Cells) -> (Cells, f64) {
        let logs: Cells = from_fn(|cell| {
            (self.runs - self.failures) * GRID.logs[0][cell] + self.failures * GRID.logs[1][cell]
        });
        let peak = logs.iter().copied().fold(f64::MIN, f64::max);
        (
            from_fn(|cell| {
                if logs[cell] < peak - 60.0 {
                    0.0
                } else {
                    prior[cell] * (logs[cell] - peak).exp()
                }
            }),
            peak,
        )
    }

    /// The observed failure rate, with its 95% Wilson interval.
    fn level(self) -> Level {
        let runs = self.runs;
        let failures = self.failures;
        let z2 = 1.96f64.powi(2);
        let rate = failures / runs.max(1.0);
        let centre = failures + z2 / 2.0;
        let margin = 1.96 * (runs * rate * (1.0 - rate) + z2 / 4.0).sqrt();
        Level {
            value: rate,
            low: (centre - margin).max(0.0) / (runs + z2),
            high: ((centre + margin) / (runs + z2)).min(1.0),
        }
    }
}

/// The priors that the runs are independent, that there are bursts, that each build has a rate of
/// its own, and that some builds lack the bug.
const PRIORS: [f64; 4] = [0.65, 0.18, 0.02, 0.15];

/// A run's value is 1 if it failed.
pub struct Rates {
    tallies: Vec<Tally>,
    streaks: Vec<Vec<usize>>,
    builds: Builds,
    bad_side: Side,
}

impl Rates {
    pub fn new(sites: &[Site], bad_side: Side) -> Self {
        let tally = |site: &Site| Tally {
            runs: site.runs.len() as f64,
            failures: site.runs.iter().map(|run| run.value).sum(),
        };
        Self {
            tallies: sites.iter().map(tally).collect(),
            streaks: uneven::streaks(sites),
            builds: Builds::new(sites),
            bad_side,
        }
    }

    /// If nothing changed, every site counts as good.
    fn is_bad(&self, new: Option<&Nodes>, site: usize) -> bool {
        new.is_some_and(|new| new.contains(site) == (self.bad_side == Side::New))
    }

    /// The totals of the good side and of the bad side, in that order.
    fn sides(&self, new: Option<&Nodes>) -> [Tally; 2] {
        let mut sides = [Tally::default(); 2];
        for (site, tally) in self.tallies.iter().enumerate() {
            let side = &mut sides[usize::from(self.is_bad(new, site))];
            side.runs += tally.runs;
            side.failures += tally.failures;
        }
        sides
    }

    /// Reorders a pair from good and bad to old and new.
    fn oriented<T>(&self, [first, second]: [T; 2]) -> [T; 2] {
        if self.bad_side == Side::New {
            [first, second]
        } else {
            [second, first]
        }
    }
}

fn times_rate(weights: &Cells) -> Cells {
    from_fn(|cell| weights[cell] * GRID.rates[cell])
}

/// The log evidence for independent runs, and the two rates that they suggest.
fn independent([good, bad]: [Tally; 2], has_changed: bool) -> (f64, [f64; 2]) {
    if !has_changed {
        let prior = from_fn(|cell| GRID.good[cell] + GRID.bad[cell] / 2.0);
        let (weights, peak) = good.weigh(&prior);
        let sum: f64 = weights.iter().sum();
        return (
            (sum / prior.iter().sum::<f64>()).ln() + peak,
            [times_rate(&weights).iter().sum::<f64>() / sum; 2],
        );
    }
    let (good, good_peak) = good.weigh(&GRID.good);
    let (bad, bad_peak) = bad.weigh(&GRID.bad);
    let sum = pairs(&good, &bad);
    let means = [
        pairs(&times_rate(&good), &bad) / sum,
        pairs(&good, &times_rate(&bad)) / sum,
    ];
    ((sum / GRID.total).ln() + good_peak + bad_peak, means)
}

impl Model for Rates {
    fn fit(&self, new: Option<&Nodes>) -> Fit {
        let is_bad = |site| self.is_bad(new, site);
        let mut sides = self.sides(new);
        let (plain, rates) = independent(sides, new.is_some());
        for &site in self.streaks.iter().flatten() {
            let side = &mut sides[usize::from(is_bad(site))];
            side.runs -= 1.0;
            side.failures -= 1.0;
        }
        let (calm, calm_rates) = if self.streaks.is_empty() {
            (plain, rates)
        } else {
            independent(sides, new.is_some())
        };
        let bursts = calm
            + uneven::with_bursts(&self.streaks, sides[0].runs + sides[1].runs, |site| {
                calm_rates[usize::from(is_bad(site))]
            });
        let [varying, hiding] = match new {
            Some(_) => self.builds.log_evidence(is_bad),
            None => [self.builds.log_evidence_unchanged(), plain],
        };
        let logs: [f64; 4] =
            from_fn(|model| PRIORS[model].ln() + [plain, bursts, varying, hiding][model]);
        let log_evidence = log_sum(&logs);
        let shares = logs.map(|log| (log - log_evidence).exp());
        let expected =
            [0, 1].map(|side| rates[side] + shares[1] * (calm_rates[side] - rates[side]));
        let mut fit = Fit {
            log_evidence,
            expected: self.oriented(expected),
            ..Fit::default()
        };
        fit.add(shares[1], Some(Disturbance::Bursts), 0.0);
        // The more the two rates differ, the fewer runs it takes to see whether a build has the
        // bug.
        fit.add(
            shares[2] + shares[3],
            Some(Disturbance::Builds),
            (2.0 * (rates[1] - rates[0]).powi(2)).max(0.04),
        );
        fit
    }

    fn levels(&self, new: Option<&Nodes>) -> [Level; 2] {
        let sides = self.sides(new);
        self.oriented([sides[0], sides[usize::from(new.is_some())]])
            .map(Tally::level)
    }

    fn log_odds_of_new(&self, new: &Nodes, runs: &[super::Run]) -> f64 {
        let [old, new] = self.fit(Some(new)).expected;
        runs.iter()
            .map(|run| {
                if run.value > 0.5 {
                    new / old
                } else {
                    (1.0 - new) / (1.0 - old)
                }
                .ln()
            })
            .sum()
    }
}
