//! The noisy search, with the real runner and made-up probes.

use bisect_driver::for_tests::{Method, Plan};
use fastrand::Rng;

use crate::harness::{self, History, Run, normal, search_noisy};

fn plan(method: Method, confidence: f64, max_runs: usize) -> Plan {
    Plan {
        confidence,
        max_runs: Some(max_runs),
        ..harness::plan(method)
    }
}

const COMMITS: usize = 40;

/// The last commit merges every open branch.
fn tangle(rng: &mut Rng) -> Vec<Vec<usize>> {
    let mut all = vec![vec![]];
    for number in 1..COMMITS {
        let count = 1 + usize::from(rng.u8(..4) == 0);
        let mut parents: Vec<_> = (0..count)
            .map(|_| rng.usize(number.saturating_sub(5)..number))
            .collect();
        parents.dedup();
        all.push(parents);
    }
    let tips = (0..COMMITS)
        .filter(|number| !all.iter().any(|parents| parents.contains(number)))
        .collect();
    all.push(tips);
    all
}

/// Of `searches`, how many name a wrong commit and how many none. `test` is told if the commit has
/// the change.
fn errors(
    searches: usize,
    method: Method,
    test: impl Fn(bool, bool, &mut Rng) -> f64,
) -> (usize, usize) {
    let mut rng = Rng::with_seed(4);
    let mut wrong = 0;
    let mut missing = 0;
    for _ in 0..searches {
        let parents = tangle(&mut rng);
        let culprit = rng.usize(1..=COMMITS);
        let build = f64::from(rng.u8(..10));
        let mut is_new: Vec<bool> = Vec::new();
        for (number, own) in parents.iter().enumerate() {
            is_new.push(number == culprit || own.iter().any(|&parent| is_new[parent]));
        }
        let mut run = |run: Run| test(is_new[run.commit], run.is_cold, &mut rng);
        match search_noisy(
            &plan(method, 0.9, 500),
            &History::new(parents),
            build,
            &mut run,
        )
        .culprit
        {
            Some(named) => wrong += usize::from(named != culprit),
            None => missing += 1,
        }
    }
    (wrong, missing)
}

/// Six of sixty is the claim, and ten lies two standard errors above it.
#[track_caller]
fn assert_calibrated((wrong, missing): (usize, usize)) {
    assert!(wrong + missing <= 10, "{wrong} wrong, {missing} missing");
}

#[test]
fn flaky_answers_are_right_as_often_as_they_claim() {
    assert_calibrated(errors(60, Method::Flaky, |is_new, _, rng| {
        f64::from(rng.f64() < if is_new { 0.5 } else { 0.05 })
    }));
}

#[test]
fn measured_answers_are_right_as_often_as_they_claim() {
    assert_calibrated(errors(60, Method::Metric, |is_new, is_cold, rng| {
        let outlier = if rng.f64() < 0.05 { 3.0 } else { 1.0 };
        (100.0 + normal(rng) + 3.0 * f64::from(is_new) + 8.0 * f64::from(is_cold)) * outlier
    }));
}

#[test]
fn slow_builds_are_seldom_spent_on_the_ends_again() {
    let history = History::line(101);
    let mut rng = Rng::with_seed(6);
    let mut builds_of_ends = 0;
    for culprit in (10..90).step_by(4) {
        let mut run = |run: Run| {
            builds_of_ends += usize::from(run.is_cold && [0, 100].contains(&run.commit));
            f64::from(rng.f64() < if run.commit >= culprit { 0.3 } else { 0.02 })
        };
        search_noisy(&plan(Method::Flaky, 0.9, 500), &history, 20.0, &mut run);
    }
    assert!(builds_of_ends <= 43, "{builds_of_ends} in 20 searches");
}

#[test]
fn the_proof_builds_the_parent_and_the_suspect_anew_in_turn() {
    let mut builds = Vec::new();
    let mut run = |run: Run| {
        builds.extend(run.is_cold.then_some(run.commit));
        f64::from(run.commit >= 7)
    };
    let searched = search_noisy(
        &plan(Method::Flaky, 0.99, 500),
        &History::line(17),
        20.0,
        &mut run,
    );
    assert_eq!(
        (searched.culprit, searched.cost.builds),
        (Some(7), builds.len())
    );
    assert!(builds.ends_with(&[6, 7, 6, 7]), "{builds:?}");
}

#[test]
fn pure_noise_has_no_culprit() {
    assert!(errors(10, Method::Metric, |_, _, rng| normal(rng)).1 >= 9);
}

/// How many of 20 searches name the culprit, and how many another commit. `test` is told the run,
/// and if its commit has the change.
fn on_a_real_machine<T: FnMut(&Run, bool, &mut Rng) -> f64>(
    method: Method,
    has_culprit: bool,
    machine: impl Fn() -> T,
) -> (usize, usize) {
    let history = History::line(33);
    let mut rng = Rng::with_seed(8);
    let (mut right, mut wrong) = (0, 0);
    for _ in 0..20 {
        let culprit = if has_culprit {
            rng.usize(1..33)
        } else {
            usize::MAX
        };
        let mut test = machine();
        let limit = if method == Method::Flaky { 600 } else { 80 };
        let named = search_noisy(&plan(method, 0.99, limit), &history, 20.0, &mut |run| {
            test(&run, run.commit >= culprit, &mut rng)
        })
        .culprit;
        right += usize::from(named == Some(culprit));
        wrong += usize::from(named.is_some_and(|named| named != culprit));
    }
    (right, wrong)
}

#[test]
fn drift_and_builds_that_differ_frame_no_commit() {
    for (drift, per_build) in [(0.3, 0.0), (0.0, 3.0)] {
        let machine = || {
            let (mut level, mut luck) = (100.0, 0.0);
            move |run: &Run, is_new: bool, rng: &mut Rng| {
                level += drift;
                luck = if run.is_cold {
                    per_build * normal(rng)
                } else {
                    luck
                };
                level + luck + 1.5 * normal(rng) + 10.0 * f64::from(is_new)
            }
        };
        assert!(matches!(
            on_a_real_machine(Method::Metric, true, machine),
            (17.., 0)
        ));
        // At 99%, one of twenty may be wrong by chance.
        assert!(matches!(
            on_a_real_machine(Method::Metric, false, machine),
            (0, ..=1)
        ));
    }
}

#[test]
fn bursts_of_failures_frame_no_commit() {
    let machine = || {
        let mut is_down = false;
        move |_: &Run, is_new: bool, rng: &mut Rng| {
            is_down = rng.f64() < if is_down { 0.875 } else { 0.014 };
            f64::from(is_down || is_new && rng.f64() < 0.3)
        }
    };
    assert!(matches!(
        on_a_real_machine(Method::Flaky, true, machine),
        (17.., 0)
    ));
}

#[test]
fn builds_that_differ_far_more_than_runs_frame_no_commit() {
    let machine = || {
        let mut luck = 0.0;
        move |run: &Run, _, rng: &mut Rng| {
            if run.is_cold {
                luck = 3.0 * normal(rng);
            }
            100.0 + luck + 0.03 * normal(rng)
        }
    };
    let (_, wrong) = on_a_real_machine(Method::Metric, false, machine);
    assert!(wrong <= 1, "{wrong} of 20");
}
