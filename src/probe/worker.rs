//! One workspace and the probes that run in it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use super::install::Installer;
use super::launcher::Launcher;
use super::output::Log;
use super::question::Retry;
use super::steps::{Round, RoundResult};
use super::{Feedback, Hook};
use crate::core::{
    Attempts, CommitId, Cost, Diagnostic, ErrorCode, Finding, Layer, Location, Output, Position,
    Step, StepOutcome, Steps, Target, Termination, Unprepared, Warning, judge,
};
use crate::ecosystem::narrowing::narrow;
use crate::git::Git;
use crate::git::overlay::Overlays;
use crate::guard::MakeWorktree;
use crate::guard::tree::Workspace;

/// How many times a round is tried if the launcher fails. Clusters occasionally lose a job.
const LAUNCHES: usize = 3;

pub struct Job {
    pub target: Target,
    pub log: PathBuf,
    /// The probe is abandoned if this many runs do not decide the verdict.
    pub runs: usize,
    pub location: Location,
    /// Whether a temporary worktree keeps the previous commit's build output for this job.
    pub keeps_output: bool,
    /// Whether every run gets a new build.
    pub rebuilds: bool,
    /// The tests of a suite that this probe is about.
    pub tests: Vec<String>,
}

pub struct Finished {
    pub layers: Vec<Layer>,
    /// Empty if the probe was cancelled.
    pub rounds: Vec<StepOutcome>,
    pub cost: Cost,
}

/// What all the workers of a run have in common.
#[derive(Clone)]
pub struct WorkerSetup {
    /// `None` if values are searched.
    pub overlays: Option<Arc<Overlays>>,
    pub attempts: Attempts,
    pub steps: Steps,
    pub is_verbose: bool,
    pub reports: Vec<PathBuf>,
    /// Whether all untracked and ignored files are removed from the tree between commits.
    pub is_pristine: bool,
    pub launcher: Option<Arc<Launcher>>,
    pub hook: Option<Hook>,
    /// Under `--no-checkout`, the repository whose `BISECT_HEAD` names the commit.
    pub bisect_head: Option<Git>,
    /// The commit whose `--ask` question was left unanswered. The person is asked about it again
    /// without a new build.
    pub open_question: Option<CommitId>,
    pub feedback: Feedback,
}

struct FreshTree {
    workspace: Workspace,
    /// The position and location that the worktree was last emptied for. This is `None` if it may
    /// also hold the output of other builds.
    holds_only: Option<(Position, Location)>,
}

pub struct Worker {
    setup: WorkerSetup,
    /// The worker's number, counted from 1.
    number: usize,
    /// The tree in which this worker normally runs its probes.
    home: Workspace,
    make_worktree: MakeWorktree,
    /// The worktree for fresh builds, and the one that is never sparse.
    fresh: [Option<FreshTree>; 2],
    installer: Option<Installer>,
    teardown_note: PathBuf,
    /// The last target, with the position and the layers that resulted from applying its overlays.
    laid: Option<(Target, Position, Vec<Layer>)>,
}

impl Worker {
    pub fn new(
        setup: WorkerSetup,
        number: usize,
        home: Workspace,
        make_worktree: MakeWorktree,
        installer: Option<Installer>,
        teardown_note: PathBuf,
    ) -> Self {
        Self {
            setup,
            number,
            home,
            make_worktree,
            fresh: [None, None],
            installer,
            teardown_note,
            laid: None,
        }
    }

    pub fn output(&self) -> Result<Output> {
        self.home.output()
    }

    pub fn git(&self) -> Option<&Git> {
        self.home.git()
    }

    pub fn probe(&mut self, job: &Job, cancelled: &dyn Fn() -> bool) -> Result<Finished> {
        let began = Instant::now();
        let mut cost = Cost::default();
        let rounds = self.rounds(job, cancelled, &mut cost)?;
        cost.seconds = began.elapsed().as_secs_f64();
        let layers = self
            .laid
            .as_ref()
            .map(|(.., layers)| layers.clone())
            .unwrap_or_default();
        // Discard the rounds of a cancelled probe. The signal may have killed the command too, and
        // that must not be mistaken for a crash.
        let rounds = rounds.filter(|_| !cancelled()).unwrap_or_default();
        if rounds.is_empty() {
            // The test may have altered the build, and no observation records that it ran, so the
            // next probe builds again.
            let fresh = self
                .fresh
                .iter_mut()
                .flatten()
                .map(|fresh| &mut fresh.workspace);
            fresh
                .chain([&mut self.home])
                .for_each(Workspace::forget_build);
        }
        Ok(Finished {
            layers,
            rounds,
            cost,
        })
    }

