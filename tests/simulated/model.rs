//! The model test: real searches in random worlds that know the truth.
//!
//! `WORLDS=1000000 cargo test --release --test simulated random_worlds` makes a long run of it, and
//! `WORLDS_SEED` changes the seed. A failing world is shrunk before it is shown.

use bisect_driver::for_tests::{
    Answer, Basis, CommitId, Conclusion, Culprit, ErrorCode, NoAnswer, Reason, Revert, Space,
    Values, Warning,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::harness::{id, invoke, number};
use crate::machine::Machine;
use crate::world::{Ends, LateTest, Stop, Trouble, Truth, Way, Wording, World, worlds};

/// What is true for one test.
struct Oracle<'a> {
    world: &'a World,
    truth: &'a Truth,
    is_new: &'a [bool],
    causes: &'a [u128],
}

impl Oracle<'_> {
    fn parents(&self, commit: usize) -> &[usize] {
        self.truth
            .history
            .parents_of(commit, self.world.first_parent)
    }

    fn can_be_tested(&self, commit: usize) -> bool {
        match self.truth.troubles[commit] {
            Some(Trouble::BrokenBuild) => self.world.is_repairable,
            Some(Trouble::OtherFailure | Trouble::Skipped | Trouble::FalsePass) => false,
            Some(Trouble::Reworded) | None => true,
        }
    }

    /// A merge fails beside a branch that has the bug, if the test comes from its other side.
    fn passes_beside(&self, parent: usize, child: usize) -> bool {
        let has_test = &self.truth.has_test;
        let history = &self.truth.history;
        let is_merged =
            has_test[child] && history.adds_test.is_some() && history.parents[child].len() > 1;
        !self.is_new[parent] || is_merged && !has_test[parent]
    }

    fn is_calm(&self) -> bool {
        !self.world.has_troubles && self.world.lie.is_none()
    }

    /// Whether the test fails from this commit on because this commit adds it.
    fn adds_failing_test(&self, commit: usize) -> bool {
        self.is_new[commit] && self.truth.history.adds_test == Some(commit)
    }

    /// Whether the bug has gone and come back since `commit`, on a line whose failures show that.
    fn was_visibly_fixed(&self, commit: usize) -> bool {
        let later = commit..self.is_new.len();
        let mut kinds = self.causes[commit..].to_vec();
        kinds.dedup();
        self.is_calm()
            && self.world.wording == Wording::Numbered
            && self.world.ends != Ends::Trusted
            && matches!(self.world.way, Way::Plain | Way::Attempts | Way::Suite)
            && later
                .skip(1)
                .all(|child| self.truth.history.parents[child] == [child - 1])
            && kinds.len() <= 4
            && kinds.contains(&0)
    }

    /// Under a bypassed carry, a parent may hide a bug that was fixed later. The only cause of
    /// today's failure is still the right answer.
    fn is_proven_by_revert(&self, commit: usize) -> bool {
        matches!(self.world.late_test, Some((_, LateTest::CarryIsBypassed)))
            && self.causes.last() == Some(&(1 << commit))
    }

    fn brings_the_change(&self, commit: usize) -> bool {
        self.is_new[commit]
            && self
                .parents(commit)
                .iter()
                .any(|&parent| self.passes_beside(parent, commit))
    }

    /// Whether an ancestor has the change that is a root, or comes before the good end.
    fn may_have_it_from_outside(&self, commit: usize, before_good: &[bool]) -> bool {
        let ancestors = self.truth.history.ancestors(commit, false);
        let is_outside =
            |other: usize| before_good[other] || self.truth.history.parents[other].is_empty();
        (0..=commit).any(|other| ancestors[other] && self.is_new[other] && is_outside(other))
    }

    fn check_culprit(&self, culprit: &Culprit) -> Result<(), String> {
        let [(parent, parents_basis), (named, own_basis)] = culprit.witnesses();
        let [parent, named] = [parent, named].map(number);
        let history = &self.truth.history;
        let is_presumed = [parents_basis, own_basis].contains(&Basis::Presumed);
        // A good end that the search finds by itself may be any commit before the suspect.
        let good = if self.world.ends == Ends::GoodIsSought {
            named
        } else {
            history.good
        };
        let before_good = history.ancestors(good, false);
        let excuses = |&other: &usize| {
            self.passes_beside(other, named)
                || self.truth.troubles[other].is_some_and(|trouble| trouble != Trouble::Reworded)
                || self.may_have_it_from_outside(other, &before_good)
        };
        let is_new_test = culprit
            .facts()
            .warnings
            .iter()
            .any(|warning| matches!(warning, Warning::NewTest { .. }));
        let without_it = self.causes[self.causes.len() - 1] & !(1 << named);
        let is_end = named + 1 == self.causes.len();
        let fault = if is_new_test {
            // In a calm world with one change, some older commit is sure to be seen passing.
            let may_have_seen_no_pass = !self.is_calm() || self.world.comes_and_goes;
            if self.adds_failing_test(named) && may_have_seen_no_pass {
                return Ok(());
            }
            "only adds the test"
        } else if !self.is_new[named] {
            "does not have the change"
        } else if self.was_visibly_fixed(named) {
            "caused a failure that was fixed later"
        } else if culprit.revert == Some(Revert::Fixes)
            && without_it != 0
            && !is_end
            && self.world.lie.is_none()
        {
            "is said to be the only cause"
        } else if culprit.revert == Some(Revert::Fixes) && self.is_proven_by_revert(named) {
            return Ok(());
        } else if !self.parents(named).contains(&parent) || !self.passes_beside(parent, named) {
            "is named beside a parent that has the change"
        } else if is_presumed && self.world.fewer_confirmations < 2 {
            "rests on a presumption"
        } else if !(is_presumed || self.can_be_tested(named) && self.can_be_tested(parent)) {
            "rests on a commit that cannot be tested"
        } else if !self.parents(named).iter().all(excuses) && self.world.fewer_confirmations < 2 {
            "has a parent with the change"
        } else {
            return Ok(());
        };
        Err(format!("the culprit {named} {fault}"))
    }

    fn check_candidates(&self, candidates: &[CommitId], was_stopped: bool) -> Result<(), String> {
        // Until the proof has checked them, misleading verdicts are taken as they are.
        let is_unchecked =
            was_stopped && (self.world.lie.is_some() || self.world.late_test.is_some());
        // A noisy search's candidates assume a single change.
        let is_noisy = matches!(self.world.way, Way::Flaky | Way::Metric);
        // The line of first parents may have had the change since before the good end.
        let history = &self.truth.history;
        let searched = history.ancestors(self.is_new.len() - 1, self.world.first_parent);
        let before_good = history.ancestors(history.good, false);
        let has_culprit = (0..searched.len()).any(|commit| {
            searched[commit] && !before_good[commit] && self.brings_the_change(commit)
        });
        let is_unchecked = is_unchecked || is_noisy && self.world.comes_and_goes || !has_culprit;
        if candidates.is_empty()
            || is_unchecked
            || candidates
                .iter()
                .any(|id| self.brings_the_change(number(id)) || self.adds_failing_test(number(id)))
        {
            return Ok(());
        }
        Err(format!(
            "no culprit is among the candidates {:?}",
            Vec::from_iter(candidates.iter().map(number))
        ))
    }
}

