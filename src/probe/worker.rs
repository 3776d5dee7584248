//! One workspace and the probes that run in it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use super::Feedback;
use super::launcher::Launcher;
use super::output::Log;
use super::steps::{Round, RoundResult};
use crate::git::Git;
use crate::model::{
    Attempts, Cost, Diagnostic, Finding, Layer, Plan, Position, StepOutcome, Steps, Target,
    Unprepared, Warning, judge,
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
}

pub struct Finished {
    pub layers: Vec<Layer>,
    /// Empty if the probe was cancelled.
    pub rounds: Vec<StepOutcome>,
    pub cost: Cost,
}

pub struct Worker {
    /// Counted from 1.
    number: usize,
    workspace: Workspace,
    overlays: Arc<Overlays>,
    /// The last target, and what it came to.
    laid: Option<(Target, Position, Vec<Layer>)>,
    attempts: Attempts,
    steps: Steps,
    is_verbose: bool,
    teardown_note: PathBuf,
    launcher: Option<Arc<Launcher>>,
    feedback: Feedback,
}

impl Worker {
    pub fn new(
        number: usize,
        workspace: Workspace,
        plan: &Plan,
        overlays: Arc<Overlays>,
        teardown_note: PathBuf,
        launcher: Option<Arc<Launcher>>,
        feedback: Feedback,
    ) -> Self {
        Self {
            number,
            workspace,
            overlays,
            laid: None,
            attempts: plan.method.attempts(),
            steps: plan.steps.clone(),
            is_verbose: plan.is_verbose,
            teardown_note,
            launcher,
            feedback,
        }
    }

    pub fn git(&self) -> &Git {
        self.workspace.git()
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
            let finding = judge(&self.steps, &outcome);
            rounds.push(outcome);
            passes += usize::from(finding == Finding::Pass);
            if self.attempts.are_decided(rounds.len(), passes, finding) {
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
                    self.feedback.warnings.push(Warning::LauncherRetried);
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
            None => self.overlays.lay(target)?,
        };
        self.laid = Some((target.clone(), position.clone(), layers));
        self.workspace.prepare(position)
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
        let checkout_seconds = began.elapsed().as_secs_f64();
        let round = Round {
            steps: self.steps.clone(),
            needs_build: !self.workspace.is_built(),
            commit: job.target.position.commit.clone(),
            job: self.number,
            directory: self.workspace.directory(),
            log: job.log.clone(),
            verbose: self.is_verbose,
            teardown_note: self.teardown_note.clone(),
        };
        let has_build = !round.steps.build.is_empty();
        let mut result = match &self.launcher {
            None => round.run(&self.feedback, cancelled, &mut || {
                self.workspace.finish_build(has_build, None)
            })?,
            Some(launcher) => {
                let (result, built) = launcher.run(&round, &self.feedback, cancelled)?;
                built
                    .map(|time| self.workspace.finish_build(has_build, Some(time)))
                    .transpose()?;
                result
            }
        };
        if result.outcome.is_some()
            && let Some(to) = self.workspace.moved_head()?
        {
            self.feedback.warnings.push(Warning::HeadMoved);
            result.outcome = Some(StepOutcome::HeadMoved { to });
        }
        if round.needs_build {
            result.cost.build_seconds += checkout_seconds;
        }
        Ok(result)
    }
}
