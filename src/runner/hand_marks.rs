//! For `bisect-driver run`: drops a mark of the user's own bisect if the test contradicts it.

use anyhow::Result;

use super::{Notice, Scheduler};
use crate::core::search::Side;
use crate::core::{CommitId, Reason};
use crate::git::range;

/// If `reason` is that an end behaved wrongly, and that end is one of the `marks`, drops the mark
/// and takes the range from the earlier marks. Returns whether the search can continue.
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
    // With no other mark on that side there is nothing to fall back on. The first good mark, for
    // example, is the user's good end, and is refused like any wrong end.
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
