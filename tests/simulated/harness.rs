//! Runs a real search without git, files or processes. The calibration benchmark uses this too.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use bisect_driver::for_tests::*;
use serde_json::Value;

/// For each commit its parents, which come before it. The last commit is the new end.
pub struct History {
    pub parents: Vec<Vec<usize>>,
    pub good: usize,
    pub skipped: Vec<usize>,
    /// The commit that adds the test, if the driver can find that out.
    pub adds_test: Option<usize>,
    /// A search that describes commits without end is caught by this count.
    described: Cell<usize>,
}

pub fn id(number: usize) -> CommitId {
    CommitId::new(number.to_string())
}

pub fn number(id: &CommitId) -> usize {
    id.as_str().parse().unwrap()
}

impl History {
    pub fn new(parents: Vec<Vec<usize>>) -> Self {
        Self {
            parents,
            good: 0,
            skipped: Vec::new(),
            adds_test: None,
            described: Cell::new(0),
        }
    }

    pub fn line(commits: usize) -> Self {
        Self::new(
            (0..commits)
                .map(|number| Vec::from_iter(number.checked_sub(1)))
                .collect(),
        )
    }

    /// For each commit, whether `tip` contains it.
    pub fn ancestors(&self, tip: usize, first_parent: bool) -> Vec<bool> {
        let mut found = vec![false; self.parents.len()];
        found[tip] = true;
        for child in (0..=tip).rev() {
            for &parent in self.parents_of(child, first_parent) {
                found[parent] |= found[child];
            }
        }
        found
    }

    pub fn parents_of(&self, commit: usize, first_parent: bool) -> &[usize] {
        let all = &self.parents[commit];
        &all[..all.len().min(if first_parent { 1 } else { usize::MAX })]
    }

    fn new_test(&self, case: &Case) -> Option<NewTest> {
        let commit = id(self.adds_test?);
        case.range.node(&commit)?;
        Some(NewTest {
            commit,
            files: Vec::new(),
        })
    }

    pub fn first_range(&self, plan: &Plan) -> Range {
        let old = plan
            .ends
            .old
            .known()
            .iter()
            .map(|_| id(self.good))
            .collect::<Vec<_>>()
            .into();
        self.range(
            plan,
            Ends {
                old,
                new: id(self.parents.len() - 1),
            },
        )
        .unwrap()
    }
}

impl Space for History {
    fn range(&self, plan: &Plan, ends: Ends) -> Result<Range> {
        let first_parent = plan.first_parent || ends.old == OldEnd::Sought;
        let inside = self.ancestors(number(&ends.new), first_parent);
        let hidden = ends
            .old
            .known()
            .first()
            .map(|old| self.ancestors(number(old), false));
        let is_in_range = |&commit: &usize| {
            inside[commit] && hidden.as_ref().is_none_or(|hidden| !hidden[commit])
        };
        let member = |commit: usize| Member {
            id: id(commit),
            parents: self
                .parents_of(commit, first_parent)
                .iter()
                .copied()
                .map(id)
                .collect(),
            time: commit as i64 * 86_400,
            subject: Box::default(),
        };
        let mut range = Range::new(
            ends,
            (0..self.parents.len()).filter(is_in_range).map(member),
        );
        range.preferred = range.nodes_of(&plan.preferred);
        range.skipped = self.skipped.iter().copied().map(id).collect();
        Ok(range)
    }

    /// The tree of a revert is named after the commit that is reverted.
    fn examine(&self, case: &Case, commit: &CommitId) -> Result<Facts> {
        let reverted = Reverted {
            tree: Some(TreeId::new(format!("without {commit}"))),
            conflicts: Vec::new(),
        };
        let test = self.new_test(case).filter(|test| test.commit == *commit);
        Ok(Facts {
            reverted: Some(reverted),
            tests: test.map(|test| ChangedTests {
                test,
                adds_failing_test: true,
            }),
            ..Facts::of(self.describe(commit)?)
        })
    }

    fn test_missing_from(&self, case: &Case, run: &Observation) -> Option<NewTest> {
        let ancestors = self.ancestors(number(run.commit()), false);
        self.new_test(case)
            .filter(|test| !ancestors[number(&test.commit)])
    }

    fn describe(&self, commit: &CommitId) -> Result<Commit> {
        self.described.set(self.described.get() + 1);
        assert!(self.described.get() < 2000, "the search does not end");
        Ok(Commit {
            sha: commit.clone(),
            subject: String::new(),
            author: String::new(),
            author_date: String::new(),
            parents: self.parents[number(commit)]
                .iter()
                .copied()
                .map(id)
                .collect(),
        })
    }
}

