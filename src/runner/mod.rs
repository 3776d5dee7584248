//! Searches for a suspect and proves it, until there is an answer or a reason why there is none.

mod clues;
mod dependencies;
mod explain;
mod git_bisect;
mod hand_marks;
mod later_commits;
mod narrowing;
mod new_tests;
mod observer;
mod pool;
mod recheck;
mod scheduler;
mod space;
mod suite;

use anyhow::Result;

pub use observer::{Notice, Observer};
pub use pool::WorkerPool;
pub use scheduler::{Executor, Parts, Scheduler};
pub use space::{Repository, Space, Values};
pub use suite::{Answer, FailureGroup};

use crate::core::choose::{
    Chooser, Lead, LookBack, Planner, Posterior, Slots, Step, WithEndpoints, good_commit_found,
};
use crate::core::proof::{Culprit, Facts, NoAnswer, Proof, Suspect, nothing_passes, prove};
use crate::core::{
    Build, Case, CommitId, Diagnostic, Ends, Event, Explanation, Layer, Location, ObservationId,
    OldEnd, Outcome, Output, Place, Purpose, Reason, Request, StepOutcome, Verdict, View, Warning,
    bad_end_failures, is_other_failure,
};
use crate::probe::Undo;
use crate::sys::signals;
use clues::WithClues;
use git_bisect::GitBisect;
use narrowing::WithNarrowing;
use new_tests::WithNewTests;

pub enum Conclusion {
    Found {
        culprit: Box<Culprit>,
        explanation: Option<Box<Explanation>>,
    },
    NoAnswer(NoAnswer),
    Suite {
        /// The oldest culprit comes first.
        groups: Vec<FailureGroup>,
        /// Why some test has no answer, with the view of that test.
        unanswered: Option<Box<(Reason, View)>>,
    },
}

impl Conclusion {
    /// Whether the search ran to completion, and was not stopped by a signal, a limit, an error or
    /// a wrong end.
    pub fn has_ended_by_itself(&self) -> bool {
        let reason = match self {
            Self::Found { explanation, .. } => {
                return explanation
                    .as_ref()
                    .is_none_or(|found| !found.was_interrupted);
            }
            Self::NoAnswer(NoAnswer { reason, .. }) => Some(reason),
            Self::Suite { unanswered, .. } => unanswered.as_deref().map(|(reason, _)| reason),
        };
        reason.is_none_or(|reason| {
            matches!(
                reason.code().outcome(),
                Outcome::Inconclusive | Outcome::Unreliable
            ) && !matches!(reason, Reason::LimitReached(_))
        })
    }
}

/// Why the scheduler stops before its chooser is done.
pub enum Halt {
    End(Reason),
    /// Under `--ask`, the user wants to undo the last answer.
    Undo,
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        let failed = |error| Diagnostic::from_error(error, Diagnostic::failed);
        match signals::check() {
            // After a signal, an error was probably caused by the signal, so report the signal.
            Err(interrupted) => Self::End(Reason::Error(interrupted)),
            Ok(()) if error.is::<Undo>() => Self::Undo,
            Ok(()) => Self::End(Reason::Error(failed(error))),
        }
    }
}

/// Runs the whole search. `fixups` are the user's fixups, which get a warning if they go unused.
pub fn run(mut scheduler: Scheduler, fixups: &[Layer]) -> Conclusion {
    scheduler.notify(Notice::Searching);
    let mut result = investigate(&mut scheduler);
    while let Err(Halt::Undo) = result {
        result = take_back_answer(&mut scheduler).and_then(|()| investigate(&mut scheduler));
    }
    let culprit = match &result {
        Ok(Conclusion::Found { culprit, .. }) => Some(&culprit.commit().sha),
        _ => None,
    };
    let finished = finish(&mut scheduler, fixups, culprit);
    match (result, finished) {
        (Err(Halt::End(reason)), _) | (_, Err(Halt::End(reason))) => {
            Conclusion::NoAnswer(NoAnswer::new(reason, &scheduler.case()))
        }
        (Ok(conclusion), _) => conclusion,
        (Err(Halt::Undo), _) => unreachable!("the loop above has dealt with it"),
    }
}

fn take_back_answer(scheduler: &mut Scheduler) -> Result<(), Halt> {
    let is_answer = |outcome: &StepOutcome| matches!(outcome, StepOutcome::Answered { .. });
    let last = scheduler
        .case()
        .observations()
        .rfind(|seen| is_answer(&seen.outcome))
        .cloned();
    scheduler.notify(Notice::Undone(last.as_ref()));
    Ok(scheduler.record(Event::Retract(last.iter().map(|last| last.id).collect()))?)
}

