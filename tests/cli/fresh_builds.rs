//! The check that builds from nothing in a temporary worktree.

use crate::support::{History, Repo, Run, TEST};

const CONFIGURE: &str = r#"mkdir -p build; test -f build/cache || { cat default; echo "$PWD"; } > build/cache
    test "$(tail -n 1 build/cache)" = "$PWD" && { echo "FAST=$(head -n 1 build/cache)"; cat code; } > build/app"#;

/// Commit 4 breaks the code behind an option, which is the default from `default_from` on. The
/// user has turned it on in a build directory that, like CMake's, works only in its own tree.
fn with_option(default_from: usize) -> Repo {
    let history = History::line(12).with(|number, tree| {
        tree.put(".gitignore", "build");
        tree.put("default", format!("{}\n", u8::from(number >= default_from)));
        tree.put("code", if number >= 4 { "exit $FAST" } else { "true" });
    });
    let repo = history.create();
    repo.write("build/cache", &format!("1\n{}\n", repo.root.display()));
    repo
}

fn configured_search(repo: &Repo, more: &[&str]) -> Run {
    let directory = || repo.root.join("build").metadata().unwrap().created().ok();
    let before = directory();
    let run = repo.bisect("sh build/app", &[&["--build", CONFIGURE], more].concat());
    assert_eq!(directory(), before);
    run
}

#[test]
fn an_option_that_the_user_set_is_checked_with_the_backups() {
    let run = configured_search(&with_option(99), &[])
        .found(4)
        .says("with your ignored files");
    assert!(run.warnings().is_empty());
}

#[test]
fn a_fresh_checkout_that_fails_from_another_commit_names_both() {
    let repo = with_option(9);
    repo.write(
        "build/CACHEDIR.TAG",
        "Signature: 8a477f597d28d172789f06886806bc55",
    );
    let run = configured_search(&repo, &[]).found(9).warned("stale-build");
    let message = run.json["warnings"][0]["message"].as_str().unwrap();
    for part in [
        &repo.commits[4][..8],
        &repo.commits[9][..8],
        "settings in build",
    ] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn a_stopped_run_remembers_its_output() {
    let history = History::line(12).with(|number, tree| {
        tree.put(".gitignore", "*.o");
        tree.put_if(number >= 8, "plugin.c", "");
    });
    let repo = history.create();
    let build = "touch $(seq -f a%g.o 12); test ! -f plugin.c -o -f plugin.o || touch plugin.o";
    let test = "test $(cat number) -lt 3 || test ! -e plugin.o";
    repo.bisect(test, &["--build", build, "--no-clues", "--max-runs", "4"])
        .ended(1, "limit-reached");
    repo.run(&["--resume", "--max-runs", "99"])
        .found(8)
        .warned("stale-build");
}

fn with_output() -> Repo {
    let history = History::line(12).broken_at(7);
    history
        .with(|_, tree| tree.put(".gitignore", "out\n.env\nnode_modules"))
        .create()
}

#[test]
fn the_worktree_has_inputs_and_dependencies_and_nothing_is_left_pointing_at_it() {
    let repo = with_output();
    repo.write(".env", "mine");
    repo.write("node_modules/a/index.js", "");
    // As in a workspace of npm, a link leads from the dependencies back to the user's sources.
    std::os::unix::fs::symlink("../status", repo.root.join("node_modules/own")).unwrap();
    let build = r#"test -f .env && mkdir -p out && cp node_modules/own out/ && echo "$PWD" >> "$OUTSIDE/built""#;
    for confirm in ["1", "2"] {
        let flags = [
            "--json",
            "--good",
            "HEAD~11",
            "--build",
            build,
            "--confirm",
            confirm,
        ];
        let run = repo
            .run_unchecked(&[&flags[..], &["--cmd", "grep -q works out/own"]].concat())
            .found(7);
        assert!(!run.warnings().contains(&"no-fresh-build"));
        let trees = repo.tally("built");
        assert_eq!(
            trees
                .iter()
                .filter(|tree| std::path::Path::new(tree) != repo.root)
                .count(),
            2
        );
        assert_eq!(std::path::Path::new(trees.last().unwrap()), repo.root);
    }
}

#[test]
fn the_troubles_of_the_worktree_never_end_the_search() {
    let build = ["--build", "mkdir -p out; cp status out"];
    let no_worktree =
        with_output().with_git_shim(r#"case "$*" in *"worktree add"*) exit 128; esac"#);
    no_worktree
        .bisect(TEST, &build)
        .found(7)
        .warned("no-fresh-build");
    for trouble in ["exit 200", "kill -SEGV $$", "exit 1", "exit 0", "exit 125"] {
        let test = format!("test -d .git || {trouble}; {TEST}");
        with_output()
            .bisect(&test, &build)
            .found(7)
            .warned("no-fresh-build");
    }
}
