//! Searches for a suspect and verifies it, until there is an answer or a reason why there is none.

mod explain;
mod observer;
mod pool;
mod recheck;
mod scheduler;
mod strategy;
mod suite;
mod verify;

use anyhow::Result;

pub use observer::{Notice, Observer};
pub use pool::WorkerPool;
pub use scheduler::{Executor, Scheduler};
pub use suite::{Answer, FailureGroup};
pub use verify::Culprit;

use crate::core::{
    CommitId, Diagnostic, Ends, Event, Evidence, Explanation, OldEnd, Reason, StepOutcome, Warning,
};
use crate::git::Git;
use crate::git::overlay::Overlays;
use crate::git::range;
use crate::probe::Undo;
use crate::sys::signals;
use strategy::{GitBisect, Lead, LookBack, Planner, Posterior, WithClues, WithEndpoints};
use verify::Ruling;

/// What is searched.
pub enum Space<'a> {
    Commits(Repository<'a>),
    Values,
}

/// What the runner reads from git.
#[derive(Clone, Copy)]
pub struct Repository<'a> {
    pub git: &'a Git,
    /// Where git bisects. If that is a worktree, the state is out of the user's way.
    pub first_tree: &'a Git,
    pub overlays: &'a Overlays,
    /// What the user had checked out, and has installed dependencies for.
    pub start: Option<&'a CommitId>,
}

pub enum Conclusion {
    Found {
        culprit: Culprit,
        explanation: Option<Box<Explanation>>,
    },
    NoAnswer {
        reason: Reason,
        candidates: Vec<CommitId>,
    },
    Suite {
        /// Oldest culprit first.
        groups: Vec<FailureGroup>,
        /// Why some test has no answer. The evidence is left at that test.
        reason: Option<Reason>,
    },
}

impl Conclusion {
    /// With the candidates that the evidence leaves.
    pub fn no_answer(reason: Reason, evidence: &Evidence) -> Self {
        Self::NoAnswer {
            reason,
            candidates: evidence.candidates(),
        }
    }
}

pub fn run(mut scheduler: Scheduler, space: &Space) -> Conclusion {
    let concluded = begin(&mut scheduler).and_then(|()| {
        loop {
            match investigate(&mut scheduler, space) {
                Err(error) if error.is::<Undo>() => take_back_answer(&mut scheduler)?,
                concluded => break concluded,
            }
        }
    });
    let stopped = scheduler.cancel_all().and_then(|()| {
        let culprit = match &concluded {
            Ok(Conclusion::Found { culprit, .. }) => Some(&culprit.commit().sha),
            _ => None,
        };
        verify::finish_fresh_builds(&mut scheduler, culprit)
    });
    let warned = match space {
        Space::Commits(repository) => warn_of_gaps(&mut scheduler, repository),
        Space::Values => Ok(()),
    };
    let conclusion = concluded.and_then(|conclusion| stopped.and(warned).map(|()| conclusion));
    conclusion
        .unwrap_or_else(|error| Conclusion::no_answer(reason_for(error), scheduler.evidence()))
}

/// After a signal, any failure is more likely its effect than news.
fn reason_for(error: anyhow::Error) -> Reason {
    if let Err(interrupted) = signals::check() {
        return Reason::Error(interrupted);
    }
    let failed = |error| Reason::Error(Diagnostic::from_error(error, Diagnostic::failed));
    error.downcast().unwrap_or_else(failed)
}

fn begin(scheduler: &mut Scheduler) -> Result<()> {
    scheduler.notify(Notice::Searching);
    let plan = &scheduler.evidence().plan;
    if plan.steps.is_timed && plan.jobs > 1 {
        scheduler.warn(Warning::TimedInParallel)?;
    }
    Ok(())
}

fn take_back_answer(scheduler: &mut Scheduler) -> Result<()> {
    let last = scheduler
        .evidence()
        .observations()
        .rfind(|seen| matches!(seen.outcome, StepOutcome::Answered { .. }))
        .cloned();
    scheduler.notify(Notice::Undone(last.as_ref()));
    scheduler.record(Event::Retract {
        ids: last.iter().map(|last| last.id).collect(),
    })
}

