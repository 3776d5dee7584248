//! Searching without a known good commit.

use crate::support::{History, Run, TALLY, TEST, except};

fn find(history: History, test: &str) -> (Run, Vec<String>) {
    let repo = history.create();
    (
        repo.run(&[
            "--json",
            "--find-good",
            "--confirm",
            "0",
            "--cmd",
            &format!("{TALLY}; {test}"),
        ]),
        repo.tally("runs"),
    )
}

#[test]
fn tries_recent_commits_first_and_keeps_what_it_learned() {
    let (run, runs) = find(History::line(301).broken_at(200), TEST);
    assert_eq!(runs[..4], ["300", "275", "208", "122"]);
    assert!(
        runs[4..]
            .iter()
            .all(|number| (123..208).contains(&number.parse().unwrap()))
    );
    run.found(200);
}

#[test]
fn comes_back_when_everything_older_is_untestable() {
    for status in ["exit 125", "exit 2"] {
        find(
            History::line(101).broken_at(60),
            &except("?|[1-4]?", status),
        )
        .0
        .found(60);
    }
}

#[test]
fn says_when_the_first_commit_is_bad_too() {
    find(History::line(50).broken_at(0), TEST)
        .0
        .ended(1, "never-good")
        .says("even the oldest");
}
