//! Makes sure that the change really lies between the suspect and its parents.

use anyhow::Result;

use super::{Ruling, contradiction, fresh, outage, parents};
use crate::core::search::Side;
use crate::core::{Commit, CommitId, Evidence, ObservationId, Place, Purpose, Reason, Verdict};
use crate::runner::strategy::{Comparison, Next, Strategy, Trial, Workers};
use crate::runner::{Notice, Scheduler};

pub fn check(scheduler: &mut Scheduler, suspect: &Commit) -> Result<Option<Ruling>> {
    let evidence = scheduler.evidence();
    let parents = parents(evidence, suspect)
        .into_iter()
        .map(|parent| (parent.clone(), Side::Old));
    let mut boundary: Vec<_> = parents.chain([(suspect.sha.clone(), Side::New)]).collect();
    boundary.retain(|(commit, _)| !evidence.range.skipped.contains(commit));
    boundary.sort_by_key(|(_, side)| *side == evidence.plan.direction.bad_side());
    let is_begun = boundary.last().is_none_or(|(commit, _)| {
        evidence
            .marks_of(commit)
            .any(|mark| mark.purpose == Purpose::Confirm)
    });
    let next = evidence.next_id();
    if evidence.plan.confirmations > 0 {
        scheduler.notify(Notice::Confirming(suspect));
    }
    let fresh_since = (!is_begun && fresh::begin(scheduler)?).then_some(next);
    let mut confirmation = Confirmation {
        boundary: boundary.clone(),
        fresh_since,
        leaves_last_run: fresh_since.is_some()
            && scheduler.evidence().plan.place == Place::UsersTree,
    };
    let mut surprise = scheduler.run(confirmation.clone())?;
    if surprise.is_none() {
        scheduler.end_visit();
        confirmation.leaves_last_run = false;
        surprise = scheduler.run(confirmation)?;
    }
    let Some(Surprise {
        observation,
        expected,
        found,
    }) = surprise
    else {
        return Ok(None);
    };
    if found.is_some() {
        // A busy spell can put any one commit on the wrong side.
        let evidence = scheduler.evidence();
        let trees = boundary
            .iter()
            .map(|(commit, side)| (evidence.request(commit, Purpose::Confirm), *side));
        if evidence.estimate().is_some()
            && scheduler.run(Comparison::new(evidence, trees.collect(), next))? == Some(true)
        {
            return Ok(None);
        }
        return contradiction::resolve(scheduler, suspect, observation, expected).map(Some);
    }
    let evidence = scheduler.evidence();
    let seen_before = evidence
        .marks_of(evidence.get(observation).commit())
        .any(|mark| evidence.side(mark).is_some());
    if fresh_since.is_some()
        && let Some(ruling) = fresh::explain(scheduler, &suspect.sha, seen_before)?
    {
        return Ok(Some(ruling));
    }
    let mut candidates = vec![
        scheduler.evidence().get(observation).commit().clone(),
        suspect.sha.clone(),
    ];
    candidates.dedup();
    let reason = Reason::UntestableBoundary {
        suspect: suspect.clone(),
        observation,
    };
    Ok(Some(Ruling::NoAnswer { reason, candidates }))
}

/// A commit that is not on the side where the search put it.
struct Surprise {
    observation: ObservationId,
    expected: Side,
    found: Option<Side>,
}

/// Tests each commit until it is shown to be on its side.
#[derive(Clone)]
struct Confirmation {
    /// Those that should pass come first.
    boundary: Vec<(CommitId, Side)>,
    /// After a move to a fresh worktree, only what was seen since then confirms.
    fresh_since: Option<ObservationId>,
    /// The last repeat is left for the user's own tree, where the last run has to be anyway.
    leaves_last_run: bool,
}

impl Strategy for Confirmation {
    type Output = Option<Surprise>;

    fn next(&mut self, evidence: &Evidence, workers: &Workers) -> Result<Next<Self::Output>> {
        let due = if evidence.estimate().is_some() {
            self.unrun(evidence)
        } else {
            self.unconfirmed(evidence)
        };
        let mut due = match due {
            Ok(due) => due,
            Err(surprise) => return Ok(Next::Done(Some(surprise))),
        };
        // The rounds on one commit wait for each other, to share its build.
        due.sort_by_key(|commit| !workers.built.contains(commit));
        let wanted = due
            .into_iter()
            .map(|commit| evidence.request(commit, Purpose::Confirm));
        Ok(Next::test_or(wanted.collect(), || None))
    }
}

