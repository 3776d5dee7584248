//! `--junit`: finds a culprit for each failing test. The searches take turns, and share every run.

use anyhow::{Context, Result};

use super::strategy::{Lead, Trial};
use super::verify::{self, Ruling};
use super::{
    Conclusion, Culprit, Notice, Repository, Scheduler, Space, explain, find_culprit, reason_for,
    recheck,
};
use crate::core::{
    CommitId, Event, Evidence, Explanation, Finding, Outcome, Purpose, Reason, SuiteReport,
    TestResult, Verdict, shape,
};
use crate::git::range;

/// Tests that share an answer.
pub struct FailureGroup {
    pub tests: Vec<String>,
    pub answer: Answer,
    pub candidates: Vec<CommitId>,
}

pub enum Answer {
    Found {
        culprit: Culprit,
        explanation: Option<Box<Explanation>>,
        /// How many commits of the range come after it.
        age: usize,
    },
    AlreadyFailing,
    NeverPassed,
    Inconclusive,
    Unreliable,
}

impl Answer {
    /// Answers are listed in this order, and merged if it is the same.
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

/// A test that got no culprit, and why.
struct Unanswered {
    test: String,
    reason: Reason,
    range: crate::core::Range,
}

#[derive(Default)]
struct Suite {
    open: Vec<String>,
    groups: Vec<FailureGroup>,
    /// The one whose reason is shown.
    unanswered: Option<Unanswered>,
}

pub fn investigate(scheduler: &mut Scheduler, repository: &Repository) -> Result<Conclusion> {
    let mut suite = Suite {
        open: failing_tests(scheduler, repository)?,
        ..Suite::default()
    };
    scheduler.turn_to(&suite.open)?;
    recheck::saved_bounds(scheduler)?;
    if scheduler.evidence().observations().next().is_none() {
        suite.open = failing_tests(scheduler, repository)?;
    }
    let stopped = suite
        .answer_all(scheduler, repository)
        .err()
        .map(reason_for);
    if stopped.is_some() && !suite.open.is_empty() {
        let tests = std::mem::take(&mut suite.open);
        suite.add(FailureGroup {
            tests,
            answer: Answer::Inconclusive,
            candidates: scheduler.evidence().range.ids.clone(),
        });
    }
    let Suite {
        mut groups,
        unanswered,
        ..
    } = suite;
    groups.sort_by_key(|group| match group.answer {
        Answer::Found { age, .. } => (0, usize::MAX - age),
        _ => (group.answer.key().0, 0),
    });
    let is_answered = matches!(
        groups.first().map(|group| &group.answer),
        Some(Answer::Found { .. })
    ) && groups
        .iter()
        .all(|group| matches!(group.answer, Answer::Found { .. } | Answer::AlreadyFailing));
    let reason = match (stopped, unanswered.filter(|_| !is_answered)) {
        (
            None,
            Some(Unanswered {
                test,
                reason,
                range,
            }),
        ) => {
            // The reason is worded from that test's evidence.
            scheduler.record(Event::Question { test: Some(test) })?;
            scheduler.restore_range(range);
            Some(reason)
        }
        (stopped, _) => stopped,
    };
    Ok(Conclusion::Suite { groups, reason })
}

/// Those of the bad end.
fn failing_tests(scheduler: &mut Scheduler, repository: &Repository) -> Result<Vec<String>> {
    scheduler.turn_to(&[])?;
    loop {
        let evidence = scheduler.evidence();
        let failed = evidence.marks().find_map(|mark| match mark.report() {
            Some(SuiteReport::Whole { failed, .. }) if !failed.is_empty() => Some(failed),
            _ => None,
        });
        if let Some(failed) = failed {
            return Ok(failed.keys().cloned().collect());
        }
        let request = evidence.request(&evidence.ends(Verdict::Bad)[0], Purpose::BadEnd);
        let tried = scheduler.run(Trial::new(evidence, request))?;
        let id = tried
            .observation
            .context("--skip names the bad commit, whose report is needed")?;
        let evidence = scheduler.evidence();
        if evidence.verdict(evidence.get(id)) != Verdict::Bad
            && let Ruling::NoAnswer { reason, .. } =
                verify::verify(scheduler, &Space::Commits(*repository), Lead::WrongEnd(id))?
        {
            return Err(reason.into());
        }
        scheduler.end_visit();
    }
}

impl Suite {
    fn answer_all(&mut self, scheduler: &mut Scheduler, repository: &Repository) -> Result<()> {
        let first_ends = scheduler.evidence().range.ends.clone();
        while !self.open.is_empty() {
            scheduler.turn_to(&self.open)?;
            scheduler.notify(Notice::Turning(&self.open));
            let evidence = scheduler.evidence();
            if evidence.range.ends != first_ends {
                // Each test has a good commit of its own to be found.
                scheduler.restore_range(range::read(
                    repository.git,
                    &evidence.plan,
                    first_ends.clone(),
                )?);
            }
            let (answer, candidates) = match find_culprit(scheduler, &Space::Commits(*repository))?
            {
                Ok(culprit) => {
                    let range = &scheduler.evidence().range;
                    let commit = culprit.commit().sha.clone();
                    let age = range.ids.len() - range.node(&commit).unwrap_or(0);
                    (
                        Answer::Found {
                            culprit,
                            explanation: None,
                            age,
                        },
                        vec![commit],
                    )
                }
                Err((reason, candidates)) => match self
                    .without_culprit(scheduler.evidence(), reason)?
                {
                    answer @ (Answer::AlreadyFailing | Answer::NeverPassed) => (answer, Vec::new()),
                    answer => (answer, candidates),
                },
            };
            let tests = self.take_alike(scheduler.evidence());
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
                && scheduler.evidence().plan.explains
            {
                *explanation = Some(Box::new(explain::explain(scheduler, repository, culprit)?));
            }
        }
        Ok(())
    }

