//! Detects a test that only seems noisy: its result changes from build to build, but never between
//! runs on one build. Stale output is the usual cause.

use std::collections::HashMap;

use crate::core::{Case, Finding, Method, ObservationId};

/// Builds are taken to differ if the probability that a flaky test would change its result only on
/// new builds is below this.
const COINCIDENCE: f64 = 0.001;

/// Returns the run which shows that builds differ, if there is one.
pub fn find(case: &Case) -> Option<ObservationId> {
    if case.plan.method == Method::Metric {
        of_metric(case)
    } else {
        of_flaky_test(case)
    }
}

/// Finds the first run whose value differs from the previous value of its commit. It is returned
/// only if values repeated exactly until then, and the run is on a new build and on the other side.
fn of_metric(case: &Case) -> Option<ObservationId> {
    let mut latest = HashMap::new();
    let mut has_repeated = false;
    for seen in case.marks() {
        let Finding::Measured(value) = case.finding(seen) else {
            continue;
        };
        match latest.insert(seen.commit(), (seen, value)) {
            None => {}
            Some((_, earlier)) if earlier == value => has_repeated = true,
            Some((earlier, _)) => {
                let is_new_build = seen.build != earlier.build;
                let has_crossed = case.side(earlier) != case.side(seen);
                return (has_repeated && is_new_build && has_crossed).then_some(seen.id);
            }
        }
    }
    None
}

/// Returns the latest run that disagrees with the previous build of its commit, once there are too
/// many such runs to be chance.
fn of_flaky_test(case: &Case) -> Option<ObservationId> {
    let mut last_of = HashMap::new();
    let mut side_of_build = HashMap::new();
    let mut repeats = 0.0;
    let mut rebuilds = 0.0;
    let mut changes = Vec::new();
    for seen in case.marks() {
        let Some(side) = case.side(seen) else {
            continue;
        };
        let on_this_build = side_of_build.insert(seen.build, side);
        if on_this_build == Some(side.other()) {
            return None;
        }
        if let Some(last) = last_of.insert(seen.commit(), side) {
            repeats += 1.0;
            if on_this_build.is_none() {
                rebuilds += 1.0;
                changes.extend((side != last).then_some(seen.id));
            }
        }
    }
    let chance = f64::powf(rebuilds / repeats, changes.len() as f64);
    changes.pop().filter(|_| chance < COINCIDENCE)
}
