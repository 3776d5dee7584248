//! Leads that end at a root commit, which has no parent to be compared with.

use anyhow::Result;

use super::{Ruling, fresh};
use crate::core::search::Side;
use crate::core::{Cut, Event, Reason, Verdict, Warning};
use crate::git::Git;
use crate::runner::Scheduler;

/// Returns whether the search has run into history with a root of its own, which is now left out.
pub fn set_aside_imported(scheduler: &mut Scheduler) -> Result<bool> {
    let evidence = scheduler.evidence();
    let range = &evidence.range;
    let candidates = evidence.suspects();
    let is_imported = candidates
        .maximum()
        .is_some_and(|newest| !range.graph.native()[newest]);
    let root = candidates
        .ones()
        .find(|&node| range.graph.parents(node).is_empty());
    let Some(root) = root.filter(|_| is_imported && !range.seeks_old_end()) else {
        return Ok(false);
    };
    scheduler.warn(Warning::ImportedHistory {
        root: range.ids[root].clone(),
    })?;
    scheduler.record(Event::LeaveOut { cut: Cut::Imported })?;
    Ok(true)
}

pub fn never_good(scheduler: &mut Scheduler, git: &Git) -> Result<Ruling> {
    let evidence = scheduler.evidence();
    let range = &evidence.range;
    let bad = evidence
        .bounds()
        .into_iter()
        .find(|(_, side)| *side == Side::New);
    let oldest = bad.map_or_else(|| range.ends.new.clone(), |(commit, _)| commit);
    let is_shallow = git.shallow_commits().contains(&range.ids[0]);
    if let Some(failed) = evidence.latest(&oldest).map(|latest| latest.id)
        && let Some(ruling) = fresh::retest(scheduler, failed, Verdict::Good)?
    {
        return Ok(ruling);
    }
    Ok(Ruling::no_answer(
        Reason::NeverGood { oldest, is_shallow },
        scheduler.evidence(),
    ))
}