/// The plan that the default flags give, but for the clues.
pub fn plan(method: Method) -> Plan {
    let mut steps = Steps::new("simulated".into());
    steps.patterns.metric =
        (method == Method::Metric).then(|| String::from("(.*)").try_into().unwrap());
    Plan {
        direction: Direction::Breakage,
        values: Vec::new(),
        ends: Ends {
            old: OldEnd::Known(vec!["good".into()]),
            new: "bad".into(),
        },
        trusts_ends: false,
        first_parent: false,
        pathspecs: Vec::new(),
        clues: None,
        skip: Vec::new(),
        prefer: Vec::new(),
        preferred: Vec::new(),
        terms: Terms {
            old: "good".into(),
            new: "bad".into(),
        },
        install: None,
        steps,
        directory: TreePath::default(),
        fixups: Vec::new(),
        carried: Vec::new(),
        uncommitted: None,
        runs_hook: true,
        marks: Vec::new(),
        open_question: None,
        reports: Vec::new(),
        tries_repairs: true,
        place: Place::UsersTree,
        jobs: 1,
        launcher: None,
        inputs: Default::default(),
        outputs: Default::default(),
        unreachable: None,
        method,
        confidence: 0.99,
        confirmations: 2,
        buys_checks: true,
        is_incremental: false,
        is_exhaustive: false,
        max_runs: Some(2000),
        max_time: None,
        explains: false,
        is_verbose: false,
    }
}

struct Unwatched;

impl Observer for Unwatched {
    fn notify(&mut self, _: &Case, _: Notice) {}
}

/// One invocation. It resumes from the journal's `lines`, and adds its own.
pub fn invoke(
    plan: &Plan,
    history: &History,
    space: &dyn Space,
    executor: &mut dyn Executor,
    lines: &mut Vec<Value>,
) -> (Conclusion, Journal) {
    history.described.set(0);
    let range = history.first_range(plan);
    let (mut log, test) = replay(lines, plan, &range).unwrap();
    log.begin_invocation();
    let written = Rc::new(RefCell::new(Vec::new()));
    let sink = Rc::clone(&written);
    let store = move |line: &Value| {
        sink.borrow_mut().push(line.clone());
        Ok(())
    };
    let mut journal = Journal::new("run".into(), log, test, Box::new(store));
    let mut view = View::new(plan, journal.log(), range, None);
    let parts = Parts {
        plan,
        space,
        executor,
        observer: &mut Unwatched,
        warnings: Default::default(),
        began: Instant::now(),
    };
    let conclusion = run(Scheduler::new(parts, &mut journal, &mut view), &[]);
    lines.append(&mut written.borrow_mut());
    (conclusion, journal)
}

/// One run that a noisy search asks for.
pub struct Run {
    /// Commit 0 is the good end.
    pub commit: usize,
    /// It is the first run after a build.
    pub is_cold: bool,
}

pub struct Searched {
    pub culprit: Option<usize>,
    pub cost: Cost,
}

/// A noisy search in which a build takes as long as `build` runs. `test` gives a measurement, or 1
/// for a failure and 0 for a pass.
pub fn search_noisy(
    plan: &Plan,
    history: &History,
    build: f64,
    test: &mut dyn FnMut(Run) -> f64,
) -> Searched {
    let mut executor = OneSlot {
        test,
        is_measured: plan.method == Method::Metric,
        build,
        built: None,
        finished: None,
    };
    let (conclusion, journal) = invoke(plan, history, history, &mut executor, &mut Vec::new());
    let culprit = match conclusion {
        Conclusion::Found { culprit, .. } => Some(number(&culprit.commit().sha)),
        _ => None,
    };
    Searched {
        culprit,
        cost: journal.log().cost,
    }
}

/// Its probes end as they start.
struct OneSlot<'a> {
    test: &'a mut dyn FnMut(Run) -> f64,
    is_measured: bool,
    build: f64,
    built: Option<usize>,
    finished: Option<Finished>,
}

impl Executor for OneSlot<'_> {
    fn start(&mut self, _: usize, job: Job) -> Result<()> {
        let commit = number(&job.target.position.commit);
        let is_cold = self.built.replace(commit) != Some(commit) || job.rebuilds;
        let value = (self.test)(Run { commit, is_cold });
        let output = Box::new(OutputSummary {
            number: self.is_measured.then(|| value.to_string()),
            ..Default::default()
        });
        let termination = Termination::Exit(if self.is_measured { 0 } else { value as i32 });
        // Even a free build takes a moment, by which its first run is known.
        let build_seconds = if is_cold { self.build.max(1e-9) } else { 0.0 };
        self.finished = Some(Finished {
            layers: Vec::new(),
            rounds: vec![StepOutcome::Tested {
                termination,
                output,
                seconds: 1.0,
            }],
            cost: Cost {
                builds: usize::from(is_cold),
                runs: 1,
                build_seconds,
                seconds: build_seconds + 1.0,
            },
        });
        Ok(())
    }

    fn cancel(&mut self, _: usize) {}

    fn output(&self, _: usize) -> Result<Output> {
        Ok(Output::default())
    }

    fn wait(&mut self, _: Duration) -> Option<(usize, Result<Finished>)> {
        self.finished.take().map(|finished| (0, Ok(finished)))
    }
}

/// Draws from the standard normal distribution.
pub fn normal(rng: &mut fastrand::Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}
