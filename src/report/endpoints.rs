//! Messages for an endpoint that does not behave as the user said.

use super::likely_causes;
use super::observations::{commit_name, last_words, name, reason};
use crate::core::{
    Case, CommitId, Finding, Likeness, Method, Observation, Obstacle, Plan, Purpose, Verdict,
    bad_end_failures, closest, failures_of, is_other_failure,
};
use crate::git::UNSHALLOW;

const BY_VALUES: &str = "to search the releases of a dependency or a tool, use --values with a --build that \
                installs $BISECT_VALUE";

/// Returns the message and the hint for an `end` that did not behave as expected.
pub fn describe(case: &Case, end: &Observation) -> (String, String) {
    with_likely_cause(case, Some(end), wrong_end(case, end))
}

fn with_likely_cause(
    case: &Case,
    run: Option<&Observation>,
    (message, hint): (String, String),
) -> (String, String) {
    match run.and_then(|run| likely_causes::of(case, run)) {
        Some((finding, hint)) => (format!("{message}\n{finding}"), hint),
        None => (message, hint),
    }
}

fn wrong_end(case: &Case, end: &Observation) -> (String, String) {
    let which = if end.purpose == Purpose::GoodEnd {
        "good"
    } else {
        "bad"
    };
    let verdict = case.verdict(end);
    let own = bad_end_failures(case);
    let has_failed = verdict == Verdict::Bad || is_other_failure(case, end);
    let likeness = closest(case, &[end], &own).filter(|_| has_failed);
    let did = match (verdict, likeness) {
        (Verdict::Good, _) => "passes the test",
        (Verdict::Bad, Some(Likeness::Same | Likeness::Similar)) => {
            "fails the test, just as the bad one does"
        }
        (Verdict::Bad, _) | (_, Some(_)) => "fails the test",
        (Verdict::Untestable | Verdict::Abort, _) => "cannot be tested",
    };
    let noun = case.plan.noun();
    let mut message = format!(
        "the {which} {noun} {} {did}: {}{}",
        name(end),
        reason(case, end),
        last_words(end)
    );
    let plan = &case.plan;
    let hints = match (case.finding(end), own.last()) {
        (Finding::Fail(_), _) if plan.searches_values() && has_failed => vec![Some(
            "begin the list with a value that passes, and check that the commands use \
             $BISECT_VALUE",
        )],
        (Finding::Pass, _) if plan.searches_values() => vec![
            Some(
                "end the list with a value that fails, and check that the commands use \
                 $BISECT_VALUE",
            ),
            flaky(plan),
        ],
        _ if likeness >= Some(Likeness::Similar) => older_or_outside(plan),
        (Finding::Fail(_), _) if verdict == Verdict::Abort => cure(plan, Obstacle::Crash),
        (Finding::Fail(_), bad) => {
            if let Some(bad) = bad.filter(|_| likeness.is_some()) {
                message += &format!(
                    "\nThe bad {noun} fails in another way: {}{}",
                    reason(case, bad),
                    last_words(bad)
                );
            }
            vec![
                carry(plan),
                Some("give --good a commit where the test passes, or fix --cmd"),
            ]
        }
        (Finding::Pass, _) if !plan.reports.is_empty() => {
            vec![Some("no test in its report fails; check --cmd and --junit")]
        }
        (Finding::Pass, _) => vec![
            Some(
                "make --cmd exit 1 when it sees the bug (a pipeline has the status of its last \
                command)",
            )
            .filter(|_| plan.steps.patterns.bad.is_none()),
            Some(if plan.steps.patterns.bad.is_none() {
                "or use --bad-if REGEX to judge by the output"
            } else {
                "check the pattern"
            }),
            flaky(plan),
        ],
        (Finding::Measured(_), _) => vec![Some("give another good or bad commit")],
        (Finding::Untestable(obstacle) | Finding::Abort(obstacle), _) => cure(plan, obstacle),
    };
    (
        message,
        unreachable(plan)
            .filter(|_| verdict != Verdict::Good)
            .unwrap_or_else(|| join(hints)),
    )
}

