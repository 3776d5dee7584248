//! Checks that the ends of the range are what the user says, ahead of a search or beside it.

use anyhow::Result;

use super::posterior::costs;
use super::{Lead, Next, Strategy, Workers};
use crate::core::search::Side;
use crate::core::{
    CommitId, Evidence, Finding, Obstacle, Purpose, Request, Verdict, old_ends, runs_of,
};

/// The checks go first. The search inside gets the slots that they leave.
pub struct WithEndpoints<S>(pub S);

impl<S: Strategy<Output = Lead>> Strategy for WithEndpoints<S> {
    type Output = Lead;

    fn next(&mut self, evidence: &Evidence, workers: &Workers) -> Result<Next<Lead>> {
        let is_bad_end = |request: &Request| request.purpose == Purpose::BadEnd;
        let mut due = Vec::new();
        for (commit, purpose) in checks(evidence) {
            let side = if *commit == evidence.range.ends.new {
                Side::New
            } else {
                Side::Old
            };
            // No single noisy run is on the wrong side.
            let holds = |found| found == side || evidence.plan.noise().is_some();
            let latest = evidence
                .observations()
                .rfind(|seen| seen.commit() == commit && seen.purpose == purpose);
            let Some(latest) = latest.filter(|seen| {
                seen.id >= evidence.resumed_at || evidence.side(seen).is_some_and(holds)
            }) else {
                due.push(evidence.request(commit, purpose));
                continue;
            };
            match evidence.side(latest) {
                Some(found) if holds(found) => {
                    due.extend(another_run(evidence, workers, commit, side))
                }
                // The other tests of a suite may be older than this one.
                None if purpose == Purpose::GoodEnd
                    && evidence.question().is_some()
                    && evidence.finding(latest) == Finding::Untestable(Obstacle::NoTests) => {}
                // A failure of the good end is compared with the bad end's.
                _ if purpose == Purpose::GoodEnd && due.iter().any(is_bad_end) => {
                    return Ok(Next::Test(due.into_iter().filter(is_bad_end).collect()));
                }
                _ if purpose != Purpose::MergeBase => {
                    return Ok(Next::Done(Lead::WrongEnd(latest.id)));
                }
                Some(_) => return Ok(Next::Done(Lead::OlderThan(latest.id))),
                None => {}
            }
        }
        if due.len() >= workers.slots {
            return Ok(Next::Test(due));
        }
        let others = Workers {
            slots: workers.slots - due.len(),
            running: workers
                .running
                .iter()
                .filter(|request| !request.purpose.is_endpoint())
                .cloned()
                .collect(),
            built: workers.built.clone(),
        };
        Ok(match self.0.next(evidence, &others)? {
            Next::Test(wanted) => Next::Test([due, wanted].concat()),
            Next::Follow(clues) => Next::Follow(clues),
            Next::Done(lead) => Next::test_or(due, || lead),
        })
    }
}

fn checks(evidence: &Evidence) -> impl Iterator<Item = (&CommitId, Purpose)> {
    let bad = evidence
        .ends(Verdict::Bad)
        .iter()
        .map(|commit| (commit, Purpose::BadEnd));
    // A good commit that was sought has been tested on the way.
    let was_sought = evidence.plan.ends.old.known().is_empty();
    let good = evidence
        .ends(Verdict::Good)
        .iter()
        .filter(move |_| !was_sought)
        .map(|commit| (commit, Purpose::GoodEnd));
    let ends = bad.chain(good).filter(|_| !evidence.plan.trusts_ends);
    ends.chain(
        evidence
            .range
            .merge_bases()
            .map(|commit| (commit, Purpose::MergeBase)),
    )
}

/// A noisy search stays on an end that is built, for as long as that spares builds.
fn another_run(
    evidence: &Evidence,
    workers: &Workers,
    commit: &CommitId,
    side: Side,
) -> Option<Request> {
    let noise = evidence
        .plan
        .noise()
        .filter(|_| workers.built.contains(commit))?;
    let ends = if side == Side::New {
        vec![commit.clone()]
    } else {
        old_ends(evidence)
    };
    let marks = ends.iter().flat_map(|end| evidence.marks_of(end));
    let runs: Vec<_> = marks.flat_map(|mark| runs_of(evidence, mark)).collect();
    let is_testable = evidence
        .latest(commit)
        .is_some_and(|latest| evidence.side(latest).is_some());
    let stays =
        ends.contains(commit) && is_testable && noise.stays_at_end(side, &runs, costs(evidence));
    stays.then(|| evidence.request(commit, Purpose::Search))
}
