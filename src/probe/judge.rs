//! Turns what a test did into a finding.

use super::signs::Signs;
use super::{Failure, Finding, Obstacle};
use crate::cli::{Steps, Treatment};
use crate::process::Ending;
use crate::text;

/// `how`, followed by the line of output that best explains it.
pub fn explained(how: impl std::fmt::Display, signs: &Signs) -> String {
    signs.telling_line().map_or_else(|| how.to_string(), |line| format!("{how}: {line}"))
}

pub fn judge(steps: &Steps, ending: Ending, signs: &Signs, seconds: f64) -> (Finding, String) {
    let (finding, reason) = pass_or_fail(steps, ending, signs);
    let has_run = matches!(finding, Finding::Pass | Finding::Fail(Failure { uncompiled: false, .. }));
    let without_number = |why: String| (Finding::Untestable(Obstacle::NoNumber), why);
    match &signs.number {
        _ if !steps.is_timed && steps.patterns.metric.is_none()
            || !matches!(finding, Finding::Pass | Finding::Fail(_)) =>
        {
            (finding, reason)
        }
        _ if steps.is_timed && matches!(ending, Ending::Exit(0) | Ending::Timeout) => {
            (Finding::Measured(seconds), format!("{ending}, took {} s", text::number(seconds)))
        }
        Some(captured) if has_run => match captured.parse::<f64>() {
            Ok(value) if value.is_finite() => (Finding::Measured(value), format!("{ending}, measured {captured}")),
            _ => without_number(format!("{ending}, but --metric captured {captured:?}, which is no number")),
        },
        _ if steps.is_timed => without_number(reason),
        _ => without_number(explained(format!("{ending}, but --metric did not match"), signs)),
    }
}

/// The first rule that holds decides.
fn pass_or_fail(steps: &Steps, ending: Ending, signs: &Signs) -> (Finding, String) {
    let failure = Finding::Fail(Failure { ending, uncompiled: false });
    let untestable = Finding::Untestable;
    let plainly = |finding| (finding, explained(ending, signs));
    let noting = |finding, note: &str| (finding, explained(format!("{ending}, {note}"), signs));
    let matched = |finding, flag: &str, line: &str| (finding, format!("{ending}, {flag} matched: {line}"));
    let treated = |treatment, obstacle| match treatment {
        Treatment::Bad => plainly(failure),
        Treatment::Skip => plainly(untestable(obstacle)),
        Treatment::Abort => plainly(Finding::Abort(obstacle)),
    };
    let status = match (ending, signs) {
        (Ending::Exit(125), _) => return plainly(untestable(Obstacle::Test)),
        (Ending::Exit(1..=124), _) if steps.any_failure => return plainly(failure),
        (_, Signs { skip: Some(line), .. }) => return matched(untestable(Obstacle::Unmatched), "--skip-if", line),
        (_, Signs { bad: Some(line), .. }) => return matched(failure, "--bad-if", line),
        (Ending::Timeout, _) => return treated(steps.on_timeout, Obstacle::Timeout),
        (Ending::Signal(_) | Ending::Exit(..=-1 | 128..), _) => return treated(steps.on_crash, Obstacle::Crash),
        (_, Signs { good: Some(line), .. }) => return matched(Finding::Pass, "--good-if", line),
        (Ending::Exit(126 | 127), _) => return plainly(untestable(Obstacle::Test)),
        (Ending::Exit(status), _) => status,
    };
    let uncompiled = signs.runner.uncompiled && status != 0;
    match (steps.patterns.bad.is_some(), steps.patterns.good.is_some()) {
        (false, _) if uncompiled => noting(Finding::Fail(Failure { ending, uncompiled }), "did not compile"),
        _ if signs.runner.ran_nothing() && !steps.any_failure => {
            (untestable(Obstacle::NoTests), format!("{ending}, but no test ran"))
        }
        (true, true) => noting(untestable(Obstacle::Unmatched), "neither pattern matched"),
        (false, true) => noting(failure, "--good-if did not match"),
        _ if status == 0 => (Finding::Pass, ending.to_string()),
        (true, false) => noting(untestable(Obstacle::Unmatched), "but --bad-if did not match"),
        (false, false) => plainly(failure),
    }
}
