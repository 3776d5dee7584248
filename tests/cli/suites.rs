//! `--junit`: a culprit for each failing test.

use std::collections::BTreeMap;

use crate::support::{History, Repo, Run, TALLY, has_tool};

/// Each test is a name and a shell command that prints `pass`, `fail`, `skip` or nothing, from the
/// commit's number `$n`.
fn runner(repo: &Repo, tests: &[(&str, &str)]) -> String {
    let case = |(name, result): &(&str, &str)| {
        format!(
            "case $({result}) in pass) b=;; fail) b='<failure message=\"no\"/>';; skip) \
             b='<skipped/>';; *) b=none;; esac\n\
         test \"$b\" = none || echo \"<testcase classname='s' name='{name}'>$b</testcase>\"\n"
        )
    };
    let cases: String = tests.iter().map(case).collect();
    repo.write(
        "../runner",
        &format!(
            "{TALLY}; n=$(cat number); wc -l < \"$BISECT_TESTS\" \
        >> \"$OUTSIDE/asked\"\n{{ echo '<testsuite>'\n{cases}echo '</testsuite>'; }} > \
        report.xml"
        ),
    );
    r#"sh "$OUTSIDE/runner""#.to_owned()
}

fn breaks(at: usize) -> String {
    format!("test $n -lt {at} && echo pass || echo fail")
}

const JUNIT: [&str; 2] = ["--junit", "*.xml"];

#[track_caller]
fn assert_blame(run: &Run, expected: &[(&str, &str)]) {
    let mut told = BTreeMap::new();
    for group in run.json["failures"].as_array().unwrap() {
        let answer = run
            .number(&group["culprit"]["sha"])
            .map_or(group["outcome"].as_str().unwrap().to_owned(), |number| {
                number.to_string()
            });
        told.extend(
            group["tests"]
                .as_array()
                .unwrap()
                .iter()
                .map(|test| (&test.as_str().unwrap()[3..], answer.clone())),
        );
    }
    assert_eq!(
        told,
        expected
            .iter()
            .map(|(test, answer)| (*test, answer.to_string()))
            .collect(),
        "{}",
        run.stderr
    );
}

#[test]
fn each_failure_gets_its_culprit_under_every_way_of_searching() {
    let repo = History::line(65)
        .with(|_, tree| tree.put("pom.xml", "<project/>"))
        .create();
    let test = runner(
        &repo,
        &[
            ("a", &breaks(50)),
            ("b", &breaks(10)),
            ("c", &breaks(50)),
            ("d", &breaks(33)),
            ("e", "echo pass"),
        ],
    );
    for flags in [
        &["HEAD~64"][..],
        &["HEAD~64", "-j3"],
        &[],
        &["HEAD~64", "--explain"],
        &["HEAD~64", "--trust-endpoints"],
    ] {
        let run = repo
            .run(&[&["--json", "--cmd", &test], flags, &JUNIT].concat())
            .found(10);
        assert_blame(&run, &[("a", "50"), ("b", "10"), ("c", "50"), ("d", "33")]);
        let groups = run.json["failures"].as_array().unwrap();
        assert_eq!(
            Vec::from_iter(
                groups
                    .iter()
                    .flat_map(|group| run.number(&group["culprit"]["sha"]))
            ),
            [10, 33, 50]
        );
        assert!(
            groups
                .iter()
                .all(|group| group["explanation"].is_object() == flags.contains(&"--explain"))
        );
        assert!(run.warnings().is_empty());
    }
}

#[test]
fn it_resumes_and_lists_the_tests_in_question() {
    let repo = History::line(65).create();
    let test = runner(&repo, &[("a", &breaks(50)), ("b", &breaks(10))]);
    let flags = [&JUNIT[..], &["--confirm", "2"]].concat();
    repo.bisect(&test, &flags).found(10);
    let mut asked = repo.tally("asked");
    asked.dedup();
    assert_eq!(
        Vec::from_iter(asked.iter().map(|count| count.trim())),
        ["0", "2", "1"]
    );
    let whole = repo.tally("runs").len();
    let stopped = repo.bisect(&test, &[&flags[..], &["--max-runs", "16"]].concat());
    assert_blame(&stopped, &[("a", "50"), ("b", "inconclusive")]);
    assert_eq!(stopped.json["error"]["code"], "limit-reached");
    assert_blame(
        &repo.run(&["--resume"]).found(10),
        &[("a", "50"), ("b", "10")],
    );
    assert_eq!(repo.tally("runs").len(), whole + 2);
}