fn check(world: &World, truth: &Truth, conclusion: &Conclusion) -> Result<(), String> {
    let oracle = |test: usize| Oracle {
        world,
        truth,
        is_new: &truth.is_new[test],
        causes: &truth.causes[test],
    };
    // A test that is older than the good end is not laid over the branches that lack it.
    let may_lack_test = world.late_test.is_some() && world.ends == Ends::GoodIsSought;
    let is_easy =
        !may_lack_test && !world.has_troubles && !world.comes_and_goes && world.lie.is_none();
    let was_stopped = |reason: &Reason| match reason.code() {
        ErrorCode::Failed => Err(format!("the driver failed: {reason:?}")),
        ErrorCode::LimitReached => Ok(true),
        _ if is_easy => Err(format!("an easy search has no answer: {reason:?}")),
        _ => Ok(false),
    };
    match conclusion {
        Conclusion::Found { culprit, .. } => oracle(0).check_culprit(culprit),
        Conclusion::NoAnswer(NoAnswer { reason, candidates }) => oracle(0)
            .check_candidates(candidates, was_stopped(reason)?)
            .map_err(|fault| format!("{fault}: {reason:?}")),
        Conclusion::Suite { groups, unanswered } => {
            let was_stopped = unanswered
                .as_deref()
                .map_or(Ok(false), |(reason, _)| was_stopped(reason))?;
            let tests = groups
                .iter()
                .flat_map(|group| group.tests.iter().map(move |test| (group, test)));
            for (group, test) in tests {
                let oracle = oracle(test.parse().unwrap());
                match &group.answer {
                    // The group has the witnesses of its first test only.
                    Answer::Found { culprit, .. } if group.tests.len() == 1 => {
                        oracle.check_culprit(culprit)
                    }
                    Answer::Found { culprit, .. }
                        if oracle.is_proven_by_revert(number(&culprit.commit().sha)) =>
                    {
                        Ok(())
                    }
                    Answer::Found { .. } => oracle.check_candidates(&group.candidates, false),
                    _ if world.ends == Ends::GoodIsSought => Ok(()),
                    _ => oracle.check_candidates(&group.candidates, was_stopped),
                }
                .map_err(|fault| format!("test {test}: {fault}"))?;
            }
            Ok(())
        }
    }
}