    /// Fails if the `reason` holds for every test.
    fn without_culprit(&mut self, evidence: &Evidence, reason: Reason) -> Result<Answer> {
        let has_passed = evidence
            .observations()
            .any(|seen| evidence.finding(seen) == Finding::Pass);
        let answer = match &reason {
            Reason::BadEndpoint(end) => match evidence.verdict(evidence.get(*end)) {
                Verdict::Bad => Answer::AlreadyFailing,
                Verdict::Good => Answer::Unreliable,
                Verdict::Untestable | Verdict::Abort => return Err(reason.into()),
            },
            Reason::HiddenByUntestable
            | Reason::NeverGood { .. }
            | Reason::UntestableBoundary { .. }
                if !has_passed =>
            {
                Answer::NeverPassed
            }
            _ if reason.code().outcome() == Outcome::Unreliable => Answer::Unreliable,
            _ => Answer::Inconclusive,
        };
        if self
            .groups
            .iter()
            .all(|group| matches!(group.answer, Answer::Found { .. } | Answer::AlreadyFailing))
        {
            self.unanswered = Some(Unanswered {
                test: self.open[0].clone(),
                reason,
                range: evidence.range.clone(),
            });
        }
        Ok(answer)
    }

    /// The first open test, and each that has done just what it did in every run.
    fn take_alike(&mut self, evidence: &Evidence) -> Vec<String> {
        let own = course(evidence, &self.open[0]);
        self.open
            .extract_if(.., |test| course(evidence, test) == own)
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

/// What `test` did in each run, and whether it failed there as it did the first time.
fn course(evidence: &Evidence, test: &str) -> Vec<Option<(Finding, bool)>> {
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
    let reports = evidence
        .every_observation()
        .filter_map(|seen| seen.report()?.results());
    reports
        .map(|results| results.get(test).map(&mut step))
        .collect()
}
