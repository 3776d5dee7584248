//! Where to look for a good commit when nobody knows one.

use super::{Node, Search};

const DAY: i64 = 24 * 60 * 60;

/// 1 day, 3 days, 1 week, 2 weeks, 1 month, and doubling from there.
fn ages() -> impl Iterator<Item = i64> {
    [1, 3, 7, 14]
        .into_iter()
        .chain((0..20).map(|doublings| 30 << doublings))
        .map(|days| days * DAY)
}

impl Search<'_> {
    /// The graph is a line, and `times` are its dates. Once the first commit has been tried, the
    /// planner comes back from there toward newer ones.
    pub fn next_older(&self, times: &[i64]) -> Option<Node> {
        let newest = times[times.len() - 1];
        let oldest_tried = self
            .untestable
            .ones()
            .next()
            .map_or(self.tip, |node| node.min(self.tip));
        let older = || (0..oldest_tried).rev().filter(|&node| self.is_open(node));
        let age = ages().find(|age| newest - age < times[oldest_tried]);
        let step = age.and_then(|age| older().find(|&node| times[node] <= newest - age));
        step.or_else(|| older().next_back()).or_else(|| self.next())
    }
}
