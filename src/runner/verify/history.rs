//! Leads that end at a root commit, which has no parent to be compared with.

use anyhow::Result;

use crate::git::Git;
use crate::model::{Cut, Event, Evidence, Reason, Warning};
use crate::runner::Scheduler;
use crate::search::Side;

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

pub fn never_good(evidence: &Evidence, git: &Git) -> Reason {
    let range = &evidence.range;
    let bad = evidence
        .bounds()
        .into_iter()
        .find(|(_, side)| *side == Side::New);
    Reason::NeverGood {
        oldest: bad.map_or_else(|| range.ends.new.clone(), |(commit, _)| commit),
        is_shallow: git.shallow_commits().contains(&range.ids[0]),
    }
}