fn play(world: &World) -> Result<(), TestCaseError> {
    let truth = world.truth();
    let history = &truth.history;
    let values = Values((0..history.parents.len()).map(id).collect());
    let space: &dyn Space = if world.way == Way::Values {
        &values
    } else {
        history
    };
    let mut machine = Machine::new(world, &truth);
    let mut lines = Vec::new();
    for stop in world.stops.iter().map(Some).chain([None]) {
        let mut plan = world.plan();
        if let Some(&Stop::MaxRuns(runs) | &Stop::Kill(runs)) = stop {
            plan.max_runs = Some(runs + 1);
        }
        let written = lines.len();
        let (conclusion, _) = invoke(&plan, history, space, &mut machine, &mut lines);
        if let Err(fault) = check(world, &truth, &conclusion) {
            let commits = history.parents.iter().enumerate().map(|(commit, parents)| {
                let is_new: Vec<_> = truth
                    .is_new
                    .iter()
                    .map(|test| u8::from(test[commit]))
                    .collect();
                format!(
                    "{commit}: parents {parents:?}, change {is_new:?}, {:?}\n",
                    truth.troubles[commit]
                )
            });
            let commits: String = commits.collect();
            let story = machine.story.join("\n");
            return Err(TestCaseError::fail(format!(
                "{fault}\ngood: {}\n{commits}{story}\n",
                history.good
            )));
        }
        if let Some(&Stop::Kill(kept)) = stop {
            lines.truncate(written + kept);
        }
        machine.restart();
    }
    Ok(())
}

fn setting(name: &str, default: u32) -> u32 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[test]
fn random_worlds() {
    let mut runner = TestRunner::new(Config {
        cases: setting("WORLDS", 2000),
        rng_seed: RngSeed::Fixed(setting("WORLDS_SEED", 1).into()),
        max_shrink_iters: 3000,
        max_shrink_time: 20_000,
        failure_persistence: None,
        ..Config::default()
    });
    match runner.run(&worlds(), |world| play(&world)) {
        Ok(()) => {}
        Err(proptest::test_runner::TestError::Fail(fault, world)) => panic!(
            "{fault}{:?}",
            World {
                commits: Vec::new(),
                ..world
            }
        ),
        Err(other) => panic!("{other}"),
    }
}
