//! Whatever the commands do, and whatever old commits hold, the user's files survive.

use crate::support::{History, Repo, TEST, except};

fn line() -> History {
    History::line(12).broken_at(7)
}

#[test]
fn edits_reach_no_other_probe_and_are_kept_like_new_files() {
    let repo = line()
        .with(|number, tree| tree.put_if(number > 8, "made", "tracked"))
        .create();
    let test = format!(
        "grep -q typed status && exit 200; {TEST}; s=$?; \
                        echo typed >> status; echo mine > notes; echo x > made; exit $s"
    );
    repo.bisect(&test, &[]).found(7).warned("files-kept");
    assert_eq!(repo.kept("notes"), ["mine\n"]);
    assert!(repo.kept("edits.patch")[0].contains("+typed"));
}

#[test]
fn a_commit_made_during_the_run_gets_a_ref() {
    let repo = line().create();
    let test = except("5", "echo new > file; git add file; git commit -qm mine");
    repo.run_unchecked(&["--json", "--good", "HEAD~11", "--cmd", &test])
        .found(7)
        .warned("commit-kept");
    assert_eq!(
        repo.git(&[
            "log",
            "-1",
            "--format=%s",
            "--glob=refs/kept-by-bisect-driver/*"
        ]),
        "mine"
    );
    assert_eq!(repo.git(&["status", "--porcelain", "--branch"]), "## main");
}

#[test]
fn ignored_files_give_way_to_old_commits_and_come_back() {
    let history = line().with(|number, tree| {
        if number < 6 {
            ["env", "data", "cache/deep/file"]
                .iter()
                .for_each(|path| tree.put(path, "old"));
        } else {
            tree.put(".gitignore", "env\ndata/\ncache\nvenv/\n");
        }
    });
    let repo = history.create();
    ["env", "data/only copy", "cache", "venv/tool"]
        .iter()
        .for_each(|path| drop(repo.write(path, "mine")));
    let run = repo
        .bisect(&format!("test -f venv/tool || exit 200; {TEST}"), &[])
        .found(7);
    assert!(run.warnings().is_empty());
}

#[test]
fn build_output_that_only_today_ignores_stays() {
    let repo = line()
        .with(|number, tree| tree.put_if(number == 11, ".gitignore", "out/\n*.o\n"))
        .create();
    let build = r#"test -d out -a -f a.o || echo cold >> "$OUTSIDE/cold"; mkdir -p out; touch out/cache a.o"#;
    let run = repo
        .bisect(TEST, &["--build", build, "--incremental"])
        .found(7);
    assert!(run.warnings().is_empty());
    assert_eq!(repo.tally("cold").len(), 1);
}

#[test]
fn edits_that_status_hides_are_refused_by_name() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let repo = line().create();
        repo.git(&["update-index", flag, "number"]);
        repo.bisect(TEST, &[]).found(7);
        repo.write("number", "my setting");
        repo.bisect(TEST, &[])
            .ended(2, "dirty-tree")
            .says("number")
            .says("--worktree");
    }
}

#[test]
fn hooks_line_endings_and_failing_filters_do_not_stop_the_search() {
    let history = line().with(|number, tree| {
        tree.put(".gitattributes", "*.txt text eol=lf\n*.bin filter=big\n");
        tree.put("dos.txt", format!("{number}\r\n"));
        tree.put("asset.bin", format!("{number}\n"));
    });
    let repo = history.create();
    for hook in ["post-checkout", "post-index-change"] {
        repo.write(
            &format!(".git/hooks/{hook}"),
            "#!/bin/sh\ntest -z \"$BISECT_DRIVER_TAG\" || echo x >> \"$OUTSIDE/hooks\"\n",
        );
    }
    for (key, value) in [
        ("clean", "cat"),
        ("smudge", "read n; test $n != 5 && echo $n"),
        ("required", "true"),
    ] {
        repo.git(&["config", &format!("filter.big.{key}"), value]);
    }
    repo.bisect(&format!("touch dos.txt; {TEST}"), &["--no-hooks"])
        .found(7)
        .says("checkout failed");
    assert!(repo.tally("hooks").is_empty());
}

