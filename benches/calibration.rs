//! Seeded simulations of the noisy search: `cargo bench --bench calibration`. `SEARCHES=N` changes
//! their number, `FIRST_SEED=N` their seeds, and `ROWS=TEXT` keeps the rows that contain the text.
//!
//! If `python3` (or `$PYTHON`) can import git-bayesect, it gets the same task.

use std::process::Command;
use std::time::Instant;

use bisect_driver::for_tests::{Method, Plan};
use fastrand::Rng;
use harness::{History, Run, normal, plan, search_noisy};

#[path = "../tests/simulated/harness.rs"]
mod harness;

const COMMITS: usize = 1000;
/// A slow build takes as long as this many runs.
const SLOW: f64 = 20.0;

#[derive(Clone, Copy)]
struct Search {
    /// `None` without an answer.
    is_right: Option<bool>,
    runs: usize,
    builds: usize,
}

fn report(task: &str, method: &str, searches: impl Iterator<Item = Search>) {
    let searches: Vec<_> = searches.collect();
    let mean = |of: fn(&Search) -> usize| {
        searches.iter().map(of).sum::<usize>() as f64 / searches.len() as f64
    };
    let right = mean(|own| usize::from(own.is_right == Some(true)));
    let wrong = mean(|own| usize::from(own.is_right == Some(false)));
    let runs = mean(|own| own.runs);
    let builds = mean(|own| own.builds);
    let cost = runs + SLOW * builds;
    println!(
        "| {task} | {method} | {:.1}% | {:.1}% | {runs:.0} | {builds:.0} | {cost:.0} |",
        right * 100.0,
        wrong * 100.0
    );
}

/// Runs `search` with each seed, on every core.
fn seeded<T: Send>(search: impl Fn(usize, &mut Rng) -> T + Sync) -> Vec<T> {
    let count = searches();
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let first_seed = setting("FIRST_SEED", 100);
    let one = |seed: usize| {
        let mut rng = Rng::with_seed((first_seed + seed) as u64);
        search(rng.usize(..COMMITS), &mut rng)
    };
    std::thread::scope(|scope| {
        let shares: Vec<_> = (0..threads)
            .map(|first| {
                scope.spawn(move || (first..count).step_by(threads).map(one).collect::<Vec<_>>())
            })
            .collect();
        shares
            .into_iter()
            .flat_map(|share| share.join().unwrap())
            .collect()
    })
}

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn searches() -> usize {
    setting("SEARCHES", 200)
}

fn is_wanted(row: &str) -> bool {
    row.contains(&std::env::var("ROWS").unwrap_or_default())
}

fn ours(task: &str, method: Method, test: impl Fn(bool, &mut Rng) -> f64 + Sync) {
    for (build, kind) in [(0.0, "free"), (SLOW, "slow")] {
        let results = seeded(|last_good, rng| {
            let mut run = |run: Run| test(run.commit > last_good, rng);
            let searched =
                search_noisy(&plan(method), &History::line(COMMITS + 1), build, &mut run);
            let is_right = searched.culprit.map(|named| named == last_good + 1);
            Search {
                is_right,
                runs: searched.cost.runs,
                builds: searched.cost.builds,
            }
        });
        report(
            task,
            &format!("**bisect-driver, builds {kind}**"),
            results.into_iter(),
        );
    }
}

/// A binary search in which `is_new` costs `runs`.
fn binary(task: &str, method: &str, runs: usize, is_new: impl Fn(bool, &mut Rng) -> bool + Sync) {
    let results = seeded(|culprit, rng| {
        let mut first = 0;
        let mut last = COMMITS - 1;
        let mut builds = 0;
        while first < last {
            let middle = (first + last) / 2;
            (first, last) = if is_new(middle >= culprit, rng) {
                (first, middle)
            } else {
                (middle + 1, last)
            };
            builds += 1;
        }
        Search {
            is_right: Some(first == culprit),
            runs: runs * builds,
            builds,
        }
    });
    report(task, method, results.into_iter());
}

