//! `--explain`: from the culprit to the cause. Every experiment is a tree, tested like any commit.

mod descent;
mod inner_search;
mod minimise;

use anyhow::Result;

use super::{Halt, Notice, Repository, Scheduler};
use crate::core::choose::{Chooser, Slots, Step, Trial};
use crate::core::proof::{Culprit, Facts, odds_in_turn, revert_outcome};
use crate::core::search::{Side, clues};
use crate::core::{
    Case, CommitId, Diagnostic, ErrorCode, Event, Explanation, Label, ObservationId, Purpose,
    Reason, Request, Revert, RevertCheck, Smallest, Unit, Warning, clue_words,
};
use crate::ecosystem::TOOL_NAMES;
use crate::git::Git;
use crate::git::overlay::{Part, Parts};
use crate::sys::files::{self, Survives};
use minimise::Minimise;

/// Explains the culprit if `--explain` was given. The culprit is reported even if that fails.
pub fn if_wanted(
    scheduler: &mut Scheduler,
    culprit: &Culprit,
) -> Result<Option<Box<Explanation>>, Halt> {
    let Some(repository) = scheduler
        .space()
        .repository()
        .filter(|_| scheduler.case().plan.explains)
    else {
        return Ok(None);
    };
    scheduler.notify(Notice::Explaining(culprit));
    let mut explanation = Box::<Explanation>::default();
    match find_cause(scheduler, repository, culprit.facts(), &mut explanation) {
        Ok(()) => {}
        Err(Halt::Undo) => return Err(Halt::Undo),
        Err(Halt::End(reason)) if reason.code() == ErrorCode::Interrupted => {
            explanation.was_interrupted = true
        }
        Err(Halt::End(Reason::LimitReached(limit))) => {
            scheduler.warn(Warning::ExplanationLimited { limit })?
        }
        Err(Halt::End(Reason::Error(Diagnostic {
            code: ErrorCode::Failed,
            message: cause,
            ..
        }))) => scheduler.warn(Warning::ExplanationFailed { cause })?,
        Err(Halt::End(other)) => scheduler.warn(Warning::ExplanationFailed {
            cause: other.code().meaning().to_owned(),
        })?,
    }
    Ok(Some(explanation))
}

