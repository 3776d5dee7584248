//! `--junit`: finds a culprit for each failing test. The searches run one after another, and share
//! every run.

use anyhow::Context;

use super::{Conclusion, Halt, Notice, Scheduler, explain, find_culprit, recheck, try_to_prove};
use crate::core::choose::{Lead, Trial};
use crate::core::proof::{Culprit, NoAnswer};
use crate::core::{
    Case, CommitId, Explanation, Finding, Outcome, Purpose, Range, Reason, SuiteReport, TestResult,
    Verdict, View, shape,
};

/// Tests that share an answer.
pub struct FailureGroup {
    pub tests: Vec<String>,
    pub answer: Answer,
    pub candidates: Vec<CommitId>,
}

pub enum Answer {
    Found {
        culprit: Box<Culprit>,
        explanation: Option<Box<Explanation>>,
        /// The number of commits from the culprit to the end of the range, the culprit included.
        age: usize,
    },
    AlreadyFailing,
    NeverPassed,
    Inconclusive,
    Unreliable,
}

impl Answer {
    /// Answers are sorted by this key, and groups with equal keys are merged.
    fn key(&self) -> (u8, Option<&CommitId>) {
        match self {
            Self::Found { culprit, .. } => (0, Some(&culprit.commit().sha)),
            Self::AlreadyFailing => (1, None),
            Self::NeverPassed => (2, None),
            Self::Inconclusive => (3, None),
            Self::Unreliable => (4, None),
        }
    }
}

#[derive(Default)]
struct Suite {
    open: Vec<String>,
    groups: Vec<FailureGroup>,
    /// The first test that got no answer, and why.
    unanswered: Option<Box<(Reason, View)>>,
}

pub fn investigate(scheduler: &mut Scheduler) -> Result<Conclusion, Halt> {
    let range = scheduler.case().range.clone();
    let mut suite = Suite::default();
    if let Err(no_answer) = suite.find_open_tests(scheduler, &range)? {
        return Ok(Conclusion::NoAnswer(no_answer));
    }
    let stopped = suite.answer_all(scheduler, &range);
    let last_view = scheduler.select(range.clone(), None);
    if stopped.is_err() && !suite.open.is_empty() {
        let tests = std::mem::take(&mut suite.open);
        suite.add(FailureGroup {
            tests,
            answer: Answer::Inconclusive,
            candidates: range.ids,
        });
    }
    let Suite {
        mut groups,
        mut unanswered,
        ..
    } = suite;
    groups.sort_by_key(|group| match group.answer {
        Answer::Found { age, .. } => (0, usize::MAX - age),
        _ => (group.answer.key().0, 0),
    });
    let has_culprit = groups
        .iter()
        .any(|group| matches!(group.answer, Answer::Found { .. }));
    unanswered.take_if(|_| has_culprit && is_settled(&groups));
    match stopped {
        Err(Halt::End(reason)) => unanswered = Some(Box::new((reason, last_view))),
        other => other?,
    }
    Ok(Conclusion::Suite { groups, unanswered })
}

fn is_settled(groups: &[FailureGroup]) -> bool {
    groups
        .iter()
        .all(|group| matches!(group.answer, Answer::Found { .. } | Answer::AlreadyFailing))
}

/// The tests that fail at the bad end.
fn failing_tests(
    scheduler: &mut Scheduler,
    range: &Range,
) -> Result<Result<Vec<String>, NoAnswer>, Halt> {
    scheduler.open_tests.clear();
    scheduler.select(range.clone(), None);
    let known = |case: &Case| {
        case.marks().find_map(|mark| match mark.report() {
            Some(SuiteReport::Whole { failed, .. }) if !failed.is_empty() => {
                Some(failed.keys().cloned().collect())
            }
            _ => None,
        })
    };
    loop {
        let case = scheduler.case();
        if let Some(tests) = known(&case) {
            return Ok(Ok(tests));
        }
        let request = case.request(&case.ends(Verdict::Bad)[0], Purpose::BadEnd);
        let tested = scheduler.run(Trial::since(case.log.next_id(), request))?;
        let id = tested
            .observation
            .context("--skip names the bad commit, whose report is needed")?;
        if known(&scheduler.case()).is_none()
            && let Some(Err(no_answer)) = try_to_prove(scheduler, Lead::WrongEnd(id))?
        {
            return Ok(Err(no_answer));
        }
    }
}

impl Suite {
    fn find_open_tests(
        &mut self,
        scheduler: &mut Scheduler,
        range: &Range,
    ) -> Result<Result<(), NoAnswer>, Halt> {
        let mut failing = failing_tests(scheduler, range)?;
        if let Ok(tests) = &failing {
            scheduler.open_tests = tests.clone();
            scheduler.select(range.clone(), tests.first().cloned());
            recheck::saved_bounds(scheduler)?;
            // If the saved verdicts were dropped, the bad end is run again.
            failing = failing_tests(scheduler, range)?;
        }
        Ok(failing.map(|tests| self.open = tests))
    }