fn bayesect(task: &str, rates: [f64; 2]) {
    let mut python = Command::new(std::env::var_os("PYTHON").unwrap_or("python3".into()));
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/bayesect.py"));
    // It is much slower to simulate.
    let count = searches().div_ceil(5);
    python
        .args([COMMITS, count].map(|number| number.to_string()))
        .args(rates.map(|rate| rate.to_string()));
    let Some(output) = python
        .output()
        .ok()
        .filter(|output| output.status.success())
    else {
        return eprintln!("git-bayesect is not installed; its row is left out");
    };
    let rows: Vec<(bool, usize, usize)> = serde_json::from_slice(&output.stdout).unwrap();
    let searches = rows.into_iter().map(|(is_right, runs, builds)| Search {
        is_right: Some(is_right),
        runs,
        builds,
    });
    report(
        task,
        &format!("git-bayesect at 0.95 ({count} searches)"),
        searches,
    );
}

/// What a machine adds to the noise of each run.
#[derive(Clone, Copy)]
enum Trouble {
    /// For each run, as a share of the level.
    Drift(f64),
    Walk(f64),
    /// Once, at some time in the first 40 runs.
    Shift(f64),
    PerBuild(f64),
    /// The same, while runs on one build have a thirtieth of their usual noise.
    PreciseRuns(f64),
    /// A tenth of all runs, so many in a row. They fail, or take a fifth longer.
    Bursts(f64),
    /// Other work, 40% of the time: runs then take up to this share longer.
    Busy(f64),
    /// The share of a bad commit's builds that have the bug.
    SomeBuilds(f64),
}

/// A metric has 1.5% of noise and steps by 10%. A flaky test goes from failing 1% of the time to
/// 30%.
fn troubled(
    trouble: Trouble,
    is_metric: bool,
    culprit: usize,
    rng: &mut Rng,
) -> impl FnMut(Run) -> f64 {
    let mut runs_to_shift = rng.i32(1..40);
    let mut machine = 1.0;
    let mut luck = 0.0;
    let mut has_bug = true;
    let mut is_in_burst = false;
    let mut is_busy = false;
    let noise = match trouble {
        Trouble::PreciseRuns(_) => 0.0005,
        _ => 0.015,
    };
    move |run| {
        runs_to_shift -= 1;
        match trouble {
            Trouble::Drift(size) => machine += size,
            Trouble::Walk(size) => machine *= (size * normal(rng)).exp(),
            Trouble::Shift(size) if runs_to_shift == 0 => machine += size,
            Trouble::PerBuild(size) | Trouble::PreciseRuns(size) if run.is_cold => {
                luck = size * normal(rng)
            }
            Trouble::Bursts(length) => {
                is_in_burst ^= rng.f64() < 1.0 / length / if is_in_burst { 1.0 } else { 9.0 }
            }
            Trouble::Busy(size) => {
                is_busy ^= rng.f64() < if is_busy { 1.0 / 10.0 } else { 1.0 / 15.0 };
                machine = 1.0 + size * rng.f64() * f64::from(is_busy);
            }
            Trouble::SomeBuilds(share) if run.is_cold => has_bug = rng.f64() < share,
            _ => {}
        }
        let is_bad = has_bug && run.commit >= culprit;
        if is_metric {
            machine
                * (1.0
                    + 0.1 * f64::from(is_bad)
                    + 0.2 * f64::from(is_in_burst)
                    + luck
                    + noise * normal(rng))
        } else {
            f64::from(is_in_burst || rng.f64() < if is_bad { 0.3 } else { 0.01 })
        }
    }
}

fn real_machines() {
    const SIZE: usize = 64;
    println!(
        "| Noise | Right | Wrong | Runs | Builds | Wrong without a culprit \
         |\n|---|---|---|---|---|---|"
    );
    for (name, is_metric, trouble) in TROUBLES.into_iter().filter(|row| is_wanted(row.0)) {
        let (method, max_runs) = if is_metric {
            (Method::Metric, 400)
        } else {
            (Method::Flaky, 1000)
        };
        let plan = Plan {
            max_runs: Some(max_runs),
            ..plan(method)
        };
        let search = |culprit, rng: &mut Rng| {
            let mut test = troubled(trouble, is_metric, culprit, rng);
            search_noisy(&plan, &History::line(SIZE + 1), SLOW, &mut test)
        };
        let with = seeded(|drawn, rng| (1 + drawn % SIZE, search(1 + drawn % SIZE, rng)));
        let without = seeded(|_, rng| search(usize::MAX, rng).culprit.is_some());
        let mean = |sum: usize| sum as f64 / with.len() as f64;
        let right = with
            .iter()
            .filter(|(culprit, found)| found.culprit == Some(*culprit))
            .count();
        let named = with
            .iter()
            .filter(|(_, found)| found.culprit.is_some())
            .count();
        println!(
            "| {name} | {:.1}% | {:.1}% | {:.0} | {:.0} | {:.1}% |",
            100.0 * mean(right),
            100.0 * mean(named - right),
            mean(with.iter().map(|(_, found)| found.cost.runs).sum()),
            mean(with.iter().map(|(_, found)| found.cost.builds).sum()),
            100.0 * mean(without.into_iter().filter(|&is_wrong| is_wrong).count())
        );
    }
}

