//! An end of the range that is given as a date.

use anyhow::Result;
use jiff::{Span, Timestamp, ZonedDateTime, civil::Date};

use crate::core::{CommitId, ErrorCode};
use crate::git::{Git, UNSHALLOW};

/// The words that git knows in a date. Of a month or a weekday, three letters are enough.
const WORDS: &str = "ago last yesterday noon midnight tea am pm at utc gmt z t one two three four five six seven \
    eight nine ten second minute hour day week month year";
const NAMES: &str = "january february march april may june july august september october november december monday \
    tuesday wednesday thursday friday saturday sunday";

/// Whether `text` is clearly meant as a date. Git cannot decide that, because it accepts any text
/// as a date, even a mistyped tag.
pub fn is_date(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    let words: Vec<_> = lower
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty())
        .collect();
    let is_known = |word: &&str| {
        WORDS
            .split_whitespace()
            .any(|known| *word == known || known.len() > 2 && word.strip_suffix('s') == Some(known))
            || word.len() >= 3 && NAMES.split_whitespace().any(|name| name.starts_with(word))
    };
    let begins_with_day = ["%Y-%m-%d", "%Y/%m/%d"].iter().any(|form| {
        text.get(..10)
            .is_some_and(|day| Date::strptime(form, day).is_ok())
    });
    let is_phrase = words.iter().any(|word| word.len() > 2) && text.contains([' ', '.'])
        || ["noon", "midnight"].contains(&text);
    end_of_day(text).is_some() || words.iter().all(is_known) && (begins_with_day || is_phrase)
}

/// Returns the time that the date `text` names. A plain day, such as `2026-03-01`, means the end of
/// that day.
pub fn moment(git: &Git, text: &str) -> Result<Timestamp> {
    if let Some(end) = end_of_day(text) {
        return Ok(end);
    }
    let answer = git
        .call(&["rev-parse", &format!("--since={text}")])
        .text()?;
    Ok(Timestamp::from_second(
        answer.trim_start_matches("--max-age=").parse()?,
    )?)
}

/// The last moment of the day that `text` names, in local time: `2026-03-01`, `yesterday` or `2
/// weeks ago`.
fn end_of_day(text: &str) -> Option<Timestamp> {
    let now = ZonedDateTime::now();
    // Git lets dots stand for the spaces.
    let words = text.replace('.', " ");
    let day = match words.as_str() {
        "yesterday" => now.date().yesterday().ok()?,
        _ if words.ends_with(" ago") => {
            let span = words.parse::<Span>().ok()?;
            let has_time =
                span.get_hours() != 0 || span.get_minutes() != 0 || span.get_seconds() != 0;
            now.checked_add(span).ok().filter(|_| !has_time)?.date()
        }
        _ => Date::strptime("%Y-%m-%d", text).ok()?,
    };
    let end = day
        .at(23, 59, 59, 0)
        .to_zoned_datetime(now.time_zone().clone());
    Some(end.ok()?.timestamp())
}

/// Returns the newest commit in the first-parent history of `tip` that is no later than `time`.
/// `text` is the date as the user wrote it, for the error message.
pub fn commit_by(git: &Git, tip: &CommitId, time: Timestamp, text: &str) -> Result<CommitId> {
    let line = git.first_parent_times(tip)?;
    if let Some((commit, _)) = line.iter().find(|(_, own)| *own <= time.as_second()) {
        return Ok(commit.clone());
    }
    let first = Timestamp::from_second(line.last().map_or(0, |(_, own)| *own))?;
    let first = first
        .to_zoned_datetime(ZonedDateTime::now().time_zone().clone())
        .date();
    let message = format!("no commit is as old as {text}; the first one is dated {first}");
    let hint = if git.shallow_commits().is_empty() {
        "give a later date"
    } else {
        UNSHALLOW
    };
    Err(ErrorCode::BadRevision.because(message, hint).into())
}

#[cfg(test)]
mod tests {
    use super::is_date;

    #[test]
    fn dates_are_told_from_mistyped_names() {
        for date in [
            "2026-12-01",
            "2026-12-01 14:00",
            "2026-12-01T14:00:00+01:00",
            "3 hours ago",
            "last week",
            "Dec 1 2026",
        ] {
            assert!(is_date(date), "{date}");
        }
        for name in [
            "v2.0-typo",
            "1.2.3",
            "2026.03.01",
            "2026-13-45",
            "may",
            "release-2026-01",
            "my branch",
            "",
        ] {
            assert!(!is_date(name), "{name}");
        }
    }
}
