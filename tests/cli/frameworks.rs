//! Real test runners: "the test did not run" is not a verdict.

use crate::support::{History, Tree, has_tool};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Passes,
    Fails,
    DoesNotCompile,
    HasNoTest,
}

use State::{DoesNotCompile, Fails, HasNoTest, Passes};

impl State {
    fn value(self) -> &'static str {
        match self {
            Fails => "1",
            DoesNotCompile => "0 0 (",
            _ => "0",
        }
    }

    fn name(self) -> &'static str {
        if self == HasNoTest { "other" } else { "wanted" }
    }
}

fn check(tools: &[&str], command: &str, write: impl Fn(State, &mut Tree)) {
    if !tools.iter().all(|tool| has_tool(tool)) {
        return;
    }
    let states = [Passes, DoesNotCompile, HasNoTest, Fails];
    let history = History::line(4).with(|number, tree| write(states[number], tree));
    let repo = || {
        let repo = history.create();
        repo.write(".git/info/exclude", "*\n");
        repo
    };
    let run = repo()
        .bisect(command, &["--confirm", "0"])
        .ended(1, "only-untestable");
    assert_eq!(run.candidates(), [1, 2, 3]);
    assert!(run.warnings().is_empty());
    repo()
        .bisect(command, &["--bad", "HEAD~2", "--confirm", "0"])
        .found(1);
    repo()
        .run(&["--json", "--good", "HEAD~", "--cmd", command])
        .ended(2, "bad-endpoint")
        .says("--carry");
}

fn rust(state: State, tree: &mut Tree) {
    tree.put(
        "Cargo.toml",
        "[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
    );
    tree.put(
        "src/lib.rs",
        format!(
            "#[test] fn {}() {{ assert_eq!({}, 0) }}",
            state.name(),
            state.value()
        ),
    );
}

#[test]
fn cargo() {
    check(
        &["cargo"],
        "cargo test --offline --color always wanted",
        rust,
    );
}

#[test]
fn nextest() {
    check(
        &["cargo", "cargo-nextest"],
        "cargo nextest run --offline wanted",
        rust,
    );
}

fn python(state: State, tree: &mut Tree) {
    let name = state.name();
    let value = state.value();
    tree.put(
        "test_a.py",
        format!(
            "import unittest\nclass A(unittest.TestCase):\n def test_{name}(_): assert \
            {value} == 0\n"
        ),
    );
}

#[test]
fn pytest() {
    check(&["pytest"], "pytest -k wanted", python);
    check(&["pytest"], "pytest -q test_a.py::A::test_wanted", python);
}

#[test]
fn unittest() {
    check(&["python3"], "python3 -m unittest -k wanted", python);
}

#[test]
fn go() {
    for command in [
        "go test -run _wanted ./...",
        "go test -v -run _wanted ./...",
    ] {
        check(&["go"], command, |state, tree| {
            tree.put("go.mod", "module a\ngo 1.20\n");
            tree.put("untested/b.go", "package b\n");
            let test = format!(
                "func Test_{}(t *testing.T) {{ if {} != 0 {{ t.Fail() }} }}",
                state.name(),
                state.value()
            );
            tree.put(
                "a_test.go",
                format!("package a\nimport \"testing\"\n{test}\n"),
            );
        });
    }
}

#[test]
fn jest() {
    check(&["jest"], "jest -t wanted", |state, tree| {
        tree.put("package.json", "{}");
        tree.put(
            "a.test.js",
            format!(
                "test('{}', () => expect({}).toBe(0));",
                state.name(),
                state.value()
            ),
        );
    });
}

#[test]
fn ctest() {
    check(&["ctest"], "ctest -R wanted", |state, tree| {
        let program = if state == DoesNotCompile {
            "never-built"
        } else {
            "sh"
        };
        let status = u8::from(state == Fails);
        tree.put(
            "CTestTestfile.cmake",
            format!(
                "add_test({} {program} -c \"exit {status}\")\n",
                state.name()
            ),
        );
    });
}
