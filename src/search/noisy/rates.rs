//! A flaky test: each side fails at its own unknown rate, and the bad side's is the higher.

use std::array::from_fn;
use std::f64::consts::FRAC_PI_2;
use std::sync::LazyLock;

use super::{Fit, Level, Model, Site};
use crate::search::{Nodes, Side};

const CELLS: usize = 48;
/// The prior fades as two rates get closer than about this many cells; such a change is "no
/// change".
const CLOSE: f64 = 4.0;
/// Extra prior for "always fails". The like for "never fails" would make a rare failure seem surer
/// than it is.
const SURE: f64 = 4.0;

type Cells = [f64; CELLS];

struct Grid {
    /// Spaced so that neighbours are equally hard to tell apart.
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
    /// Prior times likelihood for each rate, and the logarithm of the factor left out of them.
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

    /// With Wilson's 95% interval.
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

/// A run's value is 1 if it failed.
pub struct Rates {
    tallies: Vec<Tally>,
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
            bad_side,
        }
    }

    fn sides(&self, new: &Nodes) -> [Tally; 2] {
        let mut sides = [Tally::default(); 2];
        for (site, tally) in self.tallies.iter().enumerate() {
            let side = &mut sides[usize::from(new.contains(site))];
            *side = Tally {
                runs: side.runs + tally.runs,
                failures: side.failures + tally.failures,
            };
        }
        sides
    }

    /// Turns old and new into good and bad, and back.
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

impl Model for Rates {
    fn fit(&self, new: &Nodes) -> Fit {
        let [good, bad] = self.oriented(self.sides(new));
        let (good, good_peak) = good.weigh(&GRID.good);
        let (bad, bad_peak) = bad.weigh(&GRID.bad);
        let sum = pairs(&good, &bad);
        let means = [
            pairs(&times_rate(&good), &bad) / sum,
            pairs(&good, &times_rate(&bad)) / sum,
        ];
        Fit {
            log_evidence: (sum / GRID.total).ln() + good_peak + bad_peak,
            chances: self.oriented(means),
        }
    }

    fn fit_unchanged(&self) -> Fit {
        let prior = from_fn(|cell| GRID.good[cell] + GRID.bad[cell] / 2.0);
        let (weights, peak) = self.sides(&Nodes::new())[0].weigh(&prior);
        let sum: f64 = weights.iter().sum();
        let mean = times_rate(&weights).iter().sum::<f64>() / sum;
        Fit {
            log_evidence: (sum / prior.iter().sum::<f64>()).ln() + peak,
            chances: [mean; 2],
        }
    }

    fn levels(&self, new: &Nodes) -> [Level; 2] {
        self.sides(new).map(Tally::level)
    }

    fn log_odds_of_new(&self, new: &Nodes, run: super::Run) -> f64 {
        let [old, new] = self
            .fit(new)
            .chances
            .map(|rate| if run.value > 0.5 { rate } else { 1.0 - rate });
        (new / old).ln()
    }
}
