//! From a graph and verdicts to the next commit to test. No I/O, and nothing from the rest of the
//! program.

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

/// Before the change, or from it on.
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

/// What the verdicts so far leave open.
#[derive(Clone)]
pub struct Search<'g> {
    graph: &'g Graph,
    /// The oldest commit known to have the change. All other candidates are its ancestors.
    pub tip: Node,
    pub candidates: Nodes,
    pub untestable: Nodes,
    /// Never to be tested, which says nothing about their neighbours.
    pub excluded: Nodes,
    /// The marks that narrowed the candidates, in order.
    pub steps: Vec<(Node, Side)>,
    /// Where to look first.
    pub focus: Option<&'g Nodes>,
    /// While one of these is worth trying, no other commit is.
    pub preferred: Option<&'g Nodes>,
    pub guide: Option<clues::Guide<'g>>,
    /// Presume no commit broken.
    pub exhaustive: bool,
    /// The commit before the candidates may be as broken as any of them.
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

    /// A mark that contradicts earlier ones is passed over, as it is in git.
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

    /// Whether a verdict on `node` is still missing and possible.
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
