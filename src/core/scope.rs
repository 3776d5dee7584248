//! The part of the range that is still searched, after proofs have left some of it out.

use super::search::{Node, Nodes, Side};
use super::{CommitId, NewTest, Notes, Range};

#[derive(Debug, Clone, PartialEq)]
pub enum Cut {
    /// Merged history that has its own root commit is left out.
    Imported,
    /// `commit` is on `side`, whatever was seen beyond it, and replaces the end on that side.
    Beyond { commit: CommitId, side: Side },
    /// `origin` has the change, but its `good_descendants` no longer do. The commits that descend
    /// from `origin` and from none of the `good_descendants` are left out.
    Branch {
        origin: CommitId,
        good_descendants: Vec<CommitId>,
    },
    /// A merge inherits the change from this parent. The parent replaces the new end, and earlier
    /// cuts no longer apply.
    Follow(CommitId),
}

#[derive(Default)]
pub struct Scope {
    pub nodes: Nodes,
    /// The new end, or the commit that has taken its place.
    pub tip: Node,
    /// The commits that have replaced an end, in the order in which they did so.
    pub anchors: Vec<(Node, Side)>,
    /// The commits that are left out because their results say nothing about the commits that they
    /// are merged into.
    pub set_aside: Nodes,
    /// The tests that are copied into older commits, oldest first. Each is paired with the commits
    /// that already have it.
    pub laid_tests: Vec<(NewTest, Nodes)>,
    /// The commit whose test was last withdrawn, and the commits that contain it.
    pub withdrawn_test: Option<(Nodes, Nodes)>,
}

impl Scope {
    pub fn new(range: &Range, notes: &Notes) -> Self {
        let graph = &range.graph;
        let mut anchors = Vec::new();
        let mut set_aside = graph.none();
        for cut in &notes.cuts {
            match cut {
                Cut::Imported if range.seeks_old_end() => {}
                Cut::Imported => set_aside.extend(graph.native().zeroes()),
                Cut::Beyond { commit, side } => {
                    anchors.extend(range.node(commit).map(|node| (node, *side)))
                }
                Cut::Branch {
                    origin,
                    good_descendants,
                } => set_aside.union_with(&range.heirs(origin, good_descendants)),
                Cut::Follow(commit) => {
                    anchors = Vec::from_iter(range.node(commit).map(|node| (node, Side::New)));
                    set_aside.clear();
                }
            }
        }
        let mut nodes = graph.all();
        let mut tip = graph.len() - 1;
        for &(node, side) in &anchors {
            match side {
                Side::Old => nodes.difference_with(&graph.ancestors(node)),
                Side::New => {
                    nodes.intersect_with(&graph.ancestors(node));
                    tip = node;
                }
            }
        }
        // A resumed run may have a different new end than the cuts were made for. That end must
        // stay in the search.
        set_aside.remove(tip);
        nodes.difference_with(&set_aside);
        // A test added outside the range is ignored, because no commit of the range lacks it.
        let heirs = |commit: &CommitId| {
            range.node(commit)?;
            Some(range.descendants_of(std::slice::from_ref(commit)))
        };
        let laid = notes.laid_tests.iter();
        let mut laid_tests: Vec<_> = laid
            .filter_map(|test| Some((test.clone(), heirs(&test.commit)?)))
            .collect();
        laid_tests.sort_by_key(|(test, _)| range.node(&test.commit));
        let withdrawn = notes.withdrawn_tests.last();
        Self {
            laid_tests,
            withdrawn_test: withdrawn
                .and_then(|commit| Some((range.nodes_of([commit]), heirs(commit)?))),
            nodes,
            tip,
            anchors,
            set_aside,
        }
    }
}
