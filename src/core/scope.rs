//! The part of the range that is still searched, after the verifier has left some of it out.

use serde::{Deserialize, Serialize};

use super::{CommitId, Range};
use crate::core::search::{Node, Nodes, Side};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cut {
    /// History with a root of its own.
    Imported,
    /// `commit` is on `side` whatever was seen beyond it, and takes the place of that end.
    Beyond { commit: CommitId, side: Side },
    /// What descends from `first`, whose `parent` has the change already, and from none of the
    /// `vouchers`.
    Branch {
        first: CommitId,
        parent: CommitId,
        vouchers: Vec<CommitId>,
    },
}

#[derive(Default)]
pub struct Scope {
    pub cuts: Vec<Cut>,
    pub nodes: Nodes,
    /// These say nothing about the commits that they are merged into.
    pub set_aside: Nodes,
}

impl Scope {
    pub fn new(range: &Range, cuts: Vec<Cut>) -> Self {
        let graph = &range.graph;
        let mut scope = Self {
            cuts,
            nodes: graph.all(),
            set_aside: graph.none(),
        };
        for (node, side) in scope.anchors(range) {
            match side {
                Side::Old => scope.nodes.difference_with(&graph.ancestors(node)),
                Side::New => scope.nodes.intersect_with(&graph.ancestors(node)),
            }
        }
        for cut in &scope.cuts {
            match cut {
                Cut::Imported if !range.seeks_old_end() => {
                    scope.set_aside.extend(graph.native().zeroes())
                }
                Cut::Branch {
                    first, vouchers, ..
                } => {
                    let vouched = range.descendants_of(vouchers);
                    scope.set_aside.extend(
                        range
                            .descendants_of(std::slice::from_ref(first))
                            .difference(&vouched),
                    );
                }
                Cut::Imported | Cut::Beyond { .. } => {}
            }
        }
        scope.nodes.difference_with(&scope.set_aside);
        scope
    }

    /// The commits that have taken an end's place, in the order in which they did.
    pub fn anchors(&self, range: &Range) -> Vec<(Node, Side)> {
        let anchor = |cut: &Cut| match cut {
            Cut::Beyond { commit, side } => Some((range.node(commit)?, *side)),
            Cut::Imported | Cut::Branch { .. } => None,
        };
        self.cuts.iter().filter_map(anchor).collect()
    }

    pub fn is_set_aside(&self, range: &Range, commit: &CommitId) -> bool {
        range.node(commit).is_some_and(|node| self.set_aside[node])
            || self
                .cuts
                .iter()
                .any(|cut| matches!(cut, Cut::Branch { parent, .. } if parent == commit))
    }
}
