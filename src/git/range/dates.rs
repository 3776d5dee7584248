//! An end of the range that is given as a date.

use anyhow::Result;
use jiff::{Span, Timestamp, ZonedDateTime, civil::Date};

use crate::core::{CommitId, ErrorCode};
use crate::git::{Git, UNSHALLOW};

/// The last moment of the day that `text` names, in local time: `2026-03-01`, `yesterday` or `2
/// weeks ago`.
pub fn end_of_day(text: &str) -> Option<Timestamp> {
    let now = ZonedDateTime::now();
    // Git lets dots stand for the spaces.
    let words = text.replace('.', " ");
    let day = match words.as_str() {
        "yesterday" => now.date().yesterday().ok()?,
        _ if words.ends_with(" ago") => now.checked_add(words.parse::<Span>().ok()?).ok()?.date(),
        _ => Date::strptime("%Y-%m-%d", text).ok()?,
    };
    let end = day
        .at(23, 59, 59, 0)
        .to_zoned_datetime(now.time_zone().clone());
    Some(end.ok()?.timestamp())
}

/// The last first-parent commit of `tip` by `time`, which the user wrote as `text`.
pub fn commit_by(git: &Git, tip: &CommitId, time: Timestamp, text: &str) -> Result<CommitId> {
    let line = git.first_parent_times(tip)?;
    if let Some((commit, _)) = line.iter().find(|(_, own)| *own <= time.as_second()) {
        return Ok(commit.clone());
    }
    let first = Timestamp::from_second(line.last().map_or(0, |(_, own)| *own))?;
    let first = first
        .to_zoned_datetime(ZonedDateTime::now().time_zone().clone())
        .date();
    let message = format!("there is no commit by {text}; the first is of {first}");
    let hint = if git.shallow_commits().is_empty() {
        "give a later date"
    } else {
        UNSHALLOW
    };
    Err(ErrorCode::BadRevision.because(message, hint).into())
}
