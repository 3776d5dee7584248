//! Picks, patches, replacements and carried files.

use crate::support::{History, Repo, TEST};

const BUILD: &str = "grep -q modern tool*";

/// Commits 3 to 9 do not build, and 10 mends them. The file has moved and changed in between.
fn repo() -> Repo {
    let history = History::line(12).broken_at(6).with(|number, tree| {
        let heading = number.min(9);
        let flavour = if (3..10).contains(&number) {
            "ancient"
        } else {
            "modern"
        };
        tree.put(
            if number < 6 { "tools" } else { "toolchain" },
            format!("{heading}\none\ntwo\nthree\nfour\n{flavour}\n"),
        );
        tree.put_if(number == 10, "number", "9\n");
    });
    history.create()
}

fn with_recipe(repo: &Repo, text: &str) -> crate::support::Run {
    repo.bisect(
        TEST,
        &[
            "--build",
            BUILD,
            "--recipe",
            repo.write("../hunt.toml", text).to_str().unwrap(),
        ],
    )
}

#[test]
fn a_pick_merges_follows_renames_and_makes_no_commit() {
    let repo = repo();
    repo.write("../.gitconfig", "[user]\nuseConfigOnly = true\n");
    let run = repo
        .bisect(
            TEST,
            &["--build", BUILD, "--pick", "HEAD~", "--confirm", "0"],
        )
        .found(6)
        .says("[fixup pick");
    assert!(run.warnings().is_empty() && !repo.git(&["fsck", "--no-reflogs"]).contains("commit"));
}

#[test]
fn a_patch_may_be_uncommitted_and_saved_on_windows() {
    let repo = repo();
    let patch = repo.git(&["diff", "HEAD~2", "HEAD~"]) + "\n";
    repo.write(
        "a.patch",
        &format!("\u{feff}{}", patch.replace('\n', "\r\n")),
    );
    repo.write("sub/b.patch", &patch.replace("toolchain", "tools"));
    repo.standing_in("sub")
        .bisect(
            TEST,
            &[
                "--dir",
                "..",
                "--build",
                BUILD,
                "--patch",
                "../a.patch",
                "--patch",
                "b.patch",
            ],
        )
        .found(6);
}

#[test]
fn a_fixup_cannot_leave_the_tree() {
    let repo = repo();
    for path in ["../escape", ".git/config"] {
        repo.write(
            "../a.patch",
            &format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n"),
        );
        repo.bisect(TEST, &["--patch", "../a.patch"])
            .ended(2, "bad-fixup");
        with_recipe(
            &repo,
            &format!("[[fixup]]\nreplace = {{ path = '{path}', old = 'a', new = 'b' }}"),
        )
        .ended(2, "usage");
    }
    repo.bisect(TEST, &["--patch", "status"])
        .ended(2, "bad-fixup");
}

#[test]
fn a_required_fixup_must_apply_and_an_idle_one_is_reported() {
    let replace = "[[fixup]]\nreplace = { path = 'toolchain', old = 'ancient', new = 'modern' }\n";
    let run =
        with_recipe(&repo(), &format!("{replace}when = 'HEAD~9..HEAD~2'")).says("does not apply");
    assert_eq!(
        run.ended(1, "only-untestable").candidates()[..4],
        [3, 4, 5, 6]
    );
    with_recipe(&repo(), &replace.replace("ancient", "absent")).warned("fixup-unused");
}

#[test]
fn a_failure_that_follows_a_fixup_is_not_blamed_on_a_commit() {
    let repo = History::line(12)
        .broken_at(10)
        .with(|_, tree| tree.put("tools", "modern"))
        .create();
    for (old, new, when, culprit) in [
        ("works", "broken", "HEAD~8..HEAD~2", 10),
        ("broken", "works", "HEAD~5..HEAD~", 11),
    ] {
        let recipe = format!(
            "[[fixup]]\nreplace = {{ path = 'status', old = '{old}', new = '{new}' }}\nwhen = \
             '{when}'"
        );
        assert!(
            with_recipe(&repo, &recipe)
                .ended(1, "overlay-boundary")
                .candidates()
                .contains(&culprit)
        );
    }
}

#[test]
fn recipe_mistakes_are_named_by_line() {
    let repo = repo();
    with_recipe(&repo, "\u{feff}# a\r\nfirst_parent = true\r\n")
        .ended(2, "bad-recipe")
        .says("hunt.toml:2")
        .says("`first-parent`");
    with_recipe(&repo, "[[fixup]]\n\npik = 'HEAD'")
        .ended(2, "bad-recipe")
        .says("hunt.toml:3")
        .says("`pick`");
    with_recipe(&repo, "\nconfirm = 'twice'")
        .ended(2, "bad-recipe")
        .says("hunt.toml:2");
    with_recipe(&repo, "[[fixup]]\nwhen = 'HEAD'")
        .ended(2, "bad-recipe")
        .says("exactly one");
}

#[test]
fn flags_replace_keys_and_a_resumed_run_rereads_the_recipe() {
    let repo = repo();
    with_recipe(
        &repo,
        "cmd = 'true'\nbuild = ['true']\nmax-runs = 2\ntimeout = 60",
    )
    .ended(1, "limit-reached");
    repo.write("../hunt.toml", "pick = 'HEAD~'");
    repo.run(&["--resume"]).found(6).says("[fixup pick");
}

/// The test in `t/` is staged in part, edited again, and joined by a new file; one old file is
/// deleted.
fn with_new_test() -> Repo {
    let history = History::line(17).broken_at(6).with(|_, tree| {
        ["t/run", "t/old"]
            .iter()
            .for_each(|path| tree.put(path, "true"))
    });
    let repo = history.create();
    repo.write("t/run", "staged");
    repo.git(&["add", "t/run"]);
    repo.write(
        "t/run",
        "test ! -e t/old || exit 200; t/new; s=$?; echo edited >> t/new; exit $s\n",
    );
    repo.write("t/new", &format!("#!/bin/sh\n{TEST}\n"));
    std::fs::remove_file(repo.root.join("t/old")).unwrap();
    repo
}

#[test]
fn a_carried_directory_replaces_the_old_one() {
    let repo = with_new_test();
    repo.bisect("sh t/run", &["--carry", "t"]).found(6);
    repo.bisect("sh t/run", &["--carry", "t", "--worktree"])
        .found(6);
    repo.bisect("sh t/run", &["--carry", "t/run"])
        .ended(2, "dirty-tree")
        .says("t/new");
    repo.bisect("sh t/run", &["--carry", "typo"])
        .ended(2, "usage");
}

#[cfg(unix)]
#[test]
fn carried_files_survive_a_kill() {
    let repo = with_new_test();
    let before = repo.state();
    crate::faults::kill_midway(&repo, &["--carry", "t"]);
    repo.run_unchecked(&["--restore"]);
    repo.assert_state(&before);
}

#[test]
fn a_carried_file_replaces_one_that_differs_only_in_case() {
    let history = History::line(6)
        .broken_at(4)
        .with(|number, tree| tree.put_if(number < 3, "repro.sh", "exit 1"));
    let repo = history.create();
    repo.git(&["config", "core.ignoreCase", "true"]);
    repo.write("Repro.sh", TEST);
    repo.bisect(
        "ls | grep -qx repro.sh && exit 200; sh Repro.sh",
        &["--carry", "Repro.sh"],
    )
    .found(4);
}
