//! What test frameworks print when a test fails or does not run. `tests/cli/frameworks.rs` checks
//! it against the real tools.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::core::{FrameworkReport, Termination};

#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Uncompiled,
    NoTests,
    /// Some tests ran. This overrides `NoTests`, which one empty target among several may print.
    RanTests,
    /// Adds the number in the capture group, or else 1, to the count of tests or targets. Something
    /// ran unless `Discounted` and `Skipped` lines subtract as many.
    Counted,
    Discounted,
    /// Subtracts from the count like `Discounted`. It is kept apart because unittest also reports
    /// each skipped subtest this way.
    Skipped,
    /// Node counts a file in which no test ran as a test that passed.
    BareFile,
}

use Meaning::{BareFile, Counted, Discounted, NoTests, RanTests, Skipped, Uncompiled};

const TABLE: &[(Meaning, &str)] = &[
    // gcc and clang. The word "error" is given in each language that gcc speaks.
    (
        Uncompiled,
        concat!(
            r"^\S.*\.(?i:c|cc|cpp|cxx|c\+\+|cu|cuh|h|hh|hpp|hxx|h\+\+|inc|inl|ipp|tcc|tpp|m|mm)",
            r":[0-9]+:[0-9]+: (?:[^: \n]+ )?(?:致命的|致命|嚴重)?",
            r"(?:error|erreur|Fehler|fejl|fel|fout|greška|hata|lỗi|virhe|σφάλμα|грешка|ошибка|помилка|エラー|错误|錯誤)",
            r"(?: fatale?| nghiêm trọng)?(?::|：)",
        ),
    ),
    (
        Uncompiled,
        r"^(collect2: |clang.*: error: linker command failed)",
    ),
    // javac
    (
        Uncompiled,
        r"^\S.*\.java:[0-9]+: (?:error|Fehler|エラー|错误):",
    ),
    // cargo and nextest. A target with `harness = false` is announced like any other, but never
    // prints `running N tests`.
    (Counted, r"^ +(?:Running (?:unittests )?\S+ \(|Doc-tests )"),
    (Discounted, r"^running [0-9]+ tests?$"),
    (Uncompiled, r"^error: could not compile "),
    (
        Uncompiled,
        r"^error: failed to (run custom build command|parse manifest|load manifest|select a version)",
    ),
    (
        NoTests,
        r"^test result: ok\. 0 passed; 0 failed; [0-9]+ ignored; 0 measured",
    ),
    (NoTests, r"^error: no (test target named|tests to run)"),
    (NoTests, r"^ +Starting 0 tests across"),
    (RanTests, r"^test result: (FAILED|ok\. [1-9])"),
    (RanTests, r"^error: test failed, to rerun pass"),
    (RanTests, r"^ +Starting [1-9][0-9]* tests? across"),
    // pytest
    (Uncompiled, r"Interrupted: [0-9]+ errors? during collection"),
    (Uncompiled, r"^_+ ERROR collecting "),
    (Uncompiled, r"^ImportError while loading conftest"),
    (
        NoTests,
        r"^(=+ )?(no tests ran|([0-9]+ (deselected|skipped|warnings?)(, )?)+) in [0-9.]+ ?s",
    ),
    (
        NoTests,
        r"^ERROR: (file or directory not found: |not found: .*::)",
    ),
    (NoTests, r"^s+ +\[100%\]$"),
    (RanTests, r"^(=+ )?[1-9][0-9]* (passed|failed)\b"),
    (RanTests, r"^s*[.xXFE][.sxXFE]* +\[ *[0-9]+%\]$"),
    // unittest. Its `Ran N tests` includes the skipped tests.
    (Uncompiled, r"\(unittest\.loader\._FailedTest"),
    (
        Uncompiled,
        r#"unittest.loader\.py", line [0-9]+, in loadTestsFromName"#,
    ),
    (NoTests, r"^Ran 0 tests in "),
    (NoTests, r"^(OK|NO TESTS RAN) \(skipped=[0-9]+\)$"),
    (Counted, r"^Ran ([0-9]+) tests? in "),
    (Skipped, r"^(?:OK|NO TESTS RAN) \(skipped=([0-9]+)\)$"),
    (Skipped, r"^FAILED \(.*, skipped=([0-9]+)"),
    (RanTests, r"^FAILED \([a-z ]+=[0-9]"),
    (RanTests, r"^test\w* \(.*\) \.\.\. ok$"),
    // go test. It reports `ok` for a package whose tests were all skipped, and shows the skips only
    // with -v.
    (Uncompiled, r"^FAIL\t.* \[(build|setup) failed\]$"),
    (NoTests, r"\t.*\[no (tests to run|test files)\]$"),
    (NoTests, r"^testing: warning: no tests to run$"),
    (NoTests, r"^ *--- SKIP: "),
    (
        Counted,
        r"^ok  \t[^\t\n]+\t(?:[0-9.]+s|\(cached\))(?:\tcoverage: [^\[\n]*)?$",
    ),
    (Discounted, r"^PASS$"),
    (
        RanTests,
        r"^(FAIL\t[^\t\n]+\t[0-9.]+s$|Benchmark\S*[ \t]+[0-9])",
    ),
    (RanTests, r"^ *--- (PASS|FAIL): "),
    // jest
    (Uncompiled, r"^  \xE2\x97\x8F Test suite failed to run$"),
    (NoTests, r"^No tests found"),
    (NoTests, r"^Tests: +([0-9]+ (skipped|todo), )+[0-9]+ total$"),
    (RanTests, r"^Tests: .*[0-9] (passed|failed)"),
    // node --test
    (
        Uncompiled,
        r"^#? +at (wrapSafe|compileSourceTextModule) \(node:internal/modules/",
    ),
    (
        Uncompiled,
        r"^(# )?(Error( \[ERR_MODULE_NOT_FOUND\])?: Cannot find (module|package)|SyntaxError: The requested module) '",
    ),
    (NoTests, r"^(#|\xE2\x84\xB9) pass 0$"),
    (
        Counted,
        r"^(?:#|\xE2\x84\xB9) (?:pass|fail|cancelled) ([0-9]+)$",
    ),
    (
        BareFile,
        r"^(?:\xE2\x9C\x94|ok [0-9]+ -) \S+\.[cm]?[jt]s(?: \([0-9.]+ms\))?$",
    ),
    // vitest
    (Uncompiled, r"^ FAIL  .* \[ .*\.[cm]?[jt]sx? \]$"),
    (NoTests, r"^No test files found, exiting with code "),
    (
        NoTests,
        r"^ +Tests  ([0-9]+ (skipped|todo)( \|)? )+\([0-9]+\)$",
    ),
    (RanTests, r"^ +Tests  [1-9][0-9]* (passed|failed)"),
    // mocha
    (Uncompiled, r"^ Exception during run: "),
    (
        NoTests,
        r"^(  0 passing \([0-9]+m?s\)$|Error: No test files found)",
    ),
    (
        RanTests,
        r"^  [1-9][0-9]* (passing \([0-9]+[a-z]+\)|failing)$",
    ),
    // ctest
    (Uncompiled, r"^Unable to find executable: "),
    (NoTests, r"^No tests were found!!!"),
    (NoTests, r"^\t *[0-9]+ - .* \(Skipped\)"),
    (
        RanTests,
        r"^ *[0-9]+/[0-9]+ Test +#[0-9]+: .* Passed +[0-9.]+ sec$",
    ),
    (RanTests, r"^The following tests FAILED:$"),
    // maven
    (Uncompiled, r"^\[ERROR\] COMPILATION ERROR :"),
    (
        NoTests,
        r"^\[ERROR\] Failed to execute goal .*: No tests (were executed|matching pattern)",
    ),
    (NoTests, r"^\[[A-Z]+\] Tests run: "),
    (Counted, r"^\[[A-Z]+\] Tests run: ([0-9]+)"),
    (Discounted, r"^\[[A-Z]+\] Tests run: .*, Skipped: ([0-9]+)"),
    // gradle
    (
        Uncompiled,
        r"^Execution failed for task '[^'\n]*:compile\w*(Java|Kotlin|Groovy|Scala)'",
    ),
    (NoTests, r"^ *> No tests found for given includes: "),
    (RanTests, r"^[1-9][0-9]* tests? completed, [0-9]+ failed"),
];