fn investigate(scheduler: &mut Scheduler) -> Result<Conclusion, Halt> {
    let plan = scheduler.case().plan;
    let is_suite = !plan.reports.is_empty();
    if plan.steps.is_timed && plan.jobs > 1 {
        scheduler.warn(Warning::TimedInParallel)?;
    }
    if is_suite {
        return suite::investigate(scheduler);
    }
    recheck::saved_bounds(scheduler)?;
    ask_open_question(scheduler)?;
    Ok(match find_culprit(scheduler)? {
        Ok(culprit) => Conclusion::Found {
            explanation: explain::if_wanted(scheduler, &culprit)?,
            culprit,
        },
        Err(no_answer) => Conclusion::NoAnswer(no_answer),
    })
}

/// Repeats the `--ask` question that the last invocation left unanswered. The user may have
/// rebooted to answer it, so it is asked before anything else is built.
fn ask_open_question(scheduler: &mut Scheduler) -> Result<(), Halt> {
    let case = scheduler.case();
    let is_open = |commit: &&CommitId| {
        case.log.next_id() == case.log.resumed_at
            && case.range.node(commit).is_some()
            && case.latest(commit).is_none()
    };
    let Some(commit) = case.plan.open_question.as_ref().filter(is_open) else {
        return Ok(());
    };
    let is_looking_back =
        case.range.seeks_old_end() && case.marks().all(|mark| case.verdict(mark) != Verdict::Good);
    let request = case.request(
        commit,
        if is_looking_back {
            Purpose::FindGood
        } else {
            Purpose::Search
        },
    );
    scheduler.run(Once {
        request,
        since: case.log.next_id(),
    })
}

/// The result of the search for one test.
type Found = Result<Box<Culprit>, NoAnswer>;

fn find_culprit(scheduler: &mut Scheduler) -> Result<Found, Halt> {
    let mut marks = scheduler.case().plan.marks.clone();
    loop {
        let lead = search(scheduler)?;
        match try_to_prove(scheduler, lead)? {
            None => {}
            Some(Err(NoAnswer { reason, .. }))
                if hand_marks::drop_wrong_one(scheduler, &mut marks, &reason)? => {}
            Some(Err(NoAnswer { reason, .. })) if is_worth_widening(&scheduler.case(), &reason) => {
                scheduler.record(Event::Widen)?
            }
            Some(found) => {
                warn_of_other_failure(scheduler)?;
                return Ok(found);
            }
        }
    }
}

/// Whether to search again with the whole command, after the failing tests alone gave no answer. An
/// older commit may have those tests under other names, or need other tests to run first. A suite
/// is never widened, because one unanswered test would slow down the search for the others.
fn is_worth_widening(case: &Case, reason: &Reason) -> bool {
    let may_help = !matches!(
        reason,
        Reason::Contradiction { is_flaky: true, .. } | Reason::Outage(_)
    );
    case.log.narrowing.is_some() && case.test.is_none() && may_help
}

/// Runs the chooser that suits the case. If that chooser finds a good commit, the search continues
/// with that commit as the old end.
fn search(scheduler: &mut Scheduler) -> Result<Lead, Halt> {
    let case = scheduler.case();
    let was_taken_back = |good: &CommitId| {
        case.plan.ends.old == OldEnd::Sought
            && case
                .marks_of(good)
                .all(|mark| case.verdict(mark) != Verdict::Good)
    };
    if case.range.ends.old.known().iter().any(was_taken_back) {
        search_from(scheduler, OldEnd::Sought)?;
    }
    let repository = scheduler.space().repository();
    let case = scheduler.case();
    let chooser: Box<dyn Chooser<Output = Lead>> = match repository {
        _ if case.estimate.is_some() => Box::new(Posterior::new(&case)),
        _ if case.range.seeks_old_end() => Box::new(LookBack),
        Some(repository) => Box::new(GitBisect::new(repository)),
        None => Box::new(Planner),
    };
    let chooser = WithEndpoints(WithClues::new(chooser, repository, &case));
    let open_tests = scheduler.open_tests.clone();
    let lead = match scheduler.run(WithNarrowing::new(
        WithNewTests::new(chooser, scheduler.space()),
        &open_tests,
    ))? {
        Ok(lead) => lead,
        Err(event) => {
            scheduler.record(event)?;
            return search(scheduler);
        }
    };
    let Some(good) = good_commit_found(&scheduler.case(), &lead) else {
        return Ok(lead);
    };
    search_from(scheduler, OldEnd::Known(vec![good]))?;
    search(scheduler)
}

fn search_from(scheduler: &mut Scheduler, old: OldEnd<CommitId>) -> Result<()> {
    let case = scheduler.case();
    let ends = Ends {
        old,
        new: case.range.ends.new.clone(),
    };
    let range = scheduler.space().range(case.plan, ends)?;
    scheduler.select(range, case.test.map(str::to_owned));
    scheduler.notify(Notice::Searching);
    Ok(())
}

