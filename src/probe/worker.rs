//! One workspace and the probes that run in it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use super::launcher::Launcher;
use super::output::Log;
use super::steps::{Report, Round};
use super::{Attempts, Cost, Finding, Probe, Purpose};
use crate::cli::{Plan, Steps};
use crate::git::Git;
use crate::overlay::{Layer, Overlays, Target};
use crate::problem::{Caution, Code, Problem};
use crate::ui;
use crate::workspace::{Position, Unusable, Workspace};

/// Clusters lose a job now and then.
const LAUNCHES: usize = 3;

pub struct Request {
    pub target: Target,
    pub subject: String,
    pub purpose: Purpose,
    pub log: PathBuf,
    pub runs_left: usize,
}

pub enum Finished {
    Probe(Box<Probe>),
    CalledOff(Cost),
}

pub struct Worker {
    /// Counted from 1.
    job: usize,
    workspace: Workspace,
    overlays: Arc<Overlays>,
    /// The last target, and what it came to.
    laid: Option<(Target, Position, Vec<Layer>)>,
    attempts: Attempts,
    steps: Steps,
    verbose: bool,
    teardown_note: PathBuf,
    launcher: Option<Arc<Launcher>>,
}

impl Worker {
    pub fn new(
        job: usize,
        workspace: Workspace,
        plan: &Plan,
        teardown_note: PathBuf,
        launcher: Option<Arc<Launcher>>,
    ) -> Self {
        let (overlays, steps) = (Arc::clone(&plan.overlays), plan.steps.clone());
        let (attempts, verbose) = (plan.attempts, plan.options.verbose);
        Self { job, workspace, overlays, laid: None, attempts, steps, verbose, teardown_note, launcher }
    }

    pub fn git(&self) -> &Git {
        self.workspace.git()
    }

    pub fn probe(&mut self, request: Request, called_off: &dyn Fn() -> bool) -> Result<Finished> {
        let began = Instant::now();
        let attempts = self.attempts;
        let round =
            |made| if made < request.runs_left { self.persist(&request, called_off) } else { Ok(Report::default()) };
        let (Report { finding, mut cost }, passes) = attempts.run(round)?;
        cost.seconds = began.elapsed().as_secs_f64();
        // A command that was signalled along with the driver must not pass for a crash.
        let Some((finding, reason)) = finding.filter(|_| !called_off()) else { return Ok(Finished::CalledOff(cost)) };
        let Request { target, subject, purpose, log, .. } = request;
        let layers = self.laid.as_ref().map(|(.., layers)| layers.clone()).unwrap_or_default();
        let Position { commit, tree } = target.position;
        let tree = Some(tree).filter(|tree| *tree != commit);
        Ok(Finished::Probe(Box::new(Probe {
            commit,
            tree,
            subject,
            purpose,
            layers,
            finding,
            reason,
            passes,
            cost,
            log,
        })))
    }

    /// One round, launched again if the launcher fails.
    fn persist(&mut self, request: &Request, called_off: &dyn Fn() -> bool) -> Result<Report> {
        for _ in 1..LAUNCHES {
            match self.round(request, called_off) {
                Err(error)
                    if error.downcast_ref::<Problem>().is_some_and(|problem| problem.code == Code::LauncherFailed) =>
                {
                    ui::warn(Caution::LauncherRetried, "the launcher failed; trying again");
                }
                report => return report,
            }
        }
        self.round(request, called_off)
    }

    fn prepare(&mut self, target: &Target) -> Result<()> {
        let (position, layers) = match self.laid.take().filter(|(last, ..)| last == target) {
            Some((_, position, layers)) => (position, layers),
            None => self.overlays.lay(target)?,
        };
        self.laid = Some((target.clone(), position.clone(), layers));
        self.workspace.prepare(position)
    }

    fn round(&mut self, request: &Request, called_off: &dyn Fn() -> bool) -> Result<Report> {
        let began = Instant::now();
        if let Err(error) = self.prepare(&request.target) {
            let Unusable { obstacle, reason } = error.downcast()?;
            Log::open(&request.log, self.verbose)?.write(format!("{reason}\n").as_bytes());
            let reason = reason.split_whitespace().collect::<Vec<_>>().join(" ");
            return Ok(Report { finding: Some((Finding::Untestable(obstacle), reason)), ..Report::default() });
        }
        let (needs_build, checkout_seconds) = (!self.workspace.is_built(), began.elapsed().as_secs_f64());
        let round = Round {
            steps: self.steps.clone(),
            needs_build,
            commit: request.target.position.commit.clone(),
            job: self.job,
            directory: self.workspace.directory(),
            log: request.log.clone(),
            verbose: self.verbose,
            teardown_note: self.teardown_note.clone(),
        };
        let has_build = !round.steps.build.is_empty();
        let mut report = match &self.launcher {
            None => round.run(called_off, &mut || self.workspace.finish_build(has_build, None))?,
            Some(launcher) => {
                let (report, built) = launcher.run(&round, called_off)?;
                built.map(|time| self.workspace.finish_build(has_build, Some(time))).transpose()?;
                report
            }
        };
        if needs_build {
            report.cost.build_seconds += checkout_seconds;
        }
        Ok(report)
    }
}
