//! Starts probes, and takes their results to the journal and the screen.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::Runner;
use super::noisy::OUTSIDE_CAUSES;
use crate::git::Oid;
use crate::journal::Event;
use crate::overlay::{Layer, Layers, Target};
use crate::probe::{self, Finding, Finished, Obstacle, Probe, Purpose, Request};
use crate::problem::{Code, Problem};
use crate::process::signals;
use crate::{report, text};

/// How soon a signal or a limit is noticed.
const TICK: Duration = Duration::from_millis(25);
/// Probes that began together end nearly together, and the next choice is far better for knowing them all.
const LONGEST_SETTLING: Duration = Duration::from_millis(150);

/// The end of a probe's output, for a message.
pub fn last_words(probe: &Probe) -> String {
    format!("\n{}\n  (from {})", text::quoted_output(&probe::excerpt(&probe.log, 15)), probe.log.display())
}

impl Runner<'_> {
    fn runs_left(&self) -> usize {
        let limit = self.case.plan.max_runs().unwrap_or(usize::MAX);
        limit.saturating_sub(self.case.evidence().cost.runs - self.earlier_runs)
    }

    /// How many probes may start now. With none running it is never 0, so that `submit` reports the limit.
    pub(super) fn capacity(&self) -> usize {
        let busy = self.case.plan.jobs - self.lab.idle();
        self.lab.idle().min(self.runs_left().saturating_sub(busy)).max(usize::from(busy == 0))
    }

    /// Needs capacity.
    pub(super) fn submit(&mut self, target: Target, purpose: Purpose) -> Result<()> {
        self.check_time()?;
        if let Some(limit) = self.case.plan.max_runs().filter(|_| self.runs_left() == 0) {
            return Err(self.limit_reached(format!("--max-runs {limit}")).into());
        }
        let commit = target.position.commit.clone();
        let range = &self.case.range;
        let known = target.caption.clone().or(range.node(&commit).map(|node| range.subjects[node].to_string()));
        let subject = known.map_or_else(|| self.case.git.describe(&commit).map(|commit| commit.subject), Ok)?;
        let (label, log) = (text::commit(&commit, &subject), self.case.journal.next_log(&commit));
        let worker = self.lab.submit(Request { target, subject, purpose, log, runs_left: self.runs_left() })?;
        self.progress.started(self.case, worker, label);
        Ok(())
    }

    /// A search probe gets every repair so far. Any other repeats the commit's last probe.
    pub(super) fn target(&self, commit: &Oid, purpose: Purpose) -> Target {
        let evidence = self.case.evidence();
        let mut repairs = evidence.repairs.clone();
        if purpose != Purpose::Search {
            let layers = evidence.latest(commit).map_or(&[][..], |probe| &probe.layers);
            repairs = layers.iter().filter_map(Layer::repair).cloned().collect();
        }
        Target::new(commit, Layers::Usual { repairs })
    }

    pub(super) fn submit_commit(&mut self, commit: &Oid, purpose: Purpose) -> Result<()> {
        self.submit(self.target(commit, purpose), purpose)
    }

    /// Fails once a signal or `--max-time` has ended the search.
    fn check_time(&self) -> Result<(), Problem> {
        signals::check()?;
        match self.case.plan.options.max_time.filter(|limit| self.case.began.elapsed() >= limit.0) {
            Some(limit) => Err(self.limit_reached(format!("--max-time {}", text::duration(limit.into())))),
            None => Ok(()),
        }
    }

    fn limit_reached(&self, limit: String) -> Problem {
        let mut hint = "`bisect-driver --resume` goes on for as long again".to_owned();
        if self.case.plan.noise.is_some() {
            hint += &format!("; if no suspect stands out, {OUTSIDE_CAUSES}");
        }
        Code::LimitReached.because(format!("stopped at {limit}"), hint)
    }

    fn record(&mut self, worker: usize, result: Result<Finished>) -> Result<Option<Probe>> {
        self.progress.stopped(worker);
        match result? {
            Finished::CalledOff(cost) => self.case.journal.record(Event::CalledOff(cost)).map(|()| None),
            Finished::Probe(probe) => {
                self.case.journal.record(Event::Probe(*probe.clone()))?;
                self.progress.finished(self.case, &probe);
                report::refresh(self.case);
                Ok(Some(*probe))
            }
        }
    }

    /// Waits until a worker is free, and returns its probe unless that was called off.
    pub(super) fn receive(&mut self) -> Result<Option<Probe>> {
        loop {
            if let Some((worker, result)) = self.lab.poll(TICK) {
                return self.accept(worker, result);
            }
            self.check_time()?;
        }
    }

    /// Waits until a worker is free, and a moment longer for the others.
    pub(super) fn receive_some(&mut self) -> Result<()> {
        let seconds = self.receive()?.map_or(0.0, |probe| probe.cost.seconds);
        let deadline = Instant::now() + Duration::from_secs_f64(seconds / 8.0).min(LONGEST_SETTLING);
        while self.lab.is_busy()
            && let Some((worker, result)) = self.lab.poll(deadline.saturating_duration_since(Instant::now()))
        {
            self.accept(worker, result)?;
        }
        Ok(())
    }

    fn accept(&mut self, worker: usize, result: Result<Finished>) -> Result<Option<Probe>> {
        let probe = self.record(worker, result);
        signals::check()?;
        let Some(probe) = probe? else { return Ok(None) };
        if probe.purpose.is_endpoint() {
            self.judge_endpoint(&probe)?;
        } else if probe.purpose.has_a_say() && matches!(probe.finding, Finding::Abort(_)) {
            // An endpoint that goes the same way says more about the cause.
            self.lab.call_off(|_, purpose| !purpose.is_endpoint());
            self.finish_checks()?;
            return Err(aborted(&probe).into());
        }
        Ok(Some(probe))
    }

    /// Tests one commit while nothing else is running.
    pub(super) fn test(&mut self, commit: &Oid, purpose: Purpose) -> Result<Probe> {
        self.test_target(self.target(commit, purpose), purpose)
    }

    pub(super) fn test_target(&mut self, target: Target, purpose: Purpose) -> Result<Probe> {
        // A probe that is called off has met a limit, which the next `submit` reports.
        loop {
            self.submit(target.clone(), purpose)?;
            if let Some(probe) = self.receive()? {
                return Ok(probe);
            }
        }
    }

    pub(super) fn call_off_all(&mut self) -> Result<()> {
        self.lab.call_off(|_, _| true);
        while self.lab.is_busy() {
            if let Some((worker, result)) = self.lab.poll(TICK) {
                self.record(worker, result)?;
            }
        }
        Ok(())
    }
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
