//! The user's ignored files, stashes and HEAD survive whatever the commands do.

use std::os::unix::fs::{MetadataExt, PermissionsExt};

use crate::support::{History, Repo, Run, TEST, except};

fn ignoring(rules: &'static str) -> Repo {
    let history = History::line(12).broken_at(7);
    history
        .with(|_, tree| tree.put(".gitignore", rules))
        .create()
}

/// For a search during which files or refs change on purpose.
fn search(repo: &Repo, test: &str, more: &[&str]) -> Run {
    let args = ["--json", "--good", &repo.commits[0], "--cmd", test];
    repo.run_unchecked(&[&args, more].concat())
}

#[test]
fn deleted_files_come_back_at_any_size_and_number() {
    for flags in [&[][..], &["--no-checkout"]] {
        let repo = ignoring("data\nlarge\n*.obj\nnode_modules");
        repo.write("large", &"x".repeat(9 << 20));
        repo.write("teapot.obj", "v 0 0 0");
        (0..150).for_each(|number| drop(repo.write(&format!("data/deep/{number}"), "mine")));
        std::fs::create_dir(repo.root.join("data/empty")).unwrap();
        std::os::unix::fs::symlink("deep/1", repo.root.join("data/link")).unwrap();
        std::fs::set_permissions(
            repo.root.join("data/deep"),
            PermissionsExt::from_mode(0o750),
        )
        .unwrap();
        let before = repo.state();
        repo.write("node_modules/a/index.js", "");
        let test = r#"git clean -fdxq; git show "$BISECT_COMMIT:status" | grep -q works"#;
        search(&repo, test, flags)
            .found(7)
            .says("not from being overwritten: large")
            .says("have been put back: data, large")
            .says("install them again: node_modules");
        repo.assert_state(&before);
    }
}

