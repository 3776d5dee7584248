//! Starts probes, and takes their results to the journal and the screen.

use std::time::Duration;

use anyhow::Result;

use super::Runner;
use crate::git::Oid;
use crate::journal::Event;
use crate::overlay::{Layers, Target};
use crate::probe::{self, Finding, Finished, Obstacle, Probe, Purpose, Request};
use crate::problem::{Code, Problem};
use crate::process::signals;
use crate::search::Side;
use crate::text;

/// How soon a signal or a limit is noticed.
const TICK: Duration = Duration::from_millis(25);

/// The end of a probe's output, for a message.
pub fn last_words(probe: &Probe) -> String {
    format!("\n{}\n  (from {})", text::quoted_output(&probe::excerpt(&probe.log, 15)), probe.log.display())
}

impl Runner<'_> {
    /// Needs an idle worker.
    pub(super) fn submit(&mut self, target: Target, purpose: Purpose) -> Result<()> {
        self.check_time()?;
        let runs = self.case.evidence().cost.runs - self.earlier_runs;
        if let Some(limit) = self.case.plan.options.max_runs.filter(|limit| runs >= limit.get()) {
            return Err(limit_reached(format!("--max-runs {limit}")).into());
        }
        let commit = self.case.git.describe(&target.position.commit)?;
        let (label, log) = (commit.to_string(), self.case.journal.next_log(&commit.sha));
        let request = Request { target, subject: commit.subject, purpose, log };
        let worker = self.lab.submit(request)?;
        self.progress.started(self.case, worker, label);
        Ok(())
    }

    /// Fails once a signal or `--max-time` has ended the search.
    fn check_time(&self) -> Result<(), Problem> {
        signals::check()?;
        match self.case.plan.options.max_time.filter(|limit| self.case.began.elapsed() >= limit.0) {
            Some(limit) => Err(limit_reached(format!("--max-time {}", text::duration(limit.into())))),
            None => Ok(()),
        }
    }

    fn take(&mut self, patience: Duration) -> Result<Option<Probe>> {
        let Some((worker, result)) = self.lab.poll(patience) else { return Ok(None) };
        self.progress.stopped(worker);
        match result? {
            Finished::CalledOff(cost) => self.case.journal.record(Event::CalledOff(cost)).map(|()| None),
            Finished::Probe(probe) => {
                self.case.journal.record(Event::Probe(probe.clone()))?;
                self.progress.finished(self.case, &probe);
                Ok(Some(probe))
            }
        }
    }

    /// Waits for the next probe. `None` once every worker is idle.
    pub(super) fn receive(&mut self) -> Result<Option<Probe>> {
        while self.lab.is_busy() {
            let probe = self.take(TICK);
            signals::check()?;
            match probe? {
                Some(probe) if !probe.purpose.is_endpoint() && matches!(probe.finding, Finding::Abort(_)) => {
                    return Err(aborted(&probe).into());
                }
                Some(probe) => return Ok(Some(probe)),
                None => self.check_time()?,
            }
        }
        Ok(None)
    }

    /// Tests one commit while nothing else is running.
    pub(super) fn test(&mut self, commit: &Oid, purpose: Purpose) -> Result<Probe> {
        self.test_target(Target::new(commit, Layers::Usual), purpose)
    }

    fn test_target(&mut self, target: Target, purpose: Purpose) -> Result<Probe> {
        self.submit(target, purpose)?;
        self.receive()?.ok_or_else(|| anyhow::anyhow!("a probe was called off"))
    }

    /// `None` if the target is untestable.
    pub(super) fn side_of(&mut self, target: Target, purpose: Purpose) -> Result<Option<Side>> {
        let probe = self.test_target(target, purpose)?;
        Ok(self.case.side(&probe))
    }

    pub(super) fn call_off_all(&mut self) -> Result<()> {
        self.lab.call_off(|_| true);
        while self.lab.is_busy() {
            self.take(TICK)?;
        }
        Ok(())
    }
}

fn limit_reached(limit: String) -> Problem {
    Code::LimitReached.because(format!("stopped at {limit}"), "`bisect-driver --resume` goes on for as long again")
}

pub fn aborted(probe: &Probe) -> Problem {
    let hint = match probe.finding {
        Finding::Abort(Obstacle::Build) => {
            "mend the build and type `bisect-driver --resume`, or add --on-build-fail skip"
        }
        Finding::Abort(Obstacle::Timeout) => {
            "type `bisect-driver --resume` with a longer --timeout, or --on-timeout bad or skip"
        }
        _ => "type `bisect-driver --resume`; add --on-crash bad if the crash is the bug, or --on-crash skip",
    };
    Code::CommandAborted.because(format!("stopped at {probe}: {}{}", probe.reason, last_words(probe)), hint)
}
