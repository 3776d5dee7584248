//! Settings and repositories that git allows.

use std::os::unix::fs::PermissionsExt;

use crate::support::{History, Repo, TEST};

fn repo() -> Repo {
    History::line(9).broken_at(5).create()
}

fn configure(repo: &Repo, settings: &[(&str, &str)]) {
    for (key, value) in settings {
        repo.git(&["config", key, value]);
    }
}

#[test]
fn no_filter_changes_a_carried_file() {
    for place in ["--worktree", "--worktree=false"] {
        let repo = repo();
        repo.write("new.txt", "lower\n");
        repo.write("../new.txt", "lower\n");
        repo.write(".git/info/attributes", "new.txt filter=upper\n");
        configure(
            &repo,
            &[
                ("core.autocrlf", "true"),
                ("filter.upper.smudge", "tr a-z A-Z"),
            ],
        );
        // The edit makes the next round of a commit check the file out again.
        let test =
            format!(r#"cmp new.txt "$OUTSIDE/new.txt" || exit 200; echo >> new.txt; {TEST}"#);
        repo.bisect(&test, &["--carry", "new.txt", place]).found(5);
    }
}

#[test]
fn what_the_index_refers_to_survives_pruning() {
    let repo = repo();
    configure(
        &repo,
        &[
            ("core.splitIndex", "true"),
            ("splitIndex.sharedIndexExpire", "now"),
        ],
    );
    repo.write("new", "staged\n");
    repo.git(&["add", "new"]);
    repo.git(&["write-tree"]);
    repo.write("new", "edited since\n");
    let build = "git update-index --split-index && git gc -q --prune=now";
    repo.bisect(TEST, &["--carry", "new", "--build", build])
        .found(5);
    assert_eq!(repo.git(&["show", ":new"]), "staged");
    repo.git(&["fsck"]);
}

#[test]
fn directories_get_their_modes_back() {
    let repo = History::line(9)
        .broken_at(5)
        .since(7, |tree| tree.put("private/shared/key", ""))
        .create();
    let modes = [("private", 0o700), ("private/shared", 0o775)];
    for (dir, mode) in modes {
        std::fs::set_permissions(repo.root.join(dir), PermissionsExt::from_mode(mode)).unwrap();
    }
    repo.bisect(TEST, &[]).found(5);
    for (dir, mode) in modes {
        assert_eq!(
            repo.root.join(dir).metadata().unwrap().permissions().mode() & 0o777,
            mode
        );
    }
}

#[test]
fn a_tag_named_head_is_not_head() {
    let repo = repo();
    repo.git(&["update-ref", "refs/tags/HEAD", &repo.commits[2]]);
    repo.bisect(TEST, &[]).found(5);
    assert_eq!(repo.git(&["symbolic-ref", "HEAD"]), "refs/heads/main");
}

/// Other systems refuse such names.
#[cfg(target_os = "linux")]
#[test]
fn names_need_not_be_utf_8() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let name = OsStr::from_bytes(b"caf\xe9");
    let original = repo();
    std::fs::rename(&original.root, original.outside.join(name)).unwrap();
    let repo = original.twin(name);
    assert!(
        repo.command("git")
            .args(["checkout", "-qb"])
            .arg(name)
            .status()
            .unwrap()
            .success()
    );
    std::fs::write(repo.root.join(name), TEST).unwrap();
    let head = std::fs::read(repo.root.join(".git/HEAD")).unwrap();
    let before = repo.state();
    let search = |more: &[&str]| {
        let mut driver = repo.driver(&[
            "--json",
            "HEAD~8",
            "--teardown=:",
            "--report=../r.html",
            "--carry",
        ]);
        driver
            .arg(name)
            .args(more)
            .stdout(std::process::Stdio::piped());
        repo.finish(driver.spawn().unwrap())
    };
    let killed = r#"mkdir "$OUTSIDE/once" && kill -9 $PPID; sh caf?"#;
    assert_eq!(search(&["--cmd", killed]).status, None);
    repo.run_unchecked(&["--json", "--resume"]).found(5);
    search(&["--cmd", "sh caf?", "--jobs=2", "--launcher=env"]).found(5);
    repo.assert_state(&before);
    assert_eq!(std::fs::read(repo.root.join(".git/HEAD")).unwrap(), head);
}

#[test]
fn no_hook_runs_and_git_lfs_could_write_none() {
    let repo = repo();
    let hook = r#"echo ran >> "$OUTSIDE/hooks"; :"#;
    for event in [
        "post-checkout",
        "post-index-change",
        "reference-transaction",
    ] {
        repo.write(
            &format!(".git/hooks/{event}"),
            &format!("#!/bin/sh\n{hook}\n"),
        );
        repo.git(&["config", "--add", "hook.tally.event", event]);
    }
    // Git-lfs installs its hooks whenever it runs as a filter.
    let smudge = r#"mkdir -p "$(git config core.hooksPath)" && echo made >> "$OUTSIDE/hooks"; cat"#;
    repo.write(".git/info/attributes", "number filter=lfs\n");
    configure(
        &repo,
        &[("hook.tally.command", hook), ("filter.lfs.smudge", smudge)],
    );
    repo.bisect(TEST, &["--no-hooks"]).found(5);
    // Without that file, `git bisect` is used.
    std::fs::remove_file(repo.root.join(".git/hooks/reference-transaction")).unwrap();
    repo.bisect(TEST, &["--worktree", "--no-hooks"]).found(5);
    assert_eq!(repo.tally("hooks"), [""; 0]);
}

