//! Chooses the next commit to test from a graph and verdicts. This module does no I/O and uses
//! nothing from the rest of the program.

pub mod clues;
mod graph;
mod minimise;
pub mod noisy;
mod planner;
mod stretches;
#[cfg(test)]
mod tests;

pub use graph::{Graph, Node, Nodes};
pub use minimise::minimise;
pub use stretches::Stretches;

/// `Old` is before the change. `New` is the commit that makes the change, and its descendants.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Side {
    Old,
    New,
}

impl Side {
    pub fn other(self) -> Self {
        match self {
            Self::Old => Self::New,
            Self::New => Self::Old,
        }
    }
}

/// The state of a bisection: which commits may still be the culprit, given the verdicts so far.
#[derive(Clone)]
pub struct Search<'g> {
    graph: &'g Graph,
    /// The oldest commit known to have the change. All other candidates are its ancestors.
    pub tip: Node,
    pub candidates: Nodes,
    pub untestable: Nodes,
    /// Commits that must never be tested. Unlike `untestable`, they do not suggest that their
    /// neighbours are broken.
    pub excluded: Nodes,
    /// The marks that narrowed the candidates, in order.
    pub steps: Vec<(Node, Side)>,
    /// The commits to suspect first.
    pub focus: Option<&'g Nodes>,
    /// Commits that are cheap to test. While one of them is worth trying, no other commit is
    /// chosen.
    pub preferred: Option<&'g Nodes>,
    pub guide: Option<clues::Guide<'g>>,
    /// Whether to try every commit, even one that lies inside a stretch of untestable commits.
    pub exhaustive: bool,
    /// Whether no testable old end is known, so that the commit before the candidates may be
    /// untestable too.
    pub lacks_old_end: bool,
}

impl<'g> Search<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        let candidates = graph.all();
        Self {
            graph,
            tip: graph.len() - 1,
            candidates,
            untestable: graph.none(),
            excluded: graph.none(),
            steps: Vec::new(),
            focus: None,
            preferred: None,
            guide: None,
            exhaustive: false,
            lacks_old_end: false,
        }
    }

    /// Records that `node` is on `side`. As in git, a mark that contradicts earlier ones is
    /// ignored.
    pub fn mark(&mut self, node: Node, side: Side) {
        self.untestable.remove(node);
        if node == self.tip || side == Side::New && !self.candidates[node] {
            return;
        }
        let ancestors = self.graph.ancestors(node);
        match side {
            Side::New => {
                self.candidates.intersect_with(&ancestors);
                self.tip = node;
            }
            Side::Old if ancestors[self.tip] || self.candidates.is_disjoint(&ancestors) => return,
            Side::Old => {
                self.candidates.difference_with(&ancestors);
                self.lacks_old_end = false;
            }
        }
        self.steps.push((node, side));
    }

    pub fn remaining(&self) -> usize {
        self.candidates.count_ones(..)
    }

    /// Whether `node` is a candidate that has no verdict yet and may still be tested.
    pub fn is_open(&self, node: Node) -> bool {
        self.candidates[node] && node != self.tip && !self.untestable[node] && !self.excluded[node]
    }

    pub fn has_open_focus(&self) -> bool {
        self.focus
            .unwrap_or(&self.candidates)
            .ones()
            .any(|node| self.is_open(node))
    }
}
