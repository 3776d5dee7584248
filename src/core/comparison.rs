//! Compares failures with each other and with the bad end's, and passes with the good end's.

use std::collections::{HashMap, HashSet};

use super::{
    Case, CommitId, Digest, Failure, Finding, FrameworkReport, Likeness, Observation,
    ObservationId, OutputSummary, Purpose, StepOutcome, Symptom, Termination, TestResult,
    Variation, Verdict, Weight, shape,
};

/// A flaky test may fail in several ways. At most this many failures are compared.
const MOST_COMPARED: usize = 30;

/// What the ends and the passing runs printed, and how each run compares with that.
#[derive(Default)]
pub struct Baseline {
    /// The shape of each line that a passing run printed.
    passing: HashSet<u32>,
    /// The shape of each line that one of the ends printed.
    of_the_ends: HashSet<u32>,
    /// The shape of the good end's last line of output.
    closing: Option<u32>,
    /// The runs that exited 0 although they show an error that the ends do not.
    false_passes: HashSet<ObservationId>,
    /// What the test runner counted when the bad end failed.
    counts: FrameworkReport,
    /// The distinct ways in which the bad end's test has terminated, such as exit 1 or a timeout.
    pub failures: Vec<Failure>,
    /// One run for each way in which the bad end has failed.
    examples: Vec<ObservationId>,
    last_failures: HashMap<CommitId, ObservationId>,
    variation: Variation,
    likeness: HashMap<ObservationId, Likeness>,
}

impl Baseline {
    /// The passes over the observations. Each pass must see all of them before the next starts.
    const STEPS: [fn(&mut Self, &Case, &Observation) -> bool; 5] = [
        Self::note_end,
        Self::note_pass,
        Self::note_variation,
        Self::note_bad_end,
        Self::compare,
    ];

    pub(super) fn of(case: &Case) -> Self {
        let mut baseline = Self::default();
        for step in Self::STEPS {
            for seen in case.observations() {
                step(&mut baseline, case, seen);
            }
        }
        baseline
    }

    /// Adds one observation. Returns whether it may change what earlier observations mean, in which
    /// case the caller must rebuild the baseline.
    pub(super) fn learn(&mut self, case: &Case, observation: &Observation) -> bool {
        Self::STEPS.iter().any(|step| step(self, case, observation))
    }

    /// How much this failure is like the bad end's. It is `None` if failures are not compared.
    pub fn likeness(&self, observation: &Observation) -> Option<Likeness> {
        self.likeness.get(&observation.id).copied()
    }

    pub fn is_false_pass(&self, observation: &Observation) -> bool {
        self.false_passes.contains(&observation.id)
    }

    /// Whether a run that seems to have skipped every test has really passed. In "Ran 1 test,
    /// skipped 1", the skip may be a subtest. That is assumed if the bad end skipped at least as
    /// many, because the bad end's test did run.
    pub fn skips_like_bad_end(&self, observation: &Observation) -> bool {
        matches!(&observation.outcome, StepOutcome::Tested { termination: Termination::Exit(0), output, .. }
            if output.framework.skips_no_more_than(self.counts))
    }

