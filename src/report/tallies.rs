//! The runs of a noisy search, added up for each commit.

use std::collections::BTreeMap;

use crate::case::Case;
use crate::git::Oid;
use crate::probe::{Finding, Probe};
use crate::search::Node;
use crate::search::noisy::median;
use crate::text;

pub struct Tally<'a> {
    pub commit: &'a Oid,
    pub subject: &'a str,
    /// `None` for an old end.
    pub node: Option<Node>,
    pub passes: usize,
    pub runs: usize,
    pub values: Vec<f64>,
}

/// Oldest first.
pub fn tallies<'a>(case: &Case, probes: impl Iterator<Item = &'a Probe>) -> Vec<Tally<'a>> {
    let mut all = BTreeMap::new();
    for probe in probes.filter(|probe| case.side(probe).is_some()) {
        let (commit, node) = (&probe.commit, case.range.node(&probe.commit));
        let empty = Tally { commit, subject: &probe.subject, node, passes: 0, runs: 0, values: Vec::new() };
        let tally = all.entry((node, commit)).or_insert(empty);
        (tally.passes, tally.runs) = (tally.passes + probe.passes, tally.runs + probe.cost.runs);
        if let Finding::Measured(value) = probe.finding {
            tally.values.push(value);
        }
    }
    all.into_values().collect()
}

impl std::fmt::Display for Tally<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match median(self.values.iter().copied()) {
            Some(middle) => write!(f, "median {} of {}", text::number(middle), text::count(self.runs, "run")),
            None => write!(f, "{} of {} passed", self.passes, self.runs),
        }
    }
}
