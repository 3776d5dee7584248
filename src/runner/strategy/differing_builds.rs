//! Notices a test that only seems noisy: its result changes from build to build, and never on one
//! build. Stale output is the usual cause.

use std::collections::HashMap;

use crate::core::{Evidence, Finding, Method, ObservationId};

/// How unlikely it must be that a flaky test changed its result on new builds alone.
const COINCIDENCE: f64 = 0.001;

/// The run that gives it away.
pub fn find(evidence: &Evidence) -> Option<ObservationId> {
    if evidence.plan.method == Method::Metric {
        of_metric(evidence)
    } else {
        of_flaky_test(evidence)
    }
}

/// The run that ends an exact measurement, if it is of a new build and on the other side.
fn of_metric(evidence: &Evidence) -> Option<ObservationId> {
    let mut latest = HashMap::new();
    let mut has_repeated = false;
    for seen in evidence
        .observations()
        .filter(|seen| evidence.is_mark(seen))
    {
        let Finding::Measured(value) = evidence.finding(seen) else {
            continue;
        };
        match latest.insert(seen.commit(), (seen, value)) {
            None => {}
            Some((_, earlier)) if earlier == value => has_repeated = true,
            Some((earlier, _)) => {
                let is_new_build = seen.cost.build_seconds > 0.0;
                let has_crossed = evidence.side(earlier) != evidence.side(seen);
                return (has_repeated && is_new_build && has_crossed).then_some(seen.id);
            }
        }
    }
    None
}

/// The latest run that disagrees with the commit's build before, once too many have for chance.
fn of_flaky_test(evidence: &Evidence) -> Option<ObservationId> {
    let mut builds_of = HashMap::<_, Vec<_>>::new();
    let mut repeats = 0.0;
    let mut rebuilds = 0.0;
    let mut changes = Vec::new();
    for seen in evidence
        .observations()
        .filter(|seen| evidence.is_mark(seen))
    {
        let Some(side) = evidence.side(seen) else {
            continue;
        };
        let builds = builds_of.entry(seen.commit()).or_default();
        let Some(&last) = builds.last() else {
            builds.push(side);
            continue;
        };
        repeats += 1.0;
        if seen.cost.build_seconds > 0.0 {
            rebuilds += 1.0;
            changes.extend((side != last).then_some(seen.id));
            builds.push(side);
        } else {
            // Each job may still hold a build of its own.
            let held = builds.len().saturating_sub(evidence.plan.jobs);
            if !builds[held..].contains(&side) {
                return None;
            }
        }
    }
    let chance = f64::powf(rebuilds / repeats, changes.len() as f64);
    changes.pop().filter(|_| chance < COINCIDENCE)
}
