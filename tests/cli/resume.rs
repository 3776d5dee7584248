//! Going on with a run that stopped.

use std::path::PathBuf;

use crate::support::{History, Repo, TALLY, TEST, except};

/// Stopped after the endpoints and three probes.
fn halfway(test: &str, more: &[&str]) -> Repo {
    let repo = History::line(65).broken_at(20).create();
    repo.write("../test.sh", test);
    let flags = [&["--max-runs", "5", "--confirm", "0"], more].concat();
    repo.bisect(&format!(r#"{TALLY}; sh "$OUTSIDE/test.sh""#), &flags)
        .ended(1, "limit-reached");
    repo.tally("runs");
    repo
}

const RESUME: [&str; 3] = ["--resume", "--max-runs", "99"];

fn journal(repo: &Repo) -> PathBuf {
    repo.root.join(".git/bisect-driver/runs/001/journal.jsonl")
}

#[test]
fn only_the_bounds_are_tested_again() {
    let repo = halfway(TEST, &[]);
    repo.git(&[
        "commit",
        "-q",
        "--allow-empty",
        "-m",
        "HEAD moves; the range does not",
    ]);
    assert_eq!(repo.run(&RESUME).found(20).json["range"]["commits"], 64);
    assert_eq!(repo.tally("runs")[..3], ["24", "16", "20"]);
}

#[test]
fn a_changed_test_or_script_starts_over() {
    let other = "test $(cat number) -lt 50";
    halfway(TEST, &[])
        .run(&[&RESUME[..], &["--cmd", other]].concat())
        .found(50)
        .warned("verdicts-dropped");
    let repo = halfway(TEST, &[]);
    repo.write("../test.sh", other);
    repo.run(&RESUME).found(50).warned("verdicts-dropped");
}

#[test]
fn a_changed_build_retries_only_the_untestable() {
    let repo = History::line(33).broken_at(20).create();
    repo.bisect(
        &format!("{TALLY}; {TEST}"),
        &["--build", &except("19|20", "exit 1;; *) exit 0")],
    )
    .ended(1, "only-untestable");
    repo.tally("runs");
    assert!(
        repo.run(&["--resume", "--build", "true"])
            .found(20)
            .warnings()
            .is_empty()
    );
    assert!(
        // The last run is the revert on the bad end.
        repo.tally("runs")
            .iter()
            .rev()
            .skip(1)
            .all(|number| (18..=21).contains(&number.parse().unwrap()))
    );
}

#[test]
fn a_torn_line_is_dropped_and_a_newer_format_is_refused() {
    let repo = halfway(TEST, &[]);
    let text = repo.read(journal(&repo));
    std::fs::write(journal(&repo), &text[..text.len() - 20]).unwrap();
    repo.run(&RESUME).found(20);
    repo.run(&RESUME).found(20);
    std::fs::write(
        journal(&repo),
        text.replace("\"version\":3", "\"version\":99"),
    )
    .unwrap();
    repo.run(&["--json", "--resume"])
        .ended(2, "bad-journal")
        .says("newer");
}

#[test]
fn without_an_earlier_run() {
    let repo = History::line(3).broken_at(1).create();
    repo.run(&["--json", "--resume"])
        .ended(2, "nothing-to-resume");
    assert_eq!(repo.run(&["--restore"]).status, Some(0));
    repo.bisect(TEST, &["--resume"]).found(1);
}

#[test]
fn old_logs_are_pruned_and_kept_files_are_not() {
    let repo = History::line(2).broken_at(1).create();
    repo.bisect(&format!("echo mine > notes; {TEST}"), &[])
        .found(1);
    (0..11).for_each(|_| drop(repo.bisect("true", &[])));
    assert!(!journal(&repo).exists() && !repo.kept("notes").is_empty());
    assert_eq!(
        std::fs::read_dir(repo.root.join(".git/bisect-driver/runs"))
            .unwrap()
            .count(),
        11
    );
}
