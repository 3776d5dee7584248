//! The ordinary search, on every shape of history.

use crate::support::{History, TALLY, TEST, except};

#[test]
fn finds_a_culprit_at_any_position() {
    for culprit in 1..7 {
        History::line(7)
            .broken_at(culprit)
            .create()
            .bisect(TEST, &[])
            .found(culprit);
    }
}

#[test]
fn adjacent_endpoints_need_no_search() {
    let repo = History::line(2).broken_at(1).create();
    repo.bisect(&format!("{TALLY}; {TEST}"), &["--confirm", "0"])
        .found(1);
    assert_eq!(repo.tally("runs"), ["1", "0"]);
}

#[test]
fn a_tangled_history_gives_the_answer_that_git_replays() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..6 {
        let culprit = rng.usize(1..40);
        let repo = History::tangled(40, &mut rng).broken_at(culprit).create();
        let run = repo
            .bisect(TEST, &["--term-old", "fast", "--term-new", "slow"])
            .found(culprit);
        repo.git(&["bisect", "replay", run.json["bisect_log"].as_str().unwrap()]);
        assert_eq!(
            repo.git(&["rev-parse", "refs/bisect/slow"]),
            repo.commits[culprit]
        );
    }
}

#[test]
#[cfg(unix)]
fn git_chooses_the_commits_and_its_failure_is_reported() {
    let repo = History::line(9).broken_at(5).create();
    let exiting = |status| {
        repo.with_git_shim(&format!(
            r#"case "$*" in *"bisect run"*) exit {status}; esac"#
        ))
    };
    exiting(1)
        .bisect(TEST, &[])
        .ended(1, "failed")
        .says("git bisect run");
    exiting(0).bisect(TEST, &[]).found(5);
}

#[test]
#[cfg(unix)]
fn git_reaches_the_culprit_too_whoever_chooses_the_probes() {
    let history = History::line(40).broken_at(29);
    let repo = history
        .since(29, |tree| tree.put("cookies", ""))
        .create()
        .with_git_shim(
            r#"case "$*" in *"bisect reset"*) "$git" rev-parse refs/bisect/bad >> "$OUTSIDE/ends"; esac"#,
        );
    let ways: [&[&str]; 3] = [&["--clue", "cookies"], &["--skip", &repo.commits[20]], &[]];
    for way in ways {
        repo.bisect(TEST, way).found(29);
        assert_eq!(repo.tally("ends"), [repo.commits[29].clone()]);
    }
}

#[test]
fn confirmation_rounds_share_a_build() {
    let repo = History::line(17).broken_at(6).create();
    let run = repo.bisect(
        &format!("{TALLY}; test -f binary && {TEST}"),
        &[
            "--build",
            r#"touch binary; echo >> "$OUTSIDE/builds""#,
            "--confirm",
            "2",
        ],
    );
    let runs = repo.tally("runs").len();
    let builds = repo.tally("builds").len();
    // The repeats are made in a fresh worktree, and the revert in the user's tree.
    assert_eq!((runs, builds), (2 + 4 + 5, 2 + 4 + 3));
    assert_eq!(
        (&run.json["runs"], &run.json["builds"]),
        (&runs.into(), &builds.into())
    );
}

#[test]
fn a_commit_that_cannot_be_tested_has_no_vote() {
    let repo = History::line(20).broken_at(16).create();
    for status in [125, 126, 127] {
        repo.bisect(&except("[5-9]|1[0-2]", &format!("exit {status}")), &[])
            .found(16);
    }
    let build = "case $(cat number) in [5-9]|1[0-2]) exit 139; esac";
    repo.bisect(TEST, &["--build", build]).found(16);
    repo.bisect(TEST, &["--build", build, "--on-build-fail", "abort"])
        .ended(1, "command-aborted");
}

#[test]
fn untestable_neighbours_leave_candidates() {
    let run = History::line(12)
        .broken_at(6)
        .create()
        .bisect(&except("5|6", "exit 125"), &[]);
    assert_eq!(run.ended(1, "only-untestable").candidates(), [5, 6, 7]);
}

#[test]
fn a_high_status_aborts_and_is_named() {
    History::line(9)
        .broken_at(5)
        .create()
        .bisect(&except("[1-7]", "exit 254"), &[])
        .ended(1, "command-aborted")
        .says("exit 254");
}