#[test]
fn settings_for_diffs_and_paths_break_no_step_and_the_config_stays() {
    let repo = repo();
    configure(
        &repo,
        &[
            ("apply.whitespace", "error"),
            ("worktree.useRelativePaths", "true"),
        ],
    );
    repo.write(
        "../p.patch",
        "--- /dev/null\n+++ b/mended\n@@ -0,0 +1 @@\n+yes \n",
    );
    repo.write("new", "");
    let config = repo.read(".git/config");
    let flags = [
        "--patch=../p.patch",
        "--build=test -e mended",
        "--carry=new",
        "--explain",
        "--worktree",
        "--",
        "st*",
    ];
    for variable in [
        "GIT_ICASE_PATHSPECS",
        "GIT_LITERAL_PATHSPECS",
        "GIT_GLOB_PATHSPECS",
    ] {
        let repo = repo
            .with_env(variable, "1")
            .with_env("GIT_CONFIG_PARAMETERS", "'diff.orderfile=missing'");
        let run = repo.bisect(TEST, &flags).found(5);
        assert_eq!(run.json["explanation"]["hunks"][0]["path"], "status");
    }
    assert_eq!(repo.read(".git/config"), config);
}

#[test]
fn a_submodule_is_as_safe_as_its_superproject() {
    let library = repo();
    let repo = History::line(9)
        .with(|number, tree| {
            tree.put("lib", format!("submodule:{}", library.commits[number]));
            tree.put(
                ".gitmodules",
                format!(
                    "[submodule \"lib\"]\npath = lib\nurl = {}\n",
                    library.root.display()
                ),
            );
        })
        .create();
    repo.git(&["submodule", "update", "--init", "-q"]);
    repo.git(&[
        "config",
        "--global",
        "safe.directory",
        repo.root.to_str().unwrap(),
    ]);
    let foreign = repo.with_env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    for place in ["--worktree", "--worktree=false"] {
        foreign
            .bisect(&format!("cd lib && {TEST}"), &[place])
            .found(5);
    }
}

#[test]
fn a_bare_repository_needs_no_commit_at_head() {
    let repo = repo();
    repo.git(&["clone", "-q", "--bare", ".", "../bare.git"]);
    let bare = repo.twin("bare.git");
    bare.git(&["symbolic-ref", "HEAD", "refs/heads/unborn"]);
    bare.bisect(
        "git show $BISECT_COMMIT:status | grep -q works",
        &["--bad=main"],
    )
    .found(5);
    bare.bisect(TEST, &["--bad=main", "--worktree"]).found(5);
    bare.bisect(TEST, &[]).ended(2, "bad-revision");
}

#[test]
fn a_pick_carries_other_edits_along_when_it_renames() {
    for (last_line, build) in [("old", "test -e new.c"), ("mended", "grep -q mended new.c")] {
        let middle = "the same\n".repeat(20);
        let history = History::line(9).broken_at(5).with(|number, tree| {
            tree.put("number", "");
            match number {
                8 => tree.put("new.c", format!("7\n{middle}{last_line}\n")),
                _ => tree.put("old.c", format!("{number}\n{middle}old\n")),
            }
        });
        let build = format!("{build} && test ! -e old.c");
        let test = "test $(head -n 1 new.c) -lt 3";
        history
            .create()
            .bisect(test, &["--pick=main", "--build", &build])
            .found(3);
    }
}

#[test]
fn a_script_beside_the_tree_is_named_in_full() {
    let repo = repo();
    let script = repo.write("../t.sh", &format!("#!/bin/sh\n{TEST}\n"));
    let hint = format!("write {} instead", script.display());
    repo.bisect("../t.sh", &["--worktree"])
        .ended(2, "bad-endpoint")
        .says(&hint);
    repo.run(&["--cmd", "sh ../t.sh", "--jobs=2"]).says(&hint);
    repo.bisect(script.to_str().unwrap(), &["--worktree"])
        .found(5);
}

#[cfg(target_os = "linux")]
#[test]
fn a_result_that_cannot_be_written_is_an_error() {
    let repo = repo();
    for args in [&["HEAD~8", "--cmd", TEST][..], &["--completions", "bash"]] {
        let output = repo
            .driver(args)
            .stdout(std::fs::File::create("/dev/full").unwrap())
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write the result"));
    }
    repo.run(&["--json", "--resume"]).found(5);
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_system_without_locks_still_keeps_a_second_run_out() {
    if !crate::support::has_tool("cc") {
        return;
    }
    let repo = repo();
    repo.write(
        "../flock.c",
        "#include <errno.h>\nint flock(int file, int how) { errno = ENOSYS; return -1; }\n",
    );
    let mut compile = repo.command("cc");
    assert!(
        compile
            .args(["-shared", "-fPIC", "-o", "../flock.so", "../flock.c"])
            .status()
            .unwrap()
            .success()
    );
    let repo = repo.with_env("LD_PRELOAD", repo.outside.join("flock.so"));
    let test = format!(r#"mkdir "$OUTSIDE/once" && echo x > "$OUTSIDE/up" && sleep 60; {TEST}"#);
    let mut first = repo.start(&["--json", "HEAD~8", "--cmd", &test]);
    repo.wait_for("up");
    repo.run_unchecked(&["--json", "--restore"])
        .ended(2, "locked")
        .says("lock-owner");
    first.kill().unwrap();
    first.wait().unwrap();
    repo.run_unchecked(&["--json", "--resume"]).found(5);
    assert!(!repo.root.join(".git/bisect-driver/lock-owner").exists());
}
