//! Compares observed failures with each other, and with the bad end's.

use std::collections::{HashMap, HashSet};

use super::{
    Case, CommitId, Failure, Finding, Likeness, Observation, ObservationId, StepOutcome, Symptom,
    Termination, TestResult, Verdict,
};

/// A flaky test may fail in several ways. This many of them are told apart.
const MOST_COMPARED: usize = 30;

/// What failures are compared with, and how each has compared.
#[derive(Default)]
pub struct Baseline {
    /// The shape of each line that a passing run printed.
    passing: HashSet<u32>,
    /// The ways in which the bad end has ended.
    pub failures: Vec<Failure>,
    /// One run for each way in which the bad end has failed.
    examples: Vec<ObservationId>,
    likeness: HashMap<ObservationId, Likeness>,
}

impl Baseline {
    pub(super) fn of(case: &Case) -> Self {
        let mut baseline = Self::default();
        case.observations().for_each(|seen| {
            baseline.note_pass(case, seen);
        });
        case.observations().for_each(|seen| {
            baseline.note_bad_end(case, seen);
        });
        case.observations()
            .for_each(|seen| baseline.compare(case, seen));
        baseline
    }

    /// Returns whether the observation may change what earlier ones mean.
    pub(super) fn learn(&mut self, case: &Case, observation: &Observation) -> bool {
        let changes_others =
            self.note_pass(case, observation) || self.note_bad_end(case, observation);
        self.compare(case, observation);
        changes_others
    }

    /// How much this failure is like the bad end's. It is `None` if failures are not compared.
    pub fn likeness(&self, observation: &Observation) -> Option<Likeness> {
        self.likeness.get(&observation.id).copied()
    }

    fn note_pass(&mut self, case: &Case, observation: &Observation) -> bool {
        let known = self.passing.len();
        if let (Finding::Pass, StepOutcome::Tested { output, .. }) =
            (case.finding(observation), &observation.outcome)
        {
            self.passing.extend(&output.digest.shapes);
        }
        self.passing.len() > known
    }

    fn note_bad_end(&mut self, case: &Case, observation: &Observation) -> bool {
        // A run that only checks for stale output must not define what it is compared with.
        let is_of_bad_end = observation.purpose.is_about_commit()
            && observation.location == case.location()
            && !case.plan.trusts_ends
            && case.ends(Verdict::Bad).contains(observation.commit());
        let (Finding::Fail(failure), true) = (case.finding(observation), is_of_bad_end) else {
            return false;
        };
        let known = (self.failures.len(), self.examples.len());
        if !self.failures.contains(&failure) {
            self.failures.push(failure);
        }
        if self.examples.len() < MOST_COMPARED
            && self.closest(case, observation) != Some(Likeness::Same)
        {
            self.examples.push(observation.id);
        }
        known != (self.failures.len(), self.examples.len())
    }

    fn compare(&mut self, case: &Case, observation: &Observation) {
        if case.plan.compares_failures()
            && matches!(case.finding(observation), Finding::Fail(_))
            && let Some(closest) = self.closest(case, observation)
        {
            self.likeness.insert(observation.id, closest);
        }
    }

    fn closest(&self, case: &Case, observation: &Observation) -> Option<Likeness> {
        let case = Case {
            baseline: self,
            ..*case
        };
        let examples = self.examples.iter().map(|id| case.log.get(*id));
        examples
            .map(|example| likeness(&case, observation, example))
            .max()
    }
}

/// `None` if no test ran, or if an older release did not keep its output.
pub fn symptom<'a>(case: &Case, observation: &'a Observation) -> Option<Symptom<'a>> {
    let result = || observation.report()?.results()?.get(case.test?);
    match (&observation.outcome, result()) {
        (_, Some(TestResult::Failed(digest))) => Some(Symptom::of(digest, &HashSet::new())),
        (StepOutcome::Tested { output, .. }, _) => {
            Some(Symptom::of(&output.digest, &case.baseline.passing))
        }
        _ => None,
    }
}

/// `Unlike` unless both are failures.
pub fn likeness(case: &Case, one: &Observation, other: &Observation) -> Likeness {
    let (Finding::Fail(first), Finding::Fail(second)) = (case.finding(one), case.finding(other))
    else {
        return Likeness::Unlike;
    };
    match symptom(case, one).zip(symptom(case, other)) {
        _ if !first.is_like(second) => Likeness::Unlike,
        // Where the output of a hang is cut off is chance.
        Some((one, other)) if first.termination != Termination::Timeout => one.likeness(&other),
        _ => Likeness::Same,
    }
}

/// The failures of the bad end, oldest first.
pub fn bad_end_failures<'a>(case: &Case<'a>) -> Vec<&'a Observation> {
    case.ends(Verdict::Bad)
        .iter()
        .flat_map(|end| failures_of(case, end))
        .collect()
}

/// The runs in which `commit` failed in a way that may be the bug.
pub fn failures_of<'a>(case: &Case<'a>, commit: &CommitId) -> Vec<&'a Observation> {
    case.marks_of(commit)
        .filter(|mark| matches!(case.finding(mark), Finding::Fail(_)) && case.side(mark).is_some())
        .collect()
}

/// Whether the test failed, but in another way than at the bad end.
pub fn is_other_failure(case: &Case, observation: &Observation) -> bool {
    matches!(case.finding(observation), Finding::Fail(failure) if !failure.uncompiled)
        && case.verdict(observation) == Verdict::Untestable
}

/// How alike the closest pair is, of one of `these` and one of `those`.
pub fn closest(case: &Case, these: &[&Observation], those: &[&Observation]) -> Option<Likeness> {
    let those = || those.iter().take(MOST_COMPARED);
    let pairs = these
        .iter()
        .take(MOST_COMPARED)
        .flat_map(|one| those().map(move |other| (one, other)));
    pairs.map(|(one, other)| likeness(case, one, other)).max()
}
