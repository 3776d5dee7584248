//! Untestable commits tend to come in consecutive stretches. This module uses the commits tried so
//! far to estimate whether their neighbours can be tested.

use super::{Graph, Node, Nodes, Search};

/// If one commit of a stretch is known, the stretch continues for this many more half of the time.
const TYPICAL_LENGTH: f64 = 3.0;
/// The chance of hitting an unrelated broken commit.
const BACKGROUND: f64 = 0.1;
/// A stretch shorter than this is tried in full.
const SHORT: u32 = 20;

/// The distances, in commits, to what is known in one direction from a commit.
#[derive(Clone, Copy)]
struct View {
    testable: u32,
    /// The distances to the nearest and the farthest untestable commit before the testable one.
    broken: Option<(u32, u32)>,
}

impl View {
    const EDGE: Self = Self {
        testable: 1,
        broken: None,
    };
    const FAR: Self = Self {
        testable: u32::MAX / 4,
        broken: None,
    };

    /// The view from one commit further away. `is_broken` describes the commit that is stepped
    /// over.
    fn past(self, is_broken: bool) -> Self {
        let broken = self.broken.map(|(near, far)| (near + 1, far + 1));
        let broken = if is_broken {
            Some((1, broken.map_or(1, |(_, far)| far)))
        } else {
            broken
        };
        Self {
            testable: self.testable + 1,
            broken,
        }
    }

    fn nearest(&self) -> u32 {
        self.broken.map_or(self.testable, |(near, _)| near)
    }

    /// The probability that the stretch extends `steps` beyond its known end. A stretch that is
    /// already long is expected to extend further.
    fn survival(&self, steps: u32) -> f64 {
        let scale = TYPICAL_LENGTH
            + self
                .broken
                .map_or(0.0, |(near, far)| f64::from(far - near) / 4.0);
        scale / (scale + f64::from(steps))
    }
}

pub struct Stretches {
    /// For each commit, the views toward its parents and toward its children. The list is empty if
    /// no candidate is untestable.
    views: Vec<[View; 2]>,
}

impl Stretches {
    pub fn of(search: &Search) -> Self {
        let below = if search.lacks_old_end {
            View::FAR.past(true)
        } else {
            View::EDGE
        };
        Self::above(
            below,
            search.graph,
            &search.candidates,
            &search.untestable,
            &search.graph.none(),
        )
    }

    /// Assumes that the newest of the `candidates`, the commits outside them and the `tested`
    /// commits are all testable.
    pub fn new(graph: &Graph, candidates: &Nodes, untestable: &Nodes, tested: &Nodes) -> Self {
        Self::above(View::EDGE, graph, candidates, untestable, tested)
    }

    /// `below` is the view from the oldest candidates toward their parents.
    fn above(
        below: View,
        graph: &Graph,
        candidates: &Nodes,
        untestable: &Nodes,
        tested: &Nodes,
    ) -> Self {
        let Some(tip) = candidates
            .maximum()
            .filter(|_| !untestable.is_disjoint(candidates))
        else {
            return Self { views: Vec::new() };
        };
        let mut views = vec![[View::EDGE, View::FAR]; tip + 1];
        let inside = |node| {
            graph
                .parents(node)
                .iter()
                .copied()
                .filter(|&parent| candidates[parent])
        };
        let past = |node: Node, view: View| {
            if node == tip || tested[node] {
                View::EDGE
            } else {
                view.past(untestable[node])
            }
        };
        for node in candidates.ones() {
            let seen = inside(node).map(|parent| past(parent, views[parent][0]));
            views[node][0] = seen.min_by_key(View::nearest).unwrap_or(below);
        }
        for node in candidates.ones().rev() {
            let seen = past(node, views[node][1]);
            for parent in inside(node) {
                views[parent][1] = std::cmp::min_by_key(views[parent][1], seen, View::nearest);
            }
        }
        tested.ones().for_each(|node| views[node] = [View::EDGE; 2]);
        Self { views }
    }

    pub fn chance_testable(&self, node: Node) -> f64 {
        let Some([back, ahead]) = self.views.get(node) else {
            return 1.0;
        };
        let gap = back.nearest() + ahead.nearest();
        let reaches = |view: &View| {
            let ends_in_gap = 1.0 - view.survival(gap);
            view.broken.map_or(0.0, |(near, _)| {
                (view.survival(near) - view.survival(gap)) / ends_in_gap
            })
        };
        let spans = if back.broken.and(ahead.broken).is_some() {
            back.survival(gap).max(ahead.survival(gap))
        } else {
            0.0
        };
        BACKGROUND / (BACKGROUND + spans) * (1.0 - reaches(back)) * (1.0 - reaches(ahead))
    }

    /// Whether `node` lies in a long stretch, between two untestable commits that are close enough
    /// together to assume that it is untestable too.
    pub fn presumes_broken(&self, node: Node) -> bool {
        let Some([back, ahead]) = self.views.get(node) else {
            return false;
        };
        let Some(((behind, first), (before, last))) = back.broken.zip(ahead.broken) else {
            return false;
        };
        let untried = u64::from(behind + before - 1);
        let length = u64::from(first + last + 1);
        untried <= (length * length / u64::from(SHORT * SHORT)).min(length / 4)
    }
}
