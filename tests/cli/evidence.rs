//! Experiments decide where a guess could go wrong: the revert, new tests, overlays that the commands
//! bypass, and failures that only look alike.

use serde_json::Value;

use crate::support::{History, Run, TALLY, TEST, except, stretches};

const BUG: &str = "{ echo 'assertion failed: the total is 7'; exit 1; }";
const TRACEBACK: &str = "echo 'Traceback (most recent call last):'";
/// Runs the lines `test NAME COMMAND` of the file `$file`, and reports them as cargo does.
const RUNNER: &str = r#"grep '^test ' "$file" | { result=ok; echo "running $(grep -c '^test ' "$file") tests"
    while read -r _ name command; do
        if eval "$command"; then echo "test $name ... ok"; else echo "test $name ... FAILED"; result=FAILED; fi
    done
    echo "test result: $result."; test $result = ok; }"#;

fn exposed_by(run: &Run) -> Option<usize> {
    run.number(&run.json["exposed_by"])
}

/// Commits 5 to 23 have one cause in the file `early`, and those from 27 on have another.
fn bug_that_came_back() -> History {
    History::line(33).broken_at(27).with(|number, tree| {
        let early = match number {
            ..5 => "fine\n",
            5..24 => "wrong\n",
            _ => "fine again\n",
        };
        tree.put("early", early);
    })
}

/// The bug comes with commit 5, and the script that shows it with the last commit, 12.
fn script_at_head() -> History {
    History::line(13)
        .broken_at(5)
        .since(12, |tree| tree.put("show.sh", format!("{TEST} || {BUG}\n")))
}

#[test]
fn the_result_says_that_the_revert_passes() {
    let repo = stretches(12, 7, &[]).create();
    let run = repo.bisect(TEST, &[]).found(7);
    assert_eq!(run.json["revert"], "fixes");
    assert_eq!(run.json.get("exposed_by"), Some(&Value::Null));
    let text = repo.run(&["--good", &repo.commits[0], "--cmd", TEST]);
    let sentence = "Reverting it on HEAD makes the test pass.";
    assert!(text.stdout.contains(sentence), "{}", text.stdout);

    let unconfirmed = repo.bisect(TEST, &["--confirm", "0"]).found(7);
    assert_eq!(unconfirmed.json.get("revert"), Some(&Value::Null));
}

#[test]
fn a_revert_that_does_not_pass_says_why() {
    let history = || stretches(12, 4, &[]);
    let with_later_file = history().since(9, |tree| tree.put("later", "")).create();
    let rewritten = history().since(9, |tree| tree.put("status", "worse\n"));
    let needs_culprit = format!("test -e later && ! test -e changes/4 && exit 125; {TEST}");
    for (repo, test, revert) in [
        (
            &with_later_file,
            format!("{TEST} && ! test -e later"),
            "still-bad",
        ),
        (&with_later_file, needs_culprit, "untestable"),
        (&rewritten.create(), TEST.to_owned(), "conflicts"),
    ] {
        assert_eq!(repo.bisect(&test, &[]).found(4).json["revert"], revert);
    }
}

#[test]
fn a_fixed_failure_that_differs_only_in_digits_is_not_blamed() {
    let test = format!(
        "grep -q fine e?rly || {{ echo 'case 3 failed'; exit 1; }}; \
         {TEST} || {{ echo 'case 17 failed'; exit 1; }}"
    );
    let repo = bug_that_came_back().create();
    repo.bisect(&test, &["--confirm", "2"]).found(27);
}

#[test]
fn a_fixed_failure_that_is_identical_is_not_blamed() {
    let test = format!("grep -q fine e?rly && {TEST} || {BUG}");
    let repo = bug_that_came_back().create();
    repo.bisect(&test, &["--confirm", "2", "--no-clues"])
        .found(27)
        .warned("change-undone");
}

