//! What the one scheduler owes every chooser: limits, jobs, `--skip`, and a journal that resumes.

use crate::support::{History, Repo, TALLY, TEST, except};

fn tallied() -> String {
    format!("{TALLY}; {TEST}")
}

/// Commits 4 to 9 are a branch with the change in 6, which 10 merges.
fn merged() -> Repo {
    let history = History::of(&[
        &[],
        &[0],
        &[1],
        &[2],
        &[2],
        &[4],
        &[5],
        &[6],
        &[7],
        &[8],
        &[3, 9],
        &[10],
    ]);
    history.broken_at(6).create()
}

#[test]
fn workers_share_one_budget() {
    let repo = History::line(65).broken_at(60).create();
    repo.bisect(
        &tallied(),
        &["--jobs", "4", "--attempts", "10", "--max-runs", "12"],
    )
    .ended(1, "limit-reached");
    assert_eq!(repo.tally("runs").len(), 12);
}

#[test]
fn a_confirmation_that_was_cut_short_is_not_done() {
    let repo = History::line(2).broken_at(1).create();
    // The ends take four runs, the parent's confirmation six, and the suspect's two.
    let flags = ["--attempts", "3", "--confirm", "2", "--max-runs", "11"];
    repo.bisect(TEST, &flags).ended(1, "limit-reached");
    repo.bisect(TEST, &[&flags[..4], &["--max-runs", "12"]].concat())
        .found(1);
}

#[test]
fn warnings_survive_a_resume() {
    let repo = History::line(16).broken_at(12).create();
    repo.bisect(&except("[3-8]", "exit 2"), &["--teardown", "false"])
        .found(12)
        .warned("different-failure");
    let resumed = repo.run(&["--resume", "--teardown", "true"]).found(12);
    resumed
        .warned("different-failure")
        .warned("teardown-failed")
        .says("fails differently");
}

#[test]
fn a_noisy_resume_notices_a_new_build_and_a_new_script() {
    let repo = History::line(32).create();
    let test = r#"echo took $(( $(cat number) < $(cat "$OUTSIDE/step") ? 100 : 200 ))"#;
    repo.bisect(
        test,
        &[
            "--metric",
            r"took (\d+)",
            "--build",
            r#"echo 10 > "$OUTSIDE/step""#,
        ],
    )
    .found(10);
    repo.run(&["--resume", "--build", r#"echo 25 > "$OUTSIDE/step""#])
        .found(25)
        .warned("verdicts-dropped");
    repo.run(&["--resume", "--build", "true"]).found(25);
    assert!(repo.run(&["--resume"]).found(25).warnings().is_empty());
    repo.write("../step", "5");
    repo.run(&["--resume"]).found(5).warned("verdicts-dropped");
}

#[test]
fn explaining_leaves_out_skipped_commits() {
    let repo = merged();
    let run = repo
        .bisect(
            &tallied(),
            &["--first-parent", "--explain", "--skip", &repo.commits[7]],
        )
        .found(10);
    assert_eq!(
        run.number(&run.json["explanation"]["inner"][0]["sha"]),
        Some(6)
    );
    assert!(!repo.tally("runs").contains(&"7".to_owned()));
}

#[test]
fn explaining_and_looking_back_use_every_job() {
    let files = |tree: &mut crate::support::Tree| {
        (0..8).for_each(|file| tree.put(&format!("new{file}"), ""))
    };
    let repo = History::line(40).broken_at(9).since(9, files).create();
    let test = format!("echo job $BISECT_JOB; {TEST}");
    let run = repo
        .run(&[
            "--json",
            "--find-good",
            "--jobs",
            "3",
            "--explain",
            "--no-clues",
            "--cmd",
            &test,
        ])
        .found(9);
    assert_eq!(run.json["explanation"]["hunks"][0]["path"], "status");
    let logs = std::fs::read_dir(repo.root.join(".git/bisect-driver/runs/001/logs"))
        .unwrap()
        .count();
    let probes = run.json["probes"].as_array().unwrap();
    let looked_back = probes
        .iter()
        .filter(|probe| probe["purpose"] == "find-good");
    assert!(
        looked_back
            .map(|probe| repo.read(probe["log"].as_str().unwrap()))
            .any(|log| log.contains("job 3"))
    );
    // One job alone explains it in four probes.
    let before_explaining = probes
        .iter()
        .filter(|probe| probe["purpose"] != "explain")
        .count();
    assert!(logs > before_explaining + 4, "{logs} probes were started");
}

#[test]
fn candidates_hold_the_culprit_at_any_limit() {
    let repo = merged();
    for runs in 1..7 {
        let run = repo.run(&[
            "--json",
            "--find-good",
            "--cmd",
            TEST,
            "--max-runs",
            &runs.to_string(),
        ]);
        let candidates = run.ended(1, "limit-reached").candidates();
        assert!(
            candidates.is_empty() || candidates.contains(&6),
            "after {runs} runs: {candidates:?}"
        );
    }
    let never_good = repo
        .run(&["--json", "--find-good", "--cmd", "false"])
        .ended(1, "never-good");
    assert!(never_good.candidates().is_empty());
}