    /// Runs rounds until the verdict cannot change. Returns `None` if a round was cancelled, or if
    /// `job.runs` rounds did not decide the verdict.
    fn rounds(
        &mut self,
        job: &Job,
        cancelled: &dyn Fn() -> bool,
        cost: &mut Cost,
    ) -> Result<Option<Vec<StepOutcome>>> {
        let mut rounds = Vec::new();
        let mut passes = 0;
        while rounds.len() < job.runs {
            let mut result = self.round_with_retries(job, cancelled)?;
            *cost += result.cost;
            // Repeat the round to find out who moved HEAD. If the user did, HEAD does not move
            // again. If a step did, it does.
            if matches!(result.outcome, Some(StepOutcome::HeadMoved { .. })) {
                result = self.round_with_retries(job, cancelled)?;
                *cost += result.cost;
            }
            let Some(outcome) = result.outcome else { break };
            let finding = judge(&self.setup.steps, &outcome);
            rounds.push(outcome);
            passes += usize::from(finding == Finding::Pass);
            if self
                .setup
                .attempts
                .are_decided(rounds.len(), passes, finding)
            {
                return Ok(Some(rounds));
            }
        }
        Ok(None)
    }

    fn round_with_retries(
        &mut self,
        job: &Job,
        cancelled: &dyn Fn() -> bool,
    ) -> Result<RoundResult> {
        for _ in 1..LAUNCHES {
            match self.round(job, cancelled) {
                Err(error)
                    if matches!(
                        error.downcast_ref(),
                        Some(Diagnostic {
                            code: ErrorCode::LauncherFailed,
                            ..
                        })
                    ) =>
                {
                    self.setup.feedback.warnings.push(Warning::LauncherRetried);
                }
                result => return result,
            }
        }
        self.round(job, cancelled)
    }

    /// The error may be `Unprepared`.
    fn prepare(&mut self, job: &Job) -> Result<()> {
        let target = &job.target;
        let (position, layers) = match self.laid.take().filter(|(last, ..)| last == target) {
            Some((_, position, layers)) => (position, layers),
            None => match &self.setup.overlays {
                Some(overlays) => overlays.lay(target)?,
                None => (target.position.clone(), Vec::new()),
            },
        };
        self.laid = Some((target.clone(), position.clone(), layers));
        if job.rebuilds {
            self.workspace(job).forget_build();
        }
        if let Some(git) = self
            .setup
            .bisect_head
            .as_ref()
            .filter(|_| self.home.commit() != Some(&position.commit))
        {
            git.set_bisect_head(Some(&position.commit))?;
        }
        // The usual tree is checked out even for a probe in a fresh worktree, so that a symlink
        // that points back into it finds the same commit.
        self.home.prepare(position.clone())?;
        self.home.check_directory()?;
        if job.location.is_home() {
            return Ok(());
        }
        self.prepare_fresh(job, position).map_err(without_worktree)
    }

    fn prepare_fresh(&mut self, job: &Job, position: Position) -> Result<()> {
        let is_full = job.location == Location::Full;
        let fresh = match &mut self.fresh[usize::from(is_full)] {
            Some(fresh) => fresh,
            none => none.insert(FreshTree {
                workspace: (self.make_worktree)(is_full)?,
                holds_only: None,
            }),
        };
        let wanted = Some((position.clone(), job.location));
        if fresh.holds_only != wanted {
            fresh.holds_only = None;
            if !job.keeps_output {
                fresh.workspace.empty()?;
                fresh.holds_only = wanted;
            }
        }
        fresh.workspace.prepare(position)
    }

    fn workspace(&mut self, job: &Job) -> &mut Workspace {
        match &mut self.fresh[usize::from(job.location == Location::Full)] {
            Some(fresh) if !job.location.is_home() => &mut fresh.workspace,
            _ => &mut self.home,
        }
    }

    /// Runs the install step if it is needed. Returns the round's result if the install failed or
    /// was cancelled, and `None` if the round can continue.
    fn install(
        &mut self,
        usual: &Round,
        cancelled: &dyn Fn() -> bool,
    ) -> Result<Option<RoundResult>> {
        let (Some(installer), Some((_, position, _)), Some(git)) =
            (&mut self.installer, &self.laid, self.home.git())
        else {
            return Ok(None);
        };
        let WorkerSetup {
            launcher,
            feedback,
            is_pristine,
            ..
        } = &self.setup;
        if *is_pristine {
            installer.forget();
        }

        // A fresh worktree gets links to what is installed in the usual tree.
        let usual = Round {
            directory: self.home.directory(),
            environment: self.home.environment()?,
            ..usual.clone()
        };
        let Some(round) = installer.begin(git, &position.tree, &usual)? else {
            return Ok(None);
        };
        let result = self.home.installing(|| match launcher {
            None => round.run(feedback, cancelled, &mut || Ok(())),
            Some(launcher) => Ok(launcher
                .run(&round, self.home.recently_written(), feedback, cancelled)?
                .0),
        })?;
        let outcome = match result.outcome {
            Some(StepOutcome::Tested {
                termination: Termination::Exit(0),
                ..
            }) => {
                return installer.succeeded(git, &position.tree).map(|()| None);
            }
            Some(StepOutcome::Tested {
                termination,
                output,
                ..
            }) => Some(StepOutcome::Failed {
                step: Step::Install,
                termination,
                line: output.headline(),
            }),
            other => other,
        };
        Ok(Some(RoundResult {
            outcome,
            cost: Cost::default(),
        }))
    }

