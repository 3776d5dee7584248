//! Histories and leftovers that lead plain `git bisect run` to the wrong commit.

use crate::support::{History, Repo, TEST, except, has_tool};

#[test]
fn a_shallow_range_is_refused() {
    let repo = History::line(9).broken_at(3).create();
    repo.git(&["tag", "old", &repo.commits[0]]);
    repo.git(&["clone", "-q", "--depth=3", "--no-local", ".", "../shallow"]);
    let shallow = repo.twin("shallow");
    shallow
        .bisect(TEST, &[])
        .ended(2, "bad-revision")
        .says("--unshallow");
    shallow.git(&["fetch", "-q", "--depth=1", "origin", "tag", "old"]);
    shallow
        .bisect(TEST, &[])
        .ended(2, "shallow-history")
        .says("--unshallow");
    shallow
        .run(&["--json", "--good", "HEAD~2", "--cmd", "grep -q 6 number"])
        .found(7);
}

#[test]
fn a_sparse_checkout_works_until_the_code_leaves_it() {
    let sparse = |moved_at| {
        let history = History::line(12).broken_at(9).with(|number, tree| {
            tree.put(
                if number >= moved_at {
                    "far/part"
                } else {
                    "near/part"
                },
                "",
            );
            tree.put("far/other", number);
            tree.put_if(number >= 9, "far/release-note", "");
        });
        let repo = history.create();
        repo.git(&["sparse-checkout", "init", "--cone"]);
        repo.git(&["sparse-checkout", "set", "near"]);
        repo
    };
    sparse(12)
        .bisect(&format!("test -e far -a -d .git && exit 200; {TEST}"), &[])
        .found(9);
    sparse(4)
        .bisect(&format!("test -e near/part -o -e far/part && {TEST}"), &[])
        .ended(1, "sparse-checkout")
        .says("far/part");
}

/// Commit 1 has the bug, and the good commit 2 fixes it. Two branches fork in between, and lose the
/// bug when they are merged in 19 and 20. It comes back in 21.
fn two_old_branches() -> Repo {
    let parents = |number| match number {
        0 => vec![],
        3 | 11 => vec![1],
        19 => vec![2, 10],
        20 => vec![19, 18],
        _ => vec![number - 1],
    };
    let history = History::new((0..23).map(parents).collect()).with(|number, tree| {
        tree.put_if(![0, 2, 19, 20].contains(&number), "status", "broken\n");
    });
    history.create()
}

#[test]
fn branches_that_fork_before_a_fix_are_not_blamed() {
    let repo = two_old_branches();
    for jobs in ["1", "3"] {
        repo.run(&[
            "--json",
            "--good",
            &repo.commits[2],
            "--cmd",
            TEST,
            "-j",
            jobs,
        ])
        .found(21);
    }
}

#[test]
fn a_skipped_parent_proves_nothing() {
    let repo = two_old_branches();
    let skip = ["--skip", &repo.commits[1]];
    let run = repo.run(
        &[
            &["--json", "--good", &repo.commits[2], "--cmd", TEST],
            &skip[..],
        ]
        .concat(),
    );
    let run = run.ended(1, "only-untestable");
    assert!(run.candidates().contains(&21), "{:?}", run.candidates());
}

#[test]
fn a_test_that_uses_up_its_build_gets_a_new_one() {
    let repo = History::line(16).broken_at(11).create();
    let build = ["--build", r#"touch "$OUTSIDE/fixture""#];
    repo.bisect(
        &format!(r#"rm "$OUTSIDE/fixture" 2> /dev/null && {TEST}"#),
        &build,
    )
    .found(11);
}

#[test]
fn imported_history_is_set_aside() {
    let mut parents = vec![vec![], vec![0], vec![]];
    parents.extend((3..20).map(|number| vec![number - 1]));
    parents.extend([vec![1, 19], vec![20], vec![21]]);
    for culprit in [20, 22] {
        let foreign = History::new(parents.clone())
            .with(|number, tree| tree.put_if((2..20).contains(&number), "status", ""));
        let repo = foreign.broken_at(culprit).create();
        let run = repo
            .bisect(TEST, &[])
            .found(culprit)
            .warned("imported-history");
        repo.git(&["bisect", "replay", run.json["bisect_log"].as_str().unwrap()]);
        assert_eq!(
            repo.git(&["rev-parse", "refs/bisect/bad"]),
            repo.commits[culprit]
        );
    }
}

#[test]
fn a_missing_directory_is_untestable() {
    let repo = History::line(16)
        .broken_at(12)
        .with(|number, tree| tree.put_if(!(4..10).contains(&number), "a/b", ""))
        .create();
    repo.standing_in("a")
        .bisect("grep -q works ../st?tus", &[])
        .found(12)
        .says("has no directory a");
}

#[test]
fn a_different_failure_is_no_answer() {
    let repo = History::line(16).broken_at(12).create();
    repo.bisect(&except("[3-8]", "exit 2"), &[])
        .found(12)
        .warned("different-failure");
    let run = repo
        .bisect(&except("12|13", "exit 2"), &[])
        .ended(1, "only-untestable")
        .says("--bad-if");
    assert_eq!(
        run.says("with the other failure is").candidates(),
        [12, 13, 14]
    );
    repo.bisect(&except("12|13", "exit 2"), &["--any-failure"])
        .found(12);
    repo.bisect(&except("12|13", "exit 2"), &["--trust-endpoints"])
        .found(12);
}

#[test]
fn python_never_runs_another_commits_bytecode() {
    if !has_tool("python3") {
        return;
    }
    let history = History::line(16).with(|number, tree| {
        tree.put(".gitignore", "__pycache__\n");
        tree.put("library.py", "");
        tree.put("code_.py", format!("NUMBER = '{number:02}'\n"));
    });
    let repo = history.create();
    let check = "import library, code_; n = int(open('number').read()); exit(200 if \
        int(code_.NUMBER) != n else n > 10)";
    let python = || {
        repo.command("python3")
            .args(["-c", check])
            .status()
            .unwrap()
            .code()
    };
    let cache_time = || {
        let caches = std::fs::read_dir(repo.root.join("__pycache__"))
            .unwrap()
            .flatten();
        let library =
            caches.filter(|file| file.file_name().to_string_lossy().starts_with("library"));
        library
            .map(|file| file.metadata().unwrap().modified().unwrap())
            .collect::<Vec<_>>()
    };
    python();
    let compiled = cache_time();
    repo.bisect(&format!("python3 -c \"{check}\""), &[])
        .found(11);
    assert_eq!((python(), cache_time()), (Some(1), compiled));
}