#[test]
fn cheap_repeats_are_made_unless_confirm_is_given() {
    let repo = History::line(17).broken_at(11).create();
    let runs_of_culprit = |flags: &[&str]| {
        repo.bisect(&format!("{TALLY}; {TEST}"), flags).found(11);
        let runs = repo.tally("runs");
        runs.iter().filter(|number| *number == "11").count()
    };
    // The search makes one run, and the rest are repeats.
    assert_eq!(runs_of_culprit(&["--confirm", "2"]), 3);
    let by_default = runs_of_culprit(&[]);
    assert!((4..=9).contains(&by_default), "{by_default} runs");
}

#[test]
fn random_words_do_not_make_another_failure() {
    let word = r#"$(wc -l < "$OUTSIDE/runs" | tr -d ' ' | tr 0-9 g-p)"#;
    let test = format!(
        r#"{TALLY}; {TEST} || {{ w={word}; echo "error: lost ${{w}}ing ${{w}}ful ${{w}}ness"; exit 1; }}"#
    );
    let repo = History::line(33).broken_at(9).create();
    assert!(repo.bisect(&test, &[]).found(9).warnings().is_empty());
}

#[test]
fn an_exit_status_may_count_the_failures() {
    let test = format!(
        "{TEST} && exit; echo 'not ok 1 - adds up'; test $(cat number) -lt 13 && exit 1; \
         echo 'not ok 2 - rounds down'; exit 2"
    );
    let repo = History::line(17).broken_at(6).create();
    repo.bisect(&test, &[]).found(6);
}

#[test]
#[cfg(unix)]
fn two_crash_signals_are_one_bug() {
    let test = format!("{TEST} && exit; test $(cat number) -lt 12 && kill -ABRT $$; kill -SEGV $$");
    let repo = History::line(17).broken_at(6).create();
    repo.bisect(&test, &[]).found(6);
}

#[test]
fn exit_0_with_a_traceback_is_no_pass() {
    let cannot_start = format!("{TRACEBACK}; echo 'ImportError: no parser'; exit 0");
    let test = format!("{} || {BUG}", except("[7-9]|10", &cannot_start));
    let early = History::line(17).broken_at(3).create();
    early.bisect(&test, &[]).found(3);

    let hidden = History::line(17).broken_at(8).create();
    let run = hidden
        .bisect(&test, &["--no-repair"])
        .ended(1, "only-untestable")
        .says("ImportError: no parser");
    assert_eq!(run.candidates(), [7, 8, 9, 10, 11]);
}

#[test]
fn a_script_committed_at_head_is_laid_over_older_commits() {
    let repo = script_at_head().create();
    let run = repo.bisect("sh show.sh", &[]).found(5);
    assert_eq!(exposed_by(&run), Some(12));
}

#[test]
fn a_script_committed_at_head_needs_no_good_end() {
    let repo = script_at_head().create();
    let run = repo.run(&["--json", "--cmd", "sh show.sh"]).found(5);
    assert_eq!(exposed_by(&run), Some(12));
}

#[test]
fn a_test_added_to_a_file_of_tests_is_not_the_culprit() {
    let old = "test starts true\n";
    let repo = History::line(17)
        .broken_at(4)
        .since(0, |tree| tree.put("tests/all", old))
        .since(11, |tree| {
            tree.put("tests/all", format!("{old}test adds_up {TEST}\n"))
        })
        .create();
    let run = repo
        .bisect(&format!("file=tests/all; {RUNNER}"), &[])
        .found(4);
    assert_eq!(exposed_by(&run), Some(11));
}

#[test]
fn of_a_source_file_only_the_added_test_is_laid() {
    // The bug is in the same file, so laying all of it would make every commit fail.
    let repo = History::line(17)
        .with(|number, tree| {
            let code = if number < 4 { "plus" } else { "minus" };
            let added = match number {
                ..11 => "",
                _ => "test adds_up grep -qx plus src/sum\n",
            };
            let text = format!("{code}\none\ntwo\nthree\nfour\ntest starts true\n{added}");
            tree.put("src/sum", text);
        })
        .create();
    let run = repo
        .bisect(&format!("file=src/sum; {RUNNER}"), &[])
        .found(4);
    assert_eq!(exposed_by(&run), Some(11));
}

