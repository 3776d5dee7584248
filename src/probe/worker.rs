//! One workspace and the probes that run in it.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;

use super::output::Log;
use super::steps::Round;
use super::{Cost, Finding, Probe, Purpose};
use crate::cli::{Plan, Steps};
use crate::git::Commit;
use crate::workspace::{Unusable, Workspace};

pub struct Request {
    pub commit: Commit,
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
    steps: Steps,
    verbose: bool,
    teardown_note: PathBuf,
}

impl Worker {
    pub fn new(job: usize, workspace: Workspace, plan: &Plan, teardown_note: PathBuf) -> Self {
        Self { job, workspace, steps: plan.steps.clone(), verbose: plan.options.verbose, teardown_note }
    }
    pub fn probe(&mut self, request: Request, called_off: &dyn Fn() -> bool) -> Result<Finished> {
        let (began, mut cost) = (Instant::now(), Cost::default());
        let found = self.round(&request, called_off, &mut cost)?;
        cost.seconds = began.elapsed().as_secs_f64();
        // A command that was signalled along with the driver must not pass for a crash.
        let Some((finding, reason)) = found.filter(|_| !called_off()) else { return Ok(Finished::CalledOff(cost)) };
        let Request { commit, purpose, log } = request;
        Ok(Finished::Probe(Probe { commit: commit.sha, subject: commit.subject, purpose, finding, reason, cost, log }))
    }

    fn round(
        &mut self,
        request: &Request,
        called_off: &dyn Fn() -> bool,
        cost: &mut Cost,
    ) -> Result<Option<(Finding, String)>> {
        let began = Instant::now();
        if let Err(error) = self.workspace.prepare(&request.commit.sha) {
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
            commit: request.commit.sha.clone(),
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
