//! Under GitHub Actions: the files that the driver writes, and the scripts of the action.

use std::process::{Command, Stdio};

use crate::signals::send;
use crate::support::{History, Repo, TEST, path_with_driver};

const ACTION: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/.github/action");

fn in_a_job(history: History) -> Repo {
    let repo = history.create();
    repo.with_env("GITHUB_ACTIONS", "true")
        .with_env("GITHUB_OUTPUT", repo.outside.join("outputs"))
        .with_env("GITHUB_STEP_SUMMARY", repo.outside.join("summary"))
}

fn repo() -> Repo {
    in_a_job(History::line(9).broken_at(5))
}

fn search_step(repo: &Repo, inputs: &[(&str, &str)]) -> Command {
    let mut step = repo.program("bash", &[&format!("{ACTION}/search.sh")]);
    step.env("PATH", path_with_driver()).stdout(Stdio::null());
    step.envs(
        inputs
            .iter()
            .map(|(name, value)| (format!("INPUT_{name}"), value)),
    );
    step
}

#[test]
fn the_action_tells_no_answer_from_an_error() {
    let repo = repo();
    for (test, limit, status, outcome) in [
        (TEST, "5m", 0, "found"),
        ("true", "5m", 1, "refused"),
        ("sleep 60", "1s", 0, "inconclusive"),
    ] {
        let inputs = [
            ("GOOD", "HEAD~8"),
            ("CMD", test),
            ("MAX_TIME", limit),
            ("FLAGS", "--confirm=0\n--first-parent"),
        ];
        assert_eq!(
            search_step(&repo, &inputs).status().unwrap().code(),
            Some(status)
        );
        assert_eq!(repo.tally("outputs")[0], format!("outcome={outcome}"));
    }
}

#[test]
fn a_script_of_several_lines_stops_at_its_first_failure() {
    let repo = repo();
    let script = format!("{TEST}\ntest $(cat number) -lt 7\n");
    let inputs = [("GOOD", "HEAD~8"), ("CMD", &script)];
    assert!(search_step(&repo, &inputs).status().unwrap().success());
    assert_eq!(
        repo.tally("outputs")[1],
        format!("culprit={}", repo.commits[5])
    );
}

#[test]
fn a_cancelled_job_tears_down_and_gets_a_summary() {
    for signal in [libc::SIGINT, libc::SIGTERM] {
        let repo = repo();
        let before = repo.state();
        let inputs = [
            // A shell cannot heed a signal that it was started ignoring.
            (
                "CMD",
                r#"sh -c 'kill -INT $$; exit 0' || echo x > "$OUTSIDE/up"; sleep 60"#,
            ),
            ("FLAGS", r#"--teardown=sleep 0.2; echo x > "$OUTSIDE/down""#),
        ];
        let mut step = search_step(&repo, &inputs).spawn().unwrap();
        repo.wait_for("up");
        send(&step, signal);
        assert_eq!(step.wait().unwrap().code(), Some(1));
        assert_eq!(repo.tally("down"), ["x"]);
        assert!(repo.read("../summary").starts_with("# Bisect: interrupted"));
        repo.assert_state(&before);
    }
}

#[test]
fn a_red_suite_becomes_a_table_that_the_tests_cannot_write_in() {
    let repo = repo();
    repo.write(
        "suite.sh",
        r#"echo "a test's own" | tee -a "$GITHUB_STEP_SUMMARY" >> "$GITHUB_OUTPUT" || exit 125
        for first in 3 6; do
            test $(cat number) -lt $first || failure='<failure/>'
            row="<testcase name='from $first'>$failure</testcase>"
            echo "<testsuite>$row</testsuite>" > $first.xml
            failure=
        done"#,
    );
    let inputs = [
        ("CMD", "sh suite.sh"),
        ("JUNIT", "3.xml\n6.xml\n"),
        ("CARRY", "suite.sh"),
        ("JOBS", "2"),
    ];
    assert!(search_step(&repo, &inputs).status().unwrap().success());
    let summary = repo.read("../summary");
    for first in [3, 6] {
        let is_row = |line: &str| {
            line.contains(&repo.commits[first][..8]) && line.ends_with(&format!("from {first} |"))
        };
        assert!(summary.lines().any(is_row), "{summary}");
    }
    assert!(summary.starts_with("# "));
    assert_eq!(
        repo.tally("outputs"),
        [
            "outcome=found".to_owned(),
            format!("culprit={}", repo.commits[3])
        ]
    );
}

#[test]
fn the_summary_stays_within_a_mebibyte() {
    let repo = repo();
    let earlier = "x".repeat((1 << 20) - 1200) + "\n";
    repo.write("../summary", &earlier);
    repo.bisect(&format!("{TEST} # {}", "long ".repeat(400)), &[])
        .found(5);
    let summary = repo.read("../summary");
    let added = summary.strip_prefix(&earlier).unwrap();
    assert!(
        summary.len() <= 1 << 20 && added.contains(&repo.commits[5]) && added.contains("Cut short"),
        "{added}"
    );
}

#[test]
fn the_action_installs_with_the_rust_that_the_manifest_names() {
    let repo = repo();
    let rustup = repo.write(
        "../bin/rustup",
        "#!/bin/sh\necho \"$*\" >> \"$OUTSIDE/calls\"\n",
    );
    let mut step = repo.program("bash", &[&format!("{ACTION}/install.sh")]);
    step.env(
        "PATH",
        format!("{}:/usr/bin:/bin", rustup.parent().unwrap().display()),
    );
    step.env("RUNNER_TEMP", "temp")
        .env("GITHUB_PATH", repo.outside.join("path"));
    assert!(step.status().unwrap().success());
    let calls = repo.tally("calls");
    let rust = env!("CARGO_PKG_RUST_VERSION");
    assert!(
        calls[0].starts_with(&format!("toolchain install {rust} ")),
        "{calls:?}"
    );
    assert!(
        calls[1].starts_with(&format!("run {rust} cargo install ")),
        "{calls:?}"
    );
    assert_eq!(repo.tally("path"), ["temp/bisect-driver/bin"]);
}
