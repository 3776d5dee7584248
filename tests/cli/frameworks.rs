//! Real test runners: "the test did not run" is not a verdict.

use crate::support::{History, Repo, Run, Tree, has_tool};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Passes,
    Fails,
    DoesNotCompile,
    HasNoTest,
    Skipped,
}

use State::{DoesNotCompile, Fails, HasNoTest, Passes, Skipped};

const EVERY_STATE: &[State] = &[Passes, DoesNotCompile, Skipped, HasNoTest, Fails];
/// For tools whose output does not give a skipped test away.
const NO_SKIP: &[State] = &[Passes, DoesNotCompile, HasNoTest, Fails];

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

    fn if_skipped(self, text: &'static str) -> &'static str {
        if self == Skipped { text } else { "" }
    }
}

fn has_tools(tools: &[&str]) -> bool {
    tools.iter().all(|tool| has_tool(tool))
}

fn repo(states: &[State], write: impl Fn(State, &mut Tree)) -> Repo {
    let repo = History::line(states.len())
        .with(|number, tree| write(states[number], tree))
        // Every commit has the test's name, so that none is taken to add the test.
        .with(|_, tree| tree.put("test-names.txt", "wanted test_wanted Test_wanted"))
        .create();
    repo.write(".git/info/exclude", "*\n");
    repo
}

#[track_caller]
fn assert_names_the_test(run: &Run) {
    let probes = run.json["probes"].as_array().unwrap();
    let bad_end = probes.iter().find(|probe| probe["purpose"] == "bad-end");
    let reason = bad_end.unwrap()["reason"].as_str().unwrap();
    assert!(reason.contains("wanted"), "{reason}");
}

/// One search, in which no commit between the ends gives a verdict.
fn check_search(command: &str, states: &[State], write: impl Fn(State, &mut Tree)) {
    let run = repo(states, write)
        .bisect(command, &["--confirm", "0"])
        .ended(1, "only-untestable");
    assert_eq!(run.candidates(), Vec::from_iter(1..states.len()));
    assert!(
        run.warnings()
            .iter()
            .all(|code| *code == "ignored-files-changed")
    );
    assert_names_the_test(&run);
}

fn check(tools: &[&str], command: &str, states: &[State], write: impl Fn(State, &mut Tree)) {
    if !has_tools(tools) {
        return;
    }
    check_search(command, states, &write);
    repo(&[Passes, DoesNotCompile], &write)
        .bisect(command, &["--confirm", "0"])
        .found(1);
    repo(&[HasNoTest, Fails], &write)
        .run(&["--json", "--good", "HEAD~", "--cmd", command])
        .ended(2, "bad-endpoint")
        .says("--carry");
}

/// A part of the project that has no tests does not hide the part that has.
fn check_verdicts(tools: &[&str], command: &str, write: impl Fn(State, &mut Tree)) {
    if has_tools(tools) {
        repo(&[Passes, Passes, Fails, Fails], write)
            .bisect(command, &["--confirm", "0"])
            .found(2);
    }
}

const MANIFEST: &str = "[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";

fn rust(state: State, tree: &mut Tree) {
    let name = state.name();
    let value = state.value();
    let skip = state.if_skipped("#[ignore]");
    tree.put("Cargo.toml", MANIFEST);
    tree.put(
        "src/lib.rs",
        format!("#[test] {skip} fn {name}() {{ assert_eq!({value}, 0) }}"),
    );
}

#[test]
fn cargo() {
    for command in [
        "cargo test --offline --color always wanted",
        "cargo test --offline -q wanted",
    ] {
        check(&["cargo"], command, EVERY_STATE, rust);
    }
}

#[test]
fn cargo_with_an_empty_library_and_no_harness() {
    check_verdicts(&["cargo"], "cargo test --offline", |state, tree| {
        tree.put(
            "Cargo.toml",
            format!("{MANIFEST}[[test]]\nname = \"own\"\nharness = false\n"),
        );
        tree.put("src/lib.rs", "");
        tree.put(
            "tests/own.rs",
            format!("fn main() {{ assert_eq!({}, 0) }}", state.value()),
        );
    });
}

