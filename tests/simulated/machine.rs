//! The executor that plays a world.

use std::time::Duration;

use anyhow::Result;
use bisect_driver::for_tests::*;
use fastrand::Rng;

use crate::harness::number;
use crate::world::{LateTest, Lie, Trouble, Truth, Way, Wording, World};

const BUG: &str = "assertion failed: the total is wrong";
const REWORDED: &str = "FAIL: wrong total";
const OTHER: &str = "cannot load the table: bad header";
const DOWN: &str = "connection refused";

/// What builds have left in one tree.
#[derive(Default, Clone)]
struct Tree {
    /// The commit that was last checked out and built.
    built: Option<(Position, Vec<Layer>, bool)>,
    /// The commit whose code the program really has.
    program: Option<usize>,
    /// For each test, whether a commit that fails it has been built here.
    has_seen_failure: [bool; 3],
    /// What a temporary worktree has built, if that was from nothing.
    holds_only: Option<(usize, Location)>,
}

pub struct Machine<'a> {
    world: &'a World,
    truth: &'a Truth,
    rng: Rng,
    /// For each slot, the usual tree and the temporary worktree.
    trees: Vec<[Tree; 2]>,
    running: Vec<(usize, Result<Finished>)>,
    runs: usize,
    /// One line for each probe, for whoever reads a failure.
    pub story: Vec<String>,
}

impl<'a> Machine<'a> {
    pub fn new(world: &'a World, truth: &'a Truth) -> Self {
        Self {
            world,
            truth,
            rng: Rng::with_seed(world.seed),
            trees: vec![Default::default(); world.jobs],
            running: Vec::new(),
            runs: 0,
            story: Vec::new(),
        }
    }

    /// Only the output in the user's own tree outlives an invocation.
    pub fn restart(&mut self) {
        let home = Tree {
            built: None,
            ..self.trees[0][0].clone()
        };
        self.trees.fill(Default::default());
        if self.world.jobs == 1 {
            self.trees[0][0] = home;
        }
        self.story.push("resumed".into());
    }

    fn deserves_to_fail(&self, commit: usize, test: usize) -> bool {
        self.truth.is_new[test][commit] != (self.world.way == Way::Fix)
    }

    fn has_test(&self, job: &Job) -> bool {
        let target = &job.target;
        self.truth.has_test[number(&target.position.commit)]
            || !target.tests.is_empty()
            || target.commits_overlays
    }

    /// Builds the commit, unless the tree has it built. Returns the tree, and whether it was built.
    fn build(&mut self, slot: usize, job: &Job, layers: &[Layer]) -> (Tree, bool) {
        let commit = number(&job.target.position.commit);
        let is_home = job.location == Location::Home;
        let mut tree = std::mem::take(&mut self.trees[slot][usize::from(!is_home)]);
        let wanted = Some((commit, job.location));
        if !is_home && tree.holds_only != wanted {
            tree.holds_only = None;
            if !job.keeps_output {
                tree = Tree {
                    holds_only: wanted,
                    ..Tree::default()
                };
            }
        }
        let built = Some((
            job.target.position.clone(),
            layers.to_vec(),
            self.has_test(job),
        ));
        let is_cold = job.rebuilds || tree.built != built;
        if is_cold {
            self.trees[slot][usize::from(is_home)].built = None;
            tree.built = built;
            tree.program = match (self.world.lie, tree.program) {
                (Some(Lie::BuildMisses { group }), Some(last))
                    if last / group == commit / group =>
                {
                    Some(last)
                }
                _ => Some(commit),
            };
            for test in 0..self.truth.is_new.len() {
                tree.has_seen_failure[test] |= self.deserves_to_fail(commit, test);
            }
        }
        self.trees[slot][usize::from(!is_home)] = tree.clone();
        (tree, is_cold)
    }

