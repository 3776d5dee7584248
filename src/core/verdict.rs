//! The verdict table, which maps the outcome of one round to its meaning.

use serde::{Deserialize, Serialize};

use super::{
    OnBuildFail, OutputSummary, Step, StepOutcome, Steps, Termination, Treatment, Unprepared,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Good,
    Bad,
    Untestable,
    Abort,
}

/// What a round means by itself, before it is compared with the bad end.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Finding {
    Pass,
    Fail(Failure),
    Measured(f64),
    Untestable(Obstacle),
    Abort(Obstacle),
}

/// How a test failed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    #[serde(rename = "ending")]
    pub termination: Termination,
    /// The framework said that it could not compile or collect the tests.
    pub uncompiled: bool,
}

/// What kept a commit from being good or bad.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Obstacle {
    Checkout,
    Fixup,
    NoDirectory,
    Install,
    Build,
    Setup,
    HeadMoved,
    /// Exit 125, 126 or 127.
    Test,
    NoTests,
    NoReport,
    /// A person chose to skip the commit.
    Skipped,
    NoNumber,
    /// The patterns gave no verdict.
    Unmatched,
    Timeout,
    Crash,
}

/// The row of the verdict table that decided a test's result.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rule {
    Status,
    Report,
    SkipIf,
    BadIf,
    GoodIf,
    Uncompiled,
    NoTests,
    NeitherPattern,
    GoodIfMissing,
    BadIfMissing,
    Timed,
    TooSlow,
    Measured,
    NotANumber,
    NumberMissing,
}

pub fn judge(steps: &Steps, outcome: &StepOutcome) -> Finding {
    match outcome {
        StepOutcome::Unprepared(why) => Finding::Untestable(match why {
            Unprepared::CheckoutFailed { .. } => Obstacle::Checkout,
            Unprepared::NoDirectory { .. } => Obstacle::NoDirectory,
            _ => Obstacle::Fixup,
        }),
        StepOutcome::Failed {
            step: Step::Install,
            ..
        } => Finding::Untestable(Obstacle::Install),
        StepOutcome::Failed {
            step: Step::Setup, ..
        } => Finding::Untestable(Obstacle::Setup),
        StepOutcome::Failed {
            step: Step::Build, ..
        } => match steps.on_build_fail {
            OnBuildFail::Skip => Finding::Untestable(Obstacle::Build),
            OnBuildFail::Abort => Finding::Abort(Obstacle::Build),
        },
        StepOutcome::Tested {
            termination,
            output,
            seconds,
        } => judge_test(steps, *termination, output, *seconds).0,
        StepOutcome::Answered {
            is_good: Some(true),
        } => Finding::Pass,
        StepOutcome::Answered {
            is_good: Some(false),
        } => Finding::Fail(Failure {
            termination: Termination::Exit(1),
            uncompiled: false,
        }),
        StepOutcome::Answered { is_good: None } => Finding::Untestable(Obstacle::Skipped),
        StepOutcome::HeadMoved { .. } => Finding::Untestable(Obstacle::HeadMoved),
        StepOutcome::Judged { finding, .. } => *finding,
    }
}

pub fn judge_test(
    steps: &Steps,
    termination: Termination,
    output: &OutputSummary,
    seconds: f64,
) -> (Finding, Rule) {
    if let Some(report) = output.deciding_report(termination) {
        return (report.finding(None), Rule::Report);
    }
    if output.report.is_some() && output.skip.is_some() {
        return (Finding::Untestable(Obstacle::Unmatched), Rule::SkipIf);
    }
    let (finding, rule) = pass_or_fail(steps, termination, output);
    let is_measuring = steps.is_timed || steps.patterns.metric.is_some();
    if !is_measuring || !matches!(finding, Finding::Pass | Finding::Fail(_)) {
        return (finding, rule);
    }
    let no_number = Finding::Untestable(Obstacle::NoNumber);
    if steps.is_timed {
        return match termination {
            Termination::Exit(0) | Termination::Timeout => {
                (Finding::Measured(seconds), Rule::Timed)
            }
            _ => (no_number, rule),
        };
    }
    if termination == Termination::Timeout && output.number.is_none() {
        return (Finding::Measured(f64::INFINITY), Rule::TooSlow);
    }
    let captured = output.number.as_ref().filter(|_| rule != Rule::Uncompiled);
    match captured.map(|text| text.parse::<f64>()) {
        Some(Ok(value)) if value.is_finite() => (Finding::Measured(value), Rule::Measured),
        Some(_) => (no_number, Rule::NotANumber),
        None => (no_number, Rule::NumberMissing),
    }
}

/// The verdict table itself. The first arm that matches decides.
fn pass_or_fail(
    steps: &Steps,
    termination: Termination,
    output: &OutputSummary,
) -> (Finding, Rule) {
    use Finding::{Pass, Untestable};
    use Termination::{Exit, Signal, Timeout};

    let failure = |uncompiled| {
        Finding::Fail(Failure {
            termination,
            uncompiled,
        })
    };
    let treated = |treatment, obstacle| match treatment {
        Treatment::Bad => failure(false),
        Treatment::Skip => Untestable(obstacle),
        Treatment::Abort => Finding::Abort(obstacle),
    };
    let has_bad_if = steps.patterns.bad.is_some();
    let has_good_if = steps.patterns.good.is_some();
    let framework = output.framework;
    match termination {
        Exit(125) => (Untestable(Obstacle::Test), Rule::Status),
        Exit(1..=124) if steps.any_failure => (failure(false), Rule::Status),
        _ if output.skip.is_some() => (Untestable(Obstacle::Unmatched), Rule::SkipIf),
        _ if output.bad.is_some() => (failure(false), Rule::BadIf),
        Timeout => (treated(steps.on_timeout, Obstacle::Timeout), Rule::Status),
        _ if steps.crash_may_be_bug && termination.is_fault() => (failure(false), Rule::Status),
        Signal(_) | Exit(..=-1 | 128..) => (treated(steps.on_crash, Obstacle::Crash), Rule::Status),
        _ if output.good.is_some() => (Pass, Rule::GoodIf),
        Exit(126 | 127) => (Untestable(Obstacle::Test), Rule::Status),
        Exit(1..) if framework.uncompiled && !has_bad_if => (failure(true), Rule::Uncompiled),
        _ if framework.ran_nothing() && !steps.any_failure => {
            (Untestable(Obstacle::NoTests), Rule::NoTests)
        }
        _ if has_bad_if && has_good_if => (Untestable(Obstacle::Unmatched), Rule::NeitherPattern),
        _ if has_good_if => (failure(false), Rule::GoodIfMissing),
        Exit(0) => (Pass, Rule::Status),
        _ if has_bad_if => (Untestable(Obstacle::Unmatched), Rule::BadIfMissing),
        Exit(_) => (failure(false), Rule::Status),
    }
}