/// Makes the probes that `prove` asks for.
struct Prover(Suspect);

impl Chooser for Prover {
    type Output = Result<Found, Vec<Event>>;

    fn next(&mut self, case: &Case, _: &Slots) -> Result<Step<Self::Output>> {
        Ok(match prove(case, &self.0) {
            Proof::Need(wanted) => Step::Test(wanted),
            Proof::Holds(culprit) => Step::Done(Ok(Ok(culprit))),
            Proof::Stuck(no_answer) => Step::Done(Ok(Err(no_answer))),
            Proof::Reopen(events) => Step::Done(Err(events)),
        })
    }
}

/// Returns `None` if the search has to go on.
fn try_to_prove(scheduler: &mut Scheduler, lead: Lead) -> Result<Option<Found>, Halt> {
    let space = scheduler.space();
    let case = scheduler.case();
    let may_be_stale = case.plan.checks_fresh_build() && case.location().is_home();
    let suspect = Suspect {
        lead,
        among: case.judge().suspects(&case),
        since: case.log.next_id(),
        output: if may_be_stale {
            scheduler.output()?
        } else {
            Output::default()
        },
        facts: match lead {
            Lead::Suspect(node) => space.examine(&case, &case.range.ids[node])?,
            _ => Facts::of(space.describe(&case.range.ids[0])?),
        },
    };
    if matches!(lead, Lead::Suspect(_)) && case.plan.confirmations > 0 && !nothing_passes(&case) {
        scheduler.notify(Notice::Confirming(&suspect.facts.commit));
    }
    let proved = scheduler.run(Prover(suspect))?;
    let events = match &proved {
        Ok(Ok(culprit)) => culprit
            .facts()
            .warnings
            .iter()
            .cloned()
            .map(Event::Warning)
            .collect(),
        Ok(Err(_)) => Vec::new(),
        Err(events) => events.clone(),
    };
    for event in events {
        scheduler.record(event)?;
    }
    Ok(proved.ok())
}

fn warn_of_other_failure(scheduler: &mut Scheduler) -> Result<()> {
    let case = scheduler.case();
    let others = case.marks().filter(|mark| is_other_failure(&case, mark));
    let oldest = others.min_by_key(|mark| case.range.node(mark.commit()));
    match oldest.zip(bad_end_failures(&case).pop()) {
        Some((other, own)) => scheduler.warn(Warning::DifferentFailure {
            observation: other.id,
            bad_end: own.id,
        }),
        None => Ok(()),
    }
}

/// Stops every probe, and issues the final warnings: for untestable merge bases, unused fixups and
/// stale builds.
fn finish(
    scheduler: &mut Scheduler,
    fixups: &[Layer],
    culprit: Option<&CommitId>,
) -> Result<(), Halt> {
    scheduler.cancel_all()?;
    let case = scheduler.case();
    let bases = case
        .range
        .merge_bases()
        .filter_map(|base| case.latest(base));
    let untestable = bases.filter(|latest| case.side(latest).is_none());
    let mut warnings: Vec<_> = untestable
        .map(|latest| Warning::UntestableMergeBase {
            observation: latest.id,
        })
        .collect();
    let is_unused = |fixup: &&Layer| {
        case.observations().next().is_some()
            && !case.observations().any(|seen| seen.layers.contains(fixup))
    };
    warnings.extend(
        fixups
            .iter()
            .filter(is_unused)
            .map(|fixup| Warning::FixupUnused {
                fixup: fixup.clone(),
            }),
    );
    warnings.extend(case.log.stale_output.iter().map(|_| Warning::StaleBuild {
        culprit: culprit.cloned(),
    }));

    // A step such as `npm link` makes something in the user's environment point at the tree in
    // which it runs. So the last run takes place in the user's own tree, unless a signal or a limit
    // prevents that.
    let last = case
        .log
        .newest()
        .filter(|last| last.id >= case.log.resumed_at && !last.location.is_home());
    if let Some(last) = last.filter(|_| case.plan.place == Place::UsersTree) {
        let request = case
            .request(last.commit(), Purpose::Control)
            .at(Location::Home, Build::Reuse);
        let _ = scheduler.run(Once {
            request,
            since: case.log.next_id(),
        });
        scheduler.cancel_all()?;
    }
    Ok(warnings
        .into_iter()
        .try_for_each(|warning| scheduler.warn(warning))?)
}

/// Requests exactly one probe, whatever its result.
struct Once {
    request: Request,
    since: ObservationId,
}

impl Chooser for Once {
    type Output = ();

    fn next(&mut self, case: &Case, _: &Slots) -> Result<Step<()>> {
        let is_due = case.log.next_id() == self.since;
        Ok(Step::test_or(
            Vec::from_iter(is_due.then(|| self.request.clone())),
            || (),
        ))
    }
}
