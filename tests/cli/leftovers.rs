//! What lies in the tree beside the commit: build output, and the user's ignored files.

use crate::noisy::dice;
use crate::support::{History, TEST, Tree};

pub fn ignoring(history: History, rules: &'static str) -> History {
    history.with(|_, tree| tree.put(".gitignore", rules))
}

const COUNTING_BUILD: &str =
    r#"test -d out || { mkdir out; echo >> "$OUTSIDE/cold"; }; cp status out/result"#;
const OF_THE_BUILD: &str = "grep -q works out/result";

#[test]
fn a_sound_build_starts_from_nothing_once() {
    for (flags, cold) in [
        (&[][..], 2),
        (&["--incremental"], 1),
        (&["--confirm", "0"], 1),
        (&["--flaky"], 2),
    ] {
        for rules in ["out", ""] {
            let repo = ignoring(History::line(20).broken_at(13), rules).create();
            let run = repo
                .bisect(
                    OF_THE_BUILD,
                    &[&["--build", COUNTING_BUILD], flags].concat(),
                )
                .found(13);
            assert_eq!(repo.tally("cold").len(), cold, "{flags:?}");
            assert_eq!(
                run.warnings(),
                Vec::from_iter(rules.is_empty().then_some("files-kept"))
            );
            assert_eq!(repo.kept("result").len(), usize::from(rules.is_empty()));
        }
    }
}

#[test]
fn caches_and_dependencies_are_no_build_output() {
    let repo = ignoring(History::line(9).broken_at(5), "target\nnode_modules").create();
    let build = r#"test -d target || echo >> "$OUTSIDE/cold"; mkdir -p target node_modules; touch target/.rustc_info.json node_modules/a"#;
    assert!(
        repo.bisect(TEST, &["--build", build])
            .found(5)
            .warnings()
            .is_empty()
    );
    assert_eq!(repo.tally("cold").len(), 1);
}

#[test]
fn an_end_that_only_a_stale_build_gets_wrong() {
    let repo = ignoring(History::line(6).broken_at(3), "result").create();
    let never_again = "test -f result || cp status result";
    repo.bisect("grep -q works result", &["--build", never_again])
        .found(3)
        .warned("stale-build");
}

#[test]
fn a_test_that_only_seems_flaky_because_of_stale_builds() {
    let repo = ignoring(History::line(12).broken_at(6), "built\nprogram").create();
    let one_commit_behind =
        "sleep 0.05; test -f built || cp status built; cp built program; cp status built";
    repo.bisect(
        "grep -q works program",
        &["--build", one_commit_behind, "--flaky", "--jobs", "3"],
    )
    .found(6)
    .warned("stale-build");
}

#[test]
fn ends_that_a_stale_build_makes_alike() {
    let repo = ignoring(History::line(6).broken_at(3), "result").create();
    let flags = ["--flaky", "--build", "test -f result || cp status result"];
    repo.bisect("grep -q works result", &flags)
        .ended(1, "no-change")
        .says("--clean");
    repo.bisect("grep -q works result", &[&flags[..], &["--clean"]].concat())
        .found(3);
}

#[test]
fn a_build_that_cannot_start_from_nothing_keeps_its_answer_and_its_files() {
    let repo = ignoring(History::line(12).broken_at(7), "out").create();
    repo.write("out/by hand", "an hour's work");
    for build in [
        "test -f out/by* && cp status out/result",
        "mkdir -p out; test -f out/by* && cp status out/result; :",
    ] {
        let _ = std::fs::remove_file(repo.root.join("out/result"));
        repo.bisect(OF_THE_BUILD, &["--build", build])
            .found(7)
            .says("with your ignored files");
    }
}

#[test]
fn git_clean_spares_what_was_ignored_at_the_start() {
    let today = |tree: &mut Tree| {
        [(".gitignore", "/.env"), ("deep/.gitignore", "*.db")]
            .into_iter()
            .for_each(|(path, rules)| tree.put(path, rules))
    };
    let repo = History::line(12).broken_at(7).since(10, today).create();
    let exclude = repo.read(repo.write(".git/info/exclude", "# mine, with no newline"));
    repo.write(".env", "the only copy");
    repo.write("deep/er/a.db", "the only copy");
    assert!(
        repo.bisect(TEST, &["--build", "git clean -fdq"])
            .found(7)
            .warnings()
            .is_empty()
    );
    assert_eq!(repo.read(".git/info/exclude"), exclude);
}

#[test]
fn a_build_that_walks_the_git_directory_finds_no_source_there() {
    let repo = ignoring(History::line(12).broken_at(7), "out")
        .with(|number, tree| tree.put("one.c", number))
        .create();
    repo.write("out/old.c", "");
    let none_stored = "! find .git -name '*.c' | grep .";
    for _ in 0..2 {
        let build = format!("{none_stored} && mkdir -p out && touch out/new.c stray.c");
        repo.bisect(TEST, &["--build", &build]).found(7);
    }
}

#[test]
fn a_machine_that_slows_at_the_fresh_build_is_no_stale_build() {
    let repo = ignoring(History::line(12).broken_at(7), "out").create();
    let test = format!(
        r#"{}; slowed=$(($(wc -l < "$OUTSIDE/cold") > 1)); echo $((roll + 100 * (bad + slowed)))"#,
        dice(&repo, |rng| rng.i32(990..1010))
    );
    let run = repo
        .bisect(&test, &["--build", COUNTING_BUILD, "--metric", r"(\d+)"])
        .found(7);
    assert!(run.warnings().is_empty());
    assert!(repo.tally("cold").len() <= 3);
}

#[test]
fn a_stale_build_under_a_noisy_metric() {
    let repo = ignoring(History::line(12).broken_at(4), "out").create();
    // What the first commit leaves hides the bug until the eighth.
    let build = "mkdir -p out; n=$(cat number); test $n = 0 && cp status out/first; \
        test $n -lt 8 && cp out/first out/result || cp status out/result";
    let test = format!(
        "{}; {OF_THE_BUILD}; echo $((roll + 100 * $?))",
        dice(&repo, |rng| rng.i32(990..1010))
    );
    repo.bisect(&test, &["--build", build, "--metric", r"(\d+)"])
        .found(4)
        .warned("stale-build");
}

#[test]
fn a_noisy_search_that_runs_out_suggests_cleaning_unless_it_cleaned() {
    let repo = ignoring(History::line(40).broken_at(14), "out").create();
    let flags = ["--flaky", "--build", COUNTING_BUILD, "--max-runs", "4"];
    for more in [&[][..], &["--clean"]] {
        let run = repo
            .bisect(OF_THE_BUILD, &[&flags, more].concat())
            .ended(1, "limit-reached");
        assert_eq!(run.stderr.contains("with --clean"), more.is_empty());
    }
}
