//! What users of `git bisect` type, and the scripts and hooks that they already own.

use std::io::Write;
use std::process::Stdio;

use serde_json::Value;

use crate::support::{History, Repo, Run, TALLY, TEST};

/// Tests the commit that `BISECT_HEAD` names, and gives up if that is not the probe's commit.
const BY_BISECT_HEAD: &str = r#"test "$(git rev-parse BISECT_HEAD)" = "$BISECT_COMMIT" || exit 255
    git show BISECT_HEAD:status | grep -q works"#;

/// Commits 0 to 16, of which the first has the tag `v1.0`. The culprit is commit 11.
fn released() -> Repo {
    let repo = History::line(17).broken_at(11).create();
    repo.git(&["tag", "v1.0", &repo.commits[0]]);
    repo
}

/// `released`, in a bisect between its ends that has got these further marks.
fn begun_by_hand(flags: &[&str], marks: &[(&str, usize)]) -> Repo {
    let repo = released();
    repo.git(&[&["bisect", "start"], flags, &["main", "v1.0"]].concat());
    for &(term, number) in marks {
        repo.git(&["bisect", term, &repo.commits[number]]);
    }
    repo
}

#[track_caller]
fn take_over(repo: &Repo, test: &str) -> Run {
    repo.run(&["--json", "run", "sh", "-c", test])
}

/// Runs with `--ask`, and types the replies ahead.
fn answer(repo: &Repo, replies: &str, args: &[&str]) -> Run {
    let mut driver = repo
        .driver(&[&["--json", "--ask"], args].concat())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = driver.stdin.take().unwrap();
    input.write_all(replies.as_bytes()).unwrap();
    drop(input);
    repo.finish(driver)
}

#[test]
fn each_word_after_the_dashes_is_one_argument() {
    let repo = released();
    let script = r#"test "$1" = 'two  words; $HOME *' || exit 255; grep -q works status"#;
    let words = ["sh", "-c", script, "sh", "two  words; $HOME *"];
    repo.run(&[&["--json", "--"], &words[..]].concat())
        .found(11);
    // With --cmd the words are paths.
    repo.bisect(TEST, &["--", "status"]).found(11);
}

#[test]
fn two_ends_come_in_either_order() {
    let repo = released();
    for [one, other] in [["v1.0", "HEAD~2"], ["HEAD~2", "v1.0"]] {
        let run = repo.run(&["--json", one, other, "--", "grep", "-q", "works", "status"]);
        assert_eq!(run.number(&run.json["range"]["bad"]), Some(14));
        assert_eq!(run.numbers(&run.json["range"]["good"]), [0]);
        run.found(11);
    }
}

#[test]
fn flags_after_run_belong_to_the_command() {
    let run = released().run(&["--json", "run", "grep", "-q", "-v", "broken", "status"]);
    run.found(11);
}

#[test]
fn with_cmd_run_is_a_revision() {
    let repo = released();
    repo.git(&["tag", "run", &repo.commits[5]]);
    let run = repo
        .run(&["--json", "run", "HEAD", "--cmd", TEST])
        .found(11);
    assert_eq!(run.numbers(&run.json["range"]["good"]), [5]);
}

#[test]
fn a_refusal_shows_the_line_that_was_meant() {
    let repo = released();
    for (typed, meant) in [
        ("v1.0 ./t.sh", "bisect-driver v1.0 -- ./t.sh"),
        (
            "v1.0 cargo test --lib",
            "bisect-driver v1.0 --cmd 'cargo test --lib'",
        ),
        ("start HEAD v1.0", "bisect-driver HEAD v1.0 -- COMMAND"),
        ("reset", "bisect-driver --restore"),
        ("log", "bisect.log"),
        ("status", "status.md"),
    ] {
        let run = repo.run(&Vec::from_iter(typed.split(' '))).says(meant);
        assert_eq!(run.status, Some(2), "{typed}");
    }
}

#[test]
fn run_goes_on_from_the_marks_and_skips() {
    let repo = begun_by_hand(&[], &[("good", 6), ("bad", 14), ("skip", 8)]);
    take_over(&repo, &format!("{TALLY}; {TEST}")).found(11);
    for number in repo.tally("runs") {
        let number: usize = number.parse().unwrap();
        assert!((6..=14).contains(&number) && number != 8, "{number}");
    }
    repo.bisect(TEST, &[])
        .ended(2, "operation-in-progress")
        .says("bisect-driver run COMMAND");
}

#[test]
fn run_keeps_the_terms() {
    let terms = ["--term-old=fast", "--term-new=slow"];
    let repo = begun_by_hand(&terms, &[("fast", 8), ("slow", 13)]);
    let run = take_over(&repo, TEST).found(11);
    assert_eq!(run.numbers(&run.json["range"]["good"]), [8]);
    let log = repo.read(run.json["bisect_log"].as_str().unwrap());
    assert!(log.contains("slow") && log.contains("fast"), "{log}");
}

