//! The one loop that starts probes: it asks a strategy, keeps the limits, and writes the journal.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::strategy::{Next, Strategy, Workers};
use super::{Notice, Observer};
use crate::core::{
    CommitId, Event, Evidence, Label, Limit, Location, Observation, ObservationId, Output, Purpose,
    Range, Reason, Request, Verdict, Warning,
};
use crate::git::Git;
use crate::journal::Journal;
use crate::probe::{Finished, Job};
use crate::sys::WarningQueue;
use crate::sys::signals;

/// How soon a signal or a limit is noticed.
const TICK: Duration = Duration::from_millis(25);
/// Probes that began together end nearly together, and the next choice is far better for knowing
/// them all.
const LONGEST_SETTLING: Duration = Duration::from_millis(150);

/// Makes probes, one at a time in each of its slots.
pub trait Executor {
    fn start(&mut self, slot: usize, job: Job) -> Result<()>;
    /// The probe is still reported by `wait`.
    fn cancel(&mut self, slot: usize);
    /// What the commands have written in the idle slot's usual tree.
    fn output(&self, slot: usize) -> Result<Output>;
    /// The next probe to end within `patience`, with its slot.
    fn wait(&mut self, patience: Duration) -> Option<(usize, Result<Finished>)>;
}

#[derive(Default)]
struct Slot {
    /// What it tested last, and so has built.
    commit: Option<CommitId>,
    running: Option<Running>,
}

struct Running {
    request: Request,
    label: Label,
    log: PathBuf,
    location: Location,
    /// Its share of `--max-runs`.
    runs: usize,
    is_cancelled: bool,
}

/// For a while, one slot makes all probes, at another location than the search's own.
#[derive(Clone, Copy)]
pub(super) struct Visit {
    slot: usize,
    pub location: Location,
    /// The first observation made there.
    pub since: ObservationId,
}

pub struct Scheduler<'a> {
    journal: &'a mut Journal,
    executor: &'a mut dyn Executor,
    observer: &'a mut dyn Observer,
    git: Option<&'a Git>,
    warnings: WarningQueue,
    slots: Vec<Slot>,
    visit: Option<Visit>,
    /// Those of a suite that each run is asked about.
    tests: Vec<String>,
    began: Instant,
    /// What the journal held at the start, which does not count toward `--max-runs`.
    earlier_runs: usize,
}

impl<'a> Scheduler<'a> {
    pub fn new(
        journal: &'a mut Journal,
        executor: &'a mut dyn Executor,
        observer: &'a mut dyn Observer,
        git: Option<&'a Git>,
        warnings: WarningQueue,
        began: Instant,
    ) -> Self {
        let slots = (0..journal.evidence().plan.jobs)
            .map(|_| Slot::default())
            .collect();
        let earlier_runs = journal.evidence().cost.runs;
        Self {
            journal,
            executor,
            observer,
            git,
            warnings,
            slots,
            visit: None,
            tests: Vec::new(),
            began,
            earlier_runs,
        }
    }

    pub(super) fn evidence(&self) -> &Evidence {
        self.journal.evidence()
    }

    /// Where the run's files go.
    pub(super) fn run_dir(&self) -> PathBuf {
        self.journal.dir().to_owned()
    }

    pub(super) fn record(&mut self, event: Event) -> Result<()> {
        self.journal.record(event)
    }

    pub(super) fn notify(&mut self, notice: Notice) {
        self.observer.notify(self.journal.evidence(), notice);
    }

    pub(super) fn warn(&mut self, warning: Warning) -> Result<()> {
        if !self.evidence().warnings.contains(&warning) {
            self.notify(Notice::Warned(&warning));
        }
        self.journal.warn(warning)
    }

    pub(super) fn replace_range(&mut self, range: Range) {
        self.journal.replace_range(range);
        self.notify(Notice::Searching);
    }

    /// Goes back to a range that has been announced before.
    pub(super) fn restore_range(&mut self, range: Range) {
        self.journal.replace_range(range);
    }

    /// Makes the search be about the first of the `open` tests, and each run about all of them.
    pub(super) fn turn_to(&mut self, open: &[String]) -> Result<()> {
        self.tests = open.to_vec();
        self.record(Event::Question {
            test: open.first().cloned(),
        })
    }

    /// What the commands have written. Also returns the slot in whose tree that is.
    pub(super) fn output(&self) -> Result<(usize, Output)> {
        let mut output = Output::default();
        for slot in self.idle() {
            output = self.executor.output(slot)?;
            if !output.paths.is_empty() {
                return Ok((slot, output));
            }
        }
        Ok((0, output))
    }

