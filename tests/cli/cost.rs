//! What makes a search cheaper: clues in diffs, `--prefer`, and the build on the way out.

use crate::support::{History, Repo, TALLY, TEST};

/// Halving these takes seven probes.
const COMMITS: usize = 129;
const CULPRIT: usize = 83;
/// With any `--clue`, diffs are read although the probes are quick.
const READ_DIFFS: &[&str] = &["--clue", "x"];

fn failing_with(output: &str) -> String {
    format!("{TALLY}; {TEST} || {{ {output}; exit 1; }}")
}

/// The commits that were tested, but for the ends.
fn probes(repo: &Repo, test: &str, more: &[&str]) -> Vec<usize> {
    repo.bisect(test, &[&["--confirm", "0"], more].concat())
        .found(CULPRIT);
    runs(repo).split_off(2)
}

fn runs(repo: &Repo) -> Vec<usize> {
    Vec::from_iter(repo.tally("runs").iter().map(|run| run.parse().unwrap()))
}

fn line() -> History {
    History::line(COMMITS).broken_at(CULPRIT)
}

/// Every commit changes the same file, and only the culprit changes `unpack` in it.
fn one_source_file() -> Repo {
    let source = |number| {
        let step = if number < CULPRIT { "0" } else { "checksum" };
        format!(
            "int tick(void)\n{{\n  return {number};\n}}\n\n\
            int unpack(void)\n{{\n  return {step};\n}}\n"
        )
    };
    line()
        .with(|number, tree| tree.put("src/all.c", source(number)))
        .create()
}

/// Only the culprit touches `path`.
fn culprit_adds(path: &str) -> Repo {
    line().since(CULPRIT, |tree| tree.put(path, "")).create()
}