    /// What `test` prints, or `None` if it passes.
    fn failure(&mut self, job: &Job, tree: &Tree, is_cold: bool, test: usize) -> Option<String> {
        let commit = number(&job.target.position.commit);
        let trouble = self.truth.troubles[commit];
        let is_stale = match self.world.lie {
            Some(Lie::Outage {
                first,
                runs,
                looks_like_bug,
            }) if (first..first + runs).contains(&self.runs) => {
                return Some(if looks_like_bug { BUG } else { DOWN }.into());
            }
            Some(Lie::OutputStays {
                needs_users_file: true,
            }) if job.location == Location::Fresh => return Some(DOWN.into()),
            Some(Lie::OutputStays { .. }) => {
                tree.has_seen_failure[test] && !commit.is_multiple_of(3) && self.has_test(job)
            }
            Some(Lie::BuildIsUsedUp) => !is_cold,
            _ => false,
        };
        let mut causes = self.truth.causes[test][tree.program.unwrap()];
        if let Some(reverted) = job
            .target
            .position
            .tree
            .to_string()
            .strip_prefix("without ")
        {
            causes &= !(1 << reverted.parse::<usize>().unwrap());
        }
        let has_bug =
            is_stale || (causes != 0) != (self.world.way == Way::Fix) && self.has_test(job);
        Some(match (trouble, self.world.wording) {
            (Some(Trouble::OtherFailure), _) => OTHER.into(),
            _ if !has_bug || self.world.way == Way::Flaky && self.rng.f64() < 0.3 => return None,
            (Some(Trouble::Reworded), _) => REWORDED.into(),
            (_, Wording::Numbered) => {
                format!("{BUG} in case {}", causes.checked_ilog2().unwrap_or(0))
            }
            (_, Wording::RandomWords) => {
                let words = (1..40).map(|place| {
                    if place % 8 == 0 {
                        ' '
                    } else {
                        self.rng.char('g'..='z')
                    }
                });
                format!("{BUG} {}", String::from_iter(words))
            }
            _ => BUG.into(),
        })
    }

    fn round(&mut self, job: &Job, tree: &Tree, is_cold: bool) -> StepOutcome {
        let digest = |line: &str| Digest {
            lines: vec![(Weight::Complaint, line.to_owned())],
            ..Digest::default()
        };
        let failures: Vec<_> = (0..self.truth.is_new.len())
            .map(|test| self.failure(job, tree, is_cold, test))
            .collect();
        self.runs += 1;
        self.story.push(format!(
            "{} at {:?}, built: {is_cold}, has the test: {}, fails: {failures:?}",
            job.target.position.tree,
            job.location,
            self.has_test(job)
        ));
        let mut output = Box::<OutputSummary>::default();
        let mut status = i32::from(failures[0].is_some());
        let commit = number(&job.target.position.commit);
        if self.world.wording == Wording::StatusVaries {
            status *= 1 + i32::from(commit.is_multiple_of(3));
        }
        match self.world.way {
            _ if self.truth.troubles[commit] == Some(Trouble::FalsePass) => {
                status = 0;
                output.digest.lines =
                    vec![(Weight::Exception, "SyntaxError: invalid syntax".into())];
            }
            _ if !self.has_test(job)
                && matches!(self.world.late_test, Some((_, LateTest::IsNotFound))) =>
            {
                status = 127
            }
            Way::Ask { .. } => {
                return StepOutcome::Answered {
                    is_good: Some(status == 0),
                };
            }
            Way::Metric => {
                output.number =
                    Some((100.0 + 30.0 * f64::from(status) + self.rng.f64()).to_string());
                status = 0;
            }
            Way::Suite => {
                let result = |failure: &Option<String>| {
                    failure
                        .as_ref()
                        .map_or(TestResult::Passed, |line| TestResult::Failed(digest(line)))
                };
                let mut results: std::collections::BTreeMap<_, _> = failures
                    .iter()
                    .enumerate()
                    .map(|(test, failure)| (test.to_string(), result(failure)))
                    .collect();
                output.report = Some(if job.tests.is_empty() {
                    results.retain(|_, result| matches!(result, TestResult::Failed(_)));
                    SuiteReport::Whole {
                        passed: 1,
                        failed: results,
                    }
                } else {
                    results.retain(|test, _| job.tests.contains(test));
                    SuiteReport::Asked(results)
                });
            }
            _ => output.digest = failures[0].as_deref().map(digest).unwrap_or_default(),
        }
        StepOutcome::Tested {
            termination: Termination::Exit(status),
            output,
            seconds: 1.0,
        }
    }

