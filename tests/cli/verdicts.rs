//! Timeouts, crashes, patterns, services and limits.

use crate::support::{History, Repo, TALLY, TEST, except, is_alive};

fn repo() -> Repo {
    History::line(12).broken_at(8).create()
}

#[test]
fn a_hang_is_stopped_by_force_and_judged_by_its_flag() {
    let repo = History::line(3).broken_at(2).create();
    let hang =
        format!(r#"{TEST} || {{ trap '' TERM; sleep 60 & echo $! > "$OUTSIDE/pid"; wait; }}"#);
    repo.bisect(&hang, &["--timeout", "1s", "--confirm", "0"])
        .found(2);
    assert!(!is_alive(&repo.wait_for("pid")));
    let hang = except("1", "sleep 60");
    repo.bisect(&hang, &["--timeout", "1", "--on-timeout", "skip"])
        .ended(1, "only-untestable");
    repo.bisect(&hang, &["--timeout", "1", "--on-timeout", "abort"])
        .ended(1, "command-aborted");
    repo.bisect(
        TEST,
        &["--build", &format!("{hang}; :"), "--build-timeout", "1s"],
    )
    .says("build failed, timeout");
}

#[test]
fn a_crash_is_judged_by_its_flag_unless_the_symptom_showed() {
    let repo = repo();
    let crash = format!("{TEST} || {{ echo boom; kill -SEGV $$; }}");
    repo.bisect(&crash, &["--on-crash", "abort"])
        .ended(2, "bad-endpoint")
        .says("--on-crash");
    repo.bisect(&crash, &["--on-crash", "bad"]).found(8);
    repo.bisect(&crash, &["--bad-if", "boom"]).found(8);
    repo.bisect(&except("5", "exit 200"), &["--on-crash", "skip"])
        .found(8);
}

#[test]
fn patterns_match_single_lines_of_either_stream() {
    let repo = repo();
    let coloured = r"printf '\377\n\033[31m%s\033[0m\r\nlast' $(cat status)";
    repo.bisect(coloured, &["--bad-if", "^broken$"]).found(8);
    repo.bisect(
        &format!("{coloured} >&2; exit 3"),
        &["--good-if", r"\Aworks\z"],
    )
    .found(8);
    repo.bisect(coloured, &["--bad-if", r"broken\s+last"])
        .ended(2, "bad-endpoint");
    repo.bisect("cat status; exit 3", &["--bad-if", "broken"])
        .ended(2, "bad-endpoint")
        .says("--good-if");
    repo.bisect(&except("5", "echo later; exit 1"), &["--skip-if", "later"])
        .found(8)
        .says("--skip-if matched");
    repo.bisect(TEST, &["--good-if", "("])
        .ended(2, "usage")
        .says("--good-if");
}

#[test]
fn a_huge_line_is_searched_and_its_log_is_capped() {
    let repo = History::line(2).broken_at(1).create();
    let flood = "head -c 3000000 /dev/zero; printf %s $(cat status); head -c 4000000 /dev/zero";
    let run = repo
        .bisect(
            flood,
            &["--bad-if", "broken", "--skip-if", "s$|^b", "--confirm", "0"],
        )
        .found(1);
    let size = std::fs::metadata(run.json["probes"][0]["log"].as_str().unwrap())
        .unwrap()
        .len();
    assert!((5 << 20..6 << 20).contains(&size), "{size}");
}

#[test]
fn a_service_lives_from_setup_to_teardown() {
    let repo = repo();
    let setup = r#"test $(cat number) != 5 || exit 1; sleep 60 & echo $! | tee -a "$OUTSIDE/up" > "$BISECT_TMP/pid""#;
    let is_up = r#"kill -0 $(cat "$BISECT_TMP/pid")"#;
    let teardown = format!(r#"{is_up} && echo x >> "$OUTSIDE/down""#);
    let run = repo.bisect(
        &format!("{is_up} || exit 200; {TEST}"),
        &["--setup", setup, "--teardown", &teardown],
    );
    run.found(8).says("setup failed").warned("teardown-failed");
    let started = repo.tally("up");
    assert!(started.len() == repo.tally("down").len() && !started.iter().any(|pid| is_alive(pid)));
}

#[test]
fn skipped_commits_are_never_run() {
    let repo = repo();
    let skips = [
        "--skip",
        &format!("{}..{}", repo.commits[2], repo.commits[6]),
        "--skip",
        "HEAD~2",
    ];
    repo.bisect(&format!("{TALLY}; {TEST}"), &skips).found(8);
    assert!(
        !repo
            .tally("runs")
            .iter()
            .any(|number| ["3", "4", "5", "6", "9"].contains(&number.as_str()))
    );
    assert_eq!(
        repo.bisect(TEST, &["--skip", "HEAD~4"])
            .ended(1, "only-untestable")
            .candidates(),
        [7, 8]
    );
    repo.bisect(TEST, &["--skip", "nothing..HEAD"])
        .ended(2, "bad-revision");
}

#[test]
fn limits_end_the_search_with_its_candidates() {
    let repo = repo();
    let run = repo
        .bisect(&format!("{TALLY}; {TEST}"), &["--max-runs", "3"])
        .ended(1, "limit-reached");
    assert!(run.candidates().contains(&8) && repo.tally("runs").len() == 3);
    let teardown = r#"echo x >> "$OUTSIDE/down""#;
    repo.bisect("sleep 60", &["--max-time", "2s", "--teardown", teardown])
        .ended(1, "limit-reached")
        .says("--resume");
    assert_eq!(repo.tally("down").len(), 1);
}
