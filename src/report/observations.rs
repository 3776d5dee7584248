//! Words for what one probe tested and saw.

use std::fmt::Display;

use super::format;
use crate::core::{
    Case, CommitId, Finding, Label, Layer, Method, Observation, OutputSummary, Rule, StepOutcome,
    SuiteReport, Symptom, Termination, TestResult, Unprepared, judge_test, symptom,
};
use crate::probe;
use crate::sys::text;

pub fn label(label: &Label) -> String {
    match label {
        Label::Subject(subject) => subject.clone(),
        Label::CulpritReverted => "with the culprit reverted".to_owned(),
        Label::WithoutCode => "with its code destroyed".to_owned(),
        Label::WithoutEdits => "without your edits".to_owned(),
        Label::WithTestsOf(commit) => format!("with the tests of {}", commit.short()),
        Label::MergedWith(commit) => format!("merged with {}", commit.short()),
        Label::SubmoduleAt { path, commit } => format!("with {path} at {}", commit.short()),
        Label::Without {
            removed,
            total,
            unit,
        } => format!("without {removed} of {total} {}", format::name_of(unit)),
        Label::Parts { kept, total, unit } => {
            format!("with {kept} of {total} {}", format::name_of(unit))
        }
    }
}

pub fn layers(layers: &[Layer]) -> String {
    match layers {
        [] => "no fixup".to_owned(),
        [first, _, _, ..] => format!("{first} and {} more", layers.len() - 1),
        _ => layers
            .iter()
            .map(Layer::to_string)
            .collect::<Vec<_>>()
            .join(", "),
    }
}

/// How the tested tree is named in a sentence.
pub fn name(observation: &Observation) -> String {
    let commit = text::commit(observation.commit(), &label(&observation.label));
    match &observation.layers[..] {
        [] => commit,
        laid => format!("{commit} with {}", layers(laid)),
    }
}

/// How a commit of the range is named in a sentence.
pub fn commit_name(case: &Case, commit: &CommitId) -> String {
    match case.range.node(commit) {
        Some(node) => text::commit(commit, &case.range.subjects[node]),
        None => commit.short().to_owned(),
    }
}

/// The last lines of the probe's output, formatted for appending to a message.
pub fn last_words(observation: &Observation) -> String {
    let excerpt = probe::excerpt(&observation.log, 15);
    if excerpt.is_empty() {
        return String::new();
    }
    format!(
        "\n{}\n  (from {})",
        format::quoted_output(&excerpt),
        observation.log.display()
    )
}

/// The word for a probe's result. This is its verdict, except in a noisy search, where one run is
/// only "passed", "failed" or "measured".
pub fn result(case: &Case, observation: &Observation) -> String {
    match case.estimate.map(|_| case.finding(observation)) {
        Some(Finding::Measured(_)) => "measured".to_owned(),
        Some(Finding::Pass) => "passed".to_owned(),
        Some(Finding::Fail(_)) if case.side(observation).is_some() => "failed".to_owned(),
        _ => format::name_of(case.verdict(observation)),
    }
}

/// Says why the probe got its verdict.
pub fn reason(case: &Case, observation: &Observation) -> String {
    let mut last = outcome(case, observation);
    if case.lacks_the_test(observation) {
        last = format!("it lacks the test; {last}");
    }
    let has_attempts = matches!(case.plan.method, Method::Exact(attempts) if attempts.most > 1);
    if has_attempts
        && matches!(observation.outcome, StepOutcome::Tested { .. })
        && case.side(observation).is_some()
    {
        return format!(
            "{} of {} passed; last {last}",
            observation.passes(&case.plan.steps),
            observation.rounds().count()
        );
    }
    last
}

/// A shortened `reason`, followed by the fixups and repairs that were applied to the commit.
pub fn short_reason(case: &Case, observation: &Observation) -> String {
    let reason = text::shortened(&reason(case, observation), 160);
    match &observation.layers[..] {
        [] => reason,
        laid => format!("{reason} [{}]", layers(laid)),
    }
}

/// `how`, followed by the line of output that best explains it.
pub fn explained(how: impl Display, line: &Option<String>) -> String {
    line.as_ref()
        .map_or_else(|| how.to_string(), |line| format!("{how}: {line}"))
}

/// The failing tests, and the line that matters most.
pub fn headline(symptom: &Symptom) -> Option<String> {
    let tests = symptom
        .failed_tests
        .first()
        .map(|first| match symptom.failed_tests.len() {
            1 => first.clone(),
            count => format!("{first} and {} more", count - 1),
        });
    let line = symptom.headline().map(str::to_owned);
    match (tests, line) {
        (Some(tests), Some(line)) if !line.contains(&tests) => Some(format!("{tests}: {line}")),
        (tests, line) => line.or(tests),
    }
}

