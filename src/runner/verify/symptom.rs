//! Only the bad end's own failure may be blamed.

use anyhow::Result;

use super::look::{Look, Looked};
use super::{Ruling, fresh, outage, search_on_from};
use crate::core::search::Node;
use crate::core::{
    CommitId, Direction, Evidence, Likeness, ObservationId, Reason, Verdict, Warning,
    bad_end_failures, closest, failures_of, symptom,
};
use crate::runner::Scheduler;

/// A look ends where the failure changes. The next goes on from there, for this many kinds of
/// failure.
const MOST_LOOKS: usize = 3;

/// A failing commit, and how it failed.
#[derive(Clone)]
pub struct Failing {
    pub commit: CommitId,
    pub observation: ObservationId,
}

impl Failing {
    pub fn at(evidence: &Evidence, commit: &CommitId) -> Option<Self> {
        failures_of(evidence, commit).last().map(|last| Self {
            commit: commit.clone(),
            observation: last.id,
        })
    }

    pub fn likeness(&self, evidence: &Evidence, other: &CommitId) -> Likeness {
        let closest = closest(
            evidence,
            &failures_of(evidence, &self.commit),
            &failures_of(evidence, other),
        );
        closest.unwrap_or(Likeness::Unlike)
    }
}

/// Compares the failure at which the search has ended with the bad end's.
pub fn check(scheduler: &mut Scheduler) -> Result<Option<Ruling>> {
    let evidence = scheduler.evidence();
    let bad_side = evidence.plan.direction.bad_side();
    let bound = evidence
        .bounds()
        .into_iter()
        .find(|(_, side)| *side == bad_side);
    let odd = bound.and_then(|(commit, _)| Failing::at(evidence, &commit));
    let own = bad_end_failures(evidence)
        .first()
        .and_then(|first| Failing::at(evidence, first.commit()));
    let Some((odd, own)) = odd.zip(own).filter(|_| evidence.plan.compares_failures()) else {
        return Ok(None);
    };
    let likeness = odd.likeness(evidence, &own.commit);
    let Some(odd_node) = evidence
        .range
        .node(&odd.commit)
        .filter(|_| likeness != Likeness::Same)
    else {
        return Ok(None);
    };
    let warning = Warning::DifferentFailure {
        observation: odd.observation,
        bad_end: own.observation,
    };

    let mut reference = own.clone();
    let mut change = None;
    for _ in 0..MOST_LOOKS {
        match scheduler.run(Look {
            odd: odd_node,
            reference,
        })? {
            Looked::Passes(commit) => {
                scheduler.warn(warning)?;
                return search_on_from(scheduler, commit, bad_side.other()).map(Some);
            }
            Looked::Changes { at, other } => {
                change.get_or_insert(at);
                let evidence = scheduler.evidence();
                let Some(other) =
                    other.filter(|other| odd.likeness(evidence, &other.commit) != Likeness::Same)
                else {
                    break;
                };
                reference = other;
            }
        }
    }

    if likeness == Likeness::Related {
        return warn_of_more_failures(scheduler, &odd, &own).map(|()| None);
    }
    if scheduler.evidence().range.seeks_old_end() {
        return Ok(None);
    }
    if let Some(ruling) = fresh::retest(scheduler, odd.observation, Verdict::Good)? {
        return Ok(Some(ruling));
    }
    if let Some(ruling) = outage::rule_out_for(scheduler, [&odd, &own])? {
        return Ok(Some(ruling));
    }
    scheduler.warn(warning)?;
    Ok(Some(hidden(
        scheduler.evidence(),
        &odd,
        &own,
        odd_node,
        change.unwrap_or(odd_node),
    )))
}

fn warn_of_more_failures(scheduler: &mut Scheduler, odd: &Failing, own: &Failing) -> Result<()> {
    let evidence = scheduler.evidence();
    let [fewer, all] =
        [odd, own].map(|failing| symptom(evidence, evidence.get(failing.observation)));
    let Some((fewer, all)) = fewer
        .zip(all)
        .filter(|(fewer, _)| !fewer.failed_tests.is_empty())
    else {
        return Ok(());
    };
    let tests: Vec<_> = all
        .failed_tests
        .difference(fewer.failed_tests)
        .cloned()
        .collect();
    if tests.is_empty() {
        Ok(())
    } else {
        scheduler.warn(Warning::MoreFailures { tests })
    }
}

/// The one failure gives way to the other at `change`, with no passing commit between them.
fn hidden(
    evidence: &Evidence,
    odd: &Failing,
    own: &Failing,
    odd_node: Node,
    change: Node,
) -> Ruling {
    let range = &evidence.range;
    let at_change = Failing::at(evidence, &range.ids[change]).map(|failing| failing.observation);
    let (other, own, oldest, newest) = match evidence.plan.direction {
        Direction::Breakage => (
            odd.observation,
            at_change.unwrap_or(own.observation),
            odd_node,
            change,
        ),
        Direction::Fix => (
            at_change.unwrap_or(odd.observation),
            own.observation,
            change,
            odd_node,
        ),
    };
    let mut candidates = range.descendants_of(std::slice::from_ref(&range.ids[oldest]));
    candidates.intersect_with(&range.graph.ancestors(newest));
    candidates.union_with(&evidence.suspects());
    Ruling::NoAnswer {
        reason: Reason::HiddenByOtherFailure { other, own },
        candidates: range.ids_of(&candidates),
    }
}
