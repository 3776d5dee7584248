//! One workspace and the probes that run in it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use super::Feedback;
use super::install::Installer;
use super::launcher::Launcher;
use super::output::Log;
use super::steps::{Round, RoundResult};
use crate::git::Git;
use crate::model::{
    Attempts, Cost, Diagnostic, Finding, Layer, Position, Step, StepOutcome, Steps, Target,
    Termination, Unprepared, Warning, judge,
};
use crate::overlay::Overlays;
use crate::workspace::Workspace;

/// Clusters lose a job now and then.
const LAUNCHES: usize = 3;

pub struct Job {
    pub target: Target,
    pub log: PathBuf,
    /// It is given up if this many runs do not decide it.
    pub runs: usize,
    /// Its build starts from nothing.
    pub afresh: bool,
    /// Those of a suite that are in question.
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
    /// Nothing stays in the tree from one commit to the next.
    pub is_pristine: bool,
    pub launcher: Option<Arc<Launcher>>,
    pub feedback: Feedback,
}

pub struct Worker {
    setup: WorkerSetup,
    /// Counted from 1.
    number: usize,
    workspace: Workspace,
    installer: Option<Installer>,
    teardown_note: PathBuf,
    /// The last target, and what it came to.
    laid: Option<(Target, Position, Vec<Layer>)>,
    /// Whether the last job was built from nothing.
    was_afresh: bool,
}

impl Worker {
    pub fn new(
        setup: WorkerSetup,
        number: usize,
        workspace: Workspace,
        installer: Option<Installer>,
        teardown_note: PathBuf,
    ) -> Self {
        Self {
            setup,
            number,
            workspace,
            installer,
            teardown_note,
            laid: None,
            was_afresh: false,
        }
    }

    pub fn workspace(&mut self) -> &mut Workspace {
        &mut self.workspace
    }

    pub fn git(&self) -> Option<&Git> {
        self.workspace.git()
    }

    pub fn probe(&mut self, job: &Job, cancelled: &dyn Fn() -> bool) -> Result<Finished> {
        let began = Instant::now();
        let is_in_place = self
            .laid
            .as_ref()
            .is_some_and(|(last, ..)| *last == job.target);
        if job.afresh && !(is_in_place && self.was_afresh) {
            self.workspace.set_output_aside()?;
        }
        self.was_afresh = job.afresh;
        let mut cost = Cost::default();
        let rounds = self.rounds(job, cancelled, &mut cost)?;
        cost.seconds = began.elapsed().as_secs_f64();
        let layers = self
            .laid
            .as_ref()
            .map(|(.., layers)| layers.clone())
            .unwrap_or_default();
        // A command that was signalled along with the driver must not pass for a crash.
        let rounds = rounds.filter(|_| !cancelled()).unwrap_or_default();
        Ok(Finished {
            layers,
            rounds,
            cost,
        })
    }

    /// Makes rounds until the verdict cannot change. `None` if they were cut short.
    fn rounds(
        &mut self,
        job: &Job,
        cancelled: &dyn Fn() -> bool,
        cost: &mut Cost,
    ) -> Result<Option<Vec<StepOutcome>>> {
        let mut rounds = Vec::new();
        let mut passes = 0;
        while rounds.len() < job.runs {
            let result = self.round_with_retries(job, cancelled)?;
            *cost += result.cost;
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
                        Some(Diagnostic::LauncherFailed { .. })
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
    fn prepare(&mut self, target: &Target) -> Result<()> {
        let (position, layers) = match self.laid.take().filter(|(last, ..)| last == target) {
            Some((_, position, layers)) => (position, layers),
            None => match &self.setup.overlays {
                Some(overlays) => overlays.lay(target)?,
                None => (target.position.clone(), Vec::new()),
            },
        };
        self.laid = Some((target.clone(), position.clone(), layers));
        self.workspace.prepare(position)
    }

    /// Installs, if that is due. Returns how the round ends if it cannot go on.
    fn install(
        &mut self,
        usual: &Round,
        cancelled: &dyn Fn() -> bool,
    ) -> Result<Option<RoundResult>> {
        let (Some(installer), Some((_, position, _)), Some(git)) =
            (&mut self.installer, &self.laid, self.workspace.git())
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

        let Some(round) = installer.begin(git, &position.tree, usual)? else {
            return Ok(None);
        };
        let result = self.workspace.installing(|| match launcher {
            None => round.run(feedback, cancelled, &mut || Ok(())),
            Some(launcher) => Ok(launcher
                .run(
                    &round,
                    self.workspace.recently_written(),
                    feedback,
                    cancelled,
                )?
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
        let began = Instant::now();
        if let Err(error) = self.prepare(&job.target) {
            let why: Unprepared = error.downcast()?;
            Log::open(&job.log, None)?.write(why.cause().unwrap_or_default().as_bytes());
            return Ok(RoundResult {
                outcome: Some(StepOutcome::Unprepared(why)),
                cost: Cost::default(),
            });
        }
        let round = Round {
            steps: self.setup.steps.clone(),
            needs_build: !self.workspace.is_built(),
            commit: job.target.position.commit.clone(),
            is_value: self.setup.overlays.is_none(),
            job: self.number,
            directory: self.workspace.directory(),
            environment: self.workspace.environment()?,
            log: job.log.clone(),
            verbose: self.setup.is_verbose,
            teardown_note: self.teardown_note.clone(),
            reports: (!self.setup.reports.is_empty()).then(|| super::junit::Reports {
                root: self.workspace.root().to_owned(),
                patterns: self.setup.reports.clone(),
                tests: job.tests.clone(),
            }),
        };
        if round.needs_build
            && let Some(stopped) = self.install(&round, cancelled)?
        {
            return Ok(stopped);
        }
        let preparing_seconds = began.elapsed().as_secs_f64();
        let has_build = !round.steps.build.is_empty() || self.installer.is_some();
        let mut result = match &self.setup.launcher {
            None => round.run(&self.setup.feedback, cancelled, &mut || {
                self.workspace.finish_build(has_build, None)
            })?,
            Some(launcher) => {
                let (result, built) = launcher.run(
                    &round,
                    self.workspace.recently_written(),
                    &self.setup.feedback,
                    cancelled,
                )?;
                built
                    .map(|time| self.workspace.finish_build(has_build, Some(time)))
                    .transpose()?;
                result
            }
        };
        if result.outcome.is_some()
            && let Some(to) = self.workspace.moved_head()?
        {
            self.setup.feedback.warnings.push(Warning::HeadMoved);
            result.outcome = Some(StepOutcome::HeadMoved { to });
        }
        if round.needs_build {
            result.cost.build_seconds += preparing_seconds;
            self.workspace.check_isolation()?;
        }
        Ok(result)
    }
}
