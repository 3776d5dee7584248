//! What is searched: reads the commits between the endpoints.

mod dates;
mod texts;

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};

pub use dates::end_of_day;
pub use texts::{MOST_WEIGHED, Texts};

use crate::core::{
    CommitId, Diagnostic, Ends, Member, MissingRevision, OldEnd, Plan, Range, TreeId,
};
use crate::git::{self, Git, Walk, Walked};

pub fn resolve(git: &Git, revision: &str) -> Result<CommitId> {
    // Git dies of some names that it cannot resolve, such as a missing upstream.
    git.resolve(revision)
        .ok()
        .flatten()
        .ok_or_else(|| unknown(git, revision))
}

/// The commits of `REV` or `A..B`.
pub fn expand(git: &Git, revisions: &str) -> Result<Vec<CommitId>> {
    if !revisions.contains("..") || revisions.starts_with(":/") {
        return Ok(vec![resolve(git, revisions)?]);
    }
    git.expand(revisions).ok_or_else(|| unknown(git, revisions))
}

fn unknown(git: &Git, revision: &str) -> anyhow::Error {
    let cause = match git.remote_branch(revision) {
        Some(name) => Some(MissingRevision::OnRemote(name)),
        None if std::path::Path::new(revision).exists() => Some(MissingRevision::IsPath),
        None => (!git.shallow_commits().is_empty()).then_some(MissingRevision::Shallow),
    };
    Diagnostic::BadRevision {
        revision: revision.to_owned(),
        cause,
    }
    .into()
}

/// A date is looked up in the history of `newest`. A revision of the same name wins.
fn resolve_end(git: &Git, name: &str, newest: &str) -> Result<CommitId> {
    resolve(git, name).or_else(|error| match end_of_day(name) {
        Some(time) => dates::commit_by(git, &resolve(git, newest)?, time, name),
        None => Err(error),
    })
}

/// A name that the `saved` run had too keeps its meaning, wherever HEAD and the branches are now.
pub fn resolve_ends(
    git: &Git,
    named: &Ends<String>,
    saved: Option<(&Ends<String>, &Ends)>,
) -> Result<Ends> {
    let new = match saved {
        Some((names, ends)) if names.new == named.new => ends.new.clone(),
        _ => resolve_end(git, &named.new, "HEAD")?,
    };
    let old = match saved {
        Some((names, ends)) if names.old == named.old => ends.old.clone(),
        _ => {
            let mut old = named
                .old
                .known()
                .iter()
                .map(|name| resolve_end(git, name, new.as_str()))
                .collect::<Result<Vec<_>>>()?;
            let mut seen = HashSet::new();
            old.retain(|id| seen.insert(id.clone()));
            OldEnd::from(old)
        }
    };
    Ok(Ends { old, new })
}

pub fn read(git: &Git, plan: &Plan, ends: Ends) -> Result<Range> {
    let is_sought = ends.old == OldEnd::Sought;
    ensure!(
        !ends.old.known().contains(&ends.new),
        Diagnostic::SameEnds(ends.new)
    );
    let mut range = between(git, ends, plan.first_parent || is_sought)?
        .ok_or(Diagnostic::SwappedEnds(plan.direction))?;
    for revisions in &plan.skip {
        range.skipped.extend(expand(git, revisions)?);
    }
    if is_sought {
        return Ok(range);
    }
    if let Some(oldest) = git
        .shallow_commits()
        .into_iter()
        .find(|id| range.node(id).is_some())
    {
        return Err(Diagnostic::ShallowHistory { oldest }.into());
    }
    ensure!(!range.graph.native().is_clear(), Diagnostic::UnrelatedEnds);
    if !plan.pathspecs.is_empty() {
        let walk = Walk {
            tip: &range.ends.new,
            hidden: range.ends.old.known(),
            first_parent: plan.first_parent,
        };
        let focus = range.nodes_of(&git.touching(walk, &plan.pathspecs)?);
        ensure!(
            !focus.is_clear(),
            Diagnostic::NoMatchingPaths(plan.pathspecs.clone())
        );
        range.focus = Some(focus);
    }
    Ok(range)
}

/// `None` if there is no such commit.
pub fn between(git: &Git, ends: Ends, first_parent: bool) -> Result<Option<Range>> {
    let old = ends.old.known();
    let (walked, old_trees) = git::both(
        || {
            git.walk(Walk {
                tip: &ends.new,
                hidden: old,
                first_parent,
            })
        },
        || git.trees_of(old),
    );
    let walked = walked?;
    let same_tree = same_tree(
        old_trees?
            .iter()
            .zip(old)
            .chain(walked.iter().map(|commit| (&commit.tree, &commit.id))),
    );
    if walked.is_empty() {
        return Ok(None);
    }
    let member = |commit: Walked| Member {
        id: commit.id,
        parents: commit.parents,
        time: commit.time,
        subject: commit.subject,
    };
    let mut range = Range {
        same_tree,
        ..Range::new(ends, walked.into_iter().map(member))
    };
    if !range
        .bases
        .iter()
        .all(|old| range.children.contains_key(old))
    {
        range.bases = git.merge_bases(&range.ends.new, &range.bases)?;
    }
    Ok(Some(range))
}

fn same_tree<'a>(
    commits: impl Iterator<Item = (&'a TreeId, &'a CommitId)>,
) -> HashMap<CommitId, usize> {
    let mut commits: Vec<_> = commits.collect();
    commits.sort_unstable();
    let groups = commits
        .chunk_by(|a, b| a.0 == b.0)
        .filter(|group| group.len() > 1);
    groups
        .zip(0..)
        .flat_map(|(group, number)| {
            group
                .iter()
                .map(move |(_, commit)| ((*commit).clone(), number))
        })
        .collect()
}