#[test]
fn many_failures_with_one_culprit_cost_what_one_does() {
    let repo = History::line(33).create();
    let costs = [1, 200].map(|count| {
        let cases = format!(
            "for k in $(seq {count}); do echo \"<testcase \
            name='t$k'>$b</testcase>\"; done"
        );
        let test = format!(
            "b=; test $(cat number) -lt 20 || b='<error/>'; {{ echo '<testsuite>'; \
            {cases}; echo '</testsuite>'; }} > r.xml"
        );
        repo.bisect(&test, &JUNIT).found(20).json["runs"].clone()
    });
    assert_eq!(costs[0], costs[1]);
}

#[test]
fn tests_without_a_culprit_do_not_spoil_the_others() {
    let repo = History::line(33).create();
    let tests = [
        (
            "a-flaky",
            r#"test $n -gt 0 -a $(($(wc -l < "$OUTSIDE/runs") % 3)) != 0 && echo fail || echo pass"#,
        ),
        ("born", "test $n -lt 12 || echo fail"),
        (
            "idle",
            &format!(
                "test $n -ge 5 -a $n -lt 15 && echo skip || {{ {}; }}",
                breaks(9)
            ),
        ),
        ("late", &format!("test $n -lt 10 || {{ {}; }}", breaks(20))),
        ("old", "echo fail"),
    ];
    let run = repo.bisect(&runner(&repo, &tests), &JUNIT);
    assert_blame(
        &run,
        &[
            ("a-flaky", "unreliable"),
            ("born", "never-passed"),
            ("idle", "inconclusive"),
            ("late", "20"),
            ("old", "already-failing"),
        ],
    );
    assert_eq!(
        (run.status, run.number(&run.json["culprit"]["sha"])),
        (Some(1), Some(20))
    );
    repo.bisect(&runner(&repo, &tests[3..]), &JUNIT).found(20);
    repo.bisect(&runner(&repo, &tests[4..]), &JUNIT)
        .ended(2, "bad-endpoint")
        .says("s::old");
}

#[test]
fn an_old_report_is_never_read_and_the_users_comes_back() {
    let repo = History::line(17).create();
    let test = runner(&repo, &[("a", &breaks(12))]);
    repo.write("report.xml", "<testsuite name='last night'/>");
    let run = repo.bisect(
        &format!("case $(cat number) in [4-9]) exit 0; esac; {test}"),
        &JUNIT,
    );
    run.found(12).says("no JUnit report at *.xml");
    repo.bisect("echo '<testsuite><test' > bad.xml", &JUNIT)
        .ended(2, "bad-endpoint")
        .says("bad.xml cannot be read");
    repo.bisect(&test, &["--junit", "r.xml", "--flaky"])
        .ended(2, "usage");
}

#[test]
fn every_output_has_the_table_and_names_stay_text() {
    let repo = History::line(5).create();
    let test = runner(&repo, &[("&lt;b>|&#27;[1m", &breaks(3))]);
    let run = repo.run(&[
        "HEAD~4",
        "--cmd",
        &test,
        "--junit",
        "report.xml",
        "--report",
        "../r.md",
        "--report",
        "../r.html",
    ]);
    let commit = &repo.commits[3][..8];
    assert!(
        run.stdout.starts_with(&format!(
            "1 failing test, 1 culprit\n\n{commit} change 3 (Tests)\n  s::<b>| [1m\n"
        )),
        "{}",
        run.stdout
    );
    assert!(repo.read("../r.md").contains(&format!(
        "| {commit} | change 3 (Tests) | s::&lt;b>\\| \\[1m |"
    )));
    assert!(
        repo.read("../r.html")
            .contains("<td>s::&#60;b&#62;| [1m</td>")
    );
    // A suite has no one range that is left.
    let columns = "| # | Probe | Subject | Result | Reason | Time |";
    assert!(repo.read("../r.md").contains(columns));
}

#[test]
fn with_pytest() {
    if !has_tool("pytest") {
        return;
    }
    let repo = History::line(9)
        .with(|number, tree| {
            tree.put(
                "test_a.py",
                format!("def test_x(): assert {number} < 3\ndef test_y(): assert {number} < 6"),
            )
        })
        .create();
    let run = repo
        .bisect(
            "pytest -p no:cacheprovider --junitxml=r.xml",
            &["--junit", "r.xml", "--confirm", "0"],
        )
        .found(3);
    assert_eq!(run.json["failures"][1]["tests"][0], "test_a::test_y");
}

