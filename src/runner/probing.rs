//! Starts probes, and takes their results to the journal and the screen.

use std::time::Duration;

use anyhow::Result;

use super::Runner;
use crate::git::Oid;
use crate::journal::Event;
use crate::probe::{self, Finding, Finished, Obstacle, Probe, Purpose, Request};
use crate::problem::{Code, Problem};
use crate::process::signals;
use crate::text;

/// How soon a signal or a limit is noticed.
const TICK: Duration = Duration::from_millis(25);

/// The end of a probe's output, for a message.
pub fn last_words(probe: &Probe) -> String {
    format!("\n{}\n  (from {})", text::quoted_output(&probe::excerpt(&probe.log, 15)), probe.log.display())
}

pub fn name(probe: &Probe) -> String {
    format!("{} ({})", probe.commit.short(), text::inert(text::shortened(&probe.subject, 60)))
}

impl Runner<'_> {
    /// Needs an idle worker.
    pub(super) fn submit(&mut self, commit: &Oid, purpose: Purpose) -> Result<()> {
        signals::check()?;
        let request =
            Request { commit: self.case.git.describe(commit)?, purpose, log: self.case.journal.next_log(commit) };
        let label = request.commit.to_string();
        let worker = self.lab.submit(request)?;
        self.progress.started(self.case, worker, label);
        Ok(())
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
                None => {}
            }
        }
        Ok(None)
    }

    /// Tests one commit while nothing else is running.
    pub(super) fn test(&mut self, commit: &Oid, purpose: Purpose) -> Result<Probe> {
        self.submit(commit, purpose)?;
        self.receive()?.ok_or_else(|| anyhow::anyhow!("a probe was called off"))
    }

    pub(super) fn call_off_all(&mut self) -> Result<()> {
        self.lab.call_off(|_| true);
        while self.lab.is_busy() {
            self.take(TICK)?;
        }
        Ok(())
    }
}

pub fn aborted(probe: &Probe) -> Problem {
    let hint = match probe.finding {
        Finding::Abort(Obstacle::Build) => "leave out --on-build-fail abort to skip commits that do not build",
        _ => "a status of 128 or more stops the search; if the crash is the bug, end the test with `|| exit 1`",
    };
    Code::CommandAborted.because(format!("stopped at {}: {}{}", name(probe), probe.reason, last_words(probe)), hint)
}