fn investigate(scheduler: &mut Scheduler, space: &Space) -> Result<Conclusion> {
    if let Space::Commits(repository) = space
        && !scheduler.evidence().plan.reports.is_empty()
    {
        return suite::investigate(scheduler, repository);
    }
    recheck::saved_bounds(scheduler)?;
    let culprit = match find_culprit(scheduler, space)? {
        Ok(culprit) => culprit,
        Err((reason, candidates)) => return Ok(Conclusion::NoAnswer { reason, candidates }),
    };
    let explanation = match space {
        Space::Commits(repository) if scheduler.evidence().plan.explains => {
            Some(explain::explain(scheduler, repository, &culprit)?)
        }
        _ => None,
    };
    Ok(Conclusion::Found {
        culprit,
        explanation: explanation.map(Box::new),
    })
}

/// Or else why there is none, and the candidates.
fn find_culprit(
    scheduler: &mut Scheduler,
    space: &Space,
) -> Result<Result<Culprit, (Reason, Vec<CommitId>)>> {
    loop {
        let lead = match space {
            Space::Commits(repository) => search(scheduler, repository)?,
            Space::Values if scheduler.evidence().plan.noise().is_some() => {
                scheduler.run(WithEndpoints(Posterior::new(scheduler.evidence())))?
            }
            Space::Values => scheduler.run(WithEndpoints(Planner))?,
        };
        let ruling = verify::verify(scheduler, space, lead)?;
        scheduler.end_visit();
        match ruling {
            Ruling::Guilty(culprit) => return Ok(Ok(culprit)),
            Ruling::SearchOn => {}
            Ruling::NoAnswer { reason, candidates } => return Ok(Err((reason, candidates))),
        }
    }
}

/// Runs the strategy that suits the evidence. Once it has found a good commit, the next one
/// searches from there.
fn search(scheduler: &mut Scheduler, repository: &Repository) -> Result<Lead> {
    let evidence = scheduler.evidence();
    let range = &evidence.range;
    let was_taken_back = |good: &CommitId| {
        evidence.plan.ends.old == OldEnd::Sought && evidence.latest(good).is_none()
    };
    if range.ends.old.known().iter().any(was_taken_back) {
        let ends = Ends {
            old: OldEnd::Sought,
            new: range.ends.new.clone(),
        };
        scheduler.replace_range(range::read(repository.git, &evidence.plan, ends)?);
    }
    let evidence = scheduler.evidence();
    let lead = if evidence.plan.noise().is_some() {
        scheduler.run(WithEndpoints(WithClues::new(
            Posterior::new(evidence),
            repository.git,
            evidence,
        )))?
    } else if evidence.range.seeks_old_end() {
        scheduler.run(WithEndpoints(LookBack))?
    } else {
        let exact = GitBisect::new(repository.first_tree, repository.start.is_some());
        scheduler.run(WithEndpoints(WithClues::new(
            exact,
            repository.git,
            evidence,
        )))?
    };
    let evidence = scheduler.evidence();
    let Some(good) = strategy::good_commit_found(evidence, &lead) else {
        return Ok(lead);
    };
    let ends = Ends {
        old: OldEnd::Known(vec![good]),
        new: evidence.range.ends.new.clone(),
    };
    let range = range::read(repository.git, &evidence.plan, ends)?;
    scheduler.replace_range(range);
    search(scheduler, repository)
}

/// Names what the user asked for, or relies on, and no probe has shown.
fn warn_of_gaps(scheduler: &mut Scheduler, repository: &Repository) -> Result<()> {
    let evidence = scheduler.evidence();
    let bases = evidence
        .range
        .merge_bases()
        .filter_map(|base| evidence.latest(base));
    let untestable = bases.filter(|latest| evidence.side(latest).is_none());
    let mut warnings: Vec<_> = untestable
        .map(|latest| Warning::UntestableMergeBase {
            observation: latest.id,
        })
        .collect();
    if evidence.observations().next().is_some() {
        let is_unused = |fixup: &_| {
            !evidence
                .observations()
                .any(|seen| seen.layers.contains(fixup))
        };
        warnings.extend(
            repository
                .overlays
                .fixups()
                .filter(is_unused)
                .map(|fixup| Warning::FixupUnused { fixup }),
        );
    }
    warnings
        .into_iter()
        .try_for_each(|warning| scheduler.warn(warning))
}
