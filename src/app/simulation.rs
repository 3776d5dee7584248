//! Noisy searches with a planted answer, for the tests and the calibration benchmark.
//!
//! The scheduler, the strategies and the verifier are the real ones. Only the probes are made up.

use std::fmt::Write;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Parser;
use tempfile::TempDir;

use crate::cli::{self, Cli};
use crate::core::{
    CommitId, Cost, Evidence, Output, OutputSummary, Range, StepOutcome, Termination, TreePath,
};
use crate::git::overlay::Overlays;
use crate::git::range;
use crate::git::{Call, Git};
use crate::journal::{Fingerprint, Journal, Start};
use crate::probe::{Finished, Job};
use crate::runner::{self, Conclusion, Executor, Notice, Observer, Repository, Scheduler};
use crate::sys::WarningQueue;

/// One run that the search asks for.
pub struct Run {
    /// Commit 0 is the good end.
    pub commit: usize,
    /// The first after a build.
    pub is_cold: bool,
}

pub struct Searched {
    pub culprit: Option<usize>,
    pub runs: usize,
    pub builds: usize,
}

/// A repository of empty commits.
pub struct History {
    _dir: TempDir,
    git: Git,
    range: Range,
}

impl History {
    pub fn line(commits: usize) -> Result<Self> {
        Self::new(
            &(0..commits)
                .map(|number| number.checked_sub(1).into_iter().collect())
                .collect::<Vec<_>>(),
        )
    }

    /// For each commit its parents. The first is the root, and the last the tip.
    pub fn new(parents: &[Vec<usize>]) -> Result<Self> {
        let mut stream = String::new();
        for (number, own) in parents.iter().enumerate() {
            let branch = if number == 0 { "good" } else { "bad" };
            writeln!(stream, "commit refs/heads/{branch}\nmark :{}", number + 1)?;
            writeln!(
                stream,
                "committer simulation <simulation@example.invalid> {number} +0000"
            )?;
            writeln!(stream, "data <<.\n{number}\n.")?;
            for (rank, parent) in own.iter().enumerate() {
                writeln!(
                    stream,
                    "{} :{}",
                    if rank == 0 { "from" } else { "merge" },
                    parent + 1
                )?;
            }
        }
        let dir = TempDir::new()?;
        Call::new(dir.path(), &["init", "--quiet", "--bare", "--template="]).text()?;
        Call::new(dir.path(), &["fast-import", "--quiet"])
            .env("GIT_DIR", dir.path())
            .input(stream)
            .text()?;
        let git = Git::open(dir.path())?;
        let plan = plan(&git, &[])?;
        let range = range::read(&git, &plan, range::resolve_ends(&git, &plan.ends, None)?)?;
        Ok(Self {
            _dir: dir,
            git,
            range,
        })
    }

    fn number(&self, commit: &CommitId) -> usize {
        self.range
            .node(commit)
            .and_then(|node| self.range.subjects[node].parse().ok())
            .unwrap_or(0)
    }

    /// A build takes as long as `build` runs. `test` gives a measurement, or 1 for a failure and 0
    /// for a pass.
    pub fn search(
        &self,
        flags: &[&str],
        build: f64,
        test: &mut dyn FnMut(Run) -> f64,
    ) -> Result<Searched> {
        let git = &self.git;
        let plan = plan(git, flags)?;
        let overlays = Overlays::read(git, &plan)?;
        let start = Start {
            flags: flags.into(),
            start_dir: TreePath::default(),
            named: plan.ends.clone(),
            ends: self.range.ends.clone(),
            fingerprint: Fingerprint::of(&plan, Some(&overlays)),
        };
        let is_measured = plan.steps.patterns.metric.is_some();
        let dir = TempDir::new()?;
        let mut journal =
            Journal::create(dir.path(), Evidence::new(plan, self.range.clone()), &start)?;
        let mut executor = FakeExecutor {
            history: self,
            test,
            is_measured,
            build,
            built: None,
            finished: None,
        };
        let mut observer = Unwatched;
        let warnings = WarningQueue::default();
        let scheduler = Scheduler::new(
            &mut journal,
            &mut executor,
            &mut observer,
            Some(git),
            warnings,
            Instant::now(),
        );
        let culprit = match runner::run(
            scheduler,
            &runner::Space::Commits(Repository {
                git,
                first_tree: git,
                overlays: &overlays,
                start: None,
            }),
        ) {
            Conclusion::Found { culprit, .. } => Some(self.number(&culprit.commit().sha)),
            Conclusion::NoAnswer { .. } | Conclusion::Suite { .. } => None,
        };
        let Cost { runs, builds, .. } = journal.evidence().cost;
        Ok(Searched {
            culprit,
            runs,
            builds,
        })
    }
}

fn plan(git: &Git, flags: &[&str]) -> Result<crate::core::Plan> {
    let words = [
        "bisect-driver",
        "--good=good",
        "--bad=bad",
        "--cmd=simulated",
        "--no-clues",
    ];
    let cli = Cli::try_parse_from(words.iter().chain(flags))?;
    Ok(cli::plan(
        &cli.options,
        &crate::guard::Project::Repository(git.clone()),
        TreePath::default(),
    )?)
}

/// One slot, whose probes end as they start.
struct FakeExecutor<'a> {
    history: &'a History,
    test: &'a mut dyn FnMut(Run) -> f64,
    is_measured: bool,
    build: f64,
    built: Option<usize>,
    finished: Option<Finished>,
}

impl Executor for FakeExecutor<'_> {
    fn start(&mut self, _: usize, job: Job) -> Result<()> {
        let commit = self.history.number(&job.target.position.commit);
        let is_cold = self.built.replace(commit) != Some(commit);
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

struct Unwatched;

impl Observer for Unwatched {
    fn notify(&mut self, _: &Evidence, _: Notice) {}
}

/// From the standard normal distribution.
pub fn normal(rng: &mut fastrand::Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}