    /// Finds an error line which shows that a command exited 0 without reaching its test. For
    /// example, `! ./app | grep DIFF` exits 0 when `./app` cannot start.
    pub fn unexpected_error<'a>(&self, output: &'a OutputSummary) -> Option<&'a str> {
        let framework = output.framework;
        if output.good.is_some()
            || (framework.ran_tests || framework.counted > 0) && !framework.uncompiled
        {
            return None;
        }
        // A test may print harmless errors, but then it still prints its usual last line.
        let has_finished = self
            .closing
            .is_some_and(|line| output.digest.shapes.contains(&line));
        let is_error = |weight| match weight {
            Weight::Exception => true,
            Weight::Error => framework.uncompiled || !has_finished,
            Weight::Sanitizer | Weight::Wrapper => !has_finished,
            Weight::Closing | Weight::Complaint => false,
        };
        let is_new = |line: &str| {
            shape(line.as_bytes()).is_some_and(|shape| !self.of_the_ends.contains(&shape))
        };
        let errors = output
            .digest
            .lines
            .iter()
            .filter(|(weight, line)| is_error(*weight) && is_new(line));
        errors
            .max_by_key(|(weight, _)| *weight)
            .map(|(_, line)| line.as_str())
    }

    fn note_end(&mut self, case: &Case, observation: &Observation) -> bool {
        let known = self.of_the_ends.len();
        let StepOutcome::Tested { output, .. } = &observation.outcome else {
            return false;
        };
        let lines = &output.digest.lines;
        let shape_of = |(_, line): &(Weight, String)| shape(line.as_bytes());
        match (observation.purpose, case.finding(observation)) {
            (Purpose::GoodEnd, Finding::Pass) => {
                self.of_the_ends.extend(&output.digest.shapes);
                self.closing = lines
                    .iter()
                    .rfind(|(weight, _)| *weight == Weight::Closing)
                    .and_then(shape_of);
            }
            (Purpose::BadEnd, finding) => {
                self.of_the_ends.extend(lines.iter().filter_map(shape_of));
                if matches!(finding, Finding::Fail(_)) {
                    self.counts = output.framework;
                }
            }
            _ => {}
        }
        self.of_the_ends.len() > known
    }

    fn note_pass(&mut self, case: &Case, observation: &Observation) -> bool {
        let known = self.passing.len();
        if let (Finding::Pass, StepOutcome::Tested { output, .. }) =
            (case.finding(observation), &observation.outcome)
        {
            let is_checked = !case.plan.trusts_ends
                && !case.plan.steps.any_failure
                && observation.purpose != Purpose::BadEnd
                && observation.report().is_none();
            if is_checked && self.unexpected_error(output).is_some() {
                self.false_passes.insert(observation.id);
            } else {
                self.passing.extend(&output.digest.shapes);
            }
        }
        self.passing.len() > known
    }

    fn note_variation(&mut self, case: &Case, observation: &Observation) -> bool {
        if !observation.purpose.is_about_commit()
            || !matches!(case.finding(observation), Finding::Fail(_))
        {
            return false;
        }
        let commit = observation.commit();
        let earlier = self.last_failures.insert(commit.clone(), observation.id);
        let earlier = earlier
            .map(|id| case.log.get(id))
            .filter(|earlier| earlier.layers == observation.layers);
        let recurs = |line: &str| {
            let others = case.observations().filter(|seen| seen.commit() != commit);
            let mut lines = others
                .filter_map(|seen| digest(case, seen))
                .flat_map(|digest| &digest.lines);
            lines.any(|(_, other)| other == line)
        };
        let pair = earlier.and_then(|earlier| digest(case, earlier).zip(digest(case, observation)));
        pair.is_some_and(|(one, other)| self.variation.learn(one, other, recurs))
    }

    fn note_bad_end(&mut self, case: &Case, observation: &Observation) -> bool {
        // A run that only checks for stale output is compared with the baseline, so it must not
        // become part of the baseline.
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
            && self.closest(case, observation) < Some(Likeness::Similar)
        {
            self.examples.push(observation.id);
        }
        known != (self.failures.len(), self.examples.len())
    }

    fn compare(&mut self, case: &Case, observation: &Observation) -> bool {
        if case.plan.compares_failures()
            && matches!(case.finding(observation), Finding::Fail(_))
            && let Some(closest) = self.closest(case, observation)
        {
            self.likeness.insert(observation.id, closest);
        }
        false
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

/// The digest of a run: the test's failure in the suite's report if there is one, or else the
/// command's output.
fn digest<'a>(case: &Case, observation: &'a Observation) -> Option<&'a Digest> {
    let result = || observation.report()?.results()?.get(case.test?);
    match (&observation.outcome, result()) {
        (_, Some(TestResult::Failed(digest))) => Some(digest),
        (StepOutcome::Tested { output, .. }, _) => Some(&output.digest),
        _ => None,
    }
}

fn symptom_in<'a>(case: &Case, digest: &'a Digest) -> Symptom<'a> {
    // A suite's report holds only the failure, so there are no lines of passing runs to filter out.
    let none = HashSet::new();
    Symptom::of(digest, case.test.map_or(&case.baseline.passing, |_| &none))
}

/// The symptom of a run. Returns `None` if no test ran, or if the run comes from an old journal
/// format that does not store output.
pub fn symptom<'a>(case: &Case, observation: &'a Observation) -> Option<Symptom<'a>> {
    digest(case, observation).map(|digest| symptom_in(case, digest))
}

/// How alike two failures are. Returns `Unlike` unless both runs are failures.
pub fn likeness(case: &Case, one: &Observation, other: &Observation) -> Likeness {
    let (Finding::Fail(first), Finding::Fail(second)) = (case.finding(one), case.finding(other))
    else {
        return Likeness::Unlike;
    };
    let endings = [first, second].map(|failure| failure.termination.as_shell_reports_it());
    let have_same_ending = endings[0] == endings[1];
    // A timeout cuts the output off at an arbitrary point, so that output is not compared.
    let digests = digest(case, one)
        .zip(digest(case, other))
        .filter(|_| !endings.contains(&Termination::Timeout));
    let stripped = digests
        .map(|(one, other)| [one, other].map(|digest| case.baseline.variation.strip(digest)));
    match stripped
        .as_ref()
        .map(|both| both.each_ref().map(|digest| symptom_in(case, digest)))
    {
        _ if first.uncompiled != second.uncompiled => Likeness::Unlike,
        None if have_same_ending => Likeness::Same,
        Some([one, other]) if have_same_ending => one.likeness(&other),
        // The same memory corruption may raise different signals, and an exit status may be a count
        // of failures. So runs that end differently can still be similar.
        _ if endings.iter().all(|ending| ending.is_fault()) => Likeness::Similar,
        Some([one, other]) if one.shares_a_line_with(&other) => {
            one.likeness(&other).min(Likeness::Similar)
        }
        _ => Likeness::Unlike,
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

/// The greatest likeness between any run in `these` and any run in `those`.
pub fn closest(case: &Case, these: &[&Observation], those: &[&Observation]) -> Option<Likeness> {
    let those = || those.iter().take(MOST_COMPARED);
    let pairs = these
        .iter()
        .take(MOST_COMPARED)
        .flat_map(|one| those().map(move |other| (one, other)));
    pairs.map(|(one, other)| likeness(case, one, other)).max()
}
