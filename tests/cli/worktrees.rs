//! Searching away from the user's tree.

use crate::nothing_lost::with_submodule;
use crate::support::{History, Repo, TEST};

fn repo() -> Repo {
    History::line(17)
        .broken_at(6)
        .with(|_, tree| tree.put(".gitignore", "out\n"))
        .create()
}

#[test]
fn the_user_may_be_in_the_middle_of_anything() {
    let repo = repo();
    repo.git(&["bisect", "start"]);
    repo.write("status", "half a thought");
    repo.write("../trees/theirs", "");
    let is_outside = r#"case $PWD in "$OUTSIDE"/trees/new/*) ;; *) exit 200;; esac"#;
    repo.bisect(
        &format!("{is_outside}; {TEST}"),
        &["--worktree-dir", "../trees/new"],
    )
    .found(6);
    assert_eq!(
        std::fs::read_dir(repo.outside.join("trees"))
            .unwrap()
            .count(),
        1
    );
    repo.bisect(TEST, &["--worktree-dir", "inside"])
        .ended(2, "usage");
}

#[test]
fn ignored_output_stays_unless_cleaned() {
    let repo = repo();
    let build = r#"test -d out || echo x >> "$OUTSIDE/cold"; mkdir -p out; touch out/cache"#;
    repo.bisect(TEST, &["--worktree", "--build", build])
        .found(6);
    assert_eq!(
        repo.tally("cold").len(),
        2,
        "the first build, and the confirmation's"
    );
    let test = format!("test -e out/junk && exit 200; touch out/junk; {TEST}");
    let run = repo.bisect(&test, &["--clean", "--build", build]).found(6);
    assert_eq!(run.json["builds"], repo.tally("cold").len());
}

#[test]
fn submodules_come_from_the_local_clones() {
    let (repo, lib) = with_submodule(|_| Some("lib"));
    std::fs::remove_dir_all(&lib.root).unwrap();
    repo.bisect("grep -q works lib/status", &["--worktree"])
        .found(7);
}

#[test]
fn bare_and_sparse_repositories_get_every_file() {
    let repo = History::line(9)
        .broken_at(6)
        .with(|_, tree| tree.put("far/file", ""))
        .create();
    repo.git(&["clone", "-q", "--bare", ".", "../bare.git"]);
    repo.git(&["sparse-checkout", "init", "--cone"]);
    for repo in [repo.twin("bare.git"), repo] {
        repo.bisect(&format!("test -e far/file && {TEST}"), &["--worktree"])
            .found(6);
    }
}

#[cfg(unix)]
#[test]
fn a_restore_removes_the_worktree() {
    let repo = repo();
    let before = repo.state();
    crate::faults::kill_midway(&repo, &["--worktree"]);
    repo.run_unchecked(&["--restore"]);
    repo.assert_state(&before);
}

/// A cargo project in `sub`. `config` gives each commit's `sub/.cargo/config.toml`.
#[cfg(unix)]
fn cargo_project(config: fn(usize) -> String) -> Repo {
    let repo = History::line(5)
        .broken_at(3)
        .with(move |number, tree| {
            tree.put(".gitignore", "target\nCargo.lock\n");
            tree.put(
                "sub/Cargo.toml",
                "[package]\nname = 'a'\nversion = '0.1.0'\n",
            );
            tree.put("sub/src/lib.rs", "");
            tree.put("sub/.cargo/config.toml", config(number));
        })
        .create();
    repo.with_env("CARGO_HOME", repo.outside.join("cargo-home"))
}

/// Aborts the search unless cargo builds in `sub/<target>` of the worktree.
#[cfg(unix)]
fn builds_in(target: &str) -> String {
    format!(
        r#"(cd sub; cargo metadata --no-deps --offline --format-version=1) |
        grep -oE '"(target|build)_directory":"[^"]*"' > "$BISECT_TMP/dirs" || exit 200
        grep -vF "$(pwd -P)/sub/{target}" "$BISECT_TMP/dirs" && exit 200; {TEST}"#
    )
}

#[cfg(unix)]
#[test]
fn cargo_builds_inside_the_worktree_wherever_it_is_told_not_to() {
    let test = builds_in("target");
    let tracked: [fn(usize) -> String; 3] = [
        |_| "build.target-dir = '/shared'".into(),
        |_| "build.build-dir = '{cargo-cache-home}/build'".into(),
        |number| ["", "build.target-dir = '../../shared'"][usize::from(number == 2)].into(),
    ];
    for config in tracked {
        let repo = cargo_project(config);
        repo.bisect(&test, &["--worktree"]).found(3);
    }
    let repo = cargo_project(tracked[0]);
    repo.git(&["clone", "-q", "--bare", ".", "../bare.git"]);
    repo.twin("bare.git")
        .bisect(&test, &["--worktree"])
        .found(3);

    let repo = cargo_project(|_| String::new());
    for (file, key) in [
        ("../cargo-home/config", "target-dir"),
        ("../cargo-home/config.toml", "build-dir"),
        ("../.cargo/config.toml", "target-dir"),
    ] {
        let file = repo.write(file, &format!("build.{key} = '/shared'"));
        repo.bisect(&test, &["--worktree-dir", "../trees"]).found(3);
        std::fs::remove_file(file).unwrap();
    }
    repo.with_env("CARGO_BUILD_BUILD_DIR", "/shared")
        .bisect(&test, &["--worktree"])
        .found(3);
}

#[cfg(unix)]
#[test]
fn cargo_is_asked_once_and_its_own_directory_in_the_tree_stays() {
    let repo = cargo_project(|_| "build.target-dir = 'out'".into());
    let shim = repo.write(
        "../bin/cargo",
        &format!(
            "#!/bin/sh\ntest -n \"$BISECT_COMMIT\" || echo >> \"$OUTSIDE/asked\"\nexec '{}' \"$@\"\n",
            env!("CARGO")
        ),
    );
    let path = format!(
        "{}:{}",
        shim.parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    repo.with_env("PATH", path)
        .bisect(&builds_in("out"), &["--jobs", "2"])
        .found(3);
    assert_eq!(
        repo.tally("asked").len(),
        2,
        "once at the root, and once in sub"
    );
}
