//! What goes to stdout, stderr and the logs.

use assert_cmd::assert::OutputAssertExt;
use predicates::prelude::*;
use predicates::str::contains;

use crate::support::{History, TEST, except};

#[test]
fn the_result_names_the_commit_and_the_cost() {
    let repo = History::line(9).broken_at(6).create();
    let run = repo
        .run(&["--good", "HEAD~8", "--cmd", &except("4", "exit 125")])
        .says("untestable");
    let skipped = format!("Skipped: {}", &repo.commits[4][..8]);
    for fact in [
        &repo.commits[6],
        "change 6",
        "Tests",
        "2023-11-20",
        "status | 2",
        "8 commits",
        "test runs",
        &skipped,
    ] {
        assert!(run.stdout.contains(fact), "no {fact:?} in:\n{}", run.stdout);
    }
    assert!(!(run.stdout + &run.stderr).contains('\x1b'));
}

#[test]
fn commands_print_to_their_log_and_with_v_to_stderr() {
    let repo = History::line(3).broken_at(1).create();
    let test = format!("echo mark-$((1 + 1)); echo; echo later; {TEST}");
    let run = repo.bisect(&test, &[]);
    assert!(!run.stderr.contains("mark-2"));
    assert!(
        repo.read(run.json["probes"][0]["log"].as_str().unwrap())
            .contains("mark-2")
    );
    repo.bisect(&test, &["-v"]).says("| mark-2");
    assert_eq!(repo.bisect(&test, &["-q"]).found(1).stderr, "");
}

#[test]
fn colour_is_forced_or_forbidden_by_the_environment() {
    let forced = History::line(3)
        .broken_at(1)
        .create()
        .with_env("CLICOLOR_FORCE", "1");
    forced
        .with_env("NO_COLOR", "")
        .bisect(TEST, &[])
        .says("\x1b[32m");
    assert!(
        !forced
            .with_env("NO_COLOR", "1")
            .bisect(TEST, &[])
            .stderr
            .contains('\x1b')
    );
}

#[test]
fn commands_get_the_documented_environment() {
    let checks = r#"test "$BISECT_COMMIT $BISECT_JOB" = "$(git rev-parse HEAD) 1" && test -z "$(ls -A "$BISECT_TMP")$(cat)""#;
    let test = format!(r#"{checks} || exit 200; touch "$BISECT_TMP/used"; {TEST}"#);
    History::line(5)
        .broken_at(2)
        .create()
        .bisect(&test, &[])
        .found(2);
}

#[test]
fn help_has_examples() {
    let repo = History::line(1).create();
    repo.driver(&["--help"])
        .assert()
        .success()
        .stdout(contains("Examples:").and(contains("--first-parent")));
    repo.driver(&["--version"])
        .assert()
        .success()
        .stdout(contains(env!("CARGO_PKG_VERSION")));
}