/// Each pattern has one capture group, for the name of a failed test. An alternative before the
/// group consumes lines that look similar but name no test.
const FAILED_TEST: &[&str] = &[
    // cargo and nextest
    r"^test (.+?)(?: \(line [0-9]+\))?(?: - should panic| - compile(?: fail)?)? \.\.\. FAILED$",
    r"^(\S.*?)(?: \(line [0-9]+\))? --- FAILED$",
    r"^ +(?:TRY [0-9]+ )?(?:FAIL|TIMEOUT|SIG[A-Z]+) \[ *[0-9.]+s\] (?:\( *[0-9]+/[0-9]+\) )?[^( \n]+ (\S+)$",
    // pytest
    r"^(?:FAILED|ERROR) (\S+::\S.*?)(?: - .*)?$",
    // unittest
    r"^(?:FAIL|ERROR): (?:\w+ \(unittest\.loader\.|(\w+) \()",
    // go test
    r"^ *--- FAIL: (\S+)",
    // GoogleTest
    r"^\[  FAILED  \] ([\w/]+\.[\w/]+)",
    // jest
    r"^  \xE2\x97\x8F (?:Console|Test suite failed to run|(.+))$",
    // node --test, and other sources of TAP
    r"^ *not ok [0-9]+ - (?:.* # (?:TODO|SKIP).*|(?:/.*|\S+)\.[cm]?[jt]s|(.+))$",
    r"^\xE2\x9C\x96 (?:\S+\.[cm]?[jt]s|(.+)) \([0-9.]+ms\)$",
    // vitest
    r"^ FAIL  (\S.*\.[cm]?[jt]sx? > .+)$",
    // mocha, which prints the test's name below the names of its suites
    r"^  [0-9]+\) (?:.+\n {7,})*?(.+):$",
    // ctest
    r"^\t *[0-9]+ - (.+) \((?:Failed|Timeout|[A-Z_]+|Subprocess [a-z]+)\)",
    // maven
    r"^\[ERROR\] (\S+) +(?:-- )?Time elapsed: .* <<< (?:FAILURE|ERROR)!$",
    // gradle
    r"^([A-Za-z_].* > .+) FAILED$",
];