    fn probe(&mut self, slot: usize, job: &Job) -> Finished {
        let commit = number(&job.target.position.commit);
        let is_broken = self.truth.troubles[commit] == Some(Trouble::BrokenBuild);
        let layers = match &job.target.layers {
            Layers::Exactly(layers) => layers.clone(),
            Layers::Usual { repairs } => repairs
                .iter()
                .filter(|_| is_broken)
                .cloned()
                .map(Layer::Repair)
                .collect(),
        };
        let mut finished = Finished {
            layers,
            rounds: Vec::new(),
            cost: Cost::default(),
        };
        if is_broken && (finished.layers.is_empty() || !self.world.is_repairable) {
            self.story
                .push(format!("{commit} at {:?} does not build", job.location));
            self.trees[slot]
                .iter_mut()
                .for_each(|tree| tree.built = None);
            finished.cost.build_seconds = 1.0;
            finished.rounds.push(StepOutcome::Failed {
                step: Step::Build,
                termination: Termination::Exit(1),
                line: None,
            });
            return finished;
        }
        let attempts = if self.world.way == Way::Attempts {
            2
        } else {
            1
        };
        while finished.rounds.len() < attempts {
            if finished.rounds.len() == job.runs {
                finished.rounds.clear();
                break;
            }
            let (tree, is_cold) = self.build(slot, job, &finished.layers);
            finished.cost.runs += 1;
            finished.cost.build_seconds += f64::from(is_cold);
            let round = self.round(job, &tree, is_cold);
            let has_failed = matches!(
                round,
                StepOutcome::Tested {
                    termination: Termination::Exit(1..),
                    ..
                }
            );
            finished.rounds.push(round);
            if has_failed {
                break;
            }
        }
        finished.cost.seconds = finished.cost.build_seconds + finished.cost.runs as f64;
        finished
    }
}

impl Executor for Machine<'_> {
    fn start(&mut self, slot: usize, job: Job) -> Result<()> {
        // Failed builds do not count toward `--max-runs`, so they get a limit of their own.
        let has_ended_in_time = self.runs < 6000 && self.story.len() < self.runs + 300;
        assert!(
            has_ended_in_time,
            "the search does not end:\n{}",
            self.story.join("\n")
        );
        let commit = number(&job.target.position.commit);
        assert!(
            !self.truth.history.skipped.contains(&commit),
            "{commit} was tested despite --skip"
        );
        let finished = self.probe(slot, &job);
        let undoes = self.world.way
            == Way::Ask {
                undo_at: self.story.len(),
            };
        self.running.push((
            slot,
            if undoes {
                Err(Undo.into())
            } else {
                Ok(finished)
            },
        ));
        Ok(())
    }

    fn cancel(&mut self, slot: usize) {
        self.trees[slot]
            .iter_mut()
            .for_each(|tree| tree.built = None);
        for (_, finished) in self.running.iter_mut().filter(|(own, _)| *own == slot) {
            finished
                .iter_mut()
                .for_each(|finished| finished.rounds.clear());
        }
    }

    /// Half of the sound builds write output too.
    fn output(&self, slot: usize) -> Result<Output> {
        let is_stale = matches!(
            self.world.lie,
            Some(Lie::OutputStays { .. } | Lie::BuildMisses { .. })
        );
        let has_output =
            (is_stale || self.world.seed % 2 == 1) && self.trees[slot][0].program.is_some();
        Ok(Output {
            paths: Vec::from_iter(has_output.then(|| TreePath::new("build"))),
            had_build: false,
            has_backups: has_output
                && self.world.lie
                    == Some(Lie::OutputStays {
                        needs_users_file: true,
                    }),
        })
    }

    fn wait(&mut self, _: Duration) -> Option<(usize, Result<Finished>)> {
        let index = self.rng.usize(..=self.running.len());
        (index < self.running.len()).then(|| self.running.swap_remove(index))
    }
}
