//! The commits between the endpoints.

use std::collections::{BTreeSet, HashMap, HashSet};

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

/// The old end of the range. It is stored as a list, which is empty while the end is being sought.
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

/// The commits to search. While the old end is being sought, the range is the whole first-parent
/// history of the new end.
#[derive(Clone)]
pub struct Range {
    pub ends: Ends,
    /// The commits at which the new end's history diverges from the old ends'. Each is an old end
    /// or a merge base.
    pub bases: Vec<CommitId>,
    /// For each commit just outside the range, its children.
    pub children: HashMap<CommitId, Vec<Node>>,
    pub graph: Graph,
    pub ids: Vec<CommitId>,
    pub nodes: HashMap<CommitId, Node>,
    /// The commits' dates, in seconds since 1970.
    pub times: Vec<i64>,
    pub subjects: Vec<Box<str>>,
    /// Maps each commit or base that shares its tree with another to a number for that tree.
    pub same_tree: HashMap<CommitId, usize>,
    /// The commits that touch the user's paths.
    pub focus: Option<Nodes>,
    /// The commits that are cheap to test.
    pub preferred: Nodes,
    /// The commits that `--skip` names, whether or not they are in the range.
    pub skipped: HashSet<CommitId>,
    /// Whether the clone lacks the parents of the oldest commit.
    pub is_shallow: bool,
}

/// One commit of a range, or one value of a list.
pub struct Member {
    pub id: CommitId,
    pub parents: Vec<CommitId>,
    /// The committer's date, in seconds since 1970.
    pub time: i64,
    pub subject: Box<str>,
}

impl Range {
    /// Parents come before their children in `members`, and the new end is the last.
    pub fn new(ends: Ends, members: impl IntoIterator<Item = Member>) -> Self {
        let mut range = Self {
            bases: ends.old.known().to_vec(),
            ends,
            children: HashMap::new(),
            graph: Graph::default(),
            ids: Vec::new(),
            nodes: HashMap::new(),
            times: Vec::new(),
            subjects: Vec::new(),
            same_tree: HashMap::new(),
            focus: None,
            preferred: Nodes::new(),
            skipped: HashSet::new(),
            is_shallow: false,
        };
        for (node, member) in members.into_iter().enumerate() {
            let (inside, outside): (Vec<_>, Vec<_>) = member
                .parents
                .into_iter()
                .partition(|id| range.nodes.contains_key(id));
            range.graph.push(
                inside.iter().map(|parent| range.nodes[parent]),
                !outside.is_empty(),
            );
            for parent in outside {
                range.children.entry(parent).or_default().push(node);
            }
            range.nodes.insert(member.id.clone(), node);
            range.ids.push(member.id);
            range.times.push(member.time);
            range.subjects.push(member.subject);
        }
        range
    }

    /// Makes a linear range from two or more `values`. Each value acts as a commit whose parent is
    /// the value before it.
    pub fn of_values(values: &[CommitId]) -> Self {
        let ends = Ends {
            old: OldEnd::Known(values[..1].to_vec()),
            new: values[values.len() - 1].clone(),
        };
        let member = |pair: &[CommitId]| Member {
            id: pair[1].clone(),
            parents: pair[..1].to_vec(),
            time: 0,
            subject: Box::default(),
        };
        Self::new(ends, values.windows(2).map(member))
    }

    /// The parents of these commits that are not among them, in the range or just outside it.
    pub fn parents_of(&self, nodes: &Nodes) -> Vec<&CommitId> {
        let inside = nodes.ones().flat_map(|node| self.graph.parents(node));
        let inside = inside
            .filter(|&&parent| !nodes[parent])
            .map(|&parent| &self.ids[parent]);
        let has_child =
            |(_, children): &(&CommitId, &Vec<Node>)| children.iter().any(|&child| nodes[child]);
        let outside: BTreeSet<_> = self
            .children
            .iter()
            .filter(has_child)
            .map(|(parent, _)| parent)
            .collect();
        let mut seen = HashSet::new();
        inside
            .chain(outside)
            .filter(|parent| seen.insert(*parent))
            .collect()
    }

    /// The commits that have one of `ids` as a parent.
    pub fn children_of(&self, ids: &[CommitId]) -> Nodes {
        let inside = self.nodes_of(ids);
        let mut children = self.graph.none();
        children.extend(
            ids.iter()
                .filter_map(|id| self.children.get(id))
                .flatten()
                .copied(),
        );
        let has_parent = |&node: &Node| {
            self.graph
                .parents(node)
                .iter()
                .any(|&parent| inside[parent])
        };
        children.extend((0..self.ids.len()).filter(has_parent));
        children
    }

    /// The commits that contain `origin`, except those that also contain one of the `fixed`
    /// commits.
    pub fn heirs(&self, origin: &CommitId, fixed: &[CommitId]) -> Nodes {
        let mut heirs = self.descendants_of(std::slice::from_ref(origin));
        heirs.difference_with(&self.descendants_of(fixed));
        heirs
    }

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
        self.graph
            .descendants(&self.nodes_of(ids) | &self.children_of(ids))
    }

    /// The ids of `nodes`, oldest first.
    pub fn ids_of(&self, nodes: &Nodes) -> Vec<CommitId> {
        nodes.ones().map(|node| self.ids[node].clone()).collect()
    }

    pub fn merge_bases(&self) -> impl Iterator<Item = &CommitId> {
        self.bases
            .iter()
            .filter(|base| !self.ends.old.known().contains(base))
    }
}

/// The span and the number of the candidates that remain at some point in the search.
#[derive(Clone, Copy, Default)]
pub struct Window {
    pub first: Node,
    pub last: Node,
    pub count: usize,
}

impl Window {
    /// `nodes` must be in ascending order.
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
