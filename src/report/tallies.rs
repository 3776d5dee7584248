//! The runs of a noisy search, added up for each commit.

use std::collections::BTreeMap;

use super::{format, observations};
use crate::core::search::Node;
use crate::core::search::noisy::median;
use crate::core::{Case, CommitId, Finding, Observation};

pub struct Tally<'a> {
    pub commit: &'a CommitId,
    pub subject: String,
    /// `None` for a commit outside the range, such as an old end.
    pub node: Option<Node>,
    pub passes: usize,
    pub runs: usize,
    pub values: Vec<f64>,
}

/// Adds up `probes` for each commit, oldest commit first.
pub fn tallies<'a>(case: &Case, probes: impl Iterator<Item = &'a Observation>) -> Vec<Tally<'a>> {
    let mut all = BTreeMap::new();
    for probe in probes.filter(|probe| case.side(probe).is_some()) {
        let commit = probe.commit();
        let node = case.range.node(probe.commit());
        let empty = Tally {
            commit,
            subject: observations::label(&probe.label),
            node,
            passes: 0,
            runs: 0,
            values: Vec::new(),
        };
        let tally = all.entry((node, commit)).or_insert(empty);
        tally.passes += probe.passes(&case.plan.steps);
        tally.runs += probe.cost.runs;
        if let Finding::Measured(value) = case.finding(probe) {
            tally.values.push(value);
        }
    }
    all.into_values().collect()
}

impl std::fmt::Display for Tally<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match median(self.values.iter().copied()) {
            Some(middle) => write!(
                f,
                "median {} of {}",
                format::number(middle),
                format::count(self.runs, "run")
            ),
            None => write!(f, "{} of {} passed", self.passes, self.runs),
        }
    }
}