    fn round(&mut self, job: &Job, cancelled: &dyn Fn() -> bool) -> Result<RoundResult> {
        let commit = &job.target.position.commit;
        if self.setup.open_question.take().as_ref() == Some(commit)
            && let Some(person) = &self.setup.feedback.person
        {
            match person.judge(commit, None, cancelled) {
                Err(error) if error.is::<Retry>() => {}
                outcome => {
                    return Ok(RoundResult {
                        outcome: outcome?,
                        cost: Cost {
                            runs: 1,
                            ..Cost::default()
                        },
                    });
                }
            }
        }
        self.try_round(job, cancelled).or_else(|error| {
            let why: Unprepared = error.downcast()?;
            Log::open(&job.log, None)?.write(why.cause().unwrap_or_default().as_bytes());
            Ok(RoundResult {
                outcome: Some(StepOutcome::Unprepared(why)),
                cost: Cost::default(),
            })
        })
    }

    /// The error may be `Unprepared`.
    fn try_round(&mut self, job: &Job, cancelled: &dyn Fn() -> bool) -> Result<RoundResult> {
        let began = Instant::now();
        let previous = self.home.commit().cloned();
        self.prepare(job)?;
        let mut setup = self.setup.clone();
        if let Some(narrowing) = &job.target.narrowing {
            let tests = if job.tests.is_empty() {
                &narrowing.tests
            } else {
                &job.tests
            };
            let narrow = narrow(&setup.steps.test, &narrowing.runner, tests);
            setup.steps.test = narrow.unwrap_or(setup.steps.test);
        }
        let number = self.number;
        let teardown_note = self.teardown_note.clone();
        let laid = self
            .laid
            .as_ref()
            .map_or(&job.target.position, |(_, position, _)| position);
        let commit = laid.commit.clone();
        let workspace = self.workspace(job);
        let round = Round {
            steps: setup.steps,
            activity: None,
            needs_build: !workspace.is_built(),
            commit,
            is_value: setup.overlays.is_none(),
            job: number,
            directory: workspace.directory(),
            environment: workspace.environment()?,
            log: job.log.clone(),
            verbose: setup.is_verbose,
            teardown_note,
            reports: (!setup.reports.is_empty()).then(|| crate::ecosystem::junit::Reports {
                root: workspace.root().to_owned(),
                patterns: setup.reports,
                tests: job.tests.clone(),
            }),
        };
        let run_hook = |workspace: &Workspace| {
            let Some(hook) = setup.hook.as_ref().filter(|_| workspace.git().is_some()) else {
                return anyhow::Ok(());
            };
            // The restore has to run the hook again only if it ran in the user's own tree.
            let hook = Hook {
                start: hook.start.clone().filter(|_| job.location.is_home()),
                ..hook.clone()
            };
            let round = hook.begin(previous.as_ref(), workspace.root(), &round)?;
            round
                .run(&setup.feedback, cancelled, &mut || Ok(()))
                .map(drop)
        };
        if round.needs_build {
            if job.location.is_home() {
                run_hook(&self.home)?;
            }
            if let Some(stopped) = self.install(&round, cancelled)? {
                return Ok(stopped);
            }
            // A build may install its tree in a shared place, such as a Python environment, and
            // replace what the other tree installed. So the other tree has to build again.
            match &mut self.fresh[usize::from(job.location == Location::Full)] {
                Some(fresh) if job.location.is_home() => fresh.workspace.forget_build(),
                Some(fresh) => {
                    self.home.forget_build();
                    fresh
                        .workspace
                        .take_inputs(&self.home, job.location)
                        .map_err(without_worktree)?;
                    run_hook(&fresh.workspace)?;
                }
                None => {}
            }
        }
        let preparing_seconds = began.elapsed().as_secs_f64();
        let has_build =
            !round.steps.build.is_empty() || self.installer.is_some() || setup.hook.is_some();
        let workspace = self.workspace(job);
        let mut result = match &setup.launcher {
            None => round.run(&setup.feedback, cancelled, &mut || {
                workspace.finish_build(has_build, None)
            })?,
            Some(launcher) => {
                let (result, built) = launcher.run(
                    &round,
                    workspace.recently_written(),
                    &setup.feedback,
                    cancelled,
                )?;
                built
                    .map(|time| workspace.finish_build(has_build, Some(time)))
                    .transpose()?;
                result
            }
        };
        if result.outcome.is_some()
            && let Some(to) = workspace.moved_head()?
        {
            setup.feedback.warnings.push(Warning::HeadMoved);
            result.outcome = Some(StepOutcome::HeadMoved { to });
        }
        if round.needs_build {
            result.cost.build_seconds += preparing_seconds;
        }
        if job.location.is_home() {
            workspace.check_isolation()?;
        }
        Ok(result)
    }
}

/// Turns an error of the temporary worktree into `Unprepared`. The user did not ask for that
/// worktree, so its errors make the commit untestable instead of ending the run.
fn without_worktree(error: anyhow::Error) -> anyhow::Error {
    let why = error
        .downcast()
        .unwrap_or_else(|error| Unprepared::CheckoutFailed {
            cause: format!("{error:#}"),
        });
    why.into()
}
