//! Every scenario that invites a wrong blame, under every way of searching.

use crate::support::{History, Repo, Run, TEST};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Method {
    Plain,
    Jobs,
    Attempts,
    Flaky,
    FlakyJobs,
    Metric,
    FindGood,
    FlakyFindGood,
    FindFix,
    Resumed,
}

use Method::*;

const METHODS: [Method; 10] = [
    Plain,
    Jobs,
    Attempts,
    Flaky,
    FlakyJobs,
    Metric,
    FindGood,
    FlakyFindGood,
    FindFix,
    Resumed,
];

struct Scenario {
    history: History,
    good: usize,
    culprit: usize,
    /// Shell commands that run before the test, with the commit's number in `$n`.
    prelude: &'static str,
    flags: &'static [&'static str],
    /// Whether ending without an answer is right too.
    may_stop: bool,
}

impl Scenario {
    fn new(history: History, culprit: usize) -> Self {
        Self {
            history: history.broken_at(culprit),
            good: 0,
            culprit,
            prelude: ":",
            flags: &[],
            may_stop: false,
        }
    }

    fn prelude(self, prelude: &'static str) -> Self {
        Self { prelude, ..self }
    }

    fn flags(self, flags: &'static [&'static str]) -> Self {
        Self { flags, ..self }
    }

    fn may_stop(self) -> Self {
        Self {
            may_stop: true,
            ..self
        }
    }

    fn search(&self, repo: &Repo, method: Method) -> Run {
        let test = match method {
            Metric => format!("{TEST} && echo took 100 || echo took 200"),
            FindFix => format!("! {TEST}"),
            _ => TEST.to_owned(),
        };
        let command = format!("n=$(cat number); {}; {test}", self.prelude);
        let oldest = repo.commits[self.good].as_str();
        let flags: &[&str] = match method {
            Plain => &["--good", oldest],
            Jobs => &["--good", oldest, "--jobs", "3"],
            Attempts => &["--good", oldest, "--attempts", "2"],
            Flaky => &["--good", oldest, "--flaky"],
            FlakyJobs => &["--good", oldest, "--flaky", "--jobs", "3"],
            Metric => &["--good", oldest, "--metric", r"took (\d+)"],
            FindGood => &["--find-good"],
            FlakyFindGood => &["--find-good", "--flaky"],
            FindFix => &["--bad", oldest, "--find-fix"],
            Resumed => &["--good", oldest, "--max-runs", "4"],
        };
        let before = repo.state();
        let mut run = repo.run(&[&["--json", "--cmd", &command], flags, self.flags].concat());
        if method == Resumed {
            run = repo.run_unchecked(&["--resume", "--max-runs", "999"]);
            repo.assert_state(&before);
        }
        run
    }

    fn holds_under(&self, methods: &[Method]) {
        for &method in methods {
            eprintln!("== {method:?}");
            let run = self.search(&self.history.create(), method);
            if self.may_stop && run.status != Some(0) {
                assert!(run.json["culprit"].is_null());
                let candidates = run.candidates();
                assert!(
                    candidates.is_empty() || candidates.contains(&self.culprit),
                    "{candidates:?}"
                );
            } else {
                run.found(self.culprit);
            }
        }
    }

    fn holds(&self) {
        self.holds_under(&METHODS);
    }
}

#[test]
fn commits_that_do_not_build() {
    let build = &["--build", "case $(cat number) in [3-8]) exit 1; esac"];
    Scenario::new(History::line(16), 12).flags(build).holds();
}

#[test]
fn untestable_neighbours() {
    Scenario::new(History::line(12), 6)
        .prelude("case $n in 5|6) exit 125; esac")
        .may_stop()
        .holds();
}

#[test]
fn a_failure_with_another_status() {
    let prelude = "case $n in [5-9]|10) exit 2; esac";
    Scenario::new(History::line(16), 13)
        .prelude(prelude)
        .holds();
    Scenario::new(History::line(16), 11)
        .prelude(prelude)
        .may_stop()
        .holds();
}

#[test]
fn a_culprit_on_a_merged_branch() {
    let history = History::of(&[&[], &[0], &[1], &[2], &[2], &[4], &[5], &[3, 6], &[7]]);
    Scenario::new(history, 5).holds();
}

#[test]
fn imported_history_that_lacks_the_project() {
    let mut parents = vec![vec![], vec![0], vec![]];
    parents.extend((3..12).map(|number| vec![number - 1]));
    parents.extend([vec![1, 11], vec![12], vec![13]]);
    let history = History::new(parents)
        .with(|number, tree| tree.put_if((2..12).contains(&number), "status", ""));
    Scenario::new(history, 13).holds();
}

#[test]
fn edits_that_the_test_leaves_behind() {
    let history = History::line(12).with(|_, tree| tree.put("cache", ""));
    let prelude = "test -s cache && echo broken > status; echo used > cache";
    Scenario::new(history, 7).prelude(prelude).holds();
}

#[test]
fn a_failure_with_another_message() {
    let prelude = "case $n in [3-9]) echo bad header; exit 1; esac; trap 'test $? = 1 && echo \
        total is $n' EXIT";
    Scenario::new(History::line(16), 13)
        .prelude(prelude)
        .holds();
    Scenario::new(History::line(16), 6)
        .prelude(prelude)
        .may_stop()
        .holds();
}

#[test]
fn a_suspect_that_was_reverted_along_with_other_work() {
    let history = History::line(24).with(|number, tree| {
        tree.put("number", if number == 3 { 2 } else { number });
        let switch = if (3..14).contains(&number) {
            "switch on\n"
        } else {
            ""
        };
        let notes = if number < 14 { "" } else { "notes\n" };
        tree.put("settings", format!("{notes}start\n{switch}end\n"));
    });
    Scenario::new(history, 19)
        .prelude("grep -q switch settings && echo broken > status")
        .holds();
}

#[test]
fn a_subtree_that_was_pulled_again() {
    // The library is 1, and 4 to 17. Commit 2 merged it before the good end, and 18 does so again.
    let mut parents = vec![vec![], vec![], vec![0, 1], vec![2], vec![1]];
    parents.extend((5..18).map(|number| vec![number - 1]));
    parents.extend([vec![3, 17], vec![18], vec![19], vec![20]]);
    let history = History::new(parents)
        .with(|number, tree| tree.put_if(number == 1 || (4..18).contains(&number), "status", ""));
    Scenario {
        good: 3,
        ..Scenario::new(history, 20)
    }
    .holds();
}

#[test]
fn a_step_that_moves_head() {
    Scenario::new(History::line(12), 7)
        .prelude("test $n -lt 4 || git merge -q --ff-only main")
        .may_stop()
        .holds();
}

#[test]
fn a_build_that_misses_a_change() {
    // Only every fourth commit makes it build again.
    let build = &[
        "--build",
        r#"n=$(($(cat number) / 4)); test "$(cat built)" = $n || { echo $n > built; cp status program; }"#,
    ];
    for culprit in [6, 8] {
        Scenario::new(
            History::line(13).with(|_, tree| tree.put(".gitignore", "built\nprogram")),
            culprit,
        )
        .flags(build)
        .prelude("cp program status")
        .holds();
    }
}

#[test]
fn output_that_outlives_its_source() {
    let history = History::line(13).with(|_, tree| tree.put(".gitignore", "out"));
    let build = &[
        "--build",
        "mkdir -p out; grep -q works status || touch out/plugin",
    ];
    Scenario::new(history, 9)
        .flags(build)
        .prelude("test $n -ge 3 -a -e out/plugin && echo broken > status")
        .holds();
}
