//! Makes sure that the change really lies between the suspect and its parents.

use anyhow::Result;

use super::{Ruling, parents};
use crate::model::{Commit, CommitId, Evidence, ObservationId, Purpose, Reason};
use crate::runner::strategy::{Next, Strategy, Trial, Workers};
use crate::runner::{Notice, Repository, Scheduler};
use crate::search::Side;

pub fn check(
    scheduler: &mut Scheduler,
    _: &Repository,
    suspect: &Commit,
) -> Result<Option<Ruling>> {
    let evidence = scheduler.evidence();
    let parents = parents(evidence, suspect)
        .into_iter()
        .map(|parent| (parent.clone(), Side::Old));
    let mut boundary: Vec<_> = parents.chain([(suspect.sha.clone(), Side::New)]).collect();
    boundary.retain(|(commit, _)| !evidence.range.skipped.contains(commit));
    if evidence.plan.confirmations > 0 {
        scheduler.notify(Notice::Confirming(suspect));
    }
    let Some(Surprise {
        observation,
        expected,
        found,
    }) = scheduler.run(Confirmation(boundary))?
    else {
        return Ok(None);
    };
    let evidence = scheduler.evidence();
    if found.is_some() {
        let expected = evidence.plan.direction.verdict(expected);
        return Ok(Some(Ruling::anywhere(
            Reason::Contradiction {
                observation,
                expected,
            },
            evidence,
        )));
    }
    let mut candidates = vec![
        evidence.get(observation).commit().clone(),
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
struct Confirmation(Vec<(CommitId, Side)>);

impl Strategy for Confirmation {
    type Output = Option<Surprise>;

    fn next(&mut self, evidence: &Evidence, workers: &Workers) -> Result<Next<Self::Output>> {
        let mut wanted = Vec::new();
        for (commit, side) in &self.0 {
            match is_shown(evidence, commit, *side) {
                Ok(true) => {}
                // The rounds on one commit wait for each other, to share its build.
                Ok(false) => wanted.push(evidence.request(commit, Purpose::Confirm)),
                Err(surprise) => return Ok(Next::Done(Some(surprise))),
            }
        }
        wanted.sort_by_key(|request| !workers.built.contains(request.commit()));
        Ok(Next::test_or(wanted, || None))
    }
}

fn is_shown(evidence: &Evidence, commit: &CommitId, expected: Side) -> Result<bool, Surprise> {
    let expect = |observation, found| match found {
        Some(side) if side == expected => Ok(true),
        _ => Err(Surprise {
            observation,
            expected,
            found,
        }),
    };
    let wanted = evidence.plan.confirmations;
    if evidence.plan.noise().is_none() {
        evidence
            .latest(commit)
            .map(|latest| expect(latest.id, evidence.side(latest)))
            .transpose()?;
        return Ok(evidence
            .marks_of(commit)
            .filter(|mark| mark.purpose.is_repeat())
            .count()
            >= wanted);
    }
    // The confidence covers the commits that the search ran, but not a parent that it only presumed
    // good.
    if wanted == 0
        || evidence
            .marks_of(commit)
            .any(|mark| !mark.purpose.is_repeat() && evidence.side(mark).is_some())
    {
        return Ok(true);
    }
    let result = Trial::reusing(evidence.request(commit, Purpose::Confirm)).result(evidence);
    result
        .and_then(|result| Some(expect(result.observation?, result.side)))
        .unwrap_or(Ok(false))
}
