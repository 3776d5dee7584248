//! The commits between the endpoints, read once.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::cli::Plan;
use crate::git::{Git, Oid, Walk, Walked};
use crate::problem::Code;
use crate::search::{Graph, Node, Nodes};
use crate::text;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ends {
    pub old: Vec<Oid>,
    pub new: Oid,
}

pub fn resolve(git: &Git, revision: &str) -> Result<Oid> {
    git.resolve(revision)?.ok_or_else(|| {
        let hint = "check the name with `git log --oneline --all`; `git fetch --tags` brings missing tags";
        Code::BadRevision.because(format!("{revision:?} does not name a commit"), hint).into()
    })
}

impl Ends {
    pub fn resolve(git: &Git, plan: &Plan) -> Result<Self> {
        let mut old = plan.old.iter().map(|revision| resolve(git, revision)).collect::<Result<Vec<_>>>()?;
        let mut seen = HashSet::new();
        old.retain(|id| seen.insert(id.clone()));
        Ok(Self { old, new: resolve(git, &plan.new)? })
    }
}

pub struct Range {
    pub ends: Ends,
    /// Where the new end's history leaves the old ends': an old end itself, or a merge base.
    pub bases: Vec<Oid>,
    pub graph: Graph,
    pub ids: Vec<Oid>,
    nodes: HashMap<Oid, Node>,
    /// The commits that touch the user's paths.
    pub focus: Option<Nodes>,
}

impl Range {
    pub fn read(git: &Git, plan: &Plan, ends: Ends) -> Result<Self> {
        let walk = Walk { tip: &ends.new, hidden: &ends.old, first_parent: plan.options.first_parent };
        let (mut graph, mut ids, mut nodes, mut boundary) =
            (Graph::default(), Vec::new(), HashMap::new(), HashSet::new());
        for Walked { id, parents, .. } in git.walk(walk)? {
            let (inside, outside): (Vec<_>, Vec<_>) =
                parents.into_iter().partition(|parent| nodes.contains_key(parent));
            graph.push(inside.iter().map(|parent| nodes[parent]), !outside.is_empty());
            boundary.extend(outside);
            nodes.insert(id.clone(), ids.len());
            ids.push(id);
        }
        if ids.is_empty() {
            return Err(backward(plan, &ends).into());
        }
        let is_direct = ends.old.iter().all(|old| boundary.contains(old));
        let bases = if is_direct { ends.old.clone() } else { git.merge_bases(&ends.new, &ends.old)? };
        if boundary.is_empty() {
            let hint =
                "choose endpoints from one history; `git log --first-parent` shows the older commits of this one";
            return Err(Code::BadRange.because("the good and the bad commit share no history", hint).into());
        }
        let mut range = Self { ends: ends.clone(), bases, graph, ids, nodes, focus: None };
        if !plan.pathspecs.is_empty() {
            let focus = range.set_of(&git.touching(walk, &plan.pathspecs)?);
            if focus.is_clear() {
                let message = format!("no commit in the range touches these paths:{}", text::listing(&plan.pathspecs));
                return Err(Code::NoMatchingPaths
                    .because(message, "check the paths after --, or leave them out")
                    .into());
            }
            range.focus = Some(focus);
        }
        Ok(range)
    }

    pub fn node(&self, id: &Oid) -> Option<Node> {
        self.nodes.get(id).copied()
    }

    fn set_of(&self, ids: &[Oid]) -> Nodes {
        let mut set = self.graph.none();
        set.extend(ids.iter().filter_map(|id| self.node(id)));
        set
    }

    /// Oldest first.
    pub fn ids_of(&self, nodes: &Nodes) -> Vec<Oid> {
        nodes.ones().map(|node| self.ids[node].clone()).collect()
    }

    pub fn merge_bases(&self) -> impl Iterator<Item = &Oid> {
        self.bases.iter().filter(|base| !self.ends.old.contains(base))
    }
}

fn backward(plan: &Plan, ends: &Ends) -> crate::problem::Problem {
    if ends.old.contains(&ends.new) {
        let message = format!("the good and the bad commit are the same, {}", ends.new.short());
        Code::BadRange.because(message, "give --good a commit where the test passes, and --bad one where it fails")
    } else if plan.options.find_fix {
        Code::BadRange
            .because("the good commit is older than the bad one", "leave out --find-fix to find what broke the test")
    } else {
        let hint = "swap --good and --bad, or add --find-fix to find the commit that fixed the test";
        Code::BadRange.because("the good commit is newer than the bad one", hint)
    }
}