#[test]
fn a_new_test_that_never_passed_is_the_culprit() {
    let repo = History::line(13)
        .since(9, |tree| tree.put("show.sh", format!("{BUG}\n")))
        .create();
    let run = repo.bisect("sh show.sh", &[]).found(9).warned("new-test");
    assert_eq!(exposed_by(&run), None);
}

#[test]
fn a_good_end_that_does_not_build_is_no_reason_to_stop() {
    let repo = stretches(17, 11, &[(0, 5)]).create();
    repo.bisect(TEST, &["--build", "! test -e stale0"])
        .found(11);
}

#[test]
fn the_refusal_says_from_which_commit_on_the_test_can_run() {
    let repo = stretches(17, 2, &[(0, 5)]).create();
    let run = repo
        .bisect(TEST, &["--build", "! test -e stale0", "--no-repair"])
        .ended(2, "bad-endpoint");
    let first = &repo.commits[5][..8];
    run.says(&format!("can run the test is {first}"))
        .says("build failed");
}

#[test]
fn a_carried_file_survives_commands_that_trust_head() {
    // The committed version of the script passes everywhere.
    let repo = History::line(13)
        .broken_at(5)
        .since(0, |tree| tree.put("show.sh", "true\n"))
        .since(10, |tree| tree.put("show.sh", format!("{TEST} || {BUG}\n")))
        .create();
    for test in [
        "git reset -q --hard && sh show.sh",
        r#"git archive HEAD | (cd "$BISECT_TMP" && tar xf - && sh show.sh)"#,
    ] {
        repo.bisect(test, &["--carry", "show.sh"]).found(5);
    }
}

#[test]
fn the_trials_of_explain_are_seen_through_head() {
    let repo = History::line(9).broken_at(5).create();
    let run = repo
        .bisect("git show HEAD:status | grep -q works", &["--explain"])
        .found(5);
    let hunks = run.json["explanation"]["hunks"].as_array().unwrap();
    let paths: Vec<_> = hunks.iter().map(|hunk| &hunk["path"]).collect();
    assert_eq!(paths, ["status"]);
    assert_eq!(run.json["explanation"]["revert"], "fixes");
}

#[test]
fn another_exception_in_the_same_test_is_shown_beside_the_bad_ends() {
    let test = format!(
        "{TEST} && exit; echo 'test adds_up ... FAILED'; {TRACEBACK}; \
         if test $(cat number) -lt 12; then echo 'KeyError: price'; \
         else echo 'ValueError: negative total'; fi; exit 1"
    );
    let repo = History::line(17).broken_at(5).create();
    let run = repo.bisect(&test, &[]).found(5);
    assert_eq!(run.warnings(), ["different-failure"]);
    let message = run.json["warnings"][0]["message"].as_str().unwrap();
    for (commit, failure) in [(5, "KeyError"), (12, "ValueError")] {
        let shows_both =
            |line: &str| line.contains(&repo.commits[commit][..8]) && line.contains(failure);
        assert!(message.lines().any(shows_both), "{message}");
    }
}

#[test]
fn a_stretch_that_fails_in_another_way_is_repaired() {
    let repo = stretches(17, 7, &[(4, 11)]).create();
    let test = format!("test -e stale0 && {{ echo bad header; exit 1; }}; {TEST} || {BUG}");
    let run = repo.bisect(&test, &[]).found(7);
    assert_eq!(run.numbers(&run.json["repairs"]), [11]);
}

#[test]
fn a_resumed_run_still_lays_the_test() {
    let repo = script_at_head().create();
    repo.bisect("sh show.sh", &["--max-runs", "4"])
        .ended(1, "limit-reached")
        .says("is copied into older commits");
    let run = repo
        .run(&["--resume", "--json", "--max-runs", "100"])
        .found(5);
    assert_eq!(exposed_by(&run), Some(12));
    assert!(!run.stderr.contains("is copied into older commits"));
}