#[test]
fn a_wrong_good_mark_is_dropped() {
    let repo = begun_by_hand(&[], &[("good", 8), ("good", 12)]);
    take_over(&repo, TEST).found(11).says("You marked");
}

#[test]
fn a_wrong_bad_mark_is_dropped() {
    let repo = begun_by_hand(&[], &[("bad", 8), ("good", 4)]);
    take_over(&repo, TEST).found(11).says("You marked");
}

#[test]
fn a_bisect_without_checkouts_is_left_as_it_was() {
    let repo = begun_by_hand(&["--no-checkout"], &[("good", 4)]);
    let before = repo.git(&["rev-parse", "BISECT_HEAD"]);
    take_over(&repo, BY_BISECT_HEAD).found(11);
    assert_eq!(repo.git(&["rev-parse", "BISECT_HEAD"]), before);
}

#[cfg(unix)]
#[test]
fn the_open_bisect_comes_back_after_a_kill() {
    for flags in [&[][..], &["--no-checkout"]] {
        let repo = begun_by_hand(flags, &[("good", 4)]);
        let bisect_head = || std::fs::read(repo.root.join(".git/BISECT_HEAD")).ok();
        let before = (repo.state(), bisect_head());
        let test = r#"test "$(git show "$BISECT_COMMIT:number")" = 16 && exit 1
            echo >> "$OUTSIDE/waiting"; exec sleep 20"#;
        let mut driver = repo.start(&["run", "sh", "-c", test]);
        repo.wait_for("waiting");
        driver.kill().unwrap();
        driver.wait().unwrap();
        let restore = repo.run_unchecked(&["--restore"]);
        assert_eq!(restore.status, Some(0), "{}", restore.stderr);
        repo.assert_state(&before.0);
        assert_eq!(bisect_head(), before.1);
    }
}

#[test]
fn bisect_head_names_the_commit_of_every_probe() {
    let repo = released();
    repo.bisect(BY_BISECT_HEAD, &["--no-checkout"]).found(11);
    assert!(!repo.root.join(".git/BISECT_HEAD").exists());
}

#[cfg(unix)]
mod hook {
    use super::*;

    /// Notes its arguments, and copies the status to where the test reads it.
    const HOOK: &str = r#"#!/bin/sh
echo "$*" >> "$OUTSIDE/hooks"
cp status "$OUTSIDE/fetched"
"#;
    const READS_FETCHED: &str = r#"grep -q works "$OUTSIDE/fetched""#;

    #[test]
    fn it_runs_before_each_probe_and_on_the_way_out() {
        let repo = released();
        repo.write(".git/hooks/post-checkout", HOOK);
        repo.bisect(READS_FETCHED, &["--confirm", "0"]).found(11);
        let mut previous = repo.commits[16].clone();
        for call in repo.tally("hooks") {
            let words = Vec::from_iter(call.split(' '));
            assert_eq!((words.len(), words[0], words[2]), (3, &*previous, "1"));
            previous = words[1].to_owned();
        }
        assert_eq!(previous, repo.commits[16]);
        assert_eq!(repo.read("../fetched"), "broken\n");
    }

    #[test]
    fn it_is_found_through_the_hooks_path() {
        let repo = released();
        let hook = repo.write("../my hooks/post-checkout", HOOK);
        let dir = hook.parent().unwrap().to_str().unwrap();
        repo.git(&["config", "core.hooksPath", dir]);
        repo.bisect(READS_FETCHED, &[]).found(11);
    }

    #[test]
    fn its_exit_status_is_ignored() {
        let repo = released();
        repo.write(".git/hooks/post-checkout", &format!("{HOOK}exit 1\n"));
        repo.bisect(READS_FETCHED, &["--worktree"]).found(11);
    }

    #[test]
    fn no_hooks_turns_it_off() {
        let repo = released();
        repo.write(".git/hooks/post-checkout", HOOK);
        repo.bisect(TEST, &["--no-hooks"]).found(11);
        assert!(repo.tally("hooks").is_empty());
    }
}

#[test]
fn an_open_question_is_asked_again_without_a_build() {
    let repo = released();
    answer(&repo, "quit\n", &["v1.0", "--build", TALLY]).ended(130, "interrupted");
    assert_eq!(repo.tally("runs"), ["8"]);
    answer(&repo, "good\nquit\n", &["--resume"]).ended(130, "interrupted");
    assert_eq!(repo.tally("runs"), ["12"]);
    answer(&repo, "retry\nbad\ngood\nbad\n", &["--resume"]).found(11);
    assert_eq!(repo.tally("runs"), ["12", "10", "11"]);
}

#[test]
fn a_typo_does_not_replace_the_stopped_search() {
    let repo = released();
    repo.bisect(TEST, &["--max-runs", "3"])
        .ended(1, "limit-reached");
    repo.bisect("./no-such-script", &[])
        .ended(2, "bad-endpoint");
    repo.run(&["--json", "--resume", "--max-runs", "100"])
        .found(11);
}