/// Each with whether it is a metric, or else a flaky test.
const TROUBLES: [(&str, bool, Trouble); 12] = [
    (
        "Metric: the machine slows by 0.5% a run",
        true,
        Trouble::Drift(0.005),
    ),
    (
        "Metric: a random walk of 0.8% a run",
        true,
        Trouble::Walk(0.008),
    ),
    (
        "Metric: the machine slows by 12% at once",
        true,
        Trouble::Shift(0.12),
    ),
    (
        "Metric: builds differ by 2.5%",
        true,
        Trouble::PerBuild(0.025),
    ),
    (
        "Metric: builds differ by 2%, and runs by only 0.05%",
        true,
        Trouble::PreciseRuns(0.02),
    ),
    (
        "Metric: bursts of 12 slow runs",
        true,
        Trouble::Bursts(12.0),
    ),
    (
        "Metric: other work adds up to 60%, in spells",
        true,
        Trouble::Busy(0.6),
    ),
    (
        "Metric: 3 of 4 builds show it",
        true,
        Trouble::SomeBuilds(0.75),
    ),
    (
        "Metric: half of the builds show it",
        true,
        Trouble::SomeBuilds(0.5),
    ),
    ("Flaky: bursts of 12 failures", false, Trouble::Bursts(12.0)),
    (
        "Flaky: 3 of 4 builds show it",
        false,
        Trouble::SomeBuilds(0.75),
    ),
    (
        "Flaky: half of the builds show it",
        false,
        Trouble::SomeBuilds(0.5),
    ),
];

fn planning_time(commits: usize) {
    let history = History::line(commits + 1);
    let mut rng = Rng::with_seed(1);
    let mut run =
        |run: Run| f64::from(rng.f64() < if run.commit > commits / 3 { 0.3 } else { 0.02 });
    let began = Instant::now();
    let runs = search_noisy(&plan(Method::Flaky), &history, 0.0, &mut run)
        .cost
        .runs;
    println!(
        "Planning on {commits} commits: {:.2} ms a run",
        began.elapsed().as_secs_f64() * 1000.0 / runs as f64
    );
}

fn main() {
    real_machines();
    println!();
    println!(
        "| Task | Method | Right | Wrong | Runs | Builds | Cost |\n|---|---|---|---|---|---|---|"
    );
    for rates in [[0.02, 0.3], [0.0, 0.3], [0.1, 0.9], [0.0, 0.1]] {
        let task = format!("{:.0}% to {:.0}%", rates[0] * 100.0, rates[1] * 100.0);
        if !is_wanted(&task) {
            continue;
        }
        let fails = |is_new: bool, rng: &mut Rng| rng.f64() < rates[usize::from(is_new)];
        for (method, runs, allowed) in [
            ("`git bisect run`", 1, 0),
            ("Good if 9 of 10 pass", 10, 1),
            ("Good if 18 of 20 pass", 20, 2),
        ] {
            binary(&task, method, runs, |is_new, rng| {
                (0..runs).filter(|_| fails(is_new, rng)).count() > allowed
            });
        }
        bayesect(&task, rates);
        ours(&task, Method::Flaky, |is_new, rng| {
            f64::from(fails(is_new, rng))
        });
    }
    let measure = |is_new: bool, rng: &mut Rng| {
        (1000.0 + 25.0 * normal(rng)) * if rng.f64() < 0.05 { 3.0 } else { 1.0 }
            + 50.0 * f64::from(is_new)
    };
    let task = "2σ step, 5% outliers";
    if is_wanted(task) {
        binary(
            task,
            "Median of 15 against the known midpoint",
            15,
            |is_new, rng| (0..15).filter(|_| measure(is_new, rng) > 1025.0).count() > 7,
        );
        ours(task, Method::Metric, measure);
    }
    if is_wanted("Planning") {
        println!();
        [1000, 100_000].into_iter().for_each(planning_time);
    }
}
