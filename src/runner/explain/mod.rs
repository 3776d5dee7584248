//! `--explain`: from the culprit to the cause. Every experiment is a tree, tested like any commit.

mod descent;
mod inner_search;
mod minimise;

use anyhow::Result;

use super::strategy::{Comparison, Trial};
use super::{Culprit, Notice, Repository, Scheduler, reason_for};
use crate::core::search::{Side, clues};
use crate::core::{
    Commit, CommitId, Diagnostic, ErrorCode, Event, Evidence, Explanation, Label, Pick, Purpose,
    Reason, Request, Revert, RevertCheck, Smallest, Unit, Warning, clue_words,
};
use crate::ecosystem::TOOL_NAMES;
use crate::git::overlay::{self, Laid, Part, Parts};
use crate::git::{Favour, Git};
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
        Err(Reason::Error(Diagnostic {
            code: ErrorCode::Interrupted,
            ..
        })) => explanation.was_interrupted = true,
        Err(Reason::LimitReached(limit)) => {
            scheduler.warn(Warning::ExplanationLimited { limit })?
        }
        Err(Reason::Error(Diagnostic {
            code: ErrorCode::Failed,
            message: cause,
            ..
        })) => scheduler.warn(Warning::ExplanationFailed { cause })?,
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
    explanation.revert = Some(check_revert(scheduler, git, &revert)?);
    let guilty = descent::into_merge(scheduler, git, culprit, explanation)?;
    let Some(base) = guilty.parents.first() else {
        return Ok(());
    };
    let parts = Parts::between(git, &base.tree(), &guilty.sha.tree())?;
    let mut needed = parts.whole_files();
    let mut cleared = Vec::new();
    let mut is_minimal = false;
    let mut proof = None;
    for unit in [Unit::Files, Unit::Hunks, Unit::Lines] {
        let all = parts.split(&needed, unit)?;
        if unit == Unit::Lines && all.len() == needed.len() {
            break;
        }
        // The lines of hunks that need each other are sure to do so too.
        if unit == Unit::Lines && needed.len() > 2 && is_entangled(scheduler.evidence()) {
            is_minimal = false;
            break;
        }
        let texts = parts.texts(&all)?;
        let mut scores = clues::matches(
            &clue_words(scheduler.evidence(), TOOL_NAMES),
            texts.iter().map(Vec::as_slice),
        )
        .scores;
        // An upgrade changes far more code than shows here.
        scores
            .iter_mut()
            .zip(&all)
            .filter(|(_, part)| parts.is_upgrade(part))
            .for_each(|(score, _)| *score = f64::MAX);

        let mut strategy = Minimise::new(base, &parts, &cleared, all, unit, &scores);
        let finished = scheduler.run(&mut strategy);
        let [smallest, others] = strategy.smallest();
        explanation.smallest = Some(save_smallest(scheduler, git, base, &parts, &smallest)?);
        is_minimal = finished? && (is_minimal || unit == Unit::Files);
        proof = strategy.proof(scheduler.evidence())?.or(proof);
        needed = smallest;
        cleared.extend(others);
    }
    if let Some(without) = proof
        && is_refuted(scheduler, &guilty.sha, without)?
    {
        discard(scheduler, explanation)?;
        return scheduler.warn(Warning::ExplanationRefuted);
    }
    explanation
        .smallest
        .iter_mut()
        .for_each(|smallest| smallest.is_minimal = is_minimal);

    let tree = parts.tree(&[&cleared[..], &needed].concat())?;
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

/// A noisy trial is judged by the levels at the end of the search, which the machine may have left.
/// So `guilty` is run in turn with the tree `without` the smallest change.
fn is_refuted(scheduler: &mut Scheduler, guilty: &CommitId, without: Request) -> Result<bool> {
    let evidence = scheduler.evidence();
    if evidence.estimate().is_none() {
        return Ok(false);
    }
    let trees = vec![
        (without, Side::Old),
        (evidence.request(guilty, Purpose::Explain), Side::New),
    ];
    Ok(scheduler.run(Comparison::new(evidence, trees, evidence.next_id()))? == Some(false))
}

/// Drops what was found and the runs behind it, so that a resumed run makes its own.
fn discard(scheduler: &mut Scheduler, explanation: &mut Explanation) -> Result<()> {
    if let Some(smallest) = std::mem::take(explanation).smallest {
        files::remove(&smallest.file)?;
    }
    let ids = scheduler
        .evidence()
        .observations()
        .filter(|seen| seen.purpose == Purpose::Explain)
        .map(|seen| seen.id)
        .collect();
    scheduler.record(Event::Retract { ids })
}

/// Whether some choice of hunks could not be tested.
fn is_entangled(evidence: &Evidence) -> bool {
    evidence.observations().any(|seen| {
        matches!(
            seen.label,
            Label::Without {
                unit: Unit::Hunks,
                ..
            }
        ) && evidence.side(seen).is_none()
    })
}

fn side_of(scheduler: &mut Scheduler, request: Request) -> Result<Option<Side>> {
    Ok(scheduler.run(Trial::reusing(request))?.side)
}

fn check_revert(scheduler: &mut Scheduler, git: &Git, revert: &Pick) -> Result<RevertCheck> {
    let file = scheduler.run_dir().join("revert.patch");
    files::replace(
        &file,
        &git.patch(&revert.base, &revert.commit.tree())?,
        Survives::Readers,
    )?;
    let evidence = scheduler.evidence();
    let newest = &evidence.range.ends.new;
    let (laid, conflicts) =
        overlay::merge_around_conflicts(git, revert, &newest.tree(), Favour::Neither)?;
    let side = match laid {
        Laid::Changed(tree) => {
            let request = evidence
                .request(newest, Purpose::Explain)
                .with_tree(tree, Label::CulpritReverted);
            side_of(scheduler, request)?
        }
        Laid::AlreadyThere | Laid::Conflict => Some(Side::New),
    };
    let outcome = match side {
        Some(Side::Old) => Revert::Fixes,
        _ if !conflicts.is_empty() => Revert::Conflicts,
        Some(Side::New) => Revert::StillBad,
        None => Revert::Untestable,
    };
    Ok(RevertCheck {
        outcome,
        file,
        conflicts,
    })
}

fn save_smallest(
    scheduler: &Scheduler,
    git: &Git,
    base: &CommitId,
    parts: &Parts,
    needed: &[Part],
) -> Result<Smallest> {
    let tree = &parts.tree(needed)?;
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
        packages: needed
            .iter()
            .flat_map(|part| parts.packages(part))
            .collect(),
        is_minimal: false,
    })
}
