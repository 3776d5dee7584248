//! Flaky tests and measurements. Chance comes from a seeded list, one value for each run.

use crate::support::{History, Repo, TALLY, TEST};

/// Sets `$roll` to the next of `values`, and `$bad` to 1 from the culprit on.
pub fn dice(repo: &Repo, mut values: impl FnMut(&mut fastrand::Rng) -> i32) -> String {
    let mut rng = fastrand::Rng::with_seed(3);
    repo.write(
        "../dice",
        &(0..3000)
            .map(|_| format!("{}\n", values(&mut rng)))
            .collect::<String>(),
    );
    let roll = r#"roll=$(sed -n "$(($(wc -l < "$OUTSIDE/runs")))p" "$OUTSIDE/dice")"#;
    format!("{TALLY}; {roll}; {TEST}; bad=$?")
}

pub fn flaky(repo: &Repo, before: u8, after: u8) -> String {
    format!(
        "{}; test $roll -ge $((bad ? {after} : {before}))",
        dice(repo, |rng| rng.i32(0..100))
    )
}

fn measured(repo: &Repo, expression: &str) -> String {
    let noise = |rng: &mut fastrand::Rng| {
        if rng.u8(..20) == 0 {
            3000
        } else {
            (0..4).map(|_| rng.i32(230..270)).sum()
        }
    };
    format!(
        "{}; echo took 1 ms; echo took $(({expression})) ms",
        dice(repo, noise)
    )
}

const METRIC: [&str; 2] = ["--metric", r"took (\S+) ms"];
/// Choices depend on measured times, so the same dice can fall on other commits.
const SURE: [&str; 2] = ["--confidence", "0.9999"];

#[test]
fn a_flaky_search_crosses_merges_and_untestable_commits_in_parallel() {
    let history = History::tangled(40, &mut fastrand::Rng::with_seed(1));
    let repo = history.broken_at(30).create();
    let test = format!(
        "case $(cat number) in 1[0-4]) exit 125;; esac; {}",
        flaky(&repo, 5, 70)
    );
    let run = repo
        .bisect(&test, &[&["--flaky", "--jobs", "3"], &SURE[..]].concat())
        .found(30)
        .says("passed")
        .says("Suspects:");
    assert!(run.json["confidence"].as_f64().unwrap() >= 0.9999);
    assert!(
        run.json["noise"]["before"]["value"].as_f64() < run.json["noise"]["after"]["low"].as_f64()
    );
    repo.git(&["bisect", "replay", run.json["bisect_log"].as_str().unwrap()]);
    assert_eq!(
        repo.git(&["rev-parse", "refs/bisect/bad"]),
        repo.commits[30]
    );
}

#[test]
fn untestable_commits_stay_candidates() {
    let repo = History::line(16).broken_at(9).create();
    let test = format!(
        "case $(cat number) in 8|9) exit 125;; esac; {}",
        flaky(&repo, 0, 80)
    );
    assert_eq!(
        repo.bisect(&test, &[&["--flaky"], &SURE[..]].concat())
            .ended(1, "only-untestable")
            .candidates(),
        [8, 9, 10]
    );
}

#[test]
fn a_flaky_search_finds_a_fix_or_a_good_commit() {
    let repo = History::line(16).broken_at(9).create();
    repo.run(&[
        "--json",
        "--flaky",
        SURE[0],
        SURE[1],
        "--find-fix",
        "--bad",
        "HEAD~15",
        "--cmd",
        &flaky(&repo, 70, 0),
    ])
    .found(9);
    repo.run(&[
        "--json",
        "--flaky",
        SURE[0],
        SURE[1],
        "--find-good",
        "--cmd",
        &flaky(&repo, 0, 70),
    ])
    .found(9);
}

#[test]
fn without_a_change_there_is_no_culprit() {
    let repo = History::line(16).create();
    repo.bisect("false", &["--flaky"])
        .ended(1, "no-change")
        .says("outside git");
    repo.bisect(&flaky(&repo, 30, 30), &["--flaky", "--max-runs", "30"])
        .ended(1, "limit-reached")
        .says("outside git");
    repo.bisect("echo took 5 ms", &METRIC).ended(1, "no-change");
}

#[test]
fn an_unreliable_run_becomes_evidence() {
    let repo = History::line(16).broken_at(9).create();
    let lies_once = format!(
        r#"{TALLY}; test $(grep -cx 8 "$OUTSIDE/runs") = 3 && mkdir "$OUTSIDE/once" && exit 1; {TEST}"#
    );
    repo.bisect(&lies_once, &[])
        .ended(1, "contradiction")
        .says("--resume --flaky");
    let earlier = repo.tally("runs").len();
    let run = repo.run(&["--resume", "--flaky"]).found(9);
    assert_eq!(
        run.json["probes"].as_array().unwrap().len(),
        earlier + repo.tally("runs").len()
    );
}