fn expect(observation: ObservationId, expected: Side, found: Option<Side>) -> Result<(), Surprise> {
    if found == Some(expected) {
        Ok(())
    } else {
        Err(Surprise {
            observation,
            expected,
            found,
        })
    }
}

impl Confirmation {
    /// The side that passes must do so between two failures of the other, so that no outage can
    /// frame a commit.
    fn unconfirmed(&self, evidence: &Evidence) -> Result<Vec<&CommitId>, Surprise> {
        for (commit, side) in &self.boundary {
            // A command that aborts in the temporary worktree leaves no mark.
            let aborted = evidence.observations().next_back().filter(|last| {
                last.commit() == commit
                    && evidence.verdict(last) == Verdict::Abort
                    && self.fresh_since.is_some()
            });
            let surprising = evidence
                .marks_of(commit)
                .find(|mark| evidence.side(mark) == Some(side.other()));
            if let Some(mark) = surprising.or(aborted).or(evidence.latest(commit)) {
                expect(mark.id, *side, evidence.side(mark))?;
            }
        }
        if evidence.plan.confirmations == 0 {
            return Ok(Vec::new());
        }
        // Verdicts that were taken back may have been a flaky test's.
        let wanted = evidence.plan.confirmations + 2 * outage::count(evidence);
        let bad_side = evidence.plan.direction.bad_side();
        let on = |wanted| {
            self.boundary
                .iter()
                .filter(move |(_, side)| *side == wanted)
                .map(|(commit, _)| commit)
        };
        let repeats = |commit| {
            evidence
                .marks_of(commit)
                .filter(|mark| mark.purpose.is_repeat() && Some(mark.id) >= self.fresh_since)
                .count()
        };
        let first_after = |commit, after: Option<ObservationId>| {
            evidence
                .marks_of(commit)
                .map(|mark| mark.id)
                .find(|id| Some(*id) > after)
        };

        let unseen: Vec<_> = on(bad_side)
            .filter(|commit| first_after(commit, None).is_none())
            .collect();
        if !unseen.is_empty() {
            return Ok(unseen);
        }
        let failed = on(bad_side)
            .filter_map(|commit| first_after(commit, None))
            .max();
        let is_due = |commit, after, wanted| {
            repeats(commit) < wanted || first_after(commit, after).is_none()
        };
        let mut due: Vec<_> = on(bad_side.other())
            .filter(|commit| is_due(commit, failed, wanted))
            .collect();
        if due.is_empty() {
            let passed = on(bad_side.other())
                .filter_map(|commit| first_after(commit, failed))
                .max();
            let wanted = (wanted - usize::from(self.leaves_last_run)).max(1);
            due.extend(on(bad_side).filter(|commit| is_due(commit, passed, wanted)));
        } else if evidence.plan.jobs > 1 && self.fresh_since.is_none() {
            due.extend(on(bad_side).filter(|commit| repeats(commit) + 1 < wanted));
        }
        Ok(due)
    }

    /// The confidence covers the commits that a noisy search ran, but not a parent that it only
    /// presumed good.
    fn unrun(&self, evidence: &Evidence) -> Result<Vec<&CommitId>, Surprise> {
        let mut due = Vec::new();
        for (commit, side) in self
            .boundary
            .iter()
            .filter(|_| evidence.plan.confirmations > 0)
        {
            if self.fresh_since.is_none()
                && evidence
                    .marks_of(commit)
                    .any(|mark| !mark.purpose.is_repeat() && evidence.side(mark).is_some())
            {
                continue;
            }
            match Trial::since(
                self.fresh_since.unwrap_or_default(),
                evidence.request(commit, Purpose::Confirm),
            )
            .result(evidence)
            {
                Some(result) => result
                    .observation
                    .map_or(Ok(()), |last| expect(last, *side, result.side))?,
                None => due.push(commit),
            }
        }
        Ok(due)
    }
}