#[test]
fn find_good_steps_back_from_a_good_end_that_failed() {
    let repo = History::line(30).broken_at(11).create();
    let test = format!("{TALLY}; {TEST}");
    repo.run(&["--json", &repo.commits[15], "--cmd", &test])
        .ended(2, "bad-endpoint")
        .says("--resume --find-good");
    repo.tally("runs");
    repo.run(&["--json", "--resume", "--find-good", "--confirm", "0"])
        .found(11);
    let runs = repo.tally("runs");
    let is_between = |number: &String| (16..29).contains(&number.parse::<usize>().unwrap());
    assert!(!runs.iter().any(is_between), "{runs:?}");
}

#[test]
fn dates_may_have_a_time() {
    // Commit 3 is of 2023-11-17, at 22:13 UTC.
    let repo = released().with_env("TZ", "UTC");
    for (good, number) in [
        ("2023-11-17", 3),
        ("2023-11-17 14:00", 2),
        ("2023-11-18T01:00:00+05:00", 2),
        ("2023-11-17T23:00:00Z", 3),
    ] {
        let run = repo.run(&["--json", good, "--confirm", "0", "--cmd", TEST]);
        assert_eq!(run.numbers(&run.json["range"]["good"]), [number], "{good}");
    }
    repo.bisect(TEST, &["--bad", "last week"]).found(11);
    repo.bisect(TEST, &["--bad", "v2.0-typo"])
        .ended(2, "bad-revision");
}

#[test]
fn hours_ago_are_not_rounded_to_the_day() {
    let repo = History::line(3).create();
    repo.write("status", "broken\n");
    repo.git(&["commit", "-qam", "Break it just now"]);
    let run = repo.run(&["--json", "3 hours ago", "--cmd", TEST]);
    assert_eq!(run.json["culprit"]["subject"], "Break it just now");
    assert_eq!(run.numbers(&run.json["range"]["good"]), [2]);
}

#[test]
fn a_time_may_be_in_days() {
    released().bisect(TEST, &["--max-time", "1d"]).found(11);
}

#[test]
fn a_script_that_reads_an_answer_is_pointed_to_ask() {
    let test = r#"printf 'Does it work? [y/n] '; read answer; test "$answer" = y"#;
    let run = released().bisect(test, &[]).ended(2, "bad-endpoint");
    let hint = run.json["error"]["hint"].to_string();
    assert!(hint.contains("--ask") && !hint.contains("older"), "{hint}");
}

#[test]
fn ends_that_differ_only_in_output_are_pointed_to_bad_if() {
    let repo = released();
    repo.bisect("echo checking; cat status", &[])
        .ended(2, "bad-endpoint")
        .says("good: works")
        .says("bisect-driver --resume --bad-if broken");
    repo.run(&["--json", "--resume", "--bad-if", "broken"])
        .found(11);
}

/// The culprit has a body, and comes from a branch whose merge lies between two releases.
fn merged_bug() -> Repo {
    let repo = History::line(3).create();
    repo.git(&["checkout", "-qb", "topic", "HEAD~"]);
    repo.write("status", "broken\n");
    repo.git(&["commit", "-qam", "Cache it\n\nReading was slow."]);
    repo.git(&["checkout", "-q", "main"]);
    repo.git(&["tag", "v1.0"]);
    repo.git(&["merge", "-q", "--no-ff", "-m", "Merge the cache", "topic"]);
    repo.git(&["tag", "v1.1"]);
    repo.git(&["commit", "-q", "--allow-empty", "-m", "Release again"]);
    repo.git(&["tag", "v1.2"]);
    repo
}

#[test]
fn the_culprit_has_its_body_tag_and_merge() {
    let repo = merged_bug();
    let culprit = &repo.bisect(TEST, &[]).json["culprit"];
    assert_eq!(culprit["body"], "Reading was slow.");
    assert_eq!(culprit["first_tag"], "v1.1");
    assert_eq!(culprit["merged_by"]["subject"], "Merge the cache");
    assert_eq!(
        culprit["merged_by"]["sha"],
        repo.git(&["rev-parse", "v1.1"])
    );

    let plain = &released().bisect(TEST, &[]).found(11).json["culprit"];
    assert_eq!(plain["body"], "");
    for key in ["first_tag", "merged_by"] {
        assert_eq!(plain.get(key), Some(&Value::Null));
    }
}

#[test]
fn a_report_opens_with_what_a_tracker_needs() {
    let repo = merged_bug();
    let test = format!("{TEST} || {{ echo 'error: the total is 7'; exit 1; }}");
    repo.bisect(&test, &["--report", "../report.md", "--teardown", "false"])
        .warned("teardown-failed");
    let report = repo.read("../report.md");
    let (opening, _) = report.split_once("Warning").expect(&report);
    for fact in [
        "Cache it",
        "Reading was slow.",
        "the total is 7",
        "v1.1",
        "Merge the cache",
        "makes the test pass",
    ] {
        assert!(opening.contains(fact), "{fact} is missing:\n{report}");
    }
    assert!(!opening.contains("bisect-driver/runs"), "{report}");
}