#[test]
fn nextest() {
    for command in [
        "cargo nextest run --offline wanted",
        "cargo nextest run --offline --no-tests=pass wanted",
    ] {
        check(&["cargo", "cargo-nextest"], command, EVERY_STATE, rust);
    }
}

fn python(state: State, tree: &mut Tree) {
    let name = state.name();
    let value = state.value();
    let skip = state.if_skipped(" @unittest.skip('no')\n");
    tree.put(
        "test_a.py",
        format!(
            "import unittest\nclass A(unittest.TestCase):\n{skip} def test_{name}(_): assert \
            {value} == 0\n"
        ),
    );
}

#[test]
fn pytest() {
    for command in [
        "pytest -k wanted",
        "pytest -q test_a.py::A::test_wanted",
        "pytest -qq -k wanted",
    ] {
        check(&["pytest"], command, EVERY_STATE, python);
    }
}

#[test]
fn unittest() {
    for command in [
        "python3 -m unittest -k wanted",
        "python3 -m unittest -v -k wanted",
        "echo ...; python3 -m unittest -k wanted",
    ] {
        check(&["python3"], command, EVERY_STATE, python);
    }
}

#[test]
fn unittest_with_skipped_subtests() {
    for skipped in [1, 2] {
        check_verdicts(&["python3"], "python3 -m unittest", |state, tree| {
            let value = state.value();
            let body = format!("   if n < {skipped}: self.skipTest('no')\n   assert {value} == 0");
            let test = format!(
                " def test(self):\n  for n in range(3):\n   with self.subTest(n):\n {}",
                body.replace('\n', "\n ")
            );
            tree.put(
                "test_a.py",
                format!("import unittest\nclass A(unittest.TestCase):\n{test}\n"),
            );
        });
    }
}

fn go_module(tree: &mut Tree, code: &str) {
    tree.put("go.mod", "module a\ngo 1.20\n");
    tree.put("untested/b.go", "package b\n");
    tree.put(
        "a_test.go",
        format!("package a\nimport \"testing\"\n{code}\n"),
    );
}

#[test]
fn go() {
    for (command, states) in [
        ("go test -run _wanted ./...", NO_SKIP),
        ("go test -run _wanted", NO_SKIP),
        ("go test -v -run _wanted ./...", EVERY_STATE),
    ] {
        check(&["go"], command, states, |state, tree| {
            let skip = state.if_skipped("t.Skip();");
            let name = state.name();
            let value = state.value();
            let test = format!(
                "func Test_{name}(t *testing.T) {{ {skip} if {value} != 0 {{ t.Fail() }} }}"
            );
            go_module(tree, &test);
        });
    }
}

#[test]
fn go_with_a_panic_and_an_untested_package() {
    check_verdicts(&["go"], "go test ./...", |state, tree| {
        let init = format!("func init() {{ if {} != 0 {{ panic(1) }} }}", state.value());
        go_module(tree, &format!("{init}\nfunc Test_a(t *testing.T) {{}}"));
    });
}

fn javascript(state: State, tree: &mut Tree, imports: &str) {
    let name = state.name();
    let value = state.value();
    let skip = state.if_skipped(".skip");
    tree.put("package.json", "{}");
    tree.put(
        "a.test.js",
        format!("{imports}\nit{skip}('{name}', () => require('assert').equal({value}, 0));\n"),
    );
}

#[test]
fn jest() {
    check(&["jest"], "jest -t wanted", EVERY_STATE, |state, tree| {
        javascript(state, tree, "")
    });
}

#[test]
fn node() {
    for command in [
        "node --test --test-name-pattern wanted",
        "node --test --test-name-pattern wanted --test-reporter spec",
    ] {
        check(&["node"], command, EVERY_STATE, |state, tree| {
            javascript(state, tree, "const { it } = require('node:test');")
        });
    }
}

#[test]
fn vitest() {
    check(
        &["vitest"],
        "vitest run --globals -t wanted",
        EVERY_STATE,
        |state, tree| javascript(state, tree, ""),
    );
}

#[test]
fn mocha() {
    check(
        &["mocha"],
        "mocha -g wanted a.test.js",
        EVERY_STATE,
        |state, tree| javascript(state, tree, ""),
    );
}