const OLDER: &str = "<testsuite><testcase name='audit'><failure/></testcase></testsuite>";
const SETTINGS: &str = "<phpunit><testsuites><testsuite name='unit'/></testsuites></phpunit>";

#[test]
fn other_files_that_match_are_neither_read_nor_removed() {
    let repo = History::line(9)
        .with(|_, tree| {
            tree.put(".gitignore", "ignored*\n");
            tree.put("tracked.xml", OLDER);
            tree.put("phpunit.xml", SETTINGS);
        })
        .create();
    let older = ["ignored.xml", "../reports/release.xml"];
    for name in older.into_iter().chain(["untracked.xml"]) {
        repo.write(name, OLDER);
    }
    let test = format!(
        "test -e tracked.xml -a -e phpunit.xml || exit 200; {}",
        runner(&repo, &[("a", &breaks(5))])
    );
    let globs = ["--junit", "**/*.xml", "--junit", "../reports/*.xml"];
    let places: [&[&str]; 3] = [&[], &["--worktree"], &["--launcher", "env"]];
    for place in &places[..if cfg!(unix) { 3 } else { 2 }] {
        let run = repo.bisect(&test, &[&globs, *place].concat()).found(5);
        assert_blame(&run, &[("a", "5")]);
        assert_eq!(run.warnings(), [""; 0]);
        assert_eq!(older.map(|name| repo.read(name)), [OLDER; 2]);
    }
}

#[cfg(unix)]
#[test]
fn a_report_that_stays_counts_only_when_it_is_written_again() {
    let repo = History::line(17).create();
    let write = runner(&repo, &[("a", &breaks(12))]);
    repo.write("../reports/now.xml", OLDER);
    // The copy has the same inode and time in every round, and often the same bytes.
    let test = format!(
        "case $(cat number) in [4-9]) exit 0; esac; {write}; touch -t 200101010000 report.xml; \
         cp -p report.xml ../reports/now.xml; rm report.xml"
    );
    repo.bisect(&test, &["--junit", "../reports/*.xml"])
        .found(12)
        .says("no JUnit report");
    assert!(repo.outside.join("reports/now.xml").exists());
}

#[cfg(unix)]
#[test]
fn renaming_a_report_or_writing_settings_is_no_result() {
    let repo = History::line(5)
        .with(|_, tree| tree.put(".gitignore", "*.xml\n"))
        .create();
    repo.write("../reports/renamed.xml", OLDER);
    repo.write("../reports/private.xml", OLDER);
    let test = format!(
        "mv ../reports/renamed.xml ../reports/1.xml; chmod 400 ../reports/private.xml; \
         echo \"{SETTINGS}\" > phpunit.xml"
    );
    repo.bisect(&test, &["--junit", "../reports/*.xml", "--junit", "*.xml"])
        .ended(2, "bad-endpoint")
        .says("no JUnit report");
    assert_eq!(repo.read("../reports/1.xml"), OLDER);
    assert_eq!(repo.read("phpunit.xml").trim(), SETTINGS);
}

#[test]
fn a_bad_end_that_a_pattern_skips_is_run_once() {
    let repo = History::line(8).create();
    let test = format!("{}; echo not today", runner(&repo, &[("a", &breaks(4))]));
    let flags = [&JUNIT[..], &["--any-failure", "--skip-if", "not today"]].concat();
    repo.bisect(&test, &flags).ended(2, "bad-endpoint");
    assert_eq!(repo.tally("runs"), ["7"]);
}

#[test]
fn a_broken_import_under_pytest_has_a_culprit() {
    if !crate::support::has_tool("pytest") {
        return;
    }
    let history = History::line(6).with(|number, tree| {
        tree.put(".gitignore", "__pycache__\n.pytest_cache\n");
        tree.put(
            "lib.py",
            if number < 3 {
                "total = 1"
            } else {
                "renamed = 1"
            },
        );
        tree.put(
            "test_a.py",
            "from lib import total\ndef test_total(): assert total\n",
        );
    });
    history
        .create()
        .bisect(
            "pytest --junitxml=r.xml",
            &["--junit", "r.xml", "--confirm", "0"],
        )
        .found(3);
}
