//! What lies in the tree beside the commit: build output, installed dependencies, and the user's
//! ignored files.

use crate::noisy::dice;
use crate::support::{History, Repo, TEST, Tree};

fn ignoring(history: History, rules: &'static str) -> History {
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

/// Commit 3 begins to need version 1, and 8 moves to version 2, which the user has installed.
fn locked(lock_file: &'static str) -> Repo {
    let history = ignoring(History::line(12), "deps").with(|number, tree| {
        tree.put(lock_file, 1 + usize::from(number >= 8));
        tree.put(
            "test.sh",
            if number >= 3 {
                "grep -q 1 deps/version"
            } else {
                "true"
            },
        );
    });
    let repo = history.create();
    repo.write("deps/version", "2");
    repo
}

fn install(lock_file: &str) -> String {
    format!(r#"mkdir -p deps; cp {lock_file} deps/version; cat {lock_file} >> "$OUTSIDE/installs""#)
}

#[test]
fn dependencies_that_do_not_follow_the_lock_file_earn_a_warning() {
    locked("uv.lock")
        .bisect("sh test.sh", &[])
        .warned("dependencies-differ")
        .says("uv.lock")
        .says("--install");
    let of_the_docs = locked("docs/requirements.txt").bisect("sh test.sh", &[]);
    assert!(!of_the_docs.warnings().contains(&"dependencies-differ"));
    assert!(
        locked("uv.lock")
            .bisect("sh test.sh # uv run", &[])
            .warnings()
            .iter()
            .all(|code| *code != "dependencies-differ")
    );
}

#[test]
fn installs_when_the_files_change_and_on_the_way_out() {
    let repo = locked("package-lock.json");
    repo.bisect("sh test.sh", &["--install", &install("package-lock.json")])
        .found(8);
    let installs = repo.tally("installs").concat();
    assert!(
        installs.ends_with('2') && !installs.contains("11") && !installs.contains("22"),
        "{installs}"
    );
    repo.bisect(
        "sh test.sh",
        &[
            "--install",
            &install("package-lock.json"),
            "--max-runs",
            "2",
        ],
    )
    .ended(1, "limit-reached");
    assert_eq!(repo.tally("installs"), ["212"]);
    repo.bisect(
        "sh test.sh",
        &["--install", &install("package-lock.json"), "--clean"],
    )
    .found(8);

    let repo = locked("pins");
    repo.bisect(
        "sh test.sh",
        &["--install", &install("pins"), "--install-when", "pins"],
    )
    .found(8);
    repo.bisect(
        "sh test.sh",
        &["--install", "true", "--install-when", "pinz"],
    )
    .ended(2, "usage")
    .says("pinz");
    repo.bisect("sh test.sh", &["--install-when", "pins"])
        .ended(2, "usage");
    repo.bisect("true", &["--install", "false"])
        .ended(2, "bad-endpoint")
        .says("install failed")
        .warned("install-failed");
}

#[test]
#[cfg(unix)]
fn a_restore_after_a_crash_installs_too() {
    let repo = locked("yarn.lock");
    let before = repo.state();
    let test = "test $(cat number) = 0 && kill -KILL $PPID && sleep 9; sh test.sh";
    repo.run_unchecked(&[
        "--good",
        "HEAD~11",
        "--install",
        &install("yarn.lock"),
        "--cmd",
        test,
    ]);
    assert_eq!(repo.read("deps/version"), "1");
    repo.run_unchecked(&["--restore"]);
    repo.assert_state(&before);
}

/// Commit 3 adds the assertion, and 8 breaks the library. Also returns an environment's
/// `site-packages`.
#[cfg(unix)]
fn library() -> (Repo, std::path::PathBuf) {
    let history = History::line(12).with(|number, tree| {
        tree.put("src/lib.py", format!("V = {}", u8::from(number >= 8)));
        tree.put(
            "t.py",
            if number >= 3 {
                "import lib; assert lib.V == 0"
            } else {
                "import lib"
            },
        );
    });
    let repo = history.create();
    assert!(
        repo.command("python3")
            .args(["-m", "venv", "--without-pip", "../env"])
            .status()
            .unwrap()
            .success()
    );
    let version = std::fs::read_dir(repo.outside.join("env/lib"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    (repo, version.path().join("site-packages"))
}

#[test]
#[cfg(unix)]
fn a_worktree_tests_its_own_python_code() {
    if !crate::support::has_tool("python3") {
        return;
    }
    let (repo, site) = library();
    let test = format!("{}/env/bin/python -B t.py", repo.outside.display());
    repo.with_env("PYTHONPATH", repo.root.join("src"))
        .bisect(&test, &["--jobs", "2"])
        .found(8);
    let source = repo.root.join("src").display().to_string();
    std::fs::write(site.join("lib.pth"), &source).unwrap();
    repo.bisect(&test, &["--jobs", "2"]).found(8);
    std::os::unix::fs::symlink(&repo.root, repo.outside.join("link")).unwrap();
    std::fs::write(
        site.join("_lib_editable_loader.py"),
        format!("install('{}/link/src')", repo.outside.display()),
    )
    .unwrap();
    repo.bisect(&test, &["--worktree"])
        .ended(2, "not-isolated")
        .says("editable");
}

#[test]
#[cfg(unix)]
fn a_worktree_that_a_build_installs_into_a_shared_environment() {
    if !crate::support::has_tool("python3") {
        return;
    }
    let (repo, site) = library();
    let test = format!("{}/env/bin/python -B t.py", repo.outside.display());
    let build = format!(r#"echo "$PWD/src" > {}/lib.pth"#, site.display());
    repo.bisect(&test, &["--build", &build, "--worktree"])
        .found(8)
        .warned("shared-environment");
    repo.bisect(&test, &["--build", &build, "--jobs", "2"])
        .ended(2, "not-isolated");
    assert_eq!(
        repo.read(site.join("lib.pth")).trim_end(),
        repo.root.join("src").to_str().unwrap()
    );
}

#[test]
#[cfg(unix)]
fn a_link_back_into_the_users_sources_stops_the_search() {
    let repo = ignoring(History::line(6).broken_at(3), "node_modules")
        .with(|_, tree| tree.put("packages/a/index.js", ""))
        .create();
    repo.write("node_modules/other/index.js", "");
    let build = [
        "--worktree",
        "--build",
        r#"ln -sfn "$MAIN/node_modules" node_modules"#,
    ];
    let repo = repo.with_env("MAIN", &repo.root);
    repo.bisect(TEST, &build)
        .found(3)
        .says("  node_modules")
        .says("--carry");
    std::os::unix::fs::symlink("../packages/a", repo.root.join("node_modules/a")).unwrap();
    repo.bisect(TEST, &build)
        .ended(2, "not-isolated")
        .says("packages/a");
}

#[test]
fn each_worktree_has_its_own_cargo_target() {
    let repo = History::line(6)
        .broken_at(3)
        .create()
        .with_env("CARGO_TARGET_DIR", "/shared");
    repo.bisect(
        &format!(r#"test "$CARGO_TARGET_DIR" != /shared || exit 200; {TEST}"#),
        &["--jobs", "2"],
    )
    .found(3);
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
