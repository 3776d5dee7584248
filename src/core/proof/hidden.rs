//! What can be done when untestable commits hide the culprit, before the search gives up.

use super::replay::Replay;
use super::{Check, Proof, Suspect, ancestry, boundary, fresh, good_side, only, overlays, stuck};
use crate::core::choose::Tested;
use crate::core::search::{Node, Side};
use crate::core::{
    Case, Event, Finding, Layers, Observation, Obstacle, Pick, Purpose, Reason, Verdict,
    bad_end_failures, failures_of, is_other_failure,
};

/// A stretch that needs more repairs than this is cheaper to fix by hand.
const MOST_REPAIRS: usize = 6;
/// The commit that ends a stretch may only finish what its parent began.
const LONGEST_SERIES: usize = 2;

pub fn conclude<T>(case: &Case, suspect: &Suspect) -> Check<T> {
    try_committing(case, suspect)?;
    try_repair(case, suspect)?;
    if case.judge().believes_one_run() && case.plan.confirmations > 0 {
        find_old_parent(case, suspect)?;
    }
    boundary::confirm_candidates(case, suspect)?;
    let other = recheck_other_failures(case, suspect)?;
    let bound = case
        .judge()
        .bounds(case)
        .into_iter()
        .find(|(_, side)| *side != good_side(case));
    let own = bound.and_then(|(commit, _)| failures_of(case, &commit).pop());
    match other.zip(own.or(bad_end_failures(case).pop())) {
        Some((other, own)) => stuck(
            case,
            Reason::HiddenByOtherFailure {
                other: other.id,
                own: own.id,
            },
        ),
        None => stuck(case, Reason::HiddenByUntestable),
    }
}

/// A failure of another kind may come from an outage or from stale output, so the first and the
/// last commit with one are tested again, after a commit has passed. Returns the failure of the
/// first.
pub fn recheck_other_failures<'a>(
    case: &'a Case,
    suspect: &'a Suspect,
) -> Check<Option<&'a Observation>> {
    let before_proof = |node: Node| {
        case.marks_of(&case.range.ids[node])
            .rfind(|mark| mark.id < suspect.since)
    };
    let mut others = suspect
        .among
        .ones()
        .filter_map(before_proof)
        .filter(|run| is_other_failure(case, run));
    let Some(first) = others.next() else {
        return Ok(None);
    };
    let mut replay = Replay::new(case, suspect);
    for run in [Some(first), others.next_back()].into_iter().flatten() {
        let was_never_tested = case
            .marks_of(run.commit())
            .all(|mark| mark.id >= suspect.since || case.side(mark).is_none());
        let again = replay.run(case.request(run.commit(), Purpose::Verify))?;
        // An exact search is reopened by the new mark itself.
        if was_never_tested && case.side(again).is_some() && !case.judge().believes_one_run() {
            return Err(Proof::Reopen(vec![Event::Unproven(
                case.range.ends.new.clone(),
            )]));
        }
    }
    fresh::retest(&mut replay, first.commit(), good_side(case))?;
    Ok(Some(first))
}

/// A commit may be untestable only because the commands undo its fixup.
fn try_committing(case: &Case, suspect: &Suspect) -> Check {
    let mut latest = suspect
        .among
        .ones()
        .filter_map(|node| case.latest(&case.range.ids[node]));
    let has_fixup = |run: &Observation| run.layers.iter().any(|layer| layer.repair().is_none());
    let Some(run) = latest.find(|run| case.side(run).is_none() && has_fixup(run)) else {
        return Ok(());
    };
    [Side::Old, Side::New]
        .into_iter()
        .try_for_each(|side| overlays::retest(&mut Replay::new(case, suspect), run.commit(), side))
}

/// When the culprit hides in a stretch that does not build or fails in another way, lays the commit
/// that ends the stretch over it.
pub fn try_repair(case: &Case, suspect: &Suspect) -> Check {
    let range = case.range;
    let mut repairs = case.log.repairs.clone();
    let is_allowed = case.plan.tries_repairs && case.plan.checks_out();
    let Some(mut fix) = suspect
        .among
        .maximum()
        .filter(|_| is_allowed && repairs.len() < MOST_REPAIRS)
    else {
        return Ok(());
    };
    let mut replay = Replay::new(case, suspect);
    let mut trial: Option<&Observation> = None;
    for _ in 0..LONGEST_SERIES {
        let is_broken = |&&parent: &&Node| {
            let commit = &range.ids[parent];
            let run = trial
                .filter(|run| run.commit() == commit)
                .or(case.latest(commit));
            suspect.among[parent] && run.is_some_and(|run| may_be_mended(case, run))
        };
        let Some(&broken) = range.graph.parents(fix).iter().find(is_broken) else {
            break;
        };
        let pick = Pick {
            commit: range.ids[fix].clone(),
            base: range.ids[broken].tree(),
        };
        // On its own parent a repair just gives its own tree, so the trial is on an earlier commit.
        let earlier = range.parents_of(&only(case, broken));
        let Some(earlier) = earlier.first().filter(|_| !repairs.contains(&pick)) else {
            break;
        };
        repairs.insert(0, pick);
        let request = case
            .request(earlier, Purpose::Control)
            .with_layers(Layers::Usual {
                repairs: repairs.clone(),
            });
        let Tested { side, observation } = replay.test(request)?;
        trial = observation.map(|id| case.log.get(id));
        let is_candidate = range.node(earlier).is_some_and(|node| suspect.among[node]);
        if side == Some(Side::Old) || side.is_some() && is_candidate {
            return Err(Proof::Reopen(vec![Event::Repairs(repairs)]));
        }
        fix = broken;
    }
    Ok(())
}

fn may_be_mended(case: &Case, run: &Observation) -> bool {
    match case.finding(run) {
        Finding::Untestable(
            Obstacle::Install | Obstacle::Build | Obstacle::Setup | Obstacle::Test,
        ) => true,
        Finding::Untestable(Obstacle::Fixup) => !case.log.repairs.is_empty() || !case.is_mark(run),
        Finding::Fail(_) | Finding::Pass => case.verdict(run) == Verdict::Untestable,
        _ => false,
    }
}

/// Tests the commits just before the candidates, until one is really on the old side.
fn find_old_parent(case: &Case, suspect: &Suspect) -> Check {
    let range = case.range;
    let Some(new) = suspect.among.maximum().map(|tip| &range.ids[tip]) else {
        return Ok(());
    };
    if boundary::side(case, suspect, new, Side::New)? != Some(Side::New) {
        return Ok(());
    }
    let mut parents = range.parents_of(&suspect.among);
    let was_seen_old = |parent| {
        case.marks_of(parent)
            .any(|mark| mark.id < suspect.since && case.side(mark) == Some(Side::Old))
    };
    parents.sort_by_key(|parent| !was_seen_old(parent));
    for parent in parents {
        match boundary::side(case, suspect, parent, Side::Old)? {
            Some(Side::Old) => break,
            Some(Side::New) => {
                for child in range
                    .children_of(std::slice::from_ref(parent))
                    .intersection(&suspect.among)
                {
                    ancestry::leave_out_heirs(case, child, parent)?;
                }
            }
            None => {}
        }
    }
    Ok(())
}