#[test]
fn changed_files_stay_and_the_printed_command_brings_the_old_content_back() {
    let repo = ignoring("*.db");
    for name in ["it's.db", "replaced.db", "touched.db", "untouched.db"] {
        repo.write(name, "old");
    }
    let test = except(
        "5",
        "echo new > it\\'s.db; rm replaced.db; echo new > replaced.db; touch touched.db",
    );
    let run = search(&repo, &test, &[])
        .found(7)
        .says("during the search: it's.db, replaced.db.");
    assert_eq!(
        [repo.read("it's.db"), repo.read("replaced.db")],
        ["new\n"; 2]
    );
    assert_eq!(repo.kept("replaced.db"), ["old"]);
    let command = run
        .stderr
        .lines()
        .find(|line| line.starts_with("  sh "))
        .unwrap();
    assert!(
        repo.command("sh")
            .args(["-c", command])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(
        [repo.read("it's.db"), repo.read("replaced.db")],
        ["old", "new\n"]
    );
    let kept = repo.root.join(".git/bisect-driver/runs/001/kept");
    assert_eq!(kept.metadata().unwrap().mode() & 0o77, 0);
}

#[test]
fn compiled_output_gets_one_line_and_new_output_none() {
    let repo = ignoring("*.o\napp");
    let build = r"for file in app a.o b.o c.o; do rm -f $file; printf '\177ELF%s' $(cat number status) > $file; done";
    assert!(
        repo.bisect(TEST, &["--build", build])
            .found(7)
            .warnings()
            .is_empty()
    );
    assert!(
        repo.command("sh")
            .args(["-c", build])
            .status()
            .unwrap()
            .success()
    );
    // With confirmation, the user's commit would be built again at the end.
    let run = search(&repo, TEST, &["--build", build, "--confirm", "0"]).found(7);
    assert_eq!(
        run.json["warnings"][0]["message"],
        "your build output (app and 3 more) was built from another commit, so build again"
    );
    assert_eq!(run.warnings().len(), 1);
}

#[test]
fn what_a_database_or_a_repository_deletes_stays_deleted() {
    let repo = ignoring("dev.db*\n.jj");
    for name in ["dev.db", "dev.db-wal", ".jj/repo/heads/old"] {
        repo.write(name, "old");
    }
    let test = format!("rm -f dev.db-wal .jj/repo/heads/old; date > .jj/repo/heads/new; {TEST}");
    let run = search(&repo, &test, &[]).found(7);
    assert!(run.warnings().is_empty() && !run.stderr.contains("worktree"));
    let exists = |name| repo.root.join(name).exists();
    assert_eq!(
        ["dev.db-wal", ".jj/repo/heads/old", ".jj/repo/heads/new"].map(exists),
        [false, false, true]
    );
}

#[test]
fn a_file_that_a_commit_replaced_comes_back_with_a_new_time_and_no_warning() {
    let history = History::line(12).broken_at(7).with(|number, tree| {
        tree.put(
            if number < 9 { "config.h" } else { ".gitignore" },
            "config.h",
        );
    });
    let repo = history.create();
    let config = repo.write("config.h", &"x".repeat(9 << 20));
    let long_ago = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1000);
    std::fs::File::open(&config)
        .unwrap()
        .set_modified(long_ago)
        .unwrap();
    let run = repo
        .bisect(
            &format!(r#"test -f .gitignore || touch "$OUTSIDE/built"; {TEST}"#),
            &[],
        )
        .found(7);
    assert!(run.warnings().is_empty());
    let modified = |file: std::path::PathBuf| file.metadata().unwrap().modified().unwrap();
    assert!(modified(config) >= modified(repo.outside.join("built")));
}

#[test]
fn a_save_in_the_middle_of_a_checkout_is_kept() {
    for moment in ["read-tree", "checkout-index"] {
        let save = format!(
            r#"case "$*" in *{moment}*) test -e "$OUTSIDE/tested" && mkdir "$OUTSIDE/saved" 2> /dev/null && echo saved > number; esac"#
        );
        let repo = ignoring("").with_git_shim(&save);
        let test = format!(
            r#"test $(cat number) = 0 && touch "$OUTSIDE/tested"; grep -q saved number && exit 200; {TEST}"#
        );
        repo.bisect(&test, &[]).found(7).warned("files-kept");
        assert_eq!(repo.kept("number"), ["saved\n"], "{moment}");
    }
}

#[test]
fn a_commit_with_a_name_that_git_refuses_is_untestable() {
    let history = History::line(12).broken_at(9).with(|number, tree| {
        tree.put_if((3..7).contains(&number), "git~1", "x");
    });
    for flags in [&[][..], &["--worktree"]] {
        let run = history
            .create()
            .bisect(TEST, flags)
            .found(9)
            .says("checkout failed");
        assert!(run.warnings().is_empty());
    }
}

#[test]
fn a_stash_that_a_script_drops_gets_a_ref() {
    for flags in [&[][..], &["--worktree"]] {
        let repo = ignoring("");
        repo.write("number", "last week's work");
        repo.git(&["stash", "-q"]);
        let stash = repo.git(&["rev-parse", "stash"]);
        search(&repo, &except("5", "git stash drop"), flags)
            .found(7)
            .says("git stash apply refs/kept");
        assert!(
            repo.git(&["for-each-ref", "refs/kept-by-bisect-driver"])
                .starts_with(&stash)
        );
    }
}

#[test]
fn without_a_checkout_head_comes_back_from_where_the_script_put_it() {
    let repo = ignoring("");
    let test = |command| format!(r#"git {command} -q "$BISECT_COMMIT"; {TEST}"#);
    repo.bisect(&test("checkout"), &["--no-checkout"]).found(7);
    search(&repo, &test("reset --hard"), &["--no-checkout"])
        .found(7)
        .warned("branch-moved");
    assert!(
        repo.git(&["for-each-ref", "refs/kept-by-bisect-driver"])
            .starts_with(&repo.commits[11])
    );
}
