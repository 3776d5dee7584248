//! Only the bad end's own failure is blamed. `blame_matrix.rs` has the cases that every method must
//! get right.

use crate::support::{History, Repo, Run, TALLY, TEST, except};

const BUG: &str = "{ echo 'assertion failed: the total is 7'; exit 1; }";

fn runs(repo: &Repo) -> usize {
    repo.tally("runs").len()
}

#[test]
fn the_same_failure_costs_no_run_whatever_varies_in_it() {
    let repo = History::line(17).broken_at(11).create();
    let line = "$(date +%T) [$$] $BISECT_TMP/a.c:$(cat number): total is wrong in $BISECT_COMMIT";
    let run = repo
        .bisect(
            &format!(r#"{TALLY}; {TEST} || {{ echo "{line}"; exit 1; }}"#),
            &["--confirm", "2"],
        )
        .found(11);
    assert_eq!((runs(&repo), run.warnings()), (10, vec![]));
}

#[test]
fn a_reworded_or_silent_failure_is_the_same_bug() {
    let repo = History::line(17).broken_at(11).create();
    for earlier in ["exit 1", "{ echo 'FAIL: 7 is no total'; exit 1; }"] {
        let test = format!("{TEST} && exit; test $(cat number) -lt 14 && {earlier}; {BUG}");
        assert!(repo.bisect(&test, &[]).found(11).warnings().is_empty());
    }
}

#[test]
fn a_hidden_culprit_shows_both_failures() {
    let repo = History::line(17).broken_at(7).create();
    let test = format!("{} || {BUG}", except("[5-9]", "echo bad header; exit 1"));
    let run = repo.bisect(&test, &[]).ended(1, "only-untestable");
    let run = run
        .says("(change 5): exit 1: bad header")
        .says("(change 10): exit 1: assertion failed");
    assert_eq!(run.candidates(), [5, 6, 7, 8, 9, 10]);
}

#[test]
fn a_pass_is_found_between_three_kinds_of_failure() {
    let others = "case $(cat number) in [4-9]|1[0-6]) echo bad header; exit 1;; 2[0-9]) echo no \
        total yet; exit 1; esac";
    let repo = History::line(33).broken_at(20).create();
    repo.bisect(&format!("{others}; {TEST} || {BUG}"), &[])
        .found(20)
        .warned("different-failure");
}

#[test]
fn a_culprit_that_explains_only_some_tests() {
    let fails = |name, from| {
        format!("test $(cat number) -ge {from} && echo '--- FAIL: {name}' && status=1")
    };
    let test = format!(
        "{}; {}; exit ${{status:-0}}",
        fails("TestParse", 5),
        fails("TestTotal", 12)
    );
    History::line(17)
        .create()
        .bisect(&test, &[])
        .found(5)
        .warned("more-failures")
        .says("  TestTotal");
}

#[test]
#[cfg(unix)]
fn only_the_bad_ends_own_crash_is_the_bug() {
    let repo = History::line(17).broken_at(11).create();
    repo.bisect(&format!("{TEST} || kill -SEGV $$"), &["--jobs", "3"])
        .found(11);
    repo.bisect(&format!("{TEST} || exit 134"), &[]).found(11);
    repo.bisect(&format!("{TEST} || kill -KILL $$"), &[])
        .ended(2, "bad-endpoint")
        .says("--on-crash");
    let other_crash = except("8", "kill -ABRT $$");
    repo.bisect(&other_crash, &[]).ended(1, "command-aborted");
}

#[test]
fn a_culprit_that_changes_no_file_earns_a_warning() {
    let repo = History::line(6)
        .with(|_, tree| tree.put("number", ""))
        .create();
    repo.bisect("test $(git rev-list --count HEAD) -lt 4", &[])
        .found(3)
        .warned("same-tree");
}

#[test]
fn a_step_that_moves_head_gives_no_verdict() {
    let repo = History::line(9).broken_at(6).create();
    let pull = "test $(cat number) -lt 3 || git merge -q --ff-only main";
    let run = repo
        .bisect(TEST, &["--build", pull])
        .ended(1, "only-untestable")
        .warned("head-moved");
    assert!(run.candidates().contains(&6));
    repo.bisect(&except("4", "git checkout -q main"), &[])
        .found(6)
        .warned("head-moved");
}

#[test]
fn one_checkout_by_the_user_only_costs_a_run() {
    let repo = History::line(9).broken_at(6).create();
    for commit in ["5", "6", "0"] {
        let once = format!(r#"mkdir "$OUTSIDE/{commit}" 2>&- && git checkout -q --detach main~1"#);
        repo.bisect(&except(commit, &once), &[])
            .found(6)
            .warned("head-moved");
    }
}

/// Runs `first` to `last` fail, whatever the commit.
fn outage(repo: &Repo, first: usize, last: usize, says: &str) -> Run {
    repo.tally("runs");
    let down =
        format!(r#"k=$(wc -l < "$OUTSIDE/runs"); test $k -ge {first} -a $k -le {last} && {says}"#);
    repo.bisect(&format!("{TALLY}; {down}; {TEST} || {BUG}"), &[])
}

#[test]
fn the_search_outlives_an_outage() {
    let repo = History::line(33).broken_at(19).create();
    for first in 3..11 {
        outage(
            &repo,
            first,
            first + 2,
            "{ echo connection refused; exit 1; }",
        )
        .found(19);
        let lookalike = outage(&repo, first, first + 2, BUG);
        if lookalike.status == Some(0) {
            lookalike.found(19)
        } else {
            lookalike.ended(1, "contradiction")
        };
    }
    let lasting = outage(&repo, 5, 999, BUG).ended(1, "outage");
    assert!(!lasting.stderr.contains("--flaky"));
}

#[test]
fn new_patterns_judge_the_saved_output() {
    let repo = History::line(65).broken_at(20).create();
    let test = format!("{TALLY}; echo state $(cat status); test $(cat number) -lt 40");
    // The build prints the words too, and has no say.
    repo.bisect(
        &test,
        &[
            "--confirm",
            "0",
            "--no-clues",
            "--build",
            "echo state broken",
        ],
    )
    .found(40);
    repo.tally("runs");
    let run = repo
        .run(&["--resume", "--bad-if", "state broken"])
        .found(20);
    assert_eq!((runs(&repo), run.warnings()), (2 + 5, vec![]));
}

#[test]
fn a_failing_good_end_is_compared_with_the_bad_one() {
    let repo = History::line(5).broken_at(0).create();
    repo.bisect(BUG, &["--jobs", "2"])
        .ended(2, "bad-endpoint")
        .says("just as the bad one")
        .says("--find-good");
    let test = format!("{} || {BUG}", except("0", "echo no such module; exit 1"));
    repo.bisect(&test, &[])
        .says("no such module")
        .says("fails in another way: exit 1: assertion")
        .says("--carry");
    repo.bisect(&test, &["--carry", "status"])
        .ended(2, "bad-endpoint")
        .says("older commits lack");
}