fn any_of<'a>(rows: impl IntoIterator<Item = &'a str>) -> Regex {
    let rows: Vec<_> = rows.into_iter().collect();
    Regex::new(&format!("(?mR-u){}", rows.join("|"))).expect("valid patterns")
}

fn first_groups<'a>(regex: &'a Regex, lines: &'a [u8]) -> impl Iterator<Item = Option<&'a [u8]>> {
    regex
        .captures_iter(lines)
        .map(|groups| Some(groups.iter().skip(1).flatten().next()?.as_bytes()))
}

pub fn scan(lines: &[u8]) -> FrameworkReport {
    static ANY_ROW: LazyLock<Regex> = LazyLock::new(|| any_of(TABLE.iter().map(|(_, row)| *row)));
    static BY_MEANING: LazyLock<[Regex; 7]> = LazyLock::new(|| {
        let rows = |wanted| {
            TABLE
                .iter()
                .filter(move |(meaning, _)| *meaning == wanted)
                .map(|(_, row)| *row)
        };
        [
            Uncompiled, NoTests, RanTests, Counted, Discounted, Skipped, BareFile,
        ]
        .map(|meaning| any_of(rows(meaning)))
    });
    if lines.is_empty() || !ANY_ROW.is_match(lines) {
        return FrameworkReport::default();
    }
    let [
        uncompiled,
        no_tests,
        ran_tests,
        counted,
        discounted,
        skipped,
        bare_file,
    ] = &*BY_MEANING;
    let number = |group: Option<&[u8]>| {
        group
            .and_then(|digits| str::from_utf8(digits).ok()?.parse::<u32>().ok())
            .unwrap_or(1)
    };
    let sum = |regex| {
        first_groups(regex, lines)
            .map(|group| i64::from(number(group)))
            .sum::<i64>()
    };
    let skipped = sum(skipped);
    FrameworkReport {
        uncompiled: uncompiled.is_match(lines),
        no_tests: no_tests.is_match(lines),
        ran_tests: ran_tests.is_match(lines),
        counted: sum(counted) - sum(discounted) - skipped,
        skipped,
        bare_files: sum(bare_file),
    }
}

/// Adds to `report` what can be concluded only with the `command` and its exit status.
pub fn complete(report: &mut FrameworkReport, command: &str, termination: Option<Termination>) {
    // Without a name filter, a file that ran no tests is taken to be a script that makes its own
    // checks.
    if report.bare_files > 0 && command.contains("--test-name-pattern") {
        report.no_tests = true;
        report.counted -= report.bare_files;
    }
    // With -qq, exit status 5 is pytest's only sign that it collected no tests.
    report.no_tests |= termination == Some(Termination::Exit(5)) && command.contains("pytest");
}

pub fn failed_tests(lines: &[u8]) -> impl Iterator<Item = &[u8]> {
    static ANY_ROW: LazyLock<Regex> = LazyLock::new(|| any_of(FAILED_TEST.iter().copied()));
    first_groups(&ANY_ROW, lines).flatten()
}

#[cfg(test)]
mod tests {
    use super::scan;

    #[test]
    fn a_compile_error_is_told_from_a_warning_in_any_language() {
        for (word, is_error) in [
            ("schwerwiegender Fehler: ", true),
            ("erreur fatale: ", true),
            ("致命错误：", true),
            ("Warnung: Fehler: ", false),
            ("note: error: ", false),
        ] {
            let line = format!("a.cc:1:2: {word}x\n");
            assert_eq!(scan(line.as_bytes()).uncompiled, is_error, "{word}");
        }
    }
}