#[test]
fn a_test_that_lied_once_is_caught() {
    let lie = except("4", r#"mkdir "$OUTSIDE/lied" && exit 1"#);
    let run = History::line(9).broken_at(7).create().bisect(&lie, &[]);
    assert!(!run.found(7).warned("outage").stderr.contains("--flaky"));
}

#[test]
fn trusted_endpoints_are_still_confirmed() {
    History::line(9)
        .create()
        .bisect("true", &["--trust-endpoints"])
        .ended(1, "contradiction");
    History::line(9)
        .create()
        .bisect("false", &["--trust-endpoints"])
        .ended(1, "contradiction");
}

#[test]
fn first_parent_stops_at_the_merge() {
    let repo = History::of(&[&[], &[0], &[0], &[2], &[1, 3], &[4]])
        .broken_at(2)
        .create();
    repo.bisect(TEST, &[]).found(2);
    repo.bisect(TEST, &["--first-parent"]).found(4);
}

#[test]
fn paths_only_say_where_to_look_first() {
    let history = |culprit| {
        History::line(65)
            .broken_at(culprit)
            .with(|number, tree| tree.put("lib/a", number / 16))
    };
    let repo = history(32).create();
    repo.standing_in("lib")
        .bisect(
            &format!("cd ..; {TALLY}; {TEST}"),
            &["--confirm", "0", "--", "a"],
        )
        .found(32);
    assert_eq!(repo.tally("runs").len(), 2 + 2 + 1);
    for hidden in [3, 40, 63] {
        history(hidden)
            .create()
            .bisect(TEST, &["--bad", "main~", "--confirm", "0", "--", "lib"])
            .found(hidden);
    }
}

#[test]
fn finds_a_fix() {
    let repo = History::line(9).broken_at(3).create();
    repo.run(&[
        "--json",
        "--find-fix",
        "--bad",
        "HEAD~8",
        "--cmd",
        &format!("! {TEST}"),
    ])
    .found(3);
}

#[test]
fn merge_bases_are_tested_first() {
    // 7 is a release branch that forks at 3.
    let forked = |culprit| {
        let history =
            History::of(&[&[], &[0], &[1], &[2], &[3], &[4], &[5], &[3], &[6]]).broken_at(culprit);
        history
            .with(|number, tree| tree.put_if(number == 7, "status", "works"))
            .create()
    };
    let search = |culprit, test: &str| {
        let repo = forked(culprit);
        repo.run(&["--json", "--good", &repo.commits[7], "--cmd", test])
    };
    search(5, TEST).found(5);
    search(2, TEST).ended(1, "bad-merge-base");
    search(6, &except("3", "exit 125"))
        .found(6)
        .warned("untestable-merge-base");
    search(2, &except("3", "exit 125")).ended(1, "only-untestable");
}

#[test]
fn several_merge_bases() {
    let history = History::of(&[&[], &[0], &[0], &[1, 2], &[2, 1], &[4], &[5], &[6]]);
    let repo = history.broken_at(6).create();
    repo.run(&[
        "--json",
        "--good",
        &repo.commits[3],
        "--cmd",
        &format!("{TALLY}; {TEST}"),
    ])
    .found(6);
    let runs = repo.tally("runs");
    assert!(
        runs.contains(&"1".into()) && runs.contains(&"2".into()),
        "{runs:?}"
    );
}

#[test]
fn starts_from_a_detached_head_and_an_annotated_tag() {
    let repo = History::line(9).broken_at(5).create();
    repo.git(&["tag", "-am", "one", "v1", "main~7"]);
    repo.git(&["checkout", "-q", "main~2"]);
    repo.run(&[
        "--json",
        "--good",
        "v1",
        "--good",
        ":/change 2",
        "--bad",
        "main",
        "--cmd",
        TEST,
    ])
    .found(5);
}

#[test]
fn without_a_checkout_the_tree_may_be_dirty_or_missing() {
    let repo = History::line(9).broken_at(5).create();
    let test = r#"git show "$BISECT_COMMIT:status" | grep -q works"#;
    repo.write("status", "mine");
    repo.bisect(test, &["--no-checkout"]).found(5);
    repo.git(&["clone", "-q", "--bare", ".", "../bare"]);
    repo.twin("bare").bisect(test, &[]).found(5);
}

#[test]
fn the_last_flag_wins() {
    History::line(5)
        .broken_at(2)
        .create()
        .bisect("false", &["-v", "-q", "--cmd", TEST, "--json"])
        .found(2);
}