#[test]
fn attempts_stop_once_they_are_decided() {
    let repo = History::line(3).broken_at(2).create();
    repo.bisect(
        &format!("{TALLY}; {TEST}"),
        &["--attempts", "5", "--min-passes", "4", "--confirm", "0"],
    )
    .found(2);
    assert_eq!(repo.tally("runs").concat(), "2200001111");
    repo.bisect(TEST, &["--attempts", "2", "--min-passes", "3"])
        .ended(2, "usage");
    repo.bisect(TEST, &["--attempts", "5", "--max-runs", "3"])
        .ended(1, "limit-reached");
}

#[test]
fn a_measurement_may_rise_or_fall() {
    for step in [100, -100] {
        let repo = History::line(30).broken_at(19).create();
        let run = repo
            .bisect(
                &measured(&repo, &format!("roll + bad * {step}")),
                &[METRIC, SURE].concat(),
            )
            .found(19);
        let level = |side: &str| run.json["noise"][side]["value"].as_f64().unwrap();
        assert!((level("after") - level("before") - f64::from(step)).abs() < 40.0);
    }
}

#[test]
fn an_exact_measurement_tells_a_step_from_drift() {
    let repo = History::line(65).broken_at(40).create();
    let size = |expression: &str| {
        format!("{TEST}; bad=$?; n=$(cat number); echo took $(({expression})) ms")
    };
    let run = repo
        .bisect(&size("9000 + n + bad * 1000"), &METRIC)
        .found(40);
    assert!(run.warnings().is_empty() && run.json["runs"].as_u64() <= Some(16));
    repo.bisect(&size("9000 + n * 10 + bad * 1000"), &METRIC)
        .found(40)
        .warned("partial-change");
    repo.bisect(&size("9000 + n * 10"), &METRIC)
        .ended(1, "gradual-change");
    repo.bisect("echo took long ms", &METRIC)
        .ended(2, "bad-endpoint")
        .says("not a number");
}

#[test]
fn an_end_is_measured_again_while_it_is_built() {
    let repo = History::line(30).broken_at(19).create();
    let test = format!(r#"{TALLY}; echo took $(wc -l < "$OUTSIDE/runs") ms"#);
    repo.bisect(&test, &[&METRIC[..], &["--max-runs", "6"]].concat())
        .ended(1, "limit-reached");
    assert_eq!(repo.tally("runs")[..3], ["29"; 3]);
}

#[test]
fn timing_in_parallel_earns_a_warning() {
    History::line(4)
        .create()
        .bisect("true", &["--metric-time", "--jobs", "2", "--max-runs", "4"])
        .warned("timed-in-parallel");
}

#[test]
fn a_timeout_is_slow_and_no_single_run_is_called_good_or_bad() {
    let repo = History::line(5).broken_at(3).create();
    let run = repo
        .bisect(
            &format!("{TEST} || exec sleep 60; echo took 5 ms"),
            &[&METRIC[..], &["--timeout", "1"]].concat(),
        )
        .found(3);
    assert!(
        run.stderr.contains(" measured ")
            && !run.stderr.contains(" good ")
            && !run.stderr.contains(" bad ")
    );
}

#[test]
fn of_two_equal_slowdowns_one_is_found_and_the_other_is_a_command_away() {
    let repo = History::line(33).create();
    let test = measured(
        &repo,
        "roll + ($(cat number) >= 9) * 200 + ($(cat number) >= 25) * 200",
    );
    let first = repo.bisect(&test, &METRIC).warned("partial-change");
    let command = first
        .stderr
        .split_once("type\n  bisect-driver ")
        .unwrap()
        .1
        .lines()
        .next()
        .unwrap();
    let second = repo.run(&Vec::from_iter(command.split(' ')));
    let mut found = [&first, &second].map(|run| run.number(&run.json["culprit"]["sha"]));
    found.sort();
    assert_eq!(found, [Some(9), Some(25)]);
}

#[test]
fn a_metric_finds_its_own_good_commit() {
    let repo = History::line(40).broken_at(25).create();
    for expression in ["1000 + bad * 200", "roll + bad * 200"] {
        repo.run(
            &[
                &["--json", "--cmd", &measured(&repo, expression)][..],
                &METRIC,
            ]
            .concat(),
        )
        .found(25);
    }
}

#[test]
fn confirm_is_how_often_the_boundary_is_built() {
    let repo = History::line(9).broken_at(5).create();
    let test = format!("{TEST}; echo took $((5 + $?)) ms");
    repo.bisect(
        &test,
        &[&METRIC[..], &["--confirm", "4", "--build", TALLY]].concat(),
    )
    .found(5);
    let builds = repo.tally("runs");
    assert_eq!(
        ["4", "5"].map(|number| builds.iter().filter(|own| *own == number).count()),
        [1 + 4, 1 + 4]
    );
}

#[test]
fn what_disturbs_the_runs_is_named() {
    let repo = History::line(17).create();
    let test = measured(&repo, r#"roll + $(wc -l < "$OUTSIDE/runs") * 20"#);
    let run = repo.run(
        &[
            &["HEAD~16", "--cmd", &test, "--max-runs", "40"][..],
            &METRIC,
        ]
        .concat(),
    );
    assert!(
        run.stdout.contains("speed drifts") && !run.stdout.contains("before:"),
        "{}",
        run.stdout
    );
}
