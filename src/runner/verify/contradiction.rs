//! What follows when a commit is not on the side where the search put it.

use anyhow::Result;

use super::{Ruling, fresh, outage};
use crate::core::search::Side;
use crate::core::{
    Commit, CommitId, Cut, Event, Evidence, Likeness, Observation, ObservationId, Purpose, Reason,
    Verdict, Warning, bad_end_failures, closest, failures_of,
};
use crate::runner::Scheduler;

/// More runs of the commit, on the build that it has.
const REPEATS: usize = 4;

pub fn resolve(
    scheduler: &mut Scheduler,
    suspect: &Commit,
    observation: ObservationId,
    expected: Side,
) -> Result<Ruling> {
    let evidence = scheduler.evidence();
    let commit = evidence.get(observation).commit().clone();
    let has_failed = evidence.verdict(evidence.get(observation)) == Verdict::Bad;
    let is_exact = evidence.estimate().is_none();
    let seen_before = evidence
        .marks_of(&commit)
        .any(|mark| evidence.side(mark) == Some(expected));
    // Among stale output, a commit that is known to pass could fail as well.
    let has_output = scheduler.visit().is_some();
    let may_be_outage = is_exact && has_failed;
    if may_be_outage
        && !has_output
        && let Some(ruling) = outage::check(scheduler)?
    {
        return Ok(ruling);
    }
    let is_steady = |evidence: &Evidence| {
        evidence
            .latest(&commit)
            .and_then(|latest| evidence.side(latest))
            == Some(expected.other())
            && !varies_in_one_build(evidence, &commit)
    };
    for _ in 0..REPEATS {
        if is_exact && !varies_in_one_build(scheduler.evidence(), &commit) {
            outage::run_again(scheduler, &commit, Purpose::Verify)?;
        }
    }
    if (!is_exact || is_steady(scheduler.evidence()))
        && let Some(ruling) = fresh::explain(scheduler, &suspect.sha, seen_before)?
    {
        return Ok(ruling);
    }
    if may_be_outage
        && has_output
        && let Some(ruling) = outage::check(scheduler)?
    {
        return Ok(ruling);
    }

    let evidence = scheduler.evidence();
    if was_only_presumed(evidence, suspect, &commit) {
        let cut = Cut::Branch {
            first: suspect.sha.clone(),
            vouchers: vouchers(evidence, &commit),
            parent: commit,
        };
        scheduler.warn(Warning::BranchSetAside {
            first: suspect.sha.clone(),
            parent: observation,
        })?;
        scheduler.record(Event::LeaveOut { cut })?;
        return Ok(Ruling::SearchOn);
    }
    let is_flaky = is_exact && varies_in_one_build(evidence, &commit);
    let passes_now = evidence
        .latest(&commit)
        .is_some_and(|latest| evidence.verdict(latest) == Verdict::Good);
    let failures: Vec<_> = failures_of(evidence, &commit)
        .iter()
        .map(|failure| failure.id)
        .collect();
    if is_exact
        && !is_flaky
        && passes_now
        && let Some(ruling) = outage::take_back(scheduler, &failures)?
    {
        return Ok(ruling);
    }
    let evidence = scheduler.evidence();
    let expected = evidence.plan.direction.verdict(expected);
    Ok(Ruling::anywhere(
        Reason::Contradiction {
            observation,
            expected,
            is_flaky,
        },
        evidence,
    ))
}

/// Whether one build of the commit has both passed, and failed as the bad end may.
fn varies_in_one_build(evidence: &Evidence, commit: &CommitId) -> bool {
    let own = bad_end_failures(evidence);
    let could_be_the_bug = |mark: &&&Observation| {
        evidence.verdict(mark) == Verdict::Bad
            && closest(evidence, &[mark], &own) != Some(Likeness::Unlike)
    };
    let runs: Vec<_> = evidence
        .observations()
        .filter(|seen| seen.position.tree == commit.tree())
        .collect();
    runs.chunk_by(|_, next| next.cost.build_seconds == 0.0)
        .any(|build| {
            build
                .iter()
                .any(|run| evidence.verdict(run) == Verdict::Good)
                && build.iter().any(|run| could_be_the_bug(&run))
        })
}

/// Whether this is a parent that was taken to be old because a later commit is, and has never been
/// seen so.
fn was_only_presumed(evidence: &Evidence, suspect: &Commit, commit: &CommitId) -> bool {
    let is_exact = evidence.estimate().is_none();
    *commit != suspect.sha
        && !evidence.range.bases.contains(commit)
        && !evidence
            .marks_of(commit)
            .any(|mark| is_exact && evidence.side(mark) == Some(Side::Old))
        && !vouchers(evidence, commit).is_empty()
}

/// The old commits that have `parent` among their ancestors.
fn vouchers(evidence: &Evidence, parent: &CommitId) -> Vec<CommitId> {
    let range = &evidence.range;
    if range.node(parent).is_none() {
        return range.bases.clone();
    }
    let later = range.descendants_of(std::slice::from_ref(parent));
    let old = evidence
        .search()
        .steps
        .into_iter()
        .filter(|&(node, side)| side == Side::Old && later[node]);
    old.map(|(node, _)| range.ids[node].clone())
        .filter(|commit| commit != parent)
        .collect()
}
