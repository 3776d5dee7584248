//! The commits between the endpoints, read once.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::cli::Plan;
use crate::git::{Git, Oid, Walk, Walked};
use crate::journal::Start;
use crate::problem::{Code, Problem};
use crate::search::{Graph, Node, Nodes};
use crate::text;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ends<Name = Oid> {
    pub old: Vec<Name>,
    pub new: Name,
}

pub fn resolve(git: &Git, revision: &str) -> Result<Oid> {
    // Git dies of some names that it cannot resolve, such as a missing upstream.
    git.resolve(revision).ok().flatten().ok_or_else(|| unknown(git, revision).into())
}

/// The commits of `REV` or `A..B`.
pub fn expand(git: &Git, revisions: &str) -> Result<Vec<Oid>> {
    if !revisions.contains("..") || revisions.starts_with(":/") {
        return Ok(vec![resolve(git, revisions)?]);
    }
    git.expand(revisions).ok_or_else(|| unknown(git, revisions).into())
}

pub const UNSHALLOW: &str = "type `git fetch --unshallow --tags`";

fn unknown(git: &Git, revision: &str) -> Problem {
    let hint = if git.shallow_commits().is_empty() {
        "check the name with `git log --oneline --all`; `git fetch --tags` brings missing tags".to_owned()
    } else {
        format!("this clone is shallow; {UNSHALLOW}")
    };
    Code::BadRevision.because(format!("{revision:?} does not name a commit"), hint)
}

impl Ends {
    /// A name that the `saved` run had too keeps its meaning, wherever HEAD and the branches are now.
    pub fn resolve(git: &Git, named: &Ends<String>, saved: Option<&Start>) -> Result<Self> {
        let mut old = match saved.filter(|saved| saved.named.old == named.old) {
            Some(saved) => saved.ends.old.clone(),
            None => named.old.iter().map(|revision| resolve(git, revision)).collect::<Result<_>>()?,
        };
        let mut seen = HashSet::new();
        old.retain(|id| seen.insert(id.clone()));
        let new = saved.filter(|saved| saved.named.new == named.new).map(|saved| saved.ends.new.clone());
        Ok(Self { old, new: new.map_or_else(|| resolve(git, &named.new), Ok)? })
    }
}

pub struct Range {
    pub ends: Ends,
    /// Where the new end's history leaves the old ends': an old end itself, or a merge base.
    pub bases: Vec<Oid>,
    pub graph: Graph,
    pub ids: Vec<Oid>,
    /// The commits' dates, in seconds since 1970.
    pub times: Vec<i64>,
    pub subjects: Vec<Box<str>>,
    nodes: HashMap<Oid, Node>,
    /// The commits that touch the user's paths.
    pub focus: Option<Nodes>,
    /// What `--skip` names.
    pub excluded: Nodes,
}

impl Range {
    /// Without an old end, the range is the whole line of first parents.
    pub fn read(git: &Git, plan: &Plan, ends: Ends) -> Result<Self> {
        let first_parent = plan.options.first_parent || ends.old.is_empty();
        let mut range = Self::between(git, ends.clone(), first_parent)?.ok_or_else(|| backward(plan, &ends))?;
        for revisions in &plan.options.skip {
            let skipped = range.set_of(&expand(git, revisions)?);
            range.excluded.union_with(&skipped);
        }
        if !ends.old.is_empty() {
            range.check_connection(git)?;
            range.focus =
                range.touching(git, Walk { tip: &ends.new, hidden: &ends.old, first_parent }, &plan.options.paths)?;
        }
        Ok(range)
    }

    /// `None` if there is no such commit.
    pub fn between(git: &Git, ends: Ends, first_parent: bool) -> Result<Option<Self>> {
        let walk = Walk { tip: &ends.new, hidden: &ends.old, first_parent };
        let (mut graph, mut nodes, mut boundary) = (Graph::default(), HashMap::new(), HashSet::new());
        let (mut ids, mut times, mut subjects) = (Vec::new(), Vec::new(), Vec::new());
        for Walked { id, parents, time, subject } in git.walk(walk)? {
            let (inside, outside): (Vec<_>, Vec<_>) =
                parents.into_iter().partition(|parent| nodes.contains_key(parent));
            graph.push(inside.iter().map(|parent| nodes[parent]), !outside.is_empty());
            boundary.extend(outside);
            nodes.insert(id.clone(), ids.len());
            ids.push(id);
            times.push(time);
            subjects.push(subject);
        }
        if ids.is_empty() {
            return Ok(None);
        }
        let is_direct = ends.old.iter().all(|old| boundary.contains(old));
        let bases = if is_direct { ends.old.clone() } else { git.merge_bases(&ends.new, &ends.old)? };
        Ok(Some(Self { ends, bases, excluded: graph.none(), graph, ids, times, subjects, nodes, focus: None }))
    }

    fn check_connection(&self, git: &Git) -> Result<(), Problem> {
        if let Some(cut) = git.shallow_commits().iter().find(|id| self.nodes.contains_key(id)) {
            let message = format!("this clone is shallow: the history before {} is missing", cut.short());
            return Err(Code::ShallowHistory.because(message, UNSHALLOW));
        }
        if self.graph.native().is_clear() {
            let hint =
                "choose endpoints from one history; `git log --first-parent` shows the older commits of this one";
            return Err(Code::BadRange.because("the good and the bad commit share no history", hint));
        }
        Ok(())
    }

    fn touching(&self, git: &Git, walk: Walk, paths: &[String]) -> Result<Option<Nodes>> {
        if paths.is_empty() {
            return Ok(None);
        }
        let focus = self.set_of(&git.touching(walk, paths)?);
        if focus.is_clear() {
            let message = format!("no commit in the range touches these paths:{}", text::listing(paths));
            return Err(Code::NoMatchingPaths.because(message, "check the paths after --, or leave them out").into());
        }
        Ok(Some(focus))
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

    /// Whether `id` came with a root of its own.
    pub fn is_imported(&self, id: &Oid) -> bool {
        self.node(id).is_some_and(|node| !self.graph.native()[node])
    }

    pub fn merge_bases(&self) -> impl Iterator<Item = &Oid> {
        self.bases.iter().filter(|base| !self.ends.old.contains(base))
    }
}

fn backward(plan: &Plan, ends: &Ends) -> Problem {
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