#[cfg(test)]
mod tests {
    use super::Termination::{Exit, Signal, Timeout};
    use super::*;

    /// `flags` names the settings, and `seen` what the output showed.
    fn finding(flags: &str, termination: Termination, seen: &str) -> String {
        let pattern = |flag| {
            flags
                .contains(flag)
                .then(|| String::from("x").try_into().unwrap())
        };
        let mut steps = Steps::new(String::new());
        steps.patterns.bad = pattern("bad-if");
        steps.patterns.good = pattern("good-if");
        steps.patterns.metric = pattern("metric");
        steps.any_failure = flags.contains("any-failure");
        steps.is_timed = flags.contains("timed");
        steps.crash_may_be_bug = flags.contains("faults");
        if flags.contains("skipping") {
            steps.on_timeout = Treatment::Skip;
            steps.on_crash = Treatment::Skip;
        }
        let line = |sign| seen.contains(sign).then(String::new);
        let mut output = OutputSummary {
            bad: line("bad"),
            good: line("good"),
            skip: line("skip"),
            ..Default::default()
        };
        output.number = seen.strip_prefix('=').map(str::to_owned);
        output.framework.uncompiled = seen.contains("uncompiled");
        output.framework.no_tests = seen.contains("no tests");
        output.framework.ran_tests = seen.contains("ran tests");
        match judge_test(&steps, termination, &output, 2.5).0 {
            Finding::Fail(Failure {
                uncompiled: true, ..
            }) => "Uncompiled".into(),
            Finding::Fail(_) => "Fail".into(),
            other => format!("{other:?}"),
        }
    }

    #[track_caller]
    fn check(rows: &[(&str, Termination, &str, &str)]) {
        for &(flags, termination, seen, expected) in rows {
            assert_eq!(
                finding(flags, termination, seen),
                expected,
                "{flags:?}, {termination}, {seen:?}"
            );
        }
    }

    #[test]
    fn the_status_alone() {
        check(&[
            ("", Exit(0), "", "Pass"),
            ("", Exit(1), "", "Fail"),
            ("", Exit(124), "", "Fail"),
            ("", Exit(125), "", "Untestable(Test)"),
            ("", Exit(127), "", "Untestable(Test)"),
            ("", Exit(128), "", "Abort(Crash)"),
            ("", Exit(-1), "", "Abort(Crash)"),
            ("", Signal(9), "", "Abort(Crash)"),
            ("faults", Signal(11), "", "Fail"),
            ("faults", Exit(134), "", "Fail"),
            ("faults", Signal(9), "", "Abort(Crash)"),
            ("", Timeout, "", "Fail"),
            ("skipping", Timeout, "", "Untestable(Timeout)"),
            ("skipping", Signal(9), "", "Untestable(Crash)"),
        ]);
    }

    #[test]
    fn patterns() {
        check(&[
            ("bad-if", Exit(125), "bad", "Untestable(Test)"),
            ("bad-if", Exit(0), "bad skip", "Untestable(Unmatched)"),
            ("bad-if", Signal(9), "bad", "Fail"),
            ("bad-if", Exit(0), "", "Pass"),
            ("bad-if", Exit(1), "", "Untestable(Unmatched)"),
            ("good-if", Exit(127), "good", "Pass"),
            ("good-if", Timeout, "good", "Fail"),
            ("good-if", Exit(0), "", "Fail"),
            ("bad-if good-if", Exit(0), "", "Untestable(Unmatched)"),
            ("bad-if good-if", Exit(0), "bad good", "Fail"),
            ("any-failure", Exit(1), "skip", "Fail"),
        ]);
    }

    #[test]
    fn what_frameworks_say() {
        check(&[
            ("", Exit(1), "uncompiled", "Uncompiled"),
            ("", Exit(0), "uncompiled", "Pass"),
            ("bad-if", Exit(1), "uncompiled", "Untestable(Unmatched)"),
            ("", Exit(0), "no tests", "Untestable(NoTests)"),
            ("", Exit(0), "no tests, ran tests", "Pass"),
            ("any-failure", Exit(0), "no tests", "Pass"),
        ]);
    }

    #[test]
    fn measurements() {
        check(&[
            ("metric", Exit(1), "=1.5e3", "Measured(1500.0)"),
            ("metric", Exit(0), "=inf", "Untestable(NoNumber)"),
            ("metric", Exit(0), "", "Untestable(NoNumber)"),
            ("metric", Exit(125), "=1", "Untestable(Test)"),
            ("timed", Timeout, "", "Measured(2.5)"),
            ("timed", Exit(1), "", "Untestable(NoNumber)"),
        ]);
    }
}