    /// Makes `slot` run every probe at `location`, until the visit is ended.
    pub(super) fn begin_visit(&mut self, slot: usize, location: Location) {
        self.slots[slot].commit = None;
        self.visit = Some(Visit {
            slot,
            location,
            since: self.evidence().next_id(),
        });
        self.notify(Notice::BuildingAt(location));
    }

    pub(super) fn visit(&self) -> Option<Visit> {
        self.visit
    }

    pub(super) fn end_visit(&mut self) {
        if let Some(visit) = self.visit.take() {
            self.slots[visit.slot].commit = None;
        }
    }

    fn idle(&self) -> impl Iterator<Item = usize> {
        let is_in_use = |slot| self.visit.is_none_or(|visit| visit.slot == slot);
        (0..self.slots.len())
            .filter(move |&slot| is_in_use(slot) && self.slots[slot].running.is_none())
    }

    /// Makes the probes that `strategy` asks for, until it is done. Every slot is idle afterwards.
    pub(super) fn run<S: Strategy>(&mut self, mut strategy: S) -> Result<S::Output> {
        let first = self.evidence().next_id();
        loop {
            let next = strategy.next(self.evidence(), &self.workers())?;
            let aborted = self.aborted_since(first);
            let mut wanted = match next {
                Next::Done(output) if aborted.is_none() => {
                    return self.cancel_all().map(|()| output);
                }
                Next::Follow(clues) => {
                    self.journal.follow(clues);
                    self.notify(Notice::Following);
                    continue;
                }
                Next::Done(_) => Vec::new(),
                Next::Test(wanted) => wanted,
            };
            if let Some(observation) = aborted {
                // An endpoint that goes the same way says more about the cause.
                wanted.retain(|request| request.purpose.is_endpoint());
                ensure!(!wanted.is_empty(), Reason::CommandAborted(observation));
            }
            self.dispatch(wanted)?;
            ensure!(
                self.is_busy(),
                "the search asked for nothing, and is not done"
            );
            self.receive()?;
        }
    }

    /// Makes one probe whose result does not matter, if the limits allow it.
    pub(super) fn run_once(&mut self, request: Request) {
        let _ = self.dispatch(vec![request]).and_then(|()| self.receive());
        let _ = self.cancel_all();
    }

    pub(super) fn cancel_all(&mut self) -> Result<()> {
        self.cancel_except(&mut Vec::new());
        while self.is_busy() {
            self.poll(TICK)?;
        }
        Ok(())
    }

    fn aborted_since(&self, first: ObservationId) -> Option<ObservationId> {
        let evidence = self.evidence();
        let recent = evidence
            .observations()
            .rev()
            .take_while(|seen| seen.id >= first);
        let aborted: Vec<_> = recent
            .filter(|seen| {
                seen.purpose.is_about_commit()
                    && seen.location == evidence.location()
                    && evidence.verdict(seen) == Verdict::Abort
            })
            .collect();
        // An end that aborts is a wrong end, which is the strategy's to report.
        let is_end =
            |seen: &&Observation| matches!(seen.purpose, Purpose::GoodEnd | Purpose::BadEnd);
        aborted
            .last()
            .filter(|_| !aborted.iter().any(is_end))
            .map(|seen| seen.id)
    }

    fn running(&self) -> impl Iterator<Item = &Running> {
        self.slots.iter().filter_map(|slot| slot.running.as_ref())
    }

    fn is_busy(&self) -> bool {
        self.running().next().is_some()
    }

    fn workers(&self) -> Workers {
        let live = self.running().filter(|running| !running.is_cancelled);

        Workers {
            slots: if self.visit.is_some() {
                1
            } else {
                self.slots.len()
            },
            running: live.map(|running| running.request.clone()).collect(),
            built: self
                .idle()
                .filter_map(|slot| self.slots[slot].commit.clone())
                .collect(),
        }
    }

    /// Cancels each probe that is not `wanted`, and takes the others off that list.
    fn cancel_except(&mut self, wanted: &mut Vec<Request>) {
        for (index, slot) in self.slots.iter_mut().enumerate() {
            let Some(running) = slot
                .running
                .as_mut()
                .filter(|running| !running.is_cancelled)
            else {
                continue;
            };
            if let Some(place) = wanted
                .iter()
                .position(|request| *request == running.request)
            {
                wanted.remove(place);
            } else {
                running.is_cancelled = true;
                self.executor.cancel(index);
            }
        }
    }

    fn dispatch(&mut self, mut wanted: Vec<Request>) -> Result<()> {
        self.cancel_except(&mut wanted);
        for request in wanted {
            self.check_time()?;
            let slot = self
                .idle()
                .min_by_key(|&slot| self.slots[slot].commit.as_ref() != Some(request.commit()));
            let (Some(slot), Some(runs)) = (slot, self.reserve_runs()?) else {
                break;
            };
            self.start(slot, request, runs)?;
        }
        Ok(())
    }

