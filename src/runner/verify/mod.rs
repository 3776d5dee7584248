//! The one verifier. Whatever the way of searching, a suspect becomes a culprit only here.

mod confirm;
mod contradiction;
mod dependencies;
mod fresh;
mod history;
mod layers;
mod look;
mod outage;
mod repair;
mod sparse;
mod symptom;
mod undone;

use anyhow::Result;

pub use fresh::finish as finish_fresh_builds;

use super::strategy::Lead;
use super::{Repository, Scheduler, Space};
use crate::core::search::Side;
use crate::core::{
    Commit, CommitId, Cut, Event, Evidence, Finding, ObservationId, Obstacle, Purpose, Reason,
    Verdict, Warning,
};
use crate::git::{self, Extent, Git};

/// A suspect that has passed every check.
#[derive(Clone)]
pub struct Culprit {
    commit: Commit,
    diffstat: String,
    invites_explanation: bool,
    changes_nothing: bool,
}

impl Culprit {
    fn new(git: &Git, commit: Commit) -> Self {
        let to = commit.sha.tree();
        let from = commit.parents.first().unwrap_or(&commit.sha).tree();
        // In a partial clone the files may be out of reach; the answer stands without them.
        let (diffstat, extent) = git::both(|| git.diffstat(&from, &to), || git.extent(&from, &to));
        let changes_nothing = extent.as_ref().is_ok_and(|extent| extent.files == 0);
        let Extent {
            files,
            lines,
            moves_submodule,
        } = extent.unwrap_or_default();
        Self {
            invites_explanation: files >= 4
                || lines >= 40
                || moves_submodule
                || commit.parents.len() > 1,
            diffstat: diffstat.unwrap_or_default(),
            changes_nothing,
            commit,
        }
    }

    pub fn commit(&self) -> &Commit {
        &self.commit
    }

    pub fn diffstat(&self) -> &str {
        &self.diffstat
    }

    /// It is large, a merge or a submodule bump.
    pub fn invites_explanation(&self) -> bool {
        self.invites_explanation
    }
}

pub enum Ruling {
    Guilty(Culprit),
    /// The journal now says something that reopens the search.
    SearchOn,
    NoAnswer {
        reason: Reason,
        candidates: Vec<CommitId>,
    },
}

impl Ruling {
    fn no_answer(reason: Reason, evidence: &Evidence) -> Self {
        Self::NoAnswer {
            reason,
            candidates: evidence.candidates(),
        }
    }

    /// No verdict can be taken at its word.
    fn anywhere(reason: Reason, evidence: &Evidence) -> Self {
        Self::NoAnswer {
            reason,
            candidates: evidence.range.ids.clone(),
        }
    }
}

/// `None` if it has no objection to the suspect.
enum Check {
    OfAnything(fn(&mut Scheduler, &Commit) -> Result<Option<Ruling>>),
    OfCommits(fn(&mut Scheduler, &Repository, &Commit) -> Result<Option<Ruling>>),
}

const CHECKS: [Check; 6] = [
    Check::OfAnything(share_of_change),
    Check::OfCommits(undone::check),
    Check::OfAnything(confirm::check),
    Check::OfCommits(layers::check),
    Check::OfCommits(sparse::check),
    Check::OfCommits(dependencies::check),
];

