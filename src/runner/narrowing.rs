//! Runs only the failing tests of a slow command, if they fail on their own in the same way.

use std::sync::Arc;

use anyhow::Result;

use crate::core::choose::{Chooser, Slots, Step};
use crate::core::{
    Case, Event, Finding, Likeness, Narrowing, Observation, Purpose, StepOutcome, Verdict,
    bad_end_failures, likeness, symptom,
};
use crate::ecosystem::narrowing::runner_of;
use crate::probe;

/// A command that takes less time than this is not narrowed.
const LEAST_SECONDS: f64 = 10.0;
/// A narrowed command is rejected if it takes more than this fraction of the whole command's time.
/// The user's own filter may have overridden the driver's, or the failing test may be the slow one.
const MOST_SHARE: f64 = 0.9;
const MOST_TESTS: usize = 50;
const LINES_OF_OUTPUT: usize = 400;

/// Interrupts a search once the bad end has failed, to try running only the failing tests there.
pub struct WithNarrowing<'a, S> {
    search: S,
    /// The tests of a suite that have no answer yet.
    open_tests: &'a [String],
    is_settled: bool,
}

impl<'a, S> WithNarrowing<'a, S> {
    pub fn new(search: S, open_tests: &'a [String]) -> Self {
        Self {
            search,
            open_tests,
            is_settled: false,
        }
    }
}

impl<T, S: Chooser<Output = Result<T, Event>>> Chooser for WithNarrowing<'_, S> {
    type Output = S::Output;

    fn next(&mut self, case: &Case, slots: &Slots) -> Result<Step<S::Output>> {
        let log = case.log;
        let may_narrow = case.plan.compares_failures()
            && case.estimate.is_none()
            && log.narrowing.is_none()
            && !log.was_widened;
        if may_narrow
            && !self.is_settled
            && let Some(&whole) = bad_end_failures(case).first()
        {
            let trial = log
                .observations(case.test)
                .find(|seen| seen.target.narrowing.is_some());
            match (
                trial,
                trial.and_then(|trial| trial.target.narrowing.clone()),
            ) {
                (Some(trial), Some(narrowing))
                    if seconds(trial) <= MOST_SHARE * seconds(whole)
                        && fails_alike(case, whole, trial, &narrowing) =>
                {
                    return Ok(Step::Done(Err(Event::Narrow(narrowing))));
                }
                (Some(_), _) => {}
                (None, _) => {
                    if let Some(narrowing) = propose(case, whole, self.open_tests) {
                        let mut request =
                            case.request(&case.ends(Verdict::Bad)[0], Purpose::BadEnd);
                        request.target.narrowing = Some(Arc::new(narrowing));
                        return Ok(Step::Test(vec![request]));
                    }
                }
            }
            self.is_settled = true;
        }
        self.search.next(case, slots)
    }
}

fn seconds(run: &Observation) -> f64 {
    match run.outcome {
        StepOutcome::Tested { seconds, .. } => seconds,
        _ => f64::INFINITY,
    }
}

fn propose(case: &Case, whole: &Observation, open_tests: &[String]) -> Option<Narrowing> {
    let StepOutcome::Tested { output, .. } = &whole.outcome else {
        return None;
    };
    let tests = match case.test {
        Some(_) => open_tests.to_vec(),
        None => Vec::from_iter(output.digest.failed_tests.iter().cloned()),
    };
    if seconds(whole) <= LEAST_SECONDS || !(1..=MOST_TESTS).contains(&tests.len()) {
        return None;
    }
    let runner = runner_of(
        &case.plan.steps.test,
        &probe::excerpt(&whole.log, LINES_OF_OUTPUT),
        &tests,
    )?;
    Some(Narrowing {
        runner: runner.to_owned(),
        tests,
    })
}

/// Whether the narrowed run fails like the whole one. The test runner's summary always differs, so
/// it is enough that the same tests fail with the same exception.
fn fails_alike(
    case: &Case,
    whole: &Observation,
    narrow: &Observation,
    narrowing: &Narrowing,
) -> bool {
    let is_alike = |test: Option<&str>| {
        let case = &Case { test, ..*case };
        let same_tests =
            symptom(case, whole)
                .zip(symptom(case, narrow))
                .is_some_and(|(one, other)| {
                    !one.failed_tests.is_empty()
                        && one.failed_tests == other.failed_tests
                        && one.exception() == other.exception()
                });
        matches!(case.finding(narrow), Finding::Fail(_))
            && (same_tests || likeness(case, whole, narrow) >= Likeness::Similar)
    };
    match case.test {
        Some(_) => narrowing.tests.iter().all(|test| is_alike(Some(test))),
        None => is_alike(None),
    }
}