    fn answer_all(&mut self, scheduler: &mut Scheduler, range: &Range) -> Result<(), Halt> {
        while let Some(test) = self.open.first().cloned() {
            scheduler.open_tests = self.open.clone();
            // Each test starts from the original range, since each may have a different good
            // commit.
            scheduler.select(range.clone(), Some(test));
            scheduler.notify(Notice::Turning(&self.open));
            let found = find_culprit(scheduler)?;
            let case = scheduler.case();
            let (answer, candidates, reason) = match found {
                Ok(culprit) => {
                    let commit = culprit.commit().sha.clone();
                    let age = case.range.ids.len() - case.range.node(&commit).unwrap_or(0);
                    (
                        Answer::Found {
                            culprit,
                            explanation: None,
                            age,
                        },
                        vec![commit],
                        None,
                    )
                }
                Err(NoAnswer {
                    reason,
                    mut candidates,
                }) => {
                    // The group's candidates must include the culprit of each of its tests, so fall
                    // back on the whole range.
                    if candidates.is_empty() && !case.range.seeks_old_end() {
                        candidates = case.range.ids.clone();
                    }
                    let answer =
                        without_culprit(&case, &reason).ok_or_else(|| Halt::End(reason.clone()))?;
                    candidates.retain(|_| {
                        !matches!(answer, Answer::AlreadyFailing | Answer::NeverPassed)
                    });
                    (answer, candidates, Some(reason))
                }
            };
            let tests = self.take_alike(&case);
            if let Some(reason) = reason.filter(|_| is_settled(&self.groups)) {
                self.unanswered = Some(Box::new((reason, scheduler.select(range.clone(), None))));
            }
            let group = self.add(FailureGroup {
                tests,
                answer,
                candidates,
            });
            if let Answer::Found {
                culprit,
                explanation: explanation @ None,
                ..
            } = &mut group.answer
            {
                *explanation = explain::if_wanted(scheduler, culprit)?;
            }
        }
        Ok(())
    }

    /// Removes and returns the first open test, and every test that behaved like it in every run.
    fn take_alike(&mut self, case: &Case) -> Vec<String> {
        let own = course(case, &self.open[0]);
        self.open
            .extract_if(.., |test| course(case, test) == own)
            .collect()
    }

    fn add(&mut self, mut group: FailureGroup) -> &mut FailureGroup {
        let same = self
            .groups
            .iter()
            .position(|earlier| earlier.answer.key() == group.answer.key());
        let Some(index) = same else {
            self.groups.push(group);
            return self.groups.last_mut().expect("one was just added");
        };
        let earlier = &mut self.groups[index];
        earlier.tests.append(&mut group.tests);
        earlier.tests.sort();
        let known: std::collections::HashSet<_> = earlier.candidates.iter().cloned().collect();
        earlier.candidates.extend(
            group
                .candidates
                .into_iter()
                .filter(|commit| !known.contains(commit)),
        );
        earlier
    }
}

/// The answer for a test that has no culprit. Returns `None` if `reason` applies to every test, and
/// so ends the whole search.
fn without_culprit(case: &Case, reason: &Reason) -> Option<Answer> {
    let has_passed = case
        .observations()
        .any(|seen| case.finding(seen) == Finding::Pass);
    Some(match reason {
        Reason::BadEndpoint(end) => match case.verdict(case.log.get(*end)) {
            Verdict::Bad => Answer::AlreadyFailing,
            Verdict::Good => Answer::Unreliable,
            Verdict::Untestable | Verdict::Abort => return None,
        },
        Reason::NothingPasses {
            good_end: Some(end),
            ..
        } if matches!(case.finding(case.log.get(*end)), Finding::Fail(_)) => Answer::AlreadyFailing,
        Reason::HiddenByUntestable
        | Reason::NothingPasses { .. }
        | Reason::UntestableBoundary { .. }
            if !has_passed =>
        {
            Answer::NeverPassed
        }
        _ if reason.code().outcome() == Outcome::Unreliable => Answer::Unreliable,
        _ => Answer::Inconclusive,
    })
}

/// What `test` did in each run, and whether it failed there as it did the first time.
fn course(case: &Case, test: &str) -> Vec<Option<(Finding, bool)>> {
    let mut first = None;
    let mut step = |result: &TestResult| {
        let TestResult::Failed(digest) = result else {
            return (result.finding(), false);
        };
        let words = digest
            .lines
            .first()
            .and_then(|(_, line)| shape(line.as_bytes()));
        (result.finding(), *first.get_or_insert(words) == words)
    };
    let reports = case
        .log
        .observations(None)
        .filter_map(|seen| seen.report()?.results());
    reports
        .map(|results| results.get(test).map(&mut step))
        .collect()
}
