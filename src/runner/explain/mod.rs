//! `--explain`: from the culprit to the cause. Every experiment is a tree, tested like any commit.

mod descent;
mod inner_search;
mod minimise;

use anyhow::Result;

use super::strategy::Trial;
use super::{Culprit, Notice, Repository, Scheduler, reason_for};
use crate::git::{Favour, Git};
use crate::model::{
    Commit, CommitId, Diagnostic, Explanation, Label, Pick, Purpose, Reason, Request, Revert,
    Smallest, TreeId, Unit, Warning, clue_words,
};
use crate::overlay::{self, Laid, Part, Parts};
use crate::search::{Side, clues};
use crate::sys::files::{self, Survives};
use minimise::Minimise;

/// Whatever goes wrong from here on, the culprit stands.
pub fn explain(
    scheduler: &mut Scheduler,
    repository: &Repository,
    culprit: &Culprit,
) -> Result<Explanation> {
    scheduler.notify(Notice::Explaining(culprit));
    let mut explanation = Explanation::default();
    let found = match find_cause(scheduler, repository, culprit.commit(), &mut explanation) {
        Err(error) if error.is::<crate::probe::Undo>() => return Err(error),
        found => found,
    };
    match found.map_err(reason_for) {
        Ok(()) => {}
        Err(Reason::Error(Diagnostic::Interrupted | Diagnostic::Quit)) => {
            explanation.was_interrupted = true
        }
        Err(Reason::LimitReached(limit)) => {
            scheduler.warn(Warning::ExplanationLimited { limit })?
        }
        Err(Reason::Error(Diagnostic::Failed { cause })) => {
            scheduler.warn(Warning::ExplanationFailed { cause })?
        }
        Err(other) => scheduler.warn(Warning::ExplanationFailed {
            cause: other.to_string(),
        })?,
    }
    Ok(explanation)
}

fn find_cause(
    scheduler: &mut Scheduler,
    repository: &Repository,
    culprit: &Commit,
    explanation: &mut Explanation,
) -> Result<()> {
    let git = repository.git;
    let Some(parent) = culprit.parents.first() else {
        return Ok(());
    };
    let revert = Pick {
        base: culprit.sha.tree(),
        commit: parent.clone(),
    };
    let file = scheduler.run_dir().join("revert.patch");
    files::replace(
        &file,
        &git.patch(&revert.base, &parent.tree())?,
        Survives::Readers,
    )?;
    explanation.revert = Some((check_revert(scheduler, git, &revert)?, file));

    let guilty = descent::into_merge(scheduler, git, culprit, explanation)?;
    let Some(base) = guilty.parents.first() else {
        return Ok(());
    };
    let parts = Parts::between(git, &base.tree(), &guilty.sha.tree())?;
    let mut cut_down = |all: Vec<Part>, unit| {
        let texts = parts.texts(&all)?;
        let matches = clues::matches(
            &clue_words(scheduler.evidence()),
            texts.iter().map(Vec::as_slice),
        );
        let mut strategy = Minimise::new(base, &parts, all, unit, &matches.scores);
        let finished = scheduler.run(&mut strategy);
        let needed = strategy.smallest();
        explanation.smallest = Some(save_smallest(scheduler, git, base, &parts.tree(&needed)?)?);
        finished.map(|()| needed)
    };
    let files = cut_down(parts.whole_files(), Unit::Files)?;
    let needed = cut_down(parts.split(&files)?, Unit::Hunks)?;
    explanation
        .smallest
        .iter_mut()
        .for_each(|smallest| smallest.is_minimal = true);

    let tree = parts.tree(&needed)?;
    for part in &needed {
        explanation.inner.extend(descent::into_submodule(
            scheduler,
            repository,
            base,
            &tree,
            parts.file(part),
        )?);
    }
    Ok(())
}

fn side_of(scheduler: &mut Scheduler, request: Request) -> Result<Option<Side>> {
    Ok(scheduler.run(Trial::reusing(request))?.side)
}

fn check_revert(scheduler: &mut Scheduler, git: &Git, revert: &Pick) -> Result<Revert> {
    let evidence = scheduler.evidence();
    let newest = &evidence.range.ends.new;
    let tree = match overlay::merge(git, revert, &newest.tree(), Favour::Neither)? {
        Laid::Conflict => return Ok(Revert::Conflicts),
        Laid::AlreadyThere => return Ok(Revert::StillBad),
        Laid::Changed(tree) => tree,
    };
    let request = evidence
        .request(newest, Purpose::Explain)
        .with_tree(tree, Label::CulpritReverted);
    Ok(match side_of(scheduler, request)? {
        Some(Side::Old) => Revert::Fixes,
        Some(Side::New) => Revert::StillBad,
        None => Revert::Untestable,
    })
}

fn save_smallest(
    scheduler: &Scheduler,
    git: &Git,
    base: &CommitId,
    tree: &TreeId,
) -> Result<Smallest> {
    let lossy = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let file = scheduler.run_dir().join("smallest.patch");
    let patch = git.patch(&base.tree(), tree)?;
    files::replace(&file, &patch, Survives::Readers)?;
    let hunks = git.patches_by_hunk(&base.tree(), tree)?;
    let hunks = hunks
        .into_iter()
        .map(|(path, patch)| (path, lossy(&patch)))
        .collect();
    Ok(Smallest {
        base: base.clone(),
        file,
        patch: lossy(&patch),
        hunks,
        is_minimal: false,
    })
}