#[test]
fn a_partial_clone_that_cannot_fetch_is_restored() {
    let repo = line().create();
    repo.git(&["config", "uploadpack.allowFilter", "true"]);
    repo.git(&[
        "clone",
        "-q",
        "--filter=blob:none",
        "--no-local",
        ".",
        "../partial",
    ]);
    let partial = repo.twin("partial");
    partial.git(&["config", "remote.origin.url", "/no/such/place"]);
    partial
        .bisect(TEST, &[])
        .ended(2, "bad-endpoint")
        .says("checkout failed");
    partial.git(&["config", "remote.origin.url", repo.root.to_str().unwrap()]);
    partial.bisect(TEST, &[]).found(7);
}

#[test]
fn a_fixture_cannot_reach_the_repository() {
    let repo = line().create();
    let hooked = repo
        .with_env("GIT_DIR", repo.root.join(".git"))
        .with_env("GIT_INDEX_FILE", repo.root.join(".git/index"));
    let fixture = r#"(cd "$BISECT_TMP" && git init -q && git config user.name Fixture && touch a && git add a)"#;
    assert!(
        hooked
            .bisect(&format!("{fixture}; {TEST}"), &[])
            .found(7)
            .warnings()
            .is_empty()
    );
    assert_eq!(repo.git(&["config", "user.name"]), "Tests");
}

/// `lib` breaks at its commit 7, and commit `n` of the parent has it at `n`, in the place that
/// `place` gives.
pub fn with_submodule(place: impl Fn(usize) -> Option<&'static str>) -> (Repo, Repo) {
    let lib = line().create();
    let history = History::line(12).with(|number, tree| {
        if let Some(path) = place(number) {
            tree.put(
                ".gitmodules",
                format!(
                    "[submodule \"lib\"]\npath = {path}\nurl = {}\n",
                    lib.root.display()
                ),
            );
            tree.put(path, format!("submodule:{}", lib.commits[number]));
        } else {
            tree.put("lib/status", if number < 7 { "works" } else { "broken" });
        }
    });
    let repo = history.create();
    repo.git(&["submodule", "update", "-q", "--init"]);
    (repo, lib)
}

#[test]
fn a_submodule_that_has_moved_is_fetched_from_its_old_url() {
    let old = History::line(3)
        .broken_at(2)
        .with(|_, tree| tree.put("fork", ""))
        .create();
    let new = History::line(2).broken_at(0).create();
    let history = History::line(8).with(|number, tree| {
        let (lib, commit) = if number < 6 {
            (&old, number / 2)
        } else {
            (&new, 1)
        };
        tree.put(
            ".gitmodules",
            format!(
                "[submodule \"lib\"]\npath = lib\nurl = {}\n",
                lib.root.display()
            ),
        );
        tree.put("lib", format!("submodule:{}", lib.commits[commit]));
    });
    let repo = history.create();
    repo.git(&["submodule", "update", "-q", "--init"]);
    for flags in [&["--worktree"][..], &[]] {
        repo.bisect("grep -q works lib/status", flags).found(4);
    }
}

#[test]
fn a_submodule_follows_and_returns_to_its_branch() {
    let (repo, _lib) = with_submodule(|_| Some("lib"));
    repo.git(&["-C", "lib", "checkout", "-q", "-b", "topic"]);
    repo.bisect("cd lib; touch junk; grep -q works status", &[])
        .found(7);
    assert_eq!(
        repo.git(&["-C", "lib", "status", "--porcelain", "--branch"]),
        "## topic"
    );
}

#[test]
fn a_submodule_may_have_been_a_directory_or_elsewhere() {
    let (repo, _lib) = with_submodule(|number| match number {
        0..3 | 8 => None,
        3..8 => Some("old/place"),
        _ => Some("lib"),
    });
    repo.write(".git/modules/lib/info/exclude", "notes\n");
    repo.write("lib/notes", "mine");
    let run = repo
        .bisect("cat lib/status old/place/status | grep -q works", &[])
        .found(7);
    assert!(run.warnings().is_empty() && !repo.root.join("old").exists());
}

#[test]
fn a_submodule_that_the_user_left_empty_stays_empty() {
    let (repo, _lib) = with_submodule(|_| Some("lib"));
    repo.git(&["submodule", "deinit", "-q", "lib"]);
    repo.bisect(
        "test -e lib/status && exit 200; test $(cat number) -lt 4",
        &[],
    )
    .found(4);
}
