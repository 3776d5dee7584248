//! A flaky test whose runs are not independent: failures that come in bursts, or builds that
//! differ.

use std::array::from_fn;
use std::collections::HashMap;
use std::f64::consts::FRAC_PI_2;
use std::sync::LazyLock;

use super::{Site, log_sum};

/// Fewer consecutive failures than this are never treated as a burst.
const SHORTEST_BURST: usize = 3;
/// The probabilities per run that a burst begins (two values are averaged over) and that it ends.
const BURST_BEGINS: [f64; 2] = [0.003, 0.02];
const BURST_ENDS: f64 = 0.1;
/// The chance that a build of a bad commit does not have the bug.
const HIDES: f64 = 0.4;
/// The standard deviation of one build's failure rate around its side's rate, in grid cells.
const SPREAD: f64 = 1.3;
const CELLS: usize = 16;

type Cells = [f64; CELLS];

static RATES: LazyLock<Cells> = LazyLock::new(|| {
    from_fn(|cell| {
        (FRAC_PI_2 * (cell as f64 + 0.3) / (CELLS as f64 - 0.4))
            .sin()
            .powi(2)
    })
});

/// Every pair of a good side's cell and a bad side's cell, with the pair's log prior.
static PAIRS: LazyLock<Vec<(usize, usize, f64)>> = LazyLock::new(|| {
    let weight = |good: usize, bad: usize| {
        ((1.0 - RATES[good]).powi(2) + 0.1) * (1.0 - (-0.75 * (bad - good) as f64).exp()).powi(2)
    };
    let pairs: Vec<_> = (0..CELLS)
        .flat_map(|bad| (0..bad).map(move |good| (good, bad)))
        .collect();
    let total: f64 = pairs.iter().map(|&(good, bad)| weight(good, bad)).sum();
    pairs
        .into_iter()
        .map(|(good, bad)| (good, bad, (weight(good, bad) / total).ln()))
        .collect()
});

/// Finds each long streak of consecutive failures, and lists the site of each run in it in time
/// order.
pub fn streaks(sites: &[Site]) -> Vec<Vec<usize>> {
    let runs = sites.iter().enumerate().flat_map(|(site, own)| {
        own.runs
            .iter()
            .map(move |run| (run.time, site, run.value > 0.5))
    });
    let mut runs: Vec<_> = runs.collect();
    runs.sort_unstable();
    let long = runs
        .split(|(.., has_failed)| !has_failed)
        .filter(|streak| streak.len() >= SHORTEST_BURST);
    long.map(|streak| streak.iter().map(|(_, site, _)| *site).collect())
        .collect()
}

/// The log probability of these `streaks`, and of no burst during the remaining runs, whose number
/// is `others`.
pub fn with_bursts(streaks: &[Vec<usize>], others: f64, rate: impl Fn(usize) -> f64) -> f64 {
    let log_chance = |begins: f64| {
        let of_streak = |streak: &Vec<usize>| {
            let step = |[calm, burst]: [f64; 2], &site: &usize| {
                [
                    (calm * (1.0 - begins) + burst * BURST_ENDS) * rate(site),
                    calm * begins + burst * (1.0 - BURST_ENDS),
                ]
            };
            let [calm, burst] = streak.iter().fold([1.0, 0.0], step);
            (calm + burst * BURST_ENDS).ln()
        };
        streaks.iter().map(of_streak).sum::<f64>() + others * (1.0 - begins).ln()
    };
    log_sum(&BURST_BEGINS.map(log_chance)) - (BURST_BEGINS.len() as f64).ln()
}

/// The log likelihoods of a build with a given number of runs and failures.
struct Kind {
    steady: Cells,
    varying: Cells,
    /// The log likelihood for each of `PAIRS`, for a build of a bad commit that may lack the bug.
    hiding: Vec<f64>,
}

impl Kind {
    fn new(runs: usize, failures: usize) -> Self {
        let steady = RATES
            .map(|rate| failures as f64 * rate.ln() + (runs - failures) as f64 * (1.0 - rate).ln());
        let varying = from_fn(|cell| {
            let nearness: Cells =
                from_fn(|other| -((other as f64 - cell as f64) / SPREAD).powi(2) / 2.0);
            log_sum(&from_fn::<_, CELLS, _>(|other| {
                nearness[other] + steady[other]
            })) - log_sum(&nearness)
        });
        let hiding = PAIRS.iter().map(|&(good, bad, _)| {
            log_sum(&[HIDES.ln() + steady[good], (1.0 - HIDES).ln() + steady[bad]])
        });
        Self {
            hiding: hiding.collect(),
            steady,
            varying,
        }
    }
}

pub struct Builds {
    kinds: Vec<Kind>,
    /// For each build, its site and its index in `kinds`.
    builds: Vec<(usize, usize)>,
}

impl Builds {
    pub fn new(sites: &[Site]) -> Self {
        let mut numbers = HashMap::new();
        let mut this = Self {
            kinds: Vec::new(),
            builds: Vec::new(),
        };
        for (site, runs) in sites
            .iter()
            .enumerate()
            .flat_map(|(site, own)| own.builds().map(move |runs| (site, runs)))
        {
            let failures = runs.iter().filter(|run| run.value > 0.5).count();
            let kind = *numbers.entry((runs.len(), failures)).or_insert_with(|| {
                this.kinds.push(Kind::new(runs.len(), failures));
                this.kinds.len() - 1
            });
            this.builds.push((site, kind));
        }
        this
    }

    /// The log evidence under two models: each build has its own rate, or some builds of bad
    /// commits lack the bug.
    pub fn log_evidence(&self, is_bad: impl Fn(usize) -> bool) -> [f64; 2] {
        let mut counts = vec![[0.0; 2]; self.kinds.len()];
        self.builds
            .iter()
            .for_each(|&(site, kind)| counts[kind][usize::from(is_bad(site))] += 1.0);
        let sum = |side: usize, of: fn(&Kind) -> &Cells| -> Cells {
            from_fn(|cell| {
                self.kinds
                    .iter()
                    .zip(&counts)
                    .map(|(kind, count)| count[side] * of(kind)[cell])
                    .sum()
            })
        };
        let varying = [0, 1].map(|side| sum(side, |kind| &kind.varying));
        let varying: Vec<_> = PAIRS
            .iter()
            .map(|&(good, bad, prior)| prior + varying[0][good] + varying[1][bad])
            .collect();
        let steady = sum(0, |kind| &kind.steady);
        let mut hiding: Vec<_> = PAIRS
            .iter()
            .map(|&(good, _, prior)| prior + steady[good])
            .collect();
        for (kind, [_, count]) in self.kinds.iter().zip(&counts) {
            hiding
                .iter_mut()
                .zip(&kind.hiding)
                .for_each(|(sum, own)| *sum += count * own);
        }
        [log_sum(&varying), log_sum(&hiding)]
    }

    /// The log evidence that each build has its own rate and that nothing changed between commits.
    pub fn log_evidence_unchanged(&self) -> f64 {
        let logs: Cells = from_fn(|cell| {
            self.builds
                .iter()
                .map(|&(_, kind)| self.kinds[kind].varying[cell])
                .sum()
        });
        log_sum(&logs) - (CELLS as f64).ln()
    }
}
