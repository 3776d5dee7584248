//! The driver is killed, or its surroundings fail.

use std::process::Stdio;

use crate::support::{History, Repo, TEST, eventually, except, is_alive};

/// Old commits need the place of the user's ignored file.
fn repo() -> Repo {
    let history = History::line(17).broken_at(11).with(|number, tree| {
        tree.put(if number < 12 { "env" } else { ".gitignore" }, "env\n");
        tree.put(&format!("dir{}/file{}", number % 2, number % 3), number);
    });
    let repo = history.create();
    repo.write("env", "the only copy");
    repo
}

/// Kills the driver while it tests commit 8.
pub fn kill_midway(repo: &Repo, more: &[&str]) {
    let test = except(
        "8",
        r#"mkdir "$OUTSIDE/once" && { echo $$ > "$OUTSIDE/pid"; exec sleep 60; }"#,
    );
    let mut driver = repo.start(&[&["--json", "--good", "HEAD~16", "--cmd", &test], more].concat());
    let test = repo.wait_for("pid");
    repo.run_unchecked(&["--json", "--restore"])
        .ended(2, "locked");
    driver.kill().unwrap();
    driver.wait().unwrap();
    eventually("the test to be stopped", || !is_alive(&test));
}

#[test]
fn a_new_run_waits_for_the_restore() {
    let repo = repo();
    let before = repo.state();
    kill_midway(&repo, &["--teardown", r#"cat number >> "$OUTSIDE/down""#]);
    repo.write(".git/index.lock", "");
    repo.run_unchecked(&["--json", "--good", "HEAD~", "--cmd", TEST])
        .ended(2, "unrestored")
        .says("--resume");
    assert_eq!(
        repo.run_unchecked(&["--json", "--restore"]).json["outcome"],
        "restored"
    );
    repo.assert_state(&before);
    assert_eq!(repo.tally("down"), ["16", "0", "8"]);
}

#[test]
fn a_user_who_has_moved_on_stays_there() {
    let repo = repo();
    kill_midway(&repo, &[]);
    repo.git(&["checkout", "-q", "-f", "-b", "other", "main~2"]);
    repo.write("number", "new work");
    let open_editor = repo.write(".git/index.lock", "");
    assert_eq!(repo.run_unchecked(&["--restore"]).status, Some(0));
    assert_eq!(
        repo.git(&["status", "--porcelain", "--branch"]),
        "## other\n M number"
    );
    assert_eq!(
        [repo.read("env"), repo.git(&["for-each-ref", "refs/bisect"])],
        ["the only copy", ""]
    );
    assert!(open_editor.exists());
}

#[test]
fn a_git_that_dies_while_it_holds_head() {
    for first_or_last_move in ["update-ref", "symbolic-ref?-m"] {
        let repo = repo();
        let before = repo.state();
        let args = ["--json", "--good", &repo.commits[0], "--cmd", TEST];
        let die = format!(
            r#"case "$*" in *{first_or_last_move}*) touch .git/HEAD.lock; kill -KILL $PPID $$; esac"#
        );
        assert_eq!(repo.with_git_shim(&die).run_unchecked(&args).status, None);
        assert!(repo.root.join(".git/HEAD.lock").exists());
        repo.run_unchecked(&[&args[..], &["--resume"]].concat())
            .found(11);
        repo.assert_state(&before);
    }
}

#[test]
fn a_checkout_that_fails_while_an_ignored_file_is_aside() {
    let repo =
        repo().with_git_shim(r#"case "$*" in *checkout-index*) test -e env || exit 128; esac"#);
    repo.bisect(TEST, &[])
        .ended(2, "bad-endpoint")
        .says("checkout failed");
}

#[test]
fn a_copy_of_an_unrestored_repository_restores_itself_and_not_the_original() {
    let repo = repo();
    kill_midway(&repo, &[]);
    assert!(
        repo.command("cp")
            .args(["-a", ".", "../copy"])
            .status()
            .unwrap()
            .success()
    );
    let copy = repo.twin("copy");
    let unrestored = repo.git(&["rev-parse", "HEAD"]);
    assert_eq!(copy.run_unchecked(&["--restore"]).status, Some(0));
    assert_eq!(
        [
            copy.git(&["status", "--porcelain", "--branch"]),
            copy.read("env")
        ],
        ["## main", "the only copy"]
    );
    assert_eq!(repo.git(&["rev-parse", "HEAD"]), unrestored);
}

#[test]
fn a_list_of_moves_that_a_power_cut_has_spoiled() {
    for remains in [Some(""), Some("\0\0\0\0"), None] {
        let repo = repo();
        let before = repo.state();
        kill_midway(&repo, &[]);
        let moves = repo.write(
            ".git/bisect-driver/guard/tree/moves",
            remains.unwrap_or_default(),
        );
        if remains.is_none() {
            std::fs::remove_file(moves).unwrap();
        }
        repo.run_unchecked(&["--json", "--good", "HEAD~", "--cmd", TEST])
            .ended(2, "unrestored");
        assert_eq!(
            repo.run_unchecked(&["--json", "--restore"]).json["restored"],
            true
        );
        repo.assert_state(&before);
    }
}

#[test]
fn a_damaged_record_is_not_called_restored() {
    for file in ["record.json", "tree/home.json"] {
        let repo = repo();
        let before = repo.state();
        kill_midway(&repo, &[]);
        let path = format!(".git/bisect-driver/guard/{file}");
        let whole = repo.read(&path);
        let assert_unrestored = || {
            for args in [
                &["--restore"][..],
                &["--resume"],
                &["--good", "HEAD~", "--cmd", TEST],
            ] {
                let run = repo.run_unchecked(&[args, &["--json"]].concat()).says(file);
                assert!(
                    run.status != Some(0) && run.json["restored"] == false,
                    "{}",
                    run.stdout
                );
            }
        };
        let damaged = repo.write(&path, &whole[..20]);
        assert_unrestored();
        std::fs::remove_file(damaged).unwrap();
        assert_unrestored();
        repo.write(&path, &whole);
        repo.run_unchecked(&["--restore"]);
        repo.assert_state(&before);
    }
}

#[test]
fn each_git_call_of_a_restore_fails_in_turn() {
    for failing in 1.. {
        let repo = repo();
        let before = repo.state();
        kill_midway(&repo, &[]);
        let fail = format!(
            r#"echo >> "$OUTSIDE/calls"; test $(wc -l < "$OUTSIDE/calls") = {failing} && exit 128"#
        );
        let run = repo
            .with_git_shim(&fail)
            .run_unchecked(&["--json", "--restore"]);
        assert_eq!(
            run.status == Some(0),
            run.json["restored"] == true,
            "{}",
            run.stdout
        );
        if run.status != Some(0) {
            run.says("128");
            repo.run_unchecked(&["--restore"]);
        }
        repo.assert_state(&before);
        if repo.tally("calls").len() < failing {
            break;
        }
    }
}

#[test]
fn closed_pipes_and_a_replaced_binary() {
    let repo = repo();
    let before = repo.state();
    let copy = repo.outside.join("driver");
    assert!(
        repo.command("cp")
            .arg(env!("CARGO_BIN_EXE_bisect-driver"))
            .arg(&copy)
            .status()
            .unwrap()
            .success()
    );
    let test = except(
        "8",
        r#"rm "$OUTSIDE/driver"; echo junk > "$OUTSIDE/driver""#,
    );
    let mut command = repo.command(copy);
    command
        .args(["-v", "--good", "HEAD~16", "--cmd", &test])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut driver = command.spawn().unwrap();
    drop((driver.stdout.take(), driver.stderr.take()));
    assert!(driver.wait().unwrap().success());
    repo.assert_state(&before);
}

#[cfg(target_os = "linux")]
#[test]
fn a_journal_on_a_full_disk() {
    let repo = repo();
    let fill = except(
        "8",
        "ln -sf /dev/full .git/bisect-driver/runs/001/journal.jsonl",
    );
    repo.bisect(&fill, &[])
        .ended(1, "failed")
        .says("No space left");
}
