//! Interruptions end with the commands stopped and the repository restored.

use std::ffi::CStr;
use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::process::{Child, Stdio};

use crate::support::{History, TEST, eventually, except, is_alive};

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
    let stuck = repo.with_git_shim(&format!(r#"case "$*" in *checkout-index*) {hold};; esac"#));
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

/// Opens a pseudo-terminal. Returns the window's end, and then the program's.
fn open_terminal() -> (File, File) {
    let mut options = File::options();
    options.read(true).write(true).custom_flags(libc::O_NOCTTY);
    let window = options.open("/dev/ptmx").unwrap();
    // SAFETY: the descriptor is open, and no other thread calls ptsname.
    let name = unsafe {
        assert_eq!(libc::grantpt(window.as_raw_fd()), 0);
        assert_eq!(libc::unlockpt(window.as_raw_fd()), 0);
        CStr::from_ptr(libc::ptsname(window.as_raw_fd())).to_owned()
    };
    (window, options.open(name.to_str().unwrap()).unwrap())
}

#[test]
fn a_closed_terminal_stops_neither_the_search_nor_the_restore() {
    let repo = History::line(9).broken_at(5).create();
    let talk = r#"mkdir -p "$OUTSIDE/started"
        until test -e "$OUTSIDE/closed"; do sleep 0.01; done; printf out; printf err >&2"#;
    let test = except("4", talk);
    for hangs_up in [false, true] {
        let before = repo.state();
        let (window, terminal) = open_terminal();
        let driver = repo
            .driver(&["--json", "-v", "--good", "HEAD~8", "--cmd", &test])
            .env("TERM", "xterm")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(terminal)
            .spawn()
            .unwrap();
        // A terminal that nobody reads would fill up.
        eventually("the test to start", || {
            let mut ready = libc::pollfd {
                fd: window.as_raw_fd(),
                events: libc::POLLIN,
                revents: 0,
            };
            // SAFETY: poll is given one valid entry.
            if unsafe { libc::poll(&mut ready, 1, 0) } > 0 {
                let _ = std::io::Read::read(&mut &window, &mut [0; 4096]);
            }
            repo.outside.join("started").exists()
        });
        drop(window);
        if hangs_up {
            send(&driver, libc::SIGHUP);
        } else {
            repo.write("../closed", "");
        }
        eventually("the driver to end", || !is_alive(&driver.id().to_string()));
        let run = repo.finish(driver);
        if hangs_up {
            run.ended(130, "interrupted");
        } else {
            run.found(5);
        }
        repo.assert_state(&before);
        repo.tally("closed");
        std::fs::remove_dir(repo.outside.join("started")).unwrap();
    }
}

#[test]
fn the_lock_of_a_living_git_stays() {
    let repo = History::line(9).broken_at(5).create();
    repo.git(&["worktree", "add", "-q", "--detach", "../other"]);
    let lock = repo.root.join(".git/packed-refs.lock");
    let test = except("4", r#"echo > "$OUTSIDE/at"; sleep 60"#);
    for place in [repo.clone(), repo.twin("other")] {
        repo.git(&["branch", "doomed"]);
        let driver = repo.start(&["--json", "--good", "HEAD~8", "--cmd", &test]);
        repo.wait_for("at");
        let mut git = place
            .command("git")
            .args(["update-ref", "--stdin"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let mut input = git.stdin.take().unwrap();
        writeln!(input, "start\ndelete refs/heads/doomed\nprepare").unwrap();
        eventually("git to take the lock", || lock.exists());
        send(&driver, libc::SIGTERM);
        repo.finish(driver);
        assert!(lock.exists());
        writeln!(input, "commit").unwrap();
        drop(input);
        assert!(git.wait().unwrap().success());
        assert_eq!(repo.git(&["branch", "--show-current"]), "main");
        assert_eq!(repo.run_unchecked(&["--restore"]).status, Some(0));
    }
}

#[test]
fn a_server_that_the_test_left_casts_no_doubt_on_a_lock() {
    let repo = History::line(9).broken_at(5).create();
    // This stands for a git that the driver cannot see, as on another machine.
    let lock = repo.write(".git/config.lock", "");
    repo.bisect(&format!("sleep 60 & {TEST}"), &[]).found(5);
    assert!(lock.exists());
}

#[test]
fn the_lock_of_a_killed_git_goes_although_other_gits_live() {
    let repo = History::line(9).broken_at(5).create();
    let elsewhere = History::line(2).create();
    let idle = [
        (&repo, "cat-file", "--batch"),
        (&elsewhere, "update-ref", "--stdin"),
    ]
    .map(|(repo, name, flag)| {
        repo.command("git")
            .args([name, flag])
            .stdin(Stdio::piped())
            .spawn()
            .unwrap()
    });
    let before = repo.state();
    let test = except(
        "4",
        r#"touch .git/index.lock; echo $PPID > "$OUTSIDE/at"; sleep 60"#,
    );
    // The git that runs the alias lives as long as the driver does.
    let alias = format!("alias.search=!'{}'", env!("CARGO_BIN_EXE_bisect-driver"));
    let git = repo
        .program(
            "git",
            &[
                "-c", &alias, "search", "--json", "--good", "HEAD~8", "--cmd", &test,
            ],
        )
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // SAFETY: kill takes plain integers.
    unsafe { libc::kill(repo.wait_for("at").parse().unwrap(), libc::SIGTERM) };
    assert_eq!(repo.finish(git).json["restored"], true);
    assert!(!repo.root.join(".git/index.lock").exists());
    repo.assert_state(&before);
    for mut git in idle {
        git.wait().unwrap();
    }
}