fn find_cause(
    scheduler: &mut Scheduler,
    repository: &Repository,
    facts: &Facts,
    explanation: &mut Explanation,
) -> Result<(), Halt> {
    let git = &repository.git;
    let culprit = &facts.commit;
    let Some(parent) = culprit.parents.first() else {
        return Ok(());
    };
    let file = scheduler.run_dir().join("revert.patch");
    files::replace(
        &file,
        &git.patch(&culprit.sha.tree(), &parent.tree())?,
        Survives::Readers,
    )?;
    explanation.revert = scheduler
        .run(TestRevert(facts))?
        .map(|outcome| RevertCheck { outcome, file });
    let guilty = descent::into_merge(scheduler, git, culprit, explanation)?;
    let Some(base) = guilty.parents.first() else {
        return Ok(());
    };
    let parts = Parts::between(git, &base.tree(), &guilty.sha.tree())?;
    let mut needed = parts.whole_files();
    let mut cleared = Vec::new();
    let mut is_minimal = false;
    let mut is_uncut = false;
    let mut proof = None;
    for unit in [Unit::Files, Unit::Hunks, Unit::Lines] {
        let all = parts.split(&needed, unit)?;
        if unit == Unit::Lines && all.len() == needed.len() {
            break;
        }
        // If hunks depend on each other, their lines do too, so do not split them further.
        if unit == Unit::Lines && needed.len() > 2 && is_entangled(&scheduler.case()) {
            is_minimal = false;
            break;
        }
        let texts = parts.texts(&all)?;
        let mut scores = clues::matches(
            &clue_words(&scheduler.case(), TOOL_NAMES, &[]),
            texts.iter().map(Vec::as_slice),
        )
        .scores;
        // Try package upgrades first: they change far more code than the diff shows.
        scores
            .iter_mut()
            .zip(&all)
            .filter(|(_, part)| parts.is_upgrade(part))
            .for_each(|(score, _)| *score = f64::MAX);

        let mut chooser = Minimise::new(base, &parts, &cleared, all, unit, &scores);
        let finished = scheduler.run(&mut chooser);
        let [smallest, others] = chooser.smallest();
        explanation.smallest = Some(save_smallest(scheduler, git, base, &parts, &smallest)?);
        is_minimal = finished? && (is_minimal || unit == Unit::Files);
        // It is normal for the lines of a hunk, or a declaration and its use, to need each other.
        let are_packages = Parts::are_packages(&smallest);
        if unit != Unit::Lines || are_packages {
            is_uncut = chooser.is_uncut() && (are_packages || smallest.len() > 2);
        }
        proof = chooser.proof(&scheduler.case())?.or(proof);
        needed = smallest;
        cleared.extend(others);
    }
    if let Some(without) = proof
        && is_refuted(scheduler, &guilty.sha, without)?
    {
        discard(scheduler, explanation)?;
        return Ok(scheduler.warn(Warning::ExplanationRefuted)?);
    }
    explanation
        .smallest
        .iter_mut()
        .for_each(|smallest| smallest.is_minimal = is_minimal && !is_uncut);
    if is_uncut {
        scheduler.warn(Warning::ExplanationUncut)?;
    }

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

/// Whether new runs contradict the explanation. A noisy trial is judged against the levels at the
/// end of the search, but the machine may have drifted since. So `guilty` is run alternately with
/// the tree `without` the smallest change.
fn is_refuted(
    scheduler: &mut Scheduler,
    guilty: &CommitId,
    without: Request,
) -> Result<bool, Halt> {
    let case = scheduler.case();
    if case.estimate.is_none() {
        return Ok(false);
    }
    let trees = vec![
        (without, Side::Old),
        (case.request(guilty, Purpose::Explain), Side::New),
    ];
    let decisive = case.plan.decisive_log_odds();
    Ok(scheduler.run(InTurn {
        trees,
        since: case.log.next_id(),
    })? <= -decisive)
}

struct InTurn {
    trees: Vec<(Request, Side)>,
    since: ObservationId,
}

impl Chooser for InTurn {
    /// The log odds that each tree is on its side.
    type Output = f64;

    fn next(&mut self, case: &Case, _: &Slots) -> Result<Step<f64>> {
        let odds = odds_in_turn(case, &self.trees, self.since);
        Ok(odds.map_or_else(|request| Step::Test(vec![*request]), Step::Done))
    }
}

/// Discards the explanation and the runs behind it, so that a resumed run makes new ones.
fn discard(scheduler: &mut Scheduler, explanation: &mut Explanation) -> Result<(), Halt> {
    if let Some(smallest) = std::mem::take(explanation).smallest {
        files::remove(&smallest.file)?;
    }
    let ids = scheduler
        .case()
        .observations()
        .filter(|seen| matches!(seen.purpose, Purpose::Explain | Purpose::Revert))
        .map(|seen| seen.id)
        .collect();
    Ok(scheduler.record(Event::Retract(ids))?)
}

/// Whether some subset of hunks could not be tested, which suggests that they depend on each other.
fn is_entangled(case: &Case) -> bool {
    case.observations().any(|seen| {
        matches!(
            seen.label,
            Label::Without {
                unit: Unit::Hunks,
                ..
            }
        ) && case.side(seen).is_none()
    })
}

fn side_of(scheduler: &mut Scheduler, request: Request) -> Result<Option<Side>, Halt> {
    Ok(scheduler.run(Trial::reusing(request))?.side)
}

/// Tests the new end with the culprit reverted, unless the proof has done so already.
struct TestRevert<'a>(&'a Facts);

impl Chooser for TestRevert<'_> {
    type Output = Option<Revert>;

    fn next(&mut self, case: &Case, _: &Slots) -> Result<Step<Self::Output>> {
        Ok(revert_outcome(case, self.0)
            .map_or_else(|request| Step::Test(vec![*request]), Step::Done))
    }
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
