//! The commits between the endpoints.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::CommitId;
use crate::core::search::{Graph, Node, Nodes, Side};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound(serialize = "Name: Serialize + Clone"))]
pub struct Ends<Name = CommitId> {
    pub old: OldEnd<Name>,
    pub new: Name,
}

impl Ends {
    pub fn on(&self, side: Side) -> &[CommitId] {
        match side {
            Side::Old => self.old.known(),
            Side::New => std::slice::from_ref(&self.new),
        }
    }
}

/// It is stored as a list, which is empty while the end is sought.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(
    from = "Vec<Name>",
    into = "Vec<Name>",
    bound(serialize = "Name: Serialize + Clone")
)]
pub enum OldEnd<Name> {
    Known(Vec<Name>),
    Sought,
}

impl<Name> OldEnd<Name> {
    pub fn known(&self) -> &[Name] {
        match self {
            Self::Known(names) => names,
            Self::Sought => &[],
        }
    }
}

impl<Name> From<Vec<Name>> for OldEnd<Name> {
    fn from(names: Vec<Name>) -> Self {
        if names.is_empty() {
            Self::Sought
        } else {
            Self::Known(names)
        }
    }
}

impl<Name: Clone> From<OldEnd<Name>> for Vec<Name> {
    fn from(end: OldEnd<Name>) -> Self {
        end.known().to_vec()
    }
}

/// While the old end is sought, it is the whole line of first parents.
#[derive(Clone)]
pub struct Range {
    pub ends: Ends,
    /// Where the new end's history leaves the old ends': an old end itself, or a merge base.
    pub bases: Vec<CommitId>,
    /// For each commit just outside the range, its children.
    pub children: HashMap<CommitId, Vec<Node>>,
    pub graph: Graph,
    pub ids: Vec<CommitId>,
    pub nodes: HashMap<CommitId, Node>,
    /// The commits' dates, in seconds since 1970.
    pub times: Vec<i64>,
    pub subjects: Vec<Box<str>>,
    /// For each commit or base whose tree another has too, a number for that tree.
    pub twins: HashMap<CommitId, usize>,
    /// The commits that touch the user's paths.
    pub focus: Option<Nodes>,
    /// What `--skip` names, in the range or not.
    pub skipped: HashSet<CommitId>,
}

impl Range {
    pub fn seeks_old_end(&self) -> bool {
        self.ends.old == OldEnd::Sought
    }

    pub fn node(&self, id: &CommitId) -> Option<Node> {
        self.nodes.get(id).copied()
    }

    pub fn nodes_of<'a>(&self, ids: impl IntoIterator<Item = &'a CommitId>) -> Nodes {
        let mut set = self.graph.none();
        set.extend(ids.into_iter().filter_map(|id| self.node(id)));
        set
    }

    /// These commits, in the range or just outside it, and all that contain one of them.
    pub fn descendants_of(&self, ids: &[CommitId]) -> Nodes {
        let mut first = self.nodes_of(ids);
        first.extend(
            ids.iter()
                .filter_map(|id| self.children.get(id))
                .flatten()
                .copied(),
        );
        self.graph.descendants(first)
    }

    /// Oldest first.
    pub fn ids_of(&self, nodes: &Nodes) -> Vec<CommitId> {
        nodes.ones().map(|node| self.ids[node].clone()).collect()
    }

    pub fn merge_bases(&self) -> impl Iterator<Item = &CommitId> {
        self.bases
            .iter()
            .filter(|base| !self.ends.old.known().contains(base))
    }
}

/// The commits that are left at some moment.
#[derive(Clone, Copy, Default)]
pub struct Window {
    pub first: Node,
    pub last: Node,
    pub count: usize,
}

impl Window {
    /// `nodes` ascend.
    pub fn of(nodes: impl IntoIterator<Item = Node>) -> Self {
        let widen = |window: Self, node| Self {
            first: if window.count == 0 {
                node
            } else {
                window.first
            },
            last: node,
            count: window.count + 1,
        };
        nodes.into_iter().fold(Self::default(), widen)
    }
}
