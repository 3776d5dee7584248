//! A worktree tests its own code, and not that of the user's tree.

use crate::leftovers::ignoring;
use crate::support::{History, Repo, TEST};

/// Commit 3 adds the assertion, and 8 breaks the library. Also returns an environment's
/// `site-packages`.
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
fn python_that_loads_the_users_code_is_caught_however_it_is_started() {
    if !crate::support::has_tool("python3") {
        return;
    }
    let (repo, site) = library();
    std::fs::write(
        site.join("lib.pth"),
        repo.root.join("src").to_str().unwrap(),
    )
    .unwrap();
    repo.write(
        "../activates.sh",
        ". \"$OUTSIDE/env/bin/activate\"; python -B t.py",
    );
    let test = r#"sh "$OUTSIDE/activates.sh""#;
    repo.bisect(test, &["--worktree"])
        .ended(2, "not-isolated")
        .says("./src/lib.py");
    repo.bisect(test, &[]).found(8);

    // A strict editable install leads to a directory of links.
    repo.write(".git/info/exclude", "build\n");
    let links = repo.root.join("build/__editable__.lib-1-py3-none-any");
    std::fs::create_dir_all(&links).unwrap();
    std::fs::hard_link(repo.root.join("src/lib.py"), links.join("lib.py")).unwrap();
    std::fs::write(site.join("lib.pth"), links.to_str().unwrap()).unwrap();
    repo.bisect("~/env/bin/python -B t.py", &["--jobs", "2"])
        .ended(2, "not-isolated");
}

#[test]
fn the_users_own_sitecustomize_still_runs() {
    if !crate::support::has_tool("python3") {
        return;
    }
    let (repo, _) = library();
    repo.write(
        "../custom/sitecustomize.py",
        "import sys; sys.path.append('src')",
    );
    let repo = repo.with_env("PYTHONPATH", repo.outside.join("custom"));
    repo.bisect("python3 -B t.py", &["--worktree"]).found(8);
}

#[test]
fn an_installed_copy_in_any_language_is_caught_by_destroying_the_code() {
    let history = History::line(12).with(|number, tree| {
        tree.put("number", "");
        tree.put("lib.c", u8::from(number >= 8));
        tree.put(
            "tests/t.sh",
            format!("# {number}\ntest {number} -lt 3 || grep -qx 0 \"$1/lib.c\""),
        );
    });
    let repo = history.create();
    repo.write("../installed/lib.c", "1");
    repo.bisect(r#"sh tests/t.sh "$OUTSIDE/installed""#, &["--worktree"])
        .ended(2, "not-isolated")
        .says("destroyed");
    repo.bisect("sh tests/t.sh .", &["--worktree"]).found(8);
}
