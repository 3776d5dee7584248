//! Interruptions end with the commands stopped and the repository restored.

use std::process::Child;

use crate::support::{History, TEST, except, is_alive};

pub fn send(child: &Child, signal: i32) {
    // SAFETY: kill takes plain integers.
    unsafe { libc::kill(child.id() as i32, signal) };
}

/// As a terminal does. The driver leads a group of its own.
pub fn send_to_group(child: &Child, signal: i32) {
    // SAFETY: killpg takes plain integers.
    unsafe { libc::killpg(child.id() as i32, signal) };
}

/// Starts a child that ignores SIGTERM, names it in `pid`, and waits.
const STUBBORN: &str = r#"trap '' TERM; sleep 60 & echo $! > "$OUTSIDE/pid"; wait"#;

#[test]
fn each_signal_stops_the_whole_tree_and_restores() {
    let repo = History::line(9).broken_at(5).create();
    let test = except(
        "4",
        r#"echo junk > status; sleep 60 & echo $! > "$OUTSIDE/pid"; wait"#,
    );
    for signal in [libc::SIGTERM, libc::SIGHUP] {
        let before = repo.state();
        let driver = repo.start(&["--json", "--good", "HEAD~8", "--cmd", &test]);
        let grandchild = repo.wait_for("pid");
        send(&driver, signal);
        assert_eq!(
            repo.finish(driver).ended(130, "interrupted").json["restored"],
            true
        );
        assert!(!is_alive(&grandchild));
        repo.assert_state(&before);
    }
}

#[test]
fn more_signals_do_not_break_off_the_restore() {
    let repo = History::line(9).broken_at(5).create();
    let before = repo.state();
    let mut driver = repo.start(&[
        "--json",
        "--good",
        "HEAD~8",
        "--cmd",
        &except("4", STUBBORN),
    ]);
    let grandchild = repo.wait_for("pid");
    send(&driver, libc::SIGTERM);
    while driver.try_wait().unwrap().is_none() {
        send_to_group(&driver, libc::SIGINT);
        std::thread::sleep(std::time::Duration::from_micros(200));
    }
    repo.finish(driver).ended(130, "interrupted");
    assert!(!is_alive(&grandchild));
    repo.assert_state(&before);
}

#[test]
fn a_second_signal_ends_a_git_that_holds_the_index() {
    let repo = History::line(9).broken_at(5).create();
    let hold = r#"trap '' TERM; touch .git/index.lock; echo > "$OUTSIDE/held"; sleep 60"#;
    let stuck = repo.with_git_shim(&format!(
        r#"case "$*" in *read-tree*" -u "*) {hold};; esac"#
    ));
    let before = repo.state();
    let mut driver = stuck.start(&["--json", "--good", "HEAD~8", "--cmd", TEST]);
    repo.wait_for("held");
    while driver.try_wait().unwrap().is_none() {
        send(&driver, libc::SIGINT);
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    assert_eq!(
        repo.finish(driver).ended(130, "interrupted").json["restored"],
        true
    );
    repo.assert_state(&before);
}

#[test]
fn a_signal_that_was_ignored_stays_ignored() {
    let repo = History::line(9).broken_at(5).create();
    let mut nohup = repo.command("nohup");
    nohup.args([
        env!("CARGO_BIN_EXE_bisect-driver"),
        "--good",
        "HEAD~8",
        "--cmd",
        &format!("kill -HUP $PPID; {TEST}"),
    ]);
    assert_eq!(nohup.output().unwrap().status.code(), Some(0));
}

#[test]
fn a_restore_that_fails_says_what_to_type() {
    let repo = History::line(9).broken_at(5).create();
    let run = repo.run_unchecked(&[
        "--json",
        "--good",
        "HEAD~8",
        "--cmd",
        &except("4", "git update-ref -d refs/heads/main"),
    ]);
    assert_eq!(
        (
            run.status,
            &run.json["error"]["code"],
            &run.json["restored"]
        ),
        (Some(1), &"not-restored".into(), &false.into())
    );
    assert_eq!(run.json["culprit"]["sha"], repo.commits[5]);
    run.says(&format!("git branch main {}", repo.commits[8]));
}

#[cfg(target_os = "linux")]
#[test]
fn neither_git_nor_a_command_can_prompt_on_the_terminal() {
    let repo = History::line(9)
        .broken_at(5)
        .with(|_, tree| tree.put(".gitattributes", "number filter=asks"))
        .create();
    let look = r#"(: < /dev/tty) && echo open >> "$OUTSIDE/tty" || echo closed >> "$OUTSIDE/tty""#;
    repo.git(&["config", "filter.asks.smudge", &format!("{look}; cat")]);
    let mut terminal = repo.command("script");
    terminal
        .env("DRIVER", env!("CARGO_BIN_EXE_bisect-driver"))
        .env("CMD", format!("{look}; {TEST}"));
    let session = format!(r#"{look}; "$DRIVER" --good HEAD~8 --cmd "$CMD""#);
    assert!(
        terminal
            .env("SHELL", "/bin/sh")
            .args(["-qec", &session, "/dev/null"])
            .output()
            .unwrap()
            .status
            .success()
    );
    let mut seen = repo.tally("tty");
    seen.dedup();
    assert_eq!(seen, ["open", "closed"]);
}
