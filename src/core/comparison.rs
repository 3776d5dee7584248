//! Compares observed failures with each other, and with the bad end's.

use std::collections::HashSet;

use super::{Evidence, Failure, Finding, Likeness, Observation, StepOutcome, Symptom, TestResult};

/// What the comparisons are made against.
#[derive(Default)]
pub struct Baseline {
    /// The shape of each line that a passing run printed.
    pub passing: HashSet<u32>,
    /// The ways in which the bad end has ended.
    pub failures: Vec<Failure>,
}

impl Baseline {
    /// Returns whether the bad end has ended in a new way, which may change other verdicts.
    pub(super) fn learn(
        &mut self,
        observation: &Observation,
        finding: Finding,
        is_bad_end: bool,
    ) -> bool {
        match (finding, &observation.outcome) {
            (Finding::Pass, StepOutcome::Tested { output, .. }) => {
                self.passing.extend(&output.digest.shapes)
            }
            (Finding::Fail(failure), _) if is_bad_end && !self.failures.contains(&failure) => {
                self.failures.push(failure);
                return true;
            }
            _ => {}
        }
        false
    }
}

/// `None` if no test ran, or if an older release did not keep its output.
pub fn symptom<'a>(evidence: &Evidence, observation: &'a Observation) -> Option<Symptom<'a>> {
    let result = || observation.report()?.results()?.get(evidence.question()?);
    match (&observation.outcome, result()) {
        (_, Some(TestResult::Failed(digest))) => Some(Symptom::of(digest, &HashSet::new())),
        (StepOutcome::Tested { output, .. }, _) => {
            Some(Symptom::of(&output.digest, &evidence.baseline().passing))
        }
        _ => None,
    }
}

/// `Unlike` unless both are failures.
pub fn likeness(evidence: &Evidence, one: &Observation, other: &Observation) -> Likeness {
    let (Finding::Fail(first), Finding::Fail(second)) =
        (evidence.finding(one), evidence.finding(other))
    else {
        return Likeness::Unlike;
    };
    match symptom(evidence, one).zip(symptom(evidence, other)) {
        _ if !first.is_like(second) => Likeness::Unlike,
        // Where the output of a hang is cut off is chance.
        Some((one, other)) if first.termination != super::Termination::Timeout => {
            one.likeness(&other)
        }
        _ => Likeness::Same,
    }
}

/// The failures of the bad end, oldest first.
pub fn bad_end_failures(evidence: &Evidence) -> Vec<&Observation> {
    evidence
        .ends(super::Verdict::Bad)
        .iter()
        .flat_map(|end| failures_of(evidence, end))
        .collect()
}

pub fn failures_of<'a>(evidence: &'a Evidence, commit: &super::CommitId) -> Vec<&'a Observation> {
    evidence
        .marks_of(commit)
        .filter(|mark| matches!(evidence.finding(mark), Finding::Fail(_)))
        .collect()
}

/// How alike the closest pair is, of one of `these` and one of `those`. A flaky test may fail in
/// several ways.
pub fn closest(
    evidence: &Evidence,
    these: &[&Observation],
    those: &[&Observation],
) -> Option<Likeness> {
    const COMPARED: usize = 30;
    let pairs = these
        .iter()
        .take(COMPARED)
        .flat_map(|one| those.iter().take(COMPARED).map(move |other| (one, other)));
    pairs
        .map(|(one, other)| likeness(evidence, one, other))
        .max()
}
