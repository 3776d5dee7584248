//! What a newcomer types first.

use crate::support::{History, Repo, TEST};

fn repo() -> Repo {
    History::line(17).broken_at(11).create()
}

fn search(repo: &Repo, more: &[&str]) -> crate::support::Run {
    repo.run(&[&["--json", "--cmd", TEST], more].concat())
}

#[test]
fn the_ends_as_a_plain_argument_or_not_at_all() {
    let repo = repo();
    search(&repo, &[]).found(11);
    for (range, commits) in [("HEAD~9", 9), ("HEAD~9..", 9), ("HEAD~9..HEAD~2", 7)] {
        assert_eq!(
            search(&repo, &[range, "--", "status"]).found(11).json["range"]["commits"],
            commits
        );
    }
    search(
        &repo,
        &["HEAD~9..HEAD", "--find-fix", "--cmd", &format!("! {TEST}")],
    )
    .found(11);
    search(&repo, &["status"])
        .ended(2, "bad-revision")
        .says("-- status");
    repo.git(&["update-ref", "refs/remotes/origin/release/1", "HEAD~9"]);
    search(&repo, &["release/1"])
        .ended(2, "bad-revision")
        .says("origin/release/1");
}

#[test]
fn a_date_is_the_last_commit_of_that_day_in_local_time() {
    // Commit 0 is of 2023-11-14, 22:13 UTC.
    let repo = repo();
    for (zone, good) in [("UTC0", 2), ("EAST-3", 1)] {
        let run = search(&repo.with_env("TZ", zone), &["2023-11-16..2023-11-28"]).found(11);
        assert_eq!(run.numbers(&run.json["range"]["good"]), [good]);
        run.says(&format!("up to 2023-11-16 is {}", &repo.commits[good][..8]));
    }
    search(&repo, &["--good", "2.weeks.ago"]).ended(2, "bad-range");
    search(&repo.with_env("TZ", "UTC0"), &["--good", "90 years ago"])
        .ended(2, "bad-revision")
        .says("2023-11-14");
    repo.git(&["tag", "2023-11-16", &repo.commits[9]]);
    assert_eq!(
        search(&repo, &["2023-11-16"]).found(11).json["range"]["commits"],
        7
    );
}

#[test]
fn a_switch_of_a_recipe_an_alias_or_a_resumed_run_can_be_turned_off() {
    let repo = repo();
    let recipe = repo.write(
        "../recipe.toml",
        "flaky = true\nconfidence = \"95%\"\ngood = \"HEAD~16\"",
    );
    let recipe = ["--recipe", recipe.to_str().unwrap()];
    let is_noisy = |run: crate::support::Run| run.found(11).json["confidence"].is_number();
    assert!(is_noisy(search(&repo, &[&recipe[..], &["-j2"]].concat())));
    assert!(!is_noisy(repo.run(&["--resume", "--flaky=false"])));
    assert!(!is_noisy(repo.run(&["--resume"])));
    assert!(is_noisy(repo.run(&[
        "--resume",
        "--flaky=true",
        "--confidence",
        "90%"
    ])));
    assert!(!is_noisy(search(&repo, &["--flaky", "--flaky=false"])));
}

#[test]
fn a_value_may_look_like_a_switch() {
    let test = format!("{TEST} || echo --json=false");
    repo()
        .bisect(&test, &["--bad-if", "--json=false"])
        .found(11);
}

#[test]
fn only_a_switch_that_is_on_takes_back_its_rival() {
    let repo = repo();
    let good_end = |flags: &[&str]| {
        let run = search(&repo, flags).found(11);
        run.numbers(&run.json["range"]["good"])
    };
    assert_eq!(
        good_end(&["--good", "HEAD~15", "--find-good=false", "-vqj1"]),
        [1]
    );
    assert_eq!(
        good_end(&["--good", "HEAD", "--find-good", "--good", "HEAD~15"]),
        [1]
    );
    search(&repo, &["--good", "HEAD", "--find-good"]).found(11);
}

#[test]
fn the_plain_ends_follow_find_fix_of_a_recipe_or_a_resumed_run() {
    let repo = repo();
    let recipe = repo.write("../recipe.toml", "find-fix = true");
    let recipe = ["--recipe", recipe.to_str().unwrap()];
    let fixed = format!("! {TEST}");
    search(
        &repo,
        &[&recipe[..], &["HEAD~9..HEAD", "--cmd", &fixed]].concat(),
    )
    .found(11);
    repo.run(&["--resume"]).found(11);
    repo.run(&["--resume", "HEAD~12..HEAD"]).found(11);
    search(
        &repo,
        &[&recipe[..], &["HEAD~9..HEAD", "--find-fix=false"]].concat(),
    )
    .found(11);
}

#[test]
fn a_test_is_carried_from_the_commit_that_has_it() {
    let repo = History::line(12)
        .broken_at(7)
        .with(|number, tree| tree.put_if(number == 11, "tests/new.sh", TEST))
        .create();
    repo.git(&["checkout", "-q", "HEAD~"]);
    repo.bisect("sh tests/new.sh", &["--carry", "main:tests"])
        .found(7);
    repo.bisect("sh tests/new.sh", &["--carry", "main:typo"])
        .ended(2, "usage")
        .says("typo in main");
    if cfg!(unix) {
        repo.write("main:tests", TEST);
        repo.bisect("sh main:tests", &["--carry", "main:tests"])
            .found(7);
    }
}

#[test]
fn other_names_for_the_test_lead_to_ours_and_the_short_help_fits_a_screen() {
    let repo = repo();
    repo.run(&["--test", "true"]).says("'--cmd'");
    let help = repo.run(&["-h"]).stdout;
    assert!(
        help.lines().count() <= 24 && help.lines().all(|line| line.len() <= 80),
        "{help}"
    );
}

#[test]
fn a_log_hears_of_a_slow_step() {
    let run = repo().bisect(
        &crate::support::except("8", "sleep 12"),
        &["--confirm", "0", "--no-clues"],
    );
    run.found(11)
        .says("(change 8) after ")
        .says("16 commits left, about 4 steps and ");
}
