//! `--ask`: a person gives the verdicts.

use std::io::Write;
use std::process::Stdio;

use crate::support::{History, Repo, Run, TALLY};

/// The replies are typed ahead.
fn converse(repo: &Repo, replies: &str, args: &[&str]) -> Run {
    let before = repo.state();
    let mut command = repo.driver(&[&["--json", "--ask"], args].concat());
    let mut driver = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    driver
        .stdin
        .take()
        .unwrap()
        .write_all(replies.replace(' ', "\n").as_bytes())
        .unwrap();
    let run = repo.finish(driver);
    repo.assert_state(&before);
    run
}

#[test]
fn as_few_questions_as_git_asks_and_none_twice() {
    let repo = History::line(17).create();
    converse(&repo, "g Bad quit", &["HEAD~16", "--cmd", TALLY]).ended(130, "interrupted");
    assert_eq!(repo.tally("runs"), ["8", "12", "10"]);
    converse(&repo, "good", &["--resume"]).ended(130, "interrupted");
    converse(&repo, "b", &["--resume"]).found(11);
    assert_eq!(repo.tally("runs"), ["10", "11", "11"]);
}

#[test]
fn retry_shares_the_build_and_undo_takes_an_answer_back() {
    let repo = History::line(17).create();
    let steps = [
        "HEAD~16",
        "--build",
        r#"cat number >> "$OUTSIDE/builds""#,
        "--teardown",
        TALLY,
    ];
    converse(&repo, "undo what? b u r g b g b", &steps)
        .found(11)
        .says("no answer to undo")
        .says("Undoing your answer");
    assert_eq!(
        repo.tally("runs"),
        ["8", "8", "4", "8", "8", "12", "10", "11"]
    );
    assert_eq!(repo.tally("builds"), ["8", "4", "8", "12", "10", "11"]);
}

#[test]
fn a_skip_leaves_candidates_and_a_failed_build_is_not_asked_about() {
    let repo = History::line(4).create();
    let run = converse(
        &repo,
        "skip",
        &[
            "HEAD~3",
            "--no-repair",
            "--build",
            "test $(cat number) != 1",
            "--cmd",
            "echo look here",
        ],
    );
    assert_eq!(
        run.ended(1, "only-untestable")
            .says("| look here")
            .candidates(),
        [1, 2, 3]
    );
    converse(&repo, "", &["HEAD~3", "-j2"]).ended(2, "usage");
}

#[test]
#[cfg(unix)]
fn ctrl_c_at_the_question_tears_down_and_restores() {
    let repo = History::line(9).create();
    let before = repo.state();
    let mut command = repo.driver(&[
        "--json",
        "--ask",
        "HEAD~8",
        "--cmd",
        r#"echo > "$OUTSIDE/shown""#,
        "--teardown",
        TALLY,
    ]);
    let mut driver = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let _open = driver.stdin.take();
    repo.wait_for("shown");
    crate::signals::send(&driver, libc::SIGINT);
    repo.finish(driver).ended(130, "interrupted");
    assert_eq!(repo.tally("runs"), ["4"]);
    repo.assert_state(&before);
}