/// The message and the hint for a search in which no commit has passed. `oldest` is the first
/// commit that fails as the bad end does, and `obstacle` is the run of the commit before it.
pub fn nothing_passes(
    case: &Case,
    good_end: Option<&Observation>,
    oldest: &CommitId,
    obstacle: Option<&Observation>,
) -> (String, String) {
    let plan = case.plan;
    let failure = failures_of(case, oldest).pop();
    let why = failure
        .map(|run| format!(": {}", reason(case, run)))
        .unwrap_or_default();
    let name_of_oldest = commit_name(case, oldest);
    let mut finding = match obstacle {
        Some(run) => format!(
            "the oldest commit that can run the test is {name_of_oldest}, and it fails there{why}\nBefore that, {} gives: {}",
            name(run),
            reason(case, run)
        ),
        None => format!("even the oldest, {name_of_oldest}, fails the test{why}"),
    };
    finding = format!("no tested {} passes: {finding}", plan.noun());
    if let Some((test, _)) = case.scope.laid_tests.last() {
        finding += &format!(
            "\nThe test was added in {}, and was copied into the older commits",
            commit_name(case, &test.commit)
        );
    }
    let is_newer_test = plan.changes_every_tree() || !case.scope.laid_tests.is_empty();
    let cannot_start = failure.is_some_and(
        |run| matches!(case.finding(run), Finding::Fail(failure) if failure.uncompiled),
    );
    let of_good_end = good_end.map(|end| wrong_end(case, end));
    let hint = match (obstacle.map(|run| case.finding(run)), &of_good_end) {
        _ if case.range.is_shallow => format!("this clone is shallow; {UNSHALLOW}, and then `bisect-driver --resume`"),
        _ if unreachable(plan).is_some() => unreachable(plan).unwrap_or_default(),
        (Some(_), _) if is_newer_test => "the test may need something that older commits lack. Cut it down to the part \
            that fails, in a file of its own, and name that file and whatever it needs with --carry PATH"
            .into(),
        (_, Some((_, hint))) => hint.clone(),
        (Some(Finding::Untestable(obstacle)), None) => join(cure(plan, obstacle)),
        (Some(_), None) => join([Some("the test may never have passed"), carry(plan)]),
        (None, None) if cannot_start => "the tests cannot even start; install what that error asks for, and try again".into(),
        (None, None) => join([
            Some("the test may never have passed, or the cause lies outside git"),
            carry(plan),
            Some(BY_VALUES),
        ]),
    };
    let hint = match good_end {
        None if !case.range.is_shallow => format!(
            "{hint}; if you know a commit where it passes, type `bisect-driver --resume --good REV`"
        ),
        _ => hint,
    };
    let words = match of_good_end {
        Some((message, _)) => (format!("{message}\nAfter it, {finding}"), hint),
        None => (
            finding
                + &failure
                    .filter(|_| cannot_start)
                    .map(last_words)
                    .unwrap_or_default(),
            hint,
        ),
    };
    with_likely_cause(case, failure, words)
}

/// The hint for commands that name a path which does not exist in a worktree. If it applies, that
/// is the likeliest cause of any failure.
fn unreachable(plan: &Plan) -> Option<String> {
    let (typed, full) = plan.unreachable.as_ref()?;
    Some(format!(
        "the commands run in a temporary worktree, where the path {typed} does not exist; write {} \
         instead",
        super::format::shell_word(full.display())
    ))
}

/// Joins the hints that are `Some`. The caller lists the likeliest first.
pub fn join<'a>(hints: impl IntoIterator<Item = Option<&'a str>>) -> String {
    hints.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

fn carry(plan: &Plan) -> Option<&'static str> {
    (!plan.changes_every_tree() && !plan.searches_values()).then_some(
        "if the test is newer than this commit and has a file of its own, copy today's version into every commit with --carry PATH",
    )
}

fn flaky(plan: &Plan) -> Option<&'static str> {
    matches!(plan.method, Method::Exact(attempts) if attempts.most == 1)
        .then_some("if it fails only sometimes, add --flaky")
}

fn older_or_outside(plan: &Plan) -> Vec<Option<&'static str>> {
    let older = match plan.direction {
        crate::core::Direction::Breakage => {
            "the bug may be older, and `bisect-driver --resume --find-good` searches further back for a commit that passes"
        }
        crate::core::Direction::Fix => "the bug may not be fixed yet",
    };
    vec![
        Some(older),
        Some(
            "or the cause is outside git: the command, a tool, a service or an unpinned dependency",
        ),
        Some(BY_VALUES),
    ]
}

fn cure(plan: &Plan, obstacle: Obstacle) -> Vec<Option<&'static str>> {
    let patterns = &plan.steps.patterns;
    let only = |hint| vec![Some(hint)];
    match obstacle {
        Obstacle::Build if plan.fixups.is_empty() => only(
            "fix --build, fix the commit with --pick REV or --patch FILE, or give another commit",
        ),
        Obstacle::Build => only("fix --build or the fixups, or give another commit"),
        Obstacle::Fixup if !plan.edited_paths().is_empty() => only(
            "put the test in a new file of its own, which applies everywhere, or give another commit",
        ),
        Obstacle::Fixup => only("narrow the fixup's `when`, or give another commit"),
        Obstacle::Install => only("fix --install, or give another commit"),
        Obstacle::Setup => only("fix --setup, or give another commit"),
        Obstacle::NoDirectory => only("start in a directory that this commit has"),
        Obstacle::NoReport => only("make the test runner write its JUnit XML report there"),
        Obstacle::Skipped => only("give another good or bad commit"),
        Obstacle::Checkout => only("fetch what is missing, or give another commit"),
        Obstacle::HeadMoved => only("take the git command that moves HEAD out of the steps"),
        Obstacle::NoTests => vec![
            Some("check the test's name, and that it is not skipped"),
            carry(plan),
        ],
        Obstacle::Test if plan.steps.test.starts_with(['\'', '"']) => only(
            "after `--` each word is one argument; give a line for the shell with --cmd 'LINE'",
        ),
        Obstacle::Test => {
            vec![
                Some(
                    "exit 125 skips a commit, and 126 and 127 mean that sh cannot run the command",
                ),
                carry(plan),
            ]
        }
        Obstacle::Unmatched => vec![
            Some("check the patterns"),
            patterns.good.is_none().then_some(
                "where the test fails without the symptom, \
                --good-if REGEX says what good looks like",
            ),
        ],
        Obstacle::NoNumber if plan.steps.is_timed => only("a timed test must exit 0"),
        Obstacle::NoNumber => {
            only("the pattern needs parentheses around the number, as in 'took ([0-9.]+) ms'")
        }
        Obstacle::Timeout => {
            only("raise --timeout, or make it --on-timeout bad if the hang is the bug")
        }
        Obstacle::Crash => only("if the crash is the bug, make it --on-crash bad"),
    }
}