#[test]
fn a_stack_frame_leads_to_the_commit_that_changes_its_function() {
    let repo = one_source_file();
    repo.write("../trace", "    #0 0x4f2a in unpack src/all.c:8\n");
    let test = failing_with(r#"cat "$OUTSIDE/trace""#);
    let made = probes(&repo, &test, READ_DIFFS);
    assert!(made.len() <= 4, "{made:?}");
}

#[test]
fn the_words_of_a_script_lead_to_the_diff_that_has_them() {
    let repo = one_source_file();
    let script = format!("#!/bin/sh\nchecksum=1\n{TALLY}; {TEST}\n");
    repo.write("../repro.sh", &script);
    let made = probes(&repo, "../repro.sh", READ_DIFFS);
    assert!(made.len() <= 4, "{made:?}");
}

#[test]
fn a_word_of_the_home_directory_is_no_clue() {
    let repo = culprit_adds("src/walrus.c");
    let count = |output| probes(&repo, &failing_with(output), &[]).len();
    assert_eq!(count("echo error: /home/walrus/data is wrong"), 7);
    assert!(count("echo error: walrus is wrong") <= 4);
}

#[test]
fn the_users_subdirectory_is_a_clue() {
    let repo = line()
        .with(|number, tree| {
            let changes = [20, CULPRIT, 110].iter().filter(|&&own| own <= number);
            tree.put("web/page.js", changes.count());
        })
        .create();
    let test = format!("cd ..; {TALLY}; {TEST}");
    let made = probes(&repo.standing_in("web"), &test, &[]);
    assert!(made.len() <= 5, "{made:?}");
}

fn search_without_good_end(repo: &Repo, culprit: usize, more: &[&str]) -> Vec<usize> {
    let test = failing_with("echo FAILED walrus");
    repo.run(&[&["--json", "--confirm", "0", "--cmd", &test], more].concat())
        .found(culprit);
    runs(repo)
}

#[test]
fn clues_lead_without_a_good_end() {
    let repo = culprit_adds("src/walrus.c");
    let count = |flags| search_without_good_end(&repo, CULPRIT, flags).len();
    let (guided, plain) = (count(&[]), count(&["--no-clues"]));
    assert!(guided + 3 <= plain, "{guided} runs against {plain}");
}

#[test]
fn a_clue_does_not_send_the_first_probe_into_ancient_history() {
    let repo = History::line(3000)
        .broken_at(2990)
        .since(40, |tree| tree.put("src/walrus.c", ""))
        .create();
    let made = search_without_good_end(&repo, 2990, &[]);
    assert!(made[1] > 2850, "{made:?}");
}

/// The commits that have a ready build.
fn is_ready(number: &usize) -> bool {
    number.is_multiple_of(10)
}

/// No other commit is tested until the ready ones on both sides of the culprit are.
#[track_caller]
fn assert_ready_ones_come_first(made: &[usize]) {
    let (ready, rest) = made.split_at(made.iter().take_while(|own| is_ready(own)).count());
    assert!(ready.contains(&80) && ready.contains(&90), "{made:?}");
    assert!(rest.iter().all(|own| (81..90).contains(own)), "{made:?}");
}

#[test]
fn preferred_tags_are_tested_first() {
    let repo = line().create();
    for number in (0..COMMITS).filter(is_ready) {
        let name = format!("nightly-{number}");
        repo.git(&["tag", "-am", "ready", &name, &repo.commits[number]]);
    }
    repo.git(&["tag", "other", &repo.commits[64]]);
    let flags = ["--prefer", "nightly-*"];
    assert_ready_ones_come_first(&probes(&repo, &failing_with(":"), &flags));
}

#[test]
fn a_list_of_preferred_commits_may_come_from_windows_and_name_unknown_ones() {
    let repo = line().create();
    let mut list = format!("\u{feff}{}\r\n\r\n", repo.commits[80]);
    list += &format!("{}\r\n", "5".repeat(40));
    for number in (0..COMMITS).filter(|own| is_ready(own) && *own != 80) {
        list += &format!("{},linux.tar.gz\r\n", &repo.commits[number][..12]);
    }
    repo.write("../ready", &list);
    let flags = ["--prefer", "@../ready"];
    assert_ready_ones_come_first(&probes(&repo, &failing_with(":"), &flags));
}

#[test]
fn prefer_must_name_a_commit() {
    let repo = History::line(4).broken_at(2).create();
    repo.write("../unknown", &"5".repeat(40));
    for (list, code, text) in [
        ("nightly-*", "bad-revision", "names no commit"),
        ("@../unknown", "bad-revision", "names no commit"),
        ("@../missing", "usage", "cannot read"),
    ] {
        repo.bisect(&failing_with(":"), &["--prefer", list])
            .ended(2, code)
            .says(text);
    }
    assert!(runs(&repo).is_empty());
}

const BUILD: &str = "mkdir -p out && cp number out/program";
const BUILDING_AGAIN: &str = "Building your own commit again";

/// The user has built commit 8.
fn built() -> Repo {
    let repo = History::line(9)
        .broken_at(3)
        .with(|_, tree| {
            tree.put(".gitignore", "out\n.env\n");
            tree.put("notes", "");
        })
        .create();
    repo.write("out/program", "8\n");
    repo
}

/// The build output may change, so the tree is not compared with its old state.
fn search(repo: &Repo, build: &str, more: &[&str]) -> crate::support::Run {
    let ends = ["--json", "--good", &repo.commits[0]];
    repo.run_unchecked(&[&ends[..], &["--build", build, "--cmd", TEST], more].concat())
}

#[test]
fn the_users_build_is_current_afterwards() {
    let repo = built();
    let before = repo.state();
    let run = search(&repo, BUILD, &[]).found(3).says(BUILDING_AGAIN);
    assert!(run.warnings().is_empty(), "{}", run.stderr);
    repo.assert_state(&before);
}

#[test]
fn nothing_is_built_on_the_way_out_without_confirmation_or_after_a_limit() {
    for flags in [["--confirm", "0"], ["--max-runs", "3"]] {
        let repo = built();
        let run = search(&repo, BUILD, &flags);
        assert!(!run.stderr.contains(BUILDING_AGAIN), "{}", run.stderr);
        assert_ne!(repo.read("out/program"), "8\n", "{}", run.stderr);
    }
}

#[test]
fn nothing_is_built_over_uncommitted_work() {
    let repo = built();
    repo.write("notes", "mine");
    let run = search(&repo, BUILD, &["--dirty"]).found(3);
    assert!(!run.stderr.contains(BUILDING_AGAIN), "{}", run.stderr);
    assert_eq!(repo.read("notes"), "mine");
}

#[test]
fn a_build_that_cleans_on_the_way_out_loses_no_file() {
    let repo = built();
    repo.write(".env", "mine");
    repo.write("out/settings", "mine too");
    let before = repo.state();
    search(&repo, &format!("git clean -fdxq && {BUILD}"), &[])
        .found(3)
        .says(BUILDING_AGAIN);
    repo.assert_state(&before);
}

#[test]
fn a_build_that_cleans_loses_no_untracked_file() {
    let repo = built();
    repo.write("draft", "mine");
    search(&repo, &format!("git clean -fdxq && {BUILD}"), &["--dirty"]).found(3);
    assert_eq!(repo.read("draft"), "mine");
}