pub fn verify(scheduler: &mut Scheduler, space: &Space, lead: Lead) -> Result<Ruling> {
    let repository = match space {
        Space::Commits(repository) => Some(repository),
        Space::Values => None,
    };
    let suspect = match lead {
        Lead::OlderThan(base) => {
            return Ok(Ruling::NoAnswer {
                reason: Reason::BadMergeBase(base),
                candidates: Vec::new(),
            });
        }
        Lead::Unchanged => return Ok(Ruling::no_answer(Reason::NoChange, scheduler.evidence())),
        Lead::WrongEnd(end) => return wrong_end(scheduler, end),
        Lead::BuildsDiffer(surprise) => return fresh::compare_builds(scheduler, surprise),
        Lead::Hidden => None,
        Lead::Suspect(node) => Some(scheduler.evidence().range.ids[node].clone()),
    };
    if history::set_aside_imported(scheduler)? {
        return Ok(Ruling::SearchOn);
    }
    if let Some(ruling) = symptom::check(scheduler)? {
        return Ok(ruling);
    }
    if let Some(repository) = repository.filter(|_| scheduler.evidence().range.seeks_old_end()) {
        return history::never_good(scheduler, repository.git);
    }
    let Some(suspect) = suspect else {
        if let Some(repository) = repository
            && repair::find(scheduler, repository)?
        {
            return Ok(Ruling::SearchOn);
        }
        return Ok(Ruling::no_answer(
            Reason::HiddenByUntestable,
            scheduler.evidence(),
        ));
    };
    let suspect = match repository {
        Some(repository) => repository.git.describe(&suspect)?,
        None => crate::git::range::values::describe(&scheduler.evidence().plan.values, &suspect),
    };
    for check in CHECKS {
        let objection = match (check, repository) {
            (Check::OfAnything(check), _) => check(scheduler, &suspect)?,
            (Check::OfCommits(check), Some(repository)) => check(scheduler, repository, &suspect)?,
            (Check::OfCommits(_), None) => None,
        };
        if let Some(ruling) = objection {
            return Ok(ruling);
        }
    }
    let culprit = match repository {
        Some(repository) => Culprit::new(repository.git, suspect),
        None => Culprit {
            commit: suspect,
            diffstat: String::new(),
            invites_explanation: false,
            changes_nothing: false,
        },
    };
    if culprit.changes_nothing {
        scheduler.warn(Warning::SameTree {
            culprit: culprit.commit.sha.clone(),
        })?;
    }
    Ok(Ruling::Guilty(culprit))
}

fn wrong_end(scheduler: &mut Scheduler, end: ObservationId) -> Result<Ruling> {
    let evidence = scheduler.evidence();
    let observation = evidence.get(end);
    let hoped_for = if observation.purpose == Purpose::GoodEnd {
        Verdict::Good
    } else {
        Verdict::Bad
    };
    let may_be_stale = matches!(
        evidence.finding(observation),
        Finding::Pass | Finding::Fail(_) | Finding::Untestable(Obstacle::Build)
    );
    if may_be_stale
        && evidence.estimate().is_none()
        && let Some(ruling) = fresh::retest(scheduler, end, hoped_for)?
    {
        return Ok(ruling);
    }
    Ok(Ruling::no_answer(
        Reason::BadEndpoint(end),
        scheduler.evidence(),
    ))
}

/// Makes `commit` the end on its `side`.
fn search_on_from(scheduler: &mut Scheduler, commit: CommitId, side: Side) -> Result<Ruling> {
    scheduler.record(Event::LeaveOut {
        cut: Cut::Beyond { commit, side },
    })?;
    Ok(Ruling::SearchOn)
}

/// The parents that the suspect is compared with.
fn parents<'a>(evidence: &Evidence, suspect: &'a Commit) -> Vec<&'a CommitId> {
    let compared = if evidence.plan.first_parent {
        1
    } else {
        usize::MAX
    };
    let is_set_aside = |id: &CommitId| evidence.scope().is_set_aside(&evidence.range, id);
    suspect
        .parents
        .iter()
        .take(compared)
        .filter(|parent| !is_set_aside(parent))
        .collect()
}

/// A measurement can change in several steps, or in none.
fn share_of_change(scheduler: &mut Scheduler, suspect: &Commit) -> Result<Option<Ruling>> {
    let evidence = scheduler.evidence();
    let share = evidence.estimate().and_then(|estimate| estimate.share());
    let Some((share, rest)) = share.filter(|(share, _)| share.value < 0.75 && share.high < 1.0)
    else {
        return Ok(None);
    };
    if share.value < 0.25 && share.high < 0.6 {
        let reason = Reason::GradualChange {
            suspect: suspect.sha.clone(),
            share: share.value,
        };
        return Ok(Some(Ruling::anywhere(reason, evidence)));
    }
    scheduler.warn(Warning::PartialChange {
        culprit: suspect.sha.clone(),
        share: share.value,
        older: suspect
            .parents
            .first()
            .filter(|_| rest == Side::Old)
            .cloned(),
    })?;
    Ok(None)
}
