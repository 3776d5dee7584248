//! Searches inside a merge or a submodule bump.

use anyhow::Result;

use super::inner_search::{first_new, test};
use crate::core::search::Side;
use crate::core::{
    Case, Commit, CommitId, Explanation, Inner, Label, MergeFault, Pick, Purpose, Request, TreeId,
};
use crate::git::overlay::{self, FileChange, Laid};
use crate::git::{Entry, Favour, Git};
use crate::runner::{Halt, Repository, Scheduler};

/// Searches inside a merge. Returns the commit whose change is to be minimised next.
pub fn into_merge(
    scheduler: &mut Scheduler,
    git: &Git,
    culprit: &Commit,
    explanation: &mut Explanation,
) -> Result<Commit, Halt> {
    let as_it_is =
        &|case: &Case, commit: &CommitId| Ok(Some(case.request(commit, Purpose::Explain)));
    let mut guilty = culprit.clone();
    // Only a `--first-parent` search leaves some parents untested.
    let untested = if scheduler.case().plan.first_parent {
        &culprit.parents[1..]
    } else {
        &[]
    };
    for branch in untested {
        match test(scheduler, as_it_is, branch)? {
            Some(Side::Old) => continue,
            Some(Side::New) => {}
            None => return Ok(guilty),
        }
        let Some(inner) = first_new(scheduler, git, [&culprit.parents[0], branch], as_it_is)?
        else {
            return Ok(guilty);
        };
        explanation.inner.push(Inner {
            commit: inner.clone(),
            submodule: None,
        });
        guilty = inner;
        break;
    }
    if let [ours, theirs] = &guilty.parents[..] {
        explanation.merge_fault = blame_merge(scheduler, git, ours, theirs)?;
    }
    Ok(guilty)
}

/// The request to test `ours` merged with `theirs`. Returns `None` if the merge conflicts.
fn merged(
    case: &Case,
    git: &Git,
    ours: &CommitId,
    theirs: &CommitId,
    favour: Favour,
) -> Result<Option<Request>> {
    let base = git
        .merge_bases(ours, std::slice::from_ref(theirs))?
        .first()
        .map(CommitId::tree);
    let pick = Pick {
        commit: theirs.clone(),
        base: base.map_or_else(|| git.empty_tree(), Ok)?,
    };
    let request = case.request(ours, Purpose::Explain);
    Ok(match overlay::merge(git, &pick, &ours.tree(), favour)? {
        Laid::Changed(tree) => Some(request.with_tree(tree, Label::MergedWith(theirs.clone()))),
        Laid::AlreadyThere => Some(request),
        Laid::Conflict => None,
    })
}

/// Finds out why a merge of two good parents is bad. If no automatic merge of them fails, the fault
/// is in the manual conflict resolution.
fn blame_merge(
    scheduler: &mut Scheduler,
    git: &Git,
    ours: &CommitId,
    theirs: &CommitId,
) -> Result<Option<MergeFault>, Halt> {
    let mut fault = None;
    for favour in [Favour::Ours, Favour::Theirs] {
        let with_theirs =
            &|case: &Case, commit: &CommitId| merged(case, git, commit, theirs, favour);
        match test(scheduler, with_theirs, ours)? {
            None => continue,
            Some(Side::Old) => fault = Some(MergeFault::Resolution),
            Some(Side::New) => {
                let Some(first) = first_new(scheduler, git, [theirs, ours], with_theirs)? else {
                    return Ok(None);
                };
                let with_first =
                    &|case: &Case, commit: &CommitId| merged(case, git, &first.sha, commit, favour);
                let second = first_new(scheduler, git, [ours, theirs], with_first)?;
                return Ok(second.map(|second| MergeFault::Interaction(Box::new([first, second]))));
            }
        }
    }
    Ok(fault)
}

/// If `change` updates a submodule, bisects the submodule's commits between the old and the new
/// version, by testing `tree` with the submodule at each of them.
pub fn into_submodule(
    scheduler: &mut Scheduler,
    repository: &Repository,
    base: &CommitId,
    tree: &TreeId,
    change: &FileChange,
) -> Result<Option<Inner>, Halt> {
    let FileChange {
        old: Some((_, Entry::Submodule(old))),
        new: Some((path, Entry::Submodule(new))),
    } = change
    else {
        return Ok(None);
    };
    let git = &repository.git;
    let local = git
        .module_at(tree, path)?
        .map(|module| git.local_clone(&module, path))
        .transpose()?
        .flatten();
    let Some(submodule) = repository
        .bisects_in
        .as_ref()
        .unwrap_or(git)
        .submodule(path)?
        .or(local)
    else {
        return Ok(None);
    };
    for (commit, tree) in [(old, &base.tree()), (new, tree)] {
        submodule.obtain(commit, || git.module_urls(tree, path))?;
    }
    let moved_to = &|case: &Case, commit: &CommitId| {
        let moved = git.edit_tree(
            tree,
            &[(path.clone(), Some(Entry::Submodule(commit.clone())))],
        )?;
        let label = Label::SubmoduleAt {
            path: path.clone(),
            commit: commit.clone(),
        };
        Ok(Some(
            case.request(base, Purpose::Explain).with_tree(moved, label),
        ))
    };
    let found = first_new(scheduler, &submodule, [old, new], moved_to)?;
    Ok(found.map(|commit| Inner {
        commit,
        submodule: Some(path.clone()),
    }))
}
