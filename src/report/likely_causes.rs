//! Recognises from an end's runs why it did not behave as expected. Each cause has a finding and a
//! hint.

use super::format::shell_word;
use super::observations::name;
use crate::core::{Case, Finding, Label, Observation, StepOutcome, Verdict, masked};
use crate::ecosystem::failure_lines::wants_a_person;
use crate::probe;
use crate::sys::text::{inert, shortened};

pub fn of(case: &Case, run: &Observation) -> Option<(String, String)> {
    uncommitted_edits(case, run)
        .or_else(|| interactive(case, run))
        .or_else(|| differing_output(case, run))
}

fn uncommitted_edits(case: &Case, run: &Observation) -> Option<(String, String)> {
    let without = case
        .observations()
        .rfind(|seen| seen.label == Label::WithoutEdits)?;
    (case.verdict(without) == Verdict::Good && case.verdict(run) != Verdict::Good).then(|| {
        let older = if case.range.seeks_old_end() { "" } else { "; if it may have passed earlier, type `bisect-driver --resume --find-good`" };
        (
            "The test passes without your uncommitted changes, and no commit was seen to pass with them".into(),
            format!("either your uncommitted changes are the cause (see `git diff HEAD`), or they add a test that has not passed here{older}"),
        )
    })
}

fn output(run: &Observation) -> Option<String> {
    match &run.outcome {
        StepOutcome::Tested { output, .. } => probe::logged_output(&run.log, output),
        _ => None,
    }
}

fn interactive(case: &Case, run: &Observation) -> Option<(String, String)> {
    (!case.plan.steps.asks && wants_a_person(&case.plan.steps.test, &output(run)?)).then(|| {
        (
            "The command seems to wait for an answer, but it gets no input and no terminal".into(),
            "take the question out of the command, and add --ask, so that the driver asks you about each commit".into(),
        )
    })
}

/// Recognises the case in which both ends pass, and only their output tells them apart.
fn differing_output(case: &Case, bad: &Observation) -> Option<(String, String)> {
    let good = case.latest(case.ends(Verdict::Good).first()?)?;
    if [good, bad]
        .iter()
        .any(|run| case.finding(run) != Finding::Pass)
    {
        return None;
    }
    let [good_text, bad_text] = [output(good)?, output(bad)?];
    let only_in = |text: &str, other: &str| {
        let others: std::collections::HashSet<_> = other.lines().map(masked).collect();
        let line = text
            .lines()
            .find(|line| !line.trim().is_empty() && !others.contains(&masked(line)))?;
        Some(line.trim().to_owned())
    };
    let [only_good, only_bad] = [
        only_in(&good_text, &bad_text),
        only_in(&bad_text, &good_text),
    ];
    let (flag, line) = only_bad
        .as_ref()
        .map(|line| ("--bad-if", line))
        .or(only_good.as_ref().map(|line| ("--good-if", line)))?;
    let shown = |line: &Option<String>| {
        line.as_ref()
            .map_or("(no such line)".into(), |line| inert(shortened(line, 200)))
    };
    let pattern = regex::escape(&String::from_iter(line.chars().take(80)));
    Some((
        format!(
            "{} passes too, but their output differs, first here:\n  good: {}\n  bad:  {}",
            name(good),
            shown(&only_good),
            shown(&only_bad)
        ),
        format!(
            "if that difference is the bug, type: bisect-driver --resume {flag} {}",
            shell_word(pattern)
        ),
    ))
}