    /// How many runs the next probe may make. `None` if it has to wait for what the others leave.
    fn reserve_runs(&self) -> Result<Option<usize>> {
        let evidence = self.evidence();
        let most = evidence.plan.method.attempts().most;
        let Some(limit) = evidence.plan.max_runs else {
            return Ok(Some(most));
        };
        let reserved: usize = self.running().map(|running| running.runs).sum();
        match limit.saturating_sub(evidence.cost.runs - self.earlier_runs + reserved) {
            left if left >= most => Ok(Some(most)),
            _ if self.is_busy() => Ok(None),
            0 => Err(Reason::LimitReached(Limit::Runs(limit)).into()),
            left => Ok(Some(left)),
        }
    }

    fn start(&mut self, slot: usize, request: Request, runs: usize) -> Result<()> {
        let commit = request.commit().clone();
        let range = &self.evidence().range;
        let label = match (&request.label, range.node(&commit)) {
            (Some(label), _) => label.clone(),
            (None, Some(node)) => Label::Subject(range.subjects[node].to_string()),
            (None, None) => match self.evidence().latest(&commit) {
                Some(earlier) => earlier.label.clone(),
                None => Label::Subject(
                    self.git
                        .map(|git| git.describe(&commit))
                        .transpose()?
                        .map(|commit| commit.subject)
                        .unwrap_or_default(),
                ),
            },
        };
        let log = self.journal.next_log(&commit);
        let location = self
            .visit
            .map_or(self.evidence().location(), |visit| visit.location);
        // In the fresh check, the suspect is built on top of its parent.
        let keeps_output = self.visit.is_some()
            && location == Location::Fresh
            && request.purpose != Purpose::Control
            && self.slots[slot].commit.is_some();
        self.executor.start(
            slot,
            Job {
                target: request.target.clone(),
                log: log.clone(),
                runs,
                location,
                keeps_output,
                tests: self.tests.clone(),
            },
        )?;
        self.notify(Notice::Started {
            slot,
            commit: &commit,
            label: &label,
        });
        let running = Running {
            request,
            label,
            log,
            location,
            runs,
            is_cancelled: false,
        };
        self.slots[slot] = Slot {
            commit: Some(commit),
            running: Some(running),
        };
        Ok(())
    }

    /// Fails once a signal or `--max-time` has ended the search.
    fn check_time(&self) -> Result<()> {
        signals::check()?;
        match self
            .evidence()
            .plan
            .max_time
            .filter(|limit| self.began.elapsed() >= *limit)
        {
            Some(limit) => Err(Reason::LimitReached(Limit::Time(limit)).into()),
            None => Ok(()),
        }
    }

    /// Waits until a slot is free, and a moment longer for the others.
    fn receive(&mut self) -> Result<()> {
        let seconds = loop {
            match self.poll(TICK)? {
                Some(seconds) => break seconds,
                None => self.check_time()?,
            }
            self.notify(Notice::Waiting);
        };
        let deadline =
            Instant::now() + Duration::from_secs_f64(seconds / 8.0).min(LONGEST_SETTLING);
        while self.is_busy()
            && self
                .poll(deadline.saturating_duration_since(Instant::now()))?
                .is_some()
        {}
        Ok(signals::check()?)
    }

    /// Records the next probe to end within `patience`. Returns how long it took.
    fn poll(&mut self, patience: Duration) -> Result<Option<f64>> {
        let ended = self.executor.wait(patience);
        let ended = ended
            .and_then(|(slot, finished)| Some((slot, self.slots[slot].running.take()?, finished)));
        self.warnings
            .take()
            .into_iter()
            .try_for_each(|warning| self.warn(warning))?;
        let Some((
            slot,
            Running {
                request,
                label,
                log,
                location,
                ..
            },
            finished,
        )) = ended
        else {
            return Ok(None);
        };
        self.notify(Notice::Stopped { slot });
        let Finished {
            layers,
            mut rounds,
            cost,
        } = finished?;
        let Some(outcome) = rounds.pop() else {
            self.record(Event::Cancelled(cost))?;
            return Ok(Some(0.0));
        };
        let id = self.evidence().next_id();
        let Request {
            target, purpose, ..
        } = request;
        let position = target.position;
        let observation = Observation {
            id,
            position,
            label,
            purpose,
            location,
            layers,
            earlier: rounds,
            outcome,
            cost,
            log,
        };
        self.record(Event::Observation(Box::new(observation)))?;
        let evidence = self.journal.evidence();
        self.observer
            .notify(evidence, Notice::Observed(evidence.get(id)));
        Ok(Some(cost.seconds))
    }
}