#[test]
fn ctest() {
    check(&["ctest"], "ctest -R wanted", EVERY_STATE, |state, tree| {
        let name = state.name();
        let (program, status) = match state {
            DoesNotCompile => ("never-built", 0),
            Fails => ("sh", 1),
            Skipped => ("sh", 77),
            Passes | HasNoTest => ("sh", 0),
        };
        tree.put(
            "CTestTestfile.cmake",
            format!(
                "add_test({name} {program} -c \"exit {status}\")\n\
                set_tests_properties({name} PROPERTIES SKIP_RETURN_CODE 77)\n"
            ),
        );
    });
}

/// Java needs UTF-8 for the repository's path, and starts sooner without its optimizing compiler.
const JVM: &str = "LC_ALL=C.UTF-8 JAVA_TOOL_OPTIONS='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC'";

/// Both build tools work offline, with Debian's jars.
const JARS: &str = "/usr/share/maven-repo";

/// If they are missing, `has_tool` says so, or insists.
fn has_jars(path: &str) -> bool {
    let path = format!("{JARS}/{path}");
    std::path::Path::new(&path).exists() || has_tool(&path)
}

fn java(state: State, tree: &mut Tree) {
    let name = state.name();
    let value = state.value();
    let skip = state.if_skipped("@Ignore");
    tree.put(
        "src/test/java/ATest.java",
        format!(
            "import org.junit.*;\npublic class ATest {{\n\
            @Test {skip} public void {name}() {{ Assert.assertEquals({value}, 0); }}\n}}\n"
        ),
    );
}

/// The bug itself prints nothing, so only the compiler's words tell a broken commit from it.
fn check_compiler(tools: &[&str], command: &str, write: impl Fn(State, &mut Tree)) {
    if has_tools(tools) {
        let run =
            repo(&[Passes, DoesNotCompile, Fails], write).bisect(command, &["--confirm", "0"]);
        run.ended(1, "only-untestable").says("did not compile");
    }
}

#[test]
fn javac() {
    check_compiler(
        &["javac"],
        &format!("export {JVM}; javac A.java && java A"),
        |state, tree| {
            let main = format!(
                "public static void main(String[] a) {{ System.exit({}); }}",
                state.value()
            );
            tree.put("A.java", format!("class A {{ {main} }}"));
        },
    );
}

#[test]
fn gcc_in_a_header_and_in_german() {
    for language in ["en", "de"] {
        let command = format!("LC_ALL=C.UTF-8 LANGUAGE={language} gcc a.c -o a && ./a");
        check_compiler(&["gcc"], &command, |state, tree| {
            tree.put("a.c", "#include \"a b.hh\"\n");
            tree.put(
                "a b.hh",
                format!("int main() {{ return {}; }}\n", state.value()),
            );
        });
    }
}

const POM: &str = "<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>a</groupId><artifactId>a</artifactId><version>1</version>
  <properties>
    <maven.compiler.source>8</maven.compiler.source>
    <maven.compiler.target>8</maven.compiler.target>
  </properties>
  <dependencies><dependency>
    <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
  </dependency></dependencies>
</project>";

#[test]
fn maven() {
    if !has_tools(&["mvn", "javac"]) || !has_jars("org/apache/maven/surefire") {
        return;
    }
    let command = format!("{JVM} mvn -o -Dmaven.repo.local={JARS} test '-Dtest=ATest#wanted'");
    check_search(&command, EVERY_STATE, |state, tree| {
        tree.put("pom.xml", POM);
        java(state, tree);
    });
}

const BUILD_GRADLE: &str = "apply plugin: 'java'
dependencies {
    testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar')
}";

#[test]
fn gradle() {
    if !has_tools(&["gradle", "javac"]) || !has_jars("junit/junit/4.x") {
        return;
    }
    let command = format!("{JVM} gradle --offline --no-daemon test --tests ATest.wanted");
    check_search(&command, NO_SKIP, |state, tree| {
        tree.put("settings.gradle", "rootProject.name = 'a'");
        tree.put("build.gradle", BUILD_GRADLE);
        java(state, tree);
    });
}
