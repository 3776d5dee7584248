//! Real test runners: a slow suite runs once, and then only its failing tests do.

use crate::support::{History, Repo, TEST, has_tool};

/// It takes just long enough for the command to be narrowed.
const SLOW: &str = "#!/bin/sh\ncat number >> \"$OUTSIDE/slow\"\nsleep 11\n";
const NARROWED: &str = "only they are run from here on";

/// A suite in which one test runs `./slow`, and another runs `./check`.
struct Suite {
    tool: &'static str,
    command: &'static str,
    flags: &'static [&'static str],
    files: &'static [(&'static str, &'static str)],
}

/// `./check` fails from commit 2 on.
fn repo(files: &[(&str, &str)]) -> Repo {
    let repo = History::line(4)
        .broken_at(2)
        .with(|_, tree| {
            tree.put("slow", SLOW);
            tree.put("check", format!("#!/bin/sh\n{TEST}\n"));
            files.iter().for_each(|(path, text)| tree.put(path, text));
        })
        .create();
    repo.write(".git/info/exclude", "*\n");
    repo
}

fn check(suite: &Suite) {
    if !has_tool(suite.tool) {
        return;
    }
    let repo = repo(suite.files);
    let run = repo.bisect(suite.command, &[&["--confirm", "0"], suite.flags].concat());
    assert_eq!(repo.tally("slow"), ["3"], "{}", run.stderr);
    run.says(NARROWED).found(2);
}

/// The suites mostly sleep, so they run side by side.
fn check_all(suites: &[Suite]) {
    std::thread::scope(|scope| {
        for suite in suites {
            std::thread::Builder::new()
                .name(suite.command.into())
                .spawn_scoped(scope, move || check(suite))
                .unwrap();
        }
    });
}

const PYTHON: &[(&str, &str)] = &[(
    "test_a.py",
    "import os, pytest
def test_slow(): os.system('./slow')
class TestStatus:
    @pytest.mark.parametrize('text', ['a b', 'c::d'])
    def test_wanted(self, text): assert os.system('./check') == 0
",
)];

const RUST: &[(&str, &str)] = &[
    (
        "Cargo.toml",
        "[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
    ),
    (
        "src/lib.rs",
        r#"#[cfg(test)]
mod tests {
    fn run(name: &str) { assert!(std::process::Command::new(name).status().unwrap().success()) }
    #[test] fn slow() { run("./slow") }
    #[test] fn wanted() { run("./check") }
}
"#,
    ),
];

const GO: &[(&str, &str)] = &[
    ("go.mod", "module a\ngo 1.20\n"),
    (
        "a_test.go",
        r#"package a
import ("os/exec"; "testing")
func TestWantedSlowly(t *testing.T) { exec.Command("./slow").Run() }
func TestWanted(t *testing.T) {
    t.Run("a case", func(t *testing.T) { if exec.Command("./check").Run() != nil { t.Fail() } })
}
"#,
    ),
];

const JAVASCRIPT: &[(&str, &str)] = &[
    ("package.json", r#"{"scripts": {"test": "jest"}}"#),
    (
        "a.test.js",
        "const run = name => require('child_process').spawnSync(name).status;
describe('the status', () => {
  it('is slow', () => { run('./slow') });
  it('works (a.k.a. a/b)', () => { require('assert').equal(run('./check'), 0) });
});
",
    ),
];

const CTEST: &[(&str, &str)] = &[(
    "CTestTestfile.cmake",
    "add_test(Status.wanted_slowly sh slow)\nadd_test(Status.wanted sh check)\n",
)];

const GTEST: &[(&str, &str)] = &[(
    "a.cc",
    r#"#include <cstdlib>
#include <gtest/gtest.h>
TEST(Status, Slow) { EXPECT_EQ(std::system("./slow"), 0); }
TEST(Status, Wanted) { EXPECT_EQ(std::system("./check"), 0); }
struct Cases : testing::TestWithParam<int> {};
TEST_P(Cases, Wanted) { EXPECT_EQ(std::system("./check"), 0); }
INSTANTIATE_TEST_SUITE_P(Few, Cases, testing::Values(7));
"#,
)];

const fn suite(
    tool: &'static str,
    command: &'static str,
    files: &'static [(&'static str, &'static str)],
) -> Suite {
    Suite {
        tool,
        command,
        flags: &[],
        files,
    }
}

#[test]
fn compiled_suites() {
    let header = "/usr/include/gtest/gtest.h";
    let has_gtest = std::path::Path::new(header).exists() || has_tool(header);
    let mut suites = vec![
        suite("cargo", "cargo test --offline", RUST),
        suite("cargo-nextest", "cargo nextest run --offline", RUST),
        suite("go", "go test -count=1 ./...", GO),
        suite("ctest", "ctest", CTEST),
    ];
    suites.extend(has_gtest.then_some(Suite {
        flags: &[
            "--build",
            "test -e a.out || c++ a.cc -lgtest -lgtest_main -pthread",
        ],
        ..suite("c++", "./a.out", GTEST)
    }));
    check_all(&suites);
}

#[test]
fn interpreted_suites() {
    check_all(&[
        suite("pytest", "true && pytest", PYTHON),
        suite("jest", "npm test", JAVASCRIPT),
        suite("vitest", "vitest run --globals --testTimeout 0", JAVASCRIPT),
        suite("mocha", "mocha --timeout 0 a.test.js", JAVASCRIPT),
    ]);
}

#[test]
fn a_suite_with_reports() {
    if !has_tool("pytest") {
        return;
    }
    let repo = repo(PYTHON);
    let flags = ["--confirm", "0", "--junit", "report.xml"];
    let run = repo
        .bisect("pytest --junitxml=report.xml", &flags)
        .says(NARROWED);
    assert_eq!(run.status, Some(0));
    assert!(run.stdout.contains(&repo.commits[2]));
    assert_eq!(repo.tally("slow"), ["3"]);
    run.found(2);
}

#[test]
fn a_test_that_fails_only_after_another_keeps_the_whole_command() {
    if !has_tool("pytest") {
        return;
    }
    let tests = "import os
leaked = []
def test_first():
    os.system('grep -q 3 number && ./slow')
    if os.system('./check'): leaked.append(1)
def test_second():
    if not leaked: os.system('cat number >> \"$OUTSIDE/passes\"')
    assert not leaked
";
    let repo = repo(&[("test_a.py", tests)]);
    let run = repo.bisect("pytest", &["--confirm", "0"]).found(2);
    assert!(!run.stderr.contains(NARROWED));
    assert_eq!(repo.tally("slow"), ["3"]);
    // The second test was tried on its own at the bad end.
    assert_eq!(repo.tally("passes")[0], "3");
}
