//! The only loop that starts probes. It asks a chooser, enforces the limits, and writes the
//! journal.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::{Halt, Notice, Observer, Space};
use crate::core::choose::{Chooser, Slots, Step};
use crate::core::{
    Build, BuildId, Case, CommitId, Event, Label, Limit, Location, Observation, ObservationId,
    Output, Plan, Purpose, Range, Reason, Request, Verdict, View, Warning,
};
use crate::journal::Journal;
use crate::probe::{Finished, Job};
use crate::sys::{WarningQueue, signals};

/// How often the scheduler checks for a signal or a limit.
const TICK: Duration = Duration::from_millis(25);
/// After one probe ends, the scheduler waits at most this long for the others. Probes that start
/// together end at nearly the same time, and the next choice is far better with all their results.
const LONGEST_SETTLING: Duration = Duration::from_millis(150);

/// Makes probes, one at a time in each of its slots.
pub trait Executor {
    fn start(&mut self, slot: usize, job: Job) -> Result<()>;
    /// Stops the probe in `slot`. `wait` still reports that probe.
    fn cancel(&mut self, slot: usize);
    /// What the commands have written in the idle slot's usual tree.
    fn output(&self, slot: usize) -> Result<Output>;
    /// Waits up to `patience` for a probe to end, and returns its slot and result.
    fn wait(&mut self, patience: Duration) -> Option<(usize, Result<Finished>)>;
}

#[derive(Default)]
struct Slot {
    /// The commit that the slot tested last and so has built, and the location of that build.
    holds: Option<(CommitId, Location)>,
    /// The last observation made in this slot.
    last: Option<ObservationId>,
    running: Option<Running>,
}

struct Running {
    request: Request,
    label: Label,
    log: PathBuf,
    /// The number of runs reserved for this probe out of `--max-runs`.
    runs: usize,
    is_cancelled: bool,
}

/// What a scheduler works with, apart from its journal.
pub struct Parts<'a> {
    pub plan: &'a Plan,
    pub space: &'a dyn Space,
    pub executor: &'a mut dyn Executor,
    pub observer: &'a mut dyn Observer,
    pub warnings: WarningQueue,
    /// `--max-time` counts from here.
    pub began: Instant,
}

pub struct Scheduler<'a> {
    parts: Parts<'a>,
    journal: &'a mut Journal,
    view: &'a mut View,
    slots: Vec<Slot>,
    /// The tests of a suite whose results are read from each run.
    pub(super) open_tests: Vec<String>,
    /// Where the last probe was started.
    location: Location,
    /// The runs of earlier invocations, which do not count toward `--max-runs`.
    earlier_runs: usize,
}

impl<'a> Scheduler<'a> {
    pub fn new(parts: Parts<'a>, journal: &'a mut Journal, view: &'a mut View) -> Self {
        Self {
            slots: (0..parts.plan.jobs).map(|_| Slot::default()).collect(),
            open_tests: Vec::new(),
            location: Location::Home,
            earlier_runs: journal.log().cost.runs,
            parts,
            journal,
            view,
        }
    }

