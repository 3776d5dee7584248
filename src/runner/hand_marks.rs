//! `run`: a mark of the user's own bisect that the test contradicts is dropped.

use anyhow::Result;

use super::{Notice, Scheduler};
use crate::core::search::Side;
use crate::core::{CommitId, Reason};
use crate::git::range;

/// If a wrong end is the `reason` why there is no answer, and is one of the `marks`, this drops it
/// and lets the earlier ones take its place. Returns whether the search can go on.
pub fn drop_wrong_one(
    scheduler: &mut Scheduler,
    marks: &mut Vec<(CommitId, Side)>,
    reason: &Reason,
) -> Result<bool> {
    let (
        Reason::BadEndpoint(end)
        | Reason::NothingPasses {
            good_end: Some(end),
            ..
        },
        Some(repository),
    ) = (reason, scheduler.space().repository())
    else {
        return Ok(false);
    };
    let case = scheduler.case();
    let end = case.log.get(*end).clone();
    let Some(&(_, side)) = marks.iter().find(|(commit, _)| commit == end.commit()) else {
        return Ok(false);
    };
    marks.retain(|(commit, _)| commit != end.commit());
    // The first good mark is the user's good end, which is refused like any other.
    let has_earlier = marks.iter().any(|(_, other)| *other == side);
    let Some(ends) = range::ends_of_marks(&repository.git, marks)?.filter(|_| has_earlier) else {
        return Ok(false);
    };
    let range = scheduler.space().range(case.plan, ends)?;
    scheduler.select(range, case.test.map(str::to_owned));
    scheduler.notify(Notice::MarkDropped(&end, side));
    scheduler.notify(Notice::Searching);
    Ok(true)
}
