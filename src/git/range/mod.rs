//! Reads the range to search: the commits between the endpoints.

mod dates;
mod preferred;

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};

pub use dates::is_date;
pub use preferred::preferred;

use crate::core::search::Side;
use crate::core::{
    CommitId, Diagnostic, Direction, Ends, ErrorCode, Member, OldEnd, Plan, Range, TreeId,
};
use crate::git::{self, Git, UNSHALLOW, Walk, Walked};
use crate::sys::text;

pub fn resolve(git: &Git, revision: &str) -> Result<CommitId> {
    // For some names that it cannot resolve, such as a missing upstream, git exits with a fatal
    // error. That counts as an unknown name too.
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
    let hint = if let Some(name) = git.remote_branch(revision) {
        format!(
            "that branch exists only on a remote; write {}",
            text::shell_word(name)
        )
    } else if std::path::Path::new(revision).exists() {
        format!(
            "to test the commits that touch that path first, end the line with: -- {}",
            text::shell_word(revision)
        )
    } else if !git.shallow_commits().is_empty() {
        format!("this clone is shallow; {UNSHALLOW}")
    } else {
        "check the name with `git log --oneline --all`; `git fetch --tags` brings missing tags, \
         and a date is written 2026-03-01 or '2 weeks ago'"
            .to_owned()
    };
    ErrorCode::BadRevision
        .because(format!("{revision:?} does not name a commit"), hint)
        .into()
}

fn swapped_ends(direction: Direction) -> Diagnostic {
    match direction {
        Direction::Fix => ErrorCode::BadRange.because(
            "the good commit is older than the bad one",
            "leave out --find-fix to find what broke the test",
        ),
        Direction::Breakage => ErrorCode::BadRange.because(
            "the good commit is newer than the bad one",
            "swap --good and --bad, or add --find-fix to find the commit that fixed the test",
        ),
    }
}

/// Resolves `name` as a revision, or else as a date in the history of `newest`.
fn resolve_end(git: &Git, name: &str, newest: &str) -> Result<CommitId> {
    resolve(git, name).or_else(|error| match is_date(name) {
        true => dates::commit_by(git, &resolve(git, newest)?, dates::moment(git, name)?, name),
        false => Err(error),
    })
}

pub fn names_an_end(git: &Git, name: &str) -> bool {
    is_date(name) || resolve(git, name).is_ok()
}

/// Whether the end `one` is newer than `other`. If the two have diverged, the one that is checked
/// out counts as newer. If neither is, their commit dates decide.
pub fn is_newer(git: &Git, one: &str, other: &str) -> bool {
    let compare = || {
        let [one, other, head] = [one, other, "HEAD"].map(|name| resolve_end(git, name, "HEAD"));
        let (one, other, head) = (one?, other?, head.ok());
        let time = |commit: &CommitId| {
            git.call(&["rev-list", "-1", "--timestamp"])
                .arg(commit)
                .text()
        };
        let time = |commit| {
            anyhow::Ok(
                time(commit)?
                    .split(' ')
                    .next()
                    .unwrap_or_default()
                    .parse::<i64>()?,
            )
        };
        anyhow::Ok(
            match (
                git.is_ancestor(&other, &one)?,
                git.is_ancestor(&one, &other)?,
            ) {
                (false, false) if [&one, &other].iter().any(|end| head.as_ref() == Some(end)) => {
                    head == Some(one)
                }
                (false, false) => time(&one)? > time(&other)?,
                (is_newer, _) => is_newer,
            },
        )
    };
    // An end that cannot be resolved is reported later, with its own error message.
    compare().unwrap_or(false)
}

/// Returns the narrowest range that these `git bisect` marks allow, or `None` if no commit is
/// marked as new.
pub fn ends_of_marks(git: &Git, marks: &[(CommitId, Side)]) -> Result<Option<Ends>> {
    let on = |wanted| {
        marks
            .iter()
            .filter(move |(_, side)| *side == wanted)
            .map(|(commit, _)| commit)
    };
    let old = match on(Side::Old).next() {
        Some(_) => git
            .call(&["merge-base", "--independent"])
            .args(on(Side::Old))
            .commits()?,
        None => Vec::new(),
    };
    Ok(on(Side::New).next_back().map(|new| Ends {
        old: old.into(),
        new: new.clone(),
    }))
}

/// Resolves the `named` ends to commits. An end that has the same name as in the `saved` run keeps
/// that run's commit, even if HEAD or the branch has moved since.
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
        ErrorCode::BadRange.because(
            format!(
                "the good and the bad commit are the same, {}",
                ends.new.short()
            ),
            "give --good a commit where the test passes, and --bad one where it fails"
        )
    );
    let mut range = between(git, ends, plan.first_parent || is_sought)?
        .ok_or_else(|| swapped_ends(plan.direction))?;
    range.preferred = range.nodes_of(&plan.preferred);
    for revisions in &plan.skip {
        range.skipped.extend(expand(git, revisions)?);
    }
    if is_sought {
        range.is_shallow = git.shallow_commits().contains(&range.ids[0]);
        return Ok(range);
    }
    if let Some(oldest) = git
        .shallow_commits()
        .into_iter()
        .find(|id| range.node(id).is_some())
    {
        let message = format!(
            "this clone is shallow: the history before {} is missing",
            oldest.short()
        );
        return Err(ErrorCode::ShallowHistory.because(message, UNSHALLOW).into());
    }
    ensure!(
        !range.graph.native().is_clear(),
        ErrorCode::BadRange.because(
            "the good and the bad commit share no history",
            "choose two commits of the same history; `git log --first-parent` shows the older commits \
             of this one"
        )
    );
    if !plan.pathspecs.is_empty() {
        let walk = Walk {
            tip: &range.ends.new,
            hidden: range.ends.old.known(),
            first_parent: plan.first_parent,
        };
        let focus = range.nodes_of(&git.touching(walk, &plan.pathspecs)?);
        ensure!(
            !focus.is_clear(),
            ErrorCode::NoMatchingPaths.because(
                format!(
                    "no commit in the range touches these paths:{}",
                    text::listing(&plan.pathspecs)
                ),
                "check the paths after --, or leave them out"
            )
        );
        range.focus = Some(focus);
    }
    Ok(range)
}

/// Reads the commits that the new end has and the old ends lack. Returns `None` if there are none.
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