    pub(super) fn case(&self) -> Case<'_> {
        self.view.case(self.parts.plan, self.journal.log())
    }

    pub(super) fn space(&self) -> &'a dyn Space {
        self.parts.space
    }

    /// Where the run's files go.
    pub(super) fn run_dir(&self) -> &Path {
        self.journal.dir()
    }

    pub(super) fn record(&mut self, event: Event) -> Result<()> {
        let is_news = !matches!(&event, Event::Warning(warning) if self.journal.log().warnings.contains(warning));
        let written = self
            .journal
            .record(self.view.test.as_deref(), event.clone());
        let log = self.journal.log();
        match &event {
            Event::Observed(seen) => self.view.observe(self.parts.plan, log, seen.id),
            Event::Cancelled(_) | Event::Warning(_) => {}
            _ => self.view.refresh(self.parts.plan, log),
        }
        if is_news {
            self.notify(Notice::Recorded(&event));
        }
        written
    }

    pub(super) fn warn(&mut self, warning: Warning) -> Result<()> {
        self.record(Event::Warning(warning))
    }

    pub(super) fn notify(&mut self, notice: Notice) {
        let case = self.view.case(self.parts.plan, self.journal.log());
        self.parts.observer.notify(&case, notice);
    }

    /// Switches the search to `test` in `range`. Returns the previous view.
    pub(super) fn select(&mut self, range: Range, test: Option<String>) -> View {
        let mut view = View::new(self.parts.plan, self.journal.log(), range, test);
        if view.test == self.view.test {
            view.since = self.view.since;
        }
        std::mem::replace(self.view, view)
    }

    /// What the commands have written, in the first slot that has any output.
    pub(super) fn output(&self) -> Result<Output> {
        let mut outputs = self.idle().map(|slot| self.parts.executor.output(slot));
        let found =
            outputs.find(|output| !output.as_ref().is_ok_and(|output| output.paths.is_empty()));
        found.unwrap_or_else(|| Ok(Output::default()))
    }

    /// Makes the probes that `chooser` asks for, until it is done. Every slot is idle afterwards.
    pub(super) fn run<C: Chooser>(&mut self, mut chooser: C) -> Result<C::Output, Halt> {
        let first = self.journal.log().next_id();
        loop {
            let next = chooser.next(&self.case(), &self.slots())?;
            let aborted = self.aborted_since(first);
            let mut wanted = match next {
                Step::Done(output) if aborted.is_none() => {
                    return self.cancel_all().map(|()| output);
                }
                Step::Follow(clues) => {
                    self.view.clues = clues;
                    self.view.refresh(self.parts.plan, self.journal.log());
                    self.notify(Notice::Following);
                    continue;
                }
                Step::Done(_) => Vec::new(),
                Step::Test(wanted) => wanted,
            };
            if let Some(observation) = aborted {
                // Still test the ends: if one of them aborts too, that says more about the cause.
                wanted.retain(|request| request.purpose.is_endpoint());
                if wanted.is_empty() {
                    return Err(Halt::End(Reason::CommandAborted(observation)));
                }
            }
            self.dispatch(wanted)?;
            if !self.is_busy() {
                return Err(anyhow!("the search asked for nothing, and is not done").into());
            }
            self.receive()?;
        }
    }

    pub(super) fn cancel_all(&mut self) -> Result<(), Halt> {
        self.cancel_except(&mut Vec::new());
        while self.is_busy() {
            self.poll(TICK)?;
        }
        Ok(())
    }

    /// The first probe since `first` whose abort ends the search. An abort in a worktree that is
    /// only used for checking does not count.
    fn aborted_since(&self, first: ObservationId) -> Option<ObservationId> {
        let case = self.case();
        let recent = case
            .observations()
            .rev()
            .take_while(|seen| seen.id >= first);
        let aborted: Vec<_> = recent
            .filter(|seen| seen.purpose.is_about_commit() && seen.location == case.location())
            .filter(|seen| case.verdict(seen) == Verdict::Abort)
            .collect();
        // If an end aborts, the chooser reports it as a wrong end instead.
        let is_end =
            |seen: &&Observation| matches!(seen.purpose, Purpose::GoodEnd | Purpose::BadEnd);
        aborted
            .last()
            .filter(|_| !aborted.iter().any(is_end))
            .map(|seen| seen.id)
    }

    fn idle(&self) -> impl Iterator<Item = usize> {
        (0..self.slots.len()).filter(|&slot| self.slots[slot].running.is_none())
    }

    fn running(&self) -> impl Iterator<Item = &Running> {
        self.slots.iter().filter_map(|slot| slot.running.as_ref())
    }

    fn is_busy(&self) -> bool {
        self.running().next().is_some()
    }

    fn slots(&self) -> Slots {
        let live = self.running().filter(|running| !running.is_cancelled);
        let held = self
            .idle()
            .filter_map(|slot| self.slots[slot].holds.clone());
        let searched = self.case().location();
        Slots {
            count: self.slots.len(),
            running: live.map(|running| running.request.clone()).collect(),
            built: held
                .filter(|(_, location)| *location == searched)
                .map(|(commit, _)| commit)
                .collect(),
        }
    }

    /// Cancels each running probe that is not `wanted`, and removes the other running probes from
    /// `wanted`.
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
                self.parts.executor.cancel(index);
            }
        }
    }

    fn dispatch(&mut self, mut wanted: Vec<Request>) -> Result<(), Halt> {
        self.cancel_except(&mut wanted);
        for request in wanted {
            self.check_time()?;
            let (Some(slot), Some(runs)) = (self.best_slot(&request), self.reserve_runs()?) else {
                break;
            };
            self.start(slot, request, runs)?;
        }
        Ok(())
    }

    /// Picks an idle slot, preferring one that has the commit built unless a new build is wanted. A
    /// build that must follow on from the previous one goes to the most recently used slot.
    fn best_slot(&self, request: &Request) -> Option<usize> {
        let follows_last =
            request.build != Build::Reuse || request.location != self.case().location();
        self.idle().min_by_key(|&slot| {
            let Slot { holds, last, .. } = &self.slots[slot];
            let has_it = holds
                .as_ref()
                .is_some_and(|(commit, at)| (commit, *at) == (request.commit(), request.location));
            (
                has_it == (request.build == Build::Again),
                std::cmp::Reverse(last.filter(|_| follows_last)),
            )
        })
    }

    /// How many runs the next probe may make under `--max-runs`. Returns `None` if the probe must
    /// wait to see how many runs the running probes use.
    fn reserve_runs(&self) -> Result<Option<usize>, Halt> {
        let plan = self.parts.plan;
        let most = plan.method.attempts().most;
        let Some(limit) = plan.max_runs else {
            return Ok(Some(most));
        };
        let reserved: usize = self.running().map(|running| running.runs).sum();
        match limit.saturating_sub(self.journal.log().cost.runs - self.earlier_runs + reserved) {
            left if left >= most => Ok(Some(most)),
            _ if self.is_busy() => Ok(None),
            0 => Err(Halt::End(Reason::LimitReached(Limit::Runs(limit)))),
            left => Ok(Some(left)),
        }
    }

    fn label(&self, request: &Request) -> Result<Label> {
        let case = self.case();
        let commit = request.commit();
        let subject = case
            .range
            .node(commit)
            .map(|node| Label::Subject(case.range.subjects[node].to_string()));
        let known = request
            .label
            .clone()
            .or(subject)
            .or_else(|| Some(case.latest(commit)?.label.clone()));
        known.map_or_else(
            || Ok(Label::Subject(self.parts.space.describe(commit)?.subject)),
            Ok,
        )
    }

    fn start(&mut self, slot: usize, request: Request, runs: usize) -> Result<()> {
        let commit = request.commit().clone();
        let location = request.location;
        let label = self.label(&request)?;
        let log = self.journal.next_log(&commit);
        if std::mem::replace(&mut self.location, location) != location {
            self.notify(Notice::BuildingAt(location));
        }
        let job = Job {
            target: request.target.clone(),
            log: log.clone(),
            runs,
            location,
            keeps_output: request.build == Build::OnTop,
            rebuilds: request.build == Build::Again || self.journal.log().rebuilds_every_run,
            tests: self.open_tests.clone(),
        };
        self.parts.executor.start(slot, job)?;
        self.notify(Notice::Started {
            slot,
            commit: &commit,
            label: &label,
            log: &log,
        });
        let slot = &mut self.slots[slot];
        slot.holds = Some((commit, location));
        slot.running = Some(Running {
            request,
            label,
            log,
            runs,
            is_cancelled: false,
        });
        Ok(())
    }

    /// Fails once a signal or `--max-time` has ended the search.
    fn check_time(&self) -> Result<(), Halt> {
        signals::check().map_err(|interrupted| Halt::End(Reason::Error(interrupted)))?;
        match self
            .parts
            .plan
            .max_time
            .filter(|limit| self.parts.began.elapsed() >= *limit)
        {
            Some(limit) => Err(Halt::End(Reason::LimitReached(Limit::Time(limit)))),
            None => Ok(()),
        }
    }

    /// Waits until a slot is free, and a moment longer for the others.
    fn receive(&mut self) -> Result<(), Halt> {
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
        signals::check().map_err(|interrupted| Halt::End(Reason::Error(interrupted)))
    }

    /// Records the next probe to end within `patience`. Returns how long it took.
    fn poll(&mut self, patience: Duration) -> Result<Option<f64>, Halt> {
        let ended = self.parts.executor.wait(patience);
        let ended = ended
            .and_then(|(slot, finished)| Some((slot, self.slots[slot].running.take()?, finished)));
        for warning in self.parts.warnings.take() {
            self.warn(warning)?;
        }
        let Some((slot, running, finished)) = ended else {
            return Ok(None);
        };
        self.notify(Notice::Stopped { slot });
        let Finished {
            layers,
            mut rounds,
            cost,
        } = finished?;
        let Some(outcome) = rounds.pop() else {
            self.slots[slot].last.take_if(|_| cost.build_seconds > 0.0);
            self.record(Event::Cancelled(cost))?;
            return Ok(Some(0.0));
        };
        let log = self.journal.log();
        let id = log.next_id();
        let Request {
            target,
            purpose,
            location,
            ..
        } = running.request;
        let before = self.slots[slot].last.replace(id).map(|last| log.get(last));
        let shared = before.filter(|before| {
            cost.build_seconds == 0.0
                && before.target.position == target.position
                && before.layers == layers
        });
        self.record(Event::Observed(Box::new(Observation {
            id,
            build: shared.map_or(BuildId(id), |before| before.build),
            target,
            label: running.label,
            purpose,
            location,
            layers,
            earlier: rounds,
            outcome,
            cost,
            log: running.log,
        })))?;
        Ok(Some(cost.seconds))
    }
}