fn outcome(case: &Case, observation: &Observation) -> String {
    match &observation.outcome {
        StepOutcome::Answered { .. } => "you said so".to_owned(),
        StepOutcome::HeadMoved { to } => format!("a step moved HEAD to {}", to.short()),
        StepOutcome::Tested { termination, .. }
            if case.baseline.skips_like_bad_end(observation)
                && case.finding(observation) == Finding::Pass =>
        {
            termination.to_string()
        }
        StepOutcome::Unprepared(why) => unprepared(why)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" "),
        StepOutcome::Failed {
            step,
            termination,
            line,
        } => {
            let step = format::name_of(step);
            explained(format!("{step} failed, {termination}"), line)
        }
        StepOutcome::Tested { output, .. } if case.baseline.is_false_pass(observation) => {
            let line = case.baseline.unexpected_error(output).map(str::to_owned);
            explained(
                "exit 0, but with an error that the good and the bad commit do not print",
                &line,
            )
        }
        StepOutcome::Tested {
            termination,
            output,
            seconds,
        } => {
            let line = symptom(case, observation)
                .as_ref()
                .and_then(headline)
                .or_else(|| output.headline());
            test(case, *termination, output, *seconds, &line)
        }
        StepOutcome::Judged { reason, .. } => reason.clone(),
    }
}

fn unprepared(why: &Unprepared) -> String {
    match why {
        Unprepared::CheckoutFailed { cause } => format!("checkout failed: {cause}"),
        Unprepared::LayerFailed { layer, cause } => format!("{layer} failed: {cause}"),
        Unprepared::LayerConflicts { layer } => format!("{layer} does not apply"),
        Unprepared::CarryFailed { cause } => format!("--carry failed: {cause}"),
        Unprepared::TestNotLaid { commit, cause } => {
            format!(
                "the test from {} cannot be applied to this commit: {cause}",
                commit.short()
            )
        }
        Unprepared::EditsConflict { paths } => format!(
            "your uncommitted changes do not apply to {}",
            format::few(paths)
        ),
        Unprepared::NoDirectory { path } => format!("this commit has no directory {path}"),
    }
}

fn test(
    case: &Case,
    termination: Termination,
    output: &OutputSummary,
    seconds: f64,
    line: &Option<String>,
) -> String {
    let noting = |note: &str| explained(format!("{termination}, {note}"), line);
    let matched = |flag: &str, line| explained(format!("{termination}, {flag} matched"), line);
    let number = output.number.as_deref().unwrap_or_default();
    match judge_test(&case.plan.steps, termination, output, seconds).1 {
        Rule::Report => output
            .report
            .iter()
            .map(|report| reported(case, report, termination, line))
            .collect(),
        Rule::Status if termination == Termination::Exit(0) => termination.to_string(),
        Rule::Status => explained(termination, line),
        Rule::SkipIf => matched("--skip-if", &output.skip),
        Rule::BadIf => matched("--bad-if", &output.bad),
        Rule::GoodIf => matched("--good-if", &output.good),
        Rule::Uncompiled => noting("did not compile"),
        Rule::NoTests => format!("{termination}, but no test ran"),
        Rule::NeitherPattern => noting("neither pattern matched"),
        Rule::GoodIfMissing => noting("--good-if did not match"),
        Rule::BadIfMissing => noting("but --bad-if did not match"),
        Rule::Timed => format!("{termination}, took {} s", format::number(seconds)),
        Rule::TooSlow => "timeout, which counts as slow".to_owned(),
        Rule::Measured => format!("{termination}, measured {number}"),
        Rule::NotANumber => {
            format!("{termination}, but --metric captured {number:?}, which is not a number")
        }
        Rule::NumberMissing => noting("but --metric did not match"),
    }
}

fn reported(
    case: &Case,
    report: &SuiteReport,
    termination: Termination,
    line: &Option<String>,
) -> String {
    let results = match report {
        SuiteReport::Missing => {
            let paths: Vec<_> = case
                .plan
                .reports
                .iter()
                .map(|path| path.to_string_lossy())
                .collect();
            return explained(
                format!("{termination}, but no JUnit report at {}", paths.join(", ")),
                line,
            );
        }
        SuiteReport::Unreadable { file, cause } => {
            return format!("{termination}, but {file} cannot be read: {cause}");
        }
        SuiteReport::Whole { failed, passed } => {
            return format!("{} failed, {passed} passed", failed.len());
        }
        SuiteReport::Asked(results) => results,
    };
    let count =
        |wanted: fn(&TestResult) -> bool| results.values().filter(|result| wanted(result)).count();
    let failed = count(|result| matches!(result, TestResult::Failed(_)));
    let mut counts = format!("{failed} of {} failed", results.len());
    match count(|result| matches!(result, TestResult::NotRun)) {
        0 => {}
        idle => counts += &format!(", {idle} did not run"),
    }
    match case.test.and_then(|test| results.get(test)) {
        Some(TestResult::Failed(digest)) => {
            explained(counts, &digest.lines.first().map(|(_, line)| line.clone()))
        }
        _ => counts,
    }
}
