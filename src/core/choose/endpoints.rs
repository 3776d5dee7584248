//! Checks that the ends of the range behave as the user says, before a search or in parallel with
//! it.

use anyhow::Result;

use super::posterior::costs;
use super::{Chooser, Lead, Slots, Step};
use crate::core::search::Side;
use crate::core::{
    Case, CommitId, Purpose, Request, Verdict, bad_end_failures, is_other_failure, old_ends,
    runs_of, symptom,
};

/// Schedules the checks of the ends first. The inner search gets the remaining slots.
pub struct WithEndpoints<S>(pub S);

impl<S: Chooser<Output = Lead>> Chooser for WithEndpoints<S> {
    type Output = Lead;

    fn next(&mut self, case: &Case, slots: &Slots) -> Result<Step<Lead>> {
        let is_bad_end = |request: &Request| request.purpose == Purpose::BadEnd;
        let mut due = Vec::new();
        for (commit, purpose) in checks(case) {
            let side = if *commit == case.range.ends.new {
                Side::New
            } else {
                Side::Old
            };
            // In a noisy search, a single run cannot show that an end is on the wrong side.
            let holds = |found| found == side || !case.judge().believes_one_run();
            let latest = case
                .observations()
                .rfind(|seen| seen.commit() == commit && seen.purpose == purpose);
            let Some(latest) = latest.filter(|seen| {
                seen.id >= case.log.resumed_at || case.side(seen).is_some_and(holds)
            }) else {
                due.push(case.request(commit, purpose));
                continue;
            };
            match case.side(latest) {
                Some(found) if holds(found) => due.extend(another_run(case, slots, commit, side)),
                // The good end is untestable, so search the part of the range that can be tested.
                None if purpose == Purpose::GoodEnd
                    && side == Side::Old
                    && case.verdict(latest) == Verdict::Untestable
                    && !due.iter().any(is_bad_end) => {}
                // A failure of the good end is compared with the bad end's, so run that first.
                _ if purpose == Purpose::GoodEnd && due.iter().any(is_bad_end) => {
                    return Ok(Step::Test(due.into_iter().filter(is_bad_end).collect()));
                }
                _ if purpose != Purpose::MergeBase => {
                    return Ok(Step::Done(Lead::WrongEnd(latest.id)));
                }
                Some(_) => return Ok(Step::Done(Lead::OlderThan(latest.id))),
                None => {}
            }
        }
        due.extend(second_run(case));
        if due.len() >= slots.count {
            return Ok(Step::Test(due));
        }
        let others = Slots {
            count: slots.count - due.len(),
            running: slots
                .running
                .iter()
                .filter(|request| !request.purpose.is_endpoint() && !due.contains(request))
                .cloned()
                .collect(),
            built: slots.built.clone(),
        };
        Ok(match self.0.next(case, &others)? {
            Step::Test(wanted) => Step::Test([due, wanted].concat()),
            Step::Follow(clues) => Step::Follow(clues),
            Step::Done(lead) => Step::test_or(due, || lead),
        })
    }
}

fn checks<'a>(case: &Case<'a>) -> impl Iterator<Item = (&'a CommitId, Purpose)> {
    let bad = case
        .ends(Verdict::Bad)
        .iter()
        .map(|commit| (commit, Purpose::BadEnd));
    // A good commit that the driver found itself was already tested when it was found.
    let was_sought = case.plan.ends.old.known().is_empty();
    let good = case
        .ends(Verdict::Good)
        .iter()
        .filter(move |_| !was_sought)
        .map(|commit| (commit, Purpose::GoodEnd));
    let ends = bad.chain(good).filter(|_| !case.plan.trusts_ends);
    ends.chain(
        case.range
            .merge_bases()
            .map(|commit| (commit, Purpose::MergeBase)),
    )
}

/// In a noisy search, requests another run of an end that is already built, as long as that saves
/// builds later.
fn another_run(case: &Case, slots: &Slots, commit: &CommitId, side: Side) -> Option<Request> {
    let noise = case.plan.noise().filter(|_| slots.built.contains(commit))?;
    let ends = if side == Side::New {
        vec![commit.clone()]
    } else {
        old_ends(case)
    };
    let marks = ends.iter().flat_map(|end| case.marks_of(end));
    let runs: Vec<_> = marks.flat_map(|mark| runs_of(case, mark)).collect();
    let is_testable = case
        .latest(commit)
        .is_some_and(|latest| case.side(latest).is_some());
    let stays = ends.contains(commit)
        && is_testable
        && noise.stays_at_end(side, &runs, costs(case, case.log.next_id()));
    stays.then(|| case.request(commit, Purpose::Search))
}

/// A failure may differ from the bad end's only by random words. This requests a second run of the
/// first differing failure that begins like the bad end's, to learn which words vary.
fn second_run(case: &Case) -> Option<Request> {
    let mut others = case
        .marks()
        .filter(|mark| is_other_failure(case, mark))
        .peekable();
    others.peek().filter(|_| case.judge().believes_one_run())?;
    let own = symptom(case, bad_end_failures(case).pop()?)?;
    let first =
        others.find(|mark| symptom(case, mark).is_some_and(|other| other.begins_like(&own)))?;
    let mut runs = case
        .observations()
        .filter(|seen| seen.commit() == first.commit());
    runs.all(|seen| seen.purpose != Purpose::Verify)
        .then(|| case.request(first.commit(), Purpose::Verify))
}
