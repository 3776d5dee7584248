//! One workspace and the probes that run in it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use super::output::Log;
use super::steps::Round;
use super::{Cost, Finding, Probe, Purpose};
use crate::cli::{Plan, Steps};
use crate::git::Git;
use crate::overlay::{Layer, Overlays, Target};
use crate::workspace::{Position, Unusable, Workspace};

pub struct Request {
    pub target: Target,
    pub subject: String,
    pub purpose: Purpose,
    pub log: PathBuf,
}

pub enum Finished {
    Probe(Probe),
    CalledOff(Cost),
}

pub struct Worker {
    /// Counted from 1.
    job: usize,
    workspace: Workspace,
    overlays: Arc<Overlays>,
    /// The last target, and what it came to.
    laid: Option<(Target, Position, Vec<Layer>)>,
    steps: Steps,
    verbose: bool,
    teardown_note: PathBuf,
}

impl Worker {
    pub fn new(job: usize, workspace: Workspace, plan: &Plan, teardown_note: PathBuf) -> Self {
        let (overlays, steps) = (Arc::clone(&plan.overlays), plan.steps.clone());
        Self { job, workspace, overlays, laid: None, steps, verbose: plan.options.verbose, teardown_note }
    }

    pub fn git(&self) -> &Git {
        self.workspace.git()
    }

    fn prepare(&mut self, target: &Target) -> Result<()> {
        let (position, layers) = match self.laid.take().filter(|(last, ..)| last == target) {
            Some((_, position, layers)) => (position, layers),
            None => self.overlays.lay(target)?,
        };
        self.laid = Some((target.clone(), position.clone(), layers));
        self.workspace.prepare(position)
    }
    pub fn probe(&mut self, request: Request, called_off: &dyn Fn() -> bool) -> Result<Finished> {
        let (began, mut cost) = (Instant::now(), Cost::default());
        let found = self.round(&request, called_off, &mut cost)?;
        cost.seconds = began.elapsed().as_secs_f64();
        // A command that was signalled along with the driver must not pass for a crash.
        let Some((finding, reason)) = found.filter(|_| !called_off()) else { return Ok(Finished::CalledOff(cost)) };
        let Request { target, subject, purpose, log } = request;
        let layers = self.laid.as_ref().map(|(.., layers)| layers.clone()).unwrap_or_default();
        Ok(Finished::Probe(Probe {
            commit: target.position.commit,
            subject,
            purpose,
            layers,
            finding,
            reason,
            cost,
            log,
        }))
    }

    fn round(
        &mut self,
        request: &Request,
        called_off: &dyn Fn() -> bool,
        cost: &mut Cost,
    ) -> Result<Option<(Finding, String)>> {
        let began = Instant::now();
        if let Err(error) = self.prepare(&request.target) {
            let Unusable { obstacle, reason } = error.downcast()?;
            Log::open(&request.log, self.verbose)?.write(format!("{reason}\n").as_bytes());
            return Ok(Some((Finding::Untestable(obstacle), reason.split_whitespace().collect::<Vec<_>>().join(" "))));
        }
        let needs_build = !self.workspace.is_built();
        if needs_build {
            cost.build_seconds += began.elapsed().as_secs_f64();
        }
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
        let report = round.run(called_off, &mut || self.workspace.finish_build(!round.steps.build.is_empty()))?;
        *cost += report.cost;
        Ok(report.finding)
    }
}
