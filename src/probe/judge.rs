//! Turns what a test did into a finding.

use super::signs::Signs;
use super::{Failure, Finding, Obstacle};
use crate::process::Ending;

/// `how`, followed by the line of output that best explains it.
pub fn explained(how: impl std::fmt::Display, signs: &Signs) -> String {
    signs.telling_line().map_or_else(|| how.to_string(), |line| format!("{how}: {line}"))
}

pub fn judge(ending: Ending, signs: &Signs) -> (Finding, String) {
    let finding = match ending {
        Ending::Exit(0) => return (Finding::Pass, ending.to_string()),
        Ending::Exit(1..=124) | Ending::Timeout => Finding::Fail(Failure { ending }),
        Ending::Exit(125..=127) => Finding::Untestable(Obstacle::Test),
        Ending::Exit(_) | Ending::Signal(_) => Finding::Abort(Obstacle::Crash),
    };
    (finding, explained(ending, signs))
}
