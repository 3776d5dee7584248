//! Looks through the commits after a suspect for those that may have fixed its bug.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::core::{Case, Commit, CommitId};
use crate::git::Git;

/// Only this many of the commits after the suspect are read, and only this many of its files.
const MOST_COMMITS: usize = 5000;
const MOST_FILES: usize = 50;

#[derive(Default)]
pub struct LaterCommits {
    /// The newest commit that undoes all of the suspect's change, alone or along with other work.
    pub undoing: Option<CommitId>,
    /// For each file that the suspect changes, the later commits that touch it. The most rarely
    /// touched file comes first.
    pub by_file: Vec<Vec<CommitId>>,
}

pub fn read(case: &Case, git: &Git, suspect: &Commit) -> Result<LaterCommits> {
    let range = case.range;
    if case.plan.confirmations == 0 {
        return Ok(LaterCommits::default());
    }
    // In a partial clone, reading those commits would fetch their files.
    let (Some(parent), false) = (suspect.parents.first(), git.is_partial()?) else {
        return Ok(LaterCommits::default());
    };
    let changes = git.changes(&parent.tree(), &suspect.sha.tree())?;
    let paths: Vec<_> = changes
        .into_iter()
        .take(MOST_FILES)
        .map(|change| change.path)
        .collect();
    let mut later = range.descendants_of(std::slice::from_ref(&suspect.sha));
    later.intersect_with(&case.scope.nodes);
    let with_parent = |node: usize| match range.graph.parents(node) {
        [parent] if node != case.scope.tip => Some([&range.ids[node], &range.ids[*parent]]),
        _ => None,
    };
    let mut pairs = vec![[&suspect.sha, parent]];
    pairs.extend(
        later
            .ones()
            .skip(1)
            .take(MOST_COMMITS)
            .filter_map(with_parent),
    );
    if paths.is_empty() || pairs.len() == 1 {
        return Ok(LaterCommits::default());
    }
    let edits = git.line_edits(&pairs, &paths)?;
    let [(_, own), others @ ..] = &edits[..] else {
        return Ok(LaterCommits::default());
    };
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for (commit, edits) in others {
        edits
            .files()
            .for_each(|file| by_file.entry(file).or_default().push(commit.clone()));
    }
    let mut by_file: Vec<_> = by_file.into_values().collect();
    by_file.sort_by_key(Vec::len);
    let undoing = others.iter().rfind(|(_, other)| other.undoes(own));
    Ok(LaterCommits {
        undoing: undoing.map(|(commit, _)| commit.clone()),
        by_file,
    })
}
