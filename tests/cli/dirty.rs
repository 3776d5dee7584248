//! `--dirty`: uncommitted work goes along to every commit, and comes back exactly.

use crate::support::{History, Repo, TALLY, TEST};

/// Succeeds only where the edits of `half_done` are in place.
const SEES_EDITS: &str = "grep -q mine edited && grep -q mine staged && grep -q later partly \
    && grep -q mine added && ! test -e deleted && ! test -e removed";
const SEES_UNTRACKED: &str = "grep -q mine notes.txt && grep -q mine drafts/deep/plan.txt";

/// A tree with every kind of uncommitted change. The culprit is commit 6.
fn half_done() -> Repo {
    let history = History::line(12).broken_at(6).with(|_, tree| {
        for name in ["edited", "staged", "partly", "deleted", "removed"] {
            tree.put(name, format!("the committed text of {name}\n"));
        }
    });
    let repo = history.create();
    for name in ["staged", "partly", "added"] {
        repo.write(name, "mine\n");
        repo.git(&["add", name]);
    }
    repo.write("partly", "mine\nand a later line\n");
    repo.write("edited", "mine, without a line end");
    std::fs::remove_file(repo.root.join("deleted")).unwrap();
    repo.git(&["rm", "-q", "removed"]);
    repo.write("notes.txt", "mine\n");
    repo.write("drafts/deep/plan.txt", "mine\n");
    repo
}

fn test_that_needs_everything() -> String {
    format!("{SEES_EDITS} && {SEES_UNTRACKED} || exit 125; {TEST}")
}

#[test]
fn every_kind_of_change_goes_along_and_comes_back() {
    let repo = half_done();
    let run = repo.bisect(&test_that_needs_everything(), &["--dirty"]);
    let run = run.found(6);
    assert!(run.warnings().is_empty(), "{}", run.stderr);
    assert_eq!(run.json["revert"], "fixes");
    assert_eq!(repo.git(&["stash", "list"]), "");
}

#[test]
fn each_job_gets_the_changes() {
    half_done()
        .bisect(&test_that_needs_everything(), &["--dirty", "--jobs", "2"])
        .found(6);
}

#[test]
fn untracked_files_outlive_a_test_that_cleans() {
    half_done()
        .bisect(&format!("git clean -qfd; {TEST}"), &["--dirty"])
        .found(6);
}

#[cfg(unix)]
#[test]
fn the_changes_come_back_after_a_kill() {
    for harm in ["true", "git clean -qfd"] {
        let repo = half_done();
        let before = repo.state();
        let wait = format!(r#"{harm}; echo >> "$OUTSIDE/waiting"; exec sleep 20"#);
        let test = crate::support::except("[1-9]", &wait);
        let mut driver = repo.start(&["--dirty", &repo.commits[0], "--cmd", &test]);
        repo.wait_for("waiting");
        driver.kill().unwrap();
        driver.wait().unwrap();
        let restore = repo.run_unchecked(&["--restore"]);
        assert_eq!(restore.status, Some(0), "{}", restore.stderr);
        repo.assert_state(&before);
    }
}

#[test]
fn an_appended_test_applies_although_its_neighbours_change() {
    let history = History::line(12).broken_at(4).with(|number, tree| {
        tree.put("checks.sh", format!("# The checks.\ntrue {number}\n"));
    });
    let repo = history.create();
    repo.write("checks.sh", &format!("{}{TEST}\n", repo.read("checks.sh")));
    // The rest of the file has to be the old commit's own.
    let test = r#"grep -qx "true $(cat number)" checks.sh || exit 125; sh checks.sh"#;
    let run = repo.bisect(test, &["--dirty"]).found(4);
    assert!(!run.stderr.contains("do not apply"), "{}", run.stderr);
}

#[test]
fn a_commit_where_the_edits_conflict_is_untestable() {
    let history = History::line(9).broken_at(4).with(|number, tree| {
        let limit = if number == 4 { 2 } else { 1 };
        tree.put("settings", format!("first\nlimit = {limit}\nlast\n"));
    });
    let repo = history.create();
    repo.write("settings", "first\nlimit = 100\nlast\n");
    let run = repo
        .bisect(&format!("{TALLY}; {TEST}"), &["--dirty", "--no-repair"])
        .ended(1, "only-untestable")
        .says("your uncommitted changes do not apply to settings");
    assert_eq!(run.candidates(), [4, 5]);
    assert!(!repo.tally("runs").contains(&"4".to_owned()));
}

#[test]
fn edits_that_cause_the_failure_are_named() {
    let repo = History::line(8).create();
    repo.write("status", "broken by me\n");
    let finding = "The test passes without your uncommitted changes";
    repo.bisect(TEST, &["--dirty"])
        .ended(2, "bad-endpoint")
        .says(finding);
    repo.run(&["--json", "--dirty", "--cmd", TEST])
        .ended(1, "never-good")
        .says(finding);
}

#[test]
fn an_untracked_script_that_the_command_names_is_carried() {
    let repo = History::line(10).broken_at(3).create();
    repo.write("t.sh", &format!("#!/bin/sh\n{TEST}\n"));
    repo.bisect("sh t.sh", &[]).found(3);
    repo.bisect("./t.sh", &["--worktree"]).found(3);
}

#[test]
fn other_changes_are_refused_with_a_hint() {
    for (path, text) in [("notes.txt", "mine\n"), ("number", "mine\n")] {
        let repo = History::line(10).broken_at(3).create();
        repo.write("t.sh", &format!("{TEST}\n"));
        repo.write(path, text);
        let run = repo.bisect("sh t.sh", &[]).ended(2, "dirty-tree");
        let [message, hint] = ["message", "hint"].map(|key| run.json["error"][key].to_string());
        assert!(message.contains(path), "{message}");
        assert!(!message.contains("t.sh"), "{message}");
        assert!(hint.contains("--dirty"), "{hint}");
    }
}
