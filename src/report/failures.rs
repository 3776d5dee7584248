//! The table from culprit to tests, for a suite.

use super::format;
use crate::runner::{Answer, FailureGroup};
use crate::sys::text;

/// At most this many tests of a group are listed. `--json` lists all of them.
const LISTED: usize = 20;

pub fn outcome(answer: &Answer) -> &'static str {
    match answer {
        Answer::Found { .. } => "found",
        Answer::AlreadyFailing => "already-failing",
        Answer::NeverPassed => "never-passed",
        Answer::Inconclusive => "inconclusive",
        Answer::Unreliable => "unreliable",
    }
}

/// A group's heading: the culprit's hash or the outcome, and a short description.
pub fn heading(group: &FailureGroup) -> [String; 2] {
    let words = match &group.answer {
        Answer::Found { culprit, .. } => {
            let commit = culprit.commit();
            return [
                commit.sha.short().to_owned(),
                format!(
                    "{} ({})",
                    text::shortened(&commit.subject, 60),
                    commit.author
                ),
            ];
        }
        Answer::AlreadyFailing => "at the good end too".to_owned(),
        Answer::NeverPassed => "on any commit that was tested".to_owned(),
        Answer::Inconclusive => format::count(group.candidates.len(), "candidate"),
        Answer::Unreliable => "both passed and failed on one commit".to_owned(),
    };
    [outcome(&group.answer).to_owned(), words]
}

pub fn tests(group: &FailureGroup) -> Vec<String> {
    let more = group.tests.len().saturating_sub(LISTED);
    let listed = group
        .tests
        .iter()
        .take(LISTED)
        .map(|test| text::shortened(test, 200));
    listed
        .chain((more > 0).then(|| format!("and {more} more")))
        .collect()
}

pub fn title(groups: &[FailureGroup]) -> String {
    let tests = groups.iter().map(|group| group.tests.len()).sum();
    let culprits = groups
        .iter()
        .filter(|group| matches!(group.answer, Answer::Found { .. }))
        .count();
    format!(
        "{}, {}",
        format::count(tests, "failing test"),
        format::count(culprits, "culprit")
    )
}
