//! What test frameworks print when the test did not run. `tests/cli/frameworks.rs` checks it
//! against the real tools.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::model::FrameworkReport;

#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Uncompiled,
    NoTests,
    /// One empty target among several is not "no test at all".
    RanTests,
}

use Meaning::{NoTests, RanTests, Uncompiled};

const TABLE: &[(Meaning, &str)] = &[
    // gcc and clang
    (
        Uncompiled,
        r"^\S+\.(c|cc|cpp|cxx|h|hpp|m):[0-9]+:[0-9]+: (fatal )?error: ",
    ),
    (
        Uncompiled,
        r"^(collect2: error: ld returned|clang.*: error: linker command failed)",
    ),
    // cargo and nextest
    (Uncompiled, r"^error: could not compile "),
    (
        Uncompiled,
        r"^error: failed to (run custom build command|parse manifest|load manifest|select a version)",
    ),
    (NoTests, r"^running 0 tests$"),
    (
        NoTests,
        r"^test result: ok\. 0 passed; 0 failed; [0-9]+ ignored; 0 measured",
    ),
    (NoTests, r"^error: no (test target named|tests to run)"),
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
    (RanTests, r"^(=+ )?[1-9][0-9]* (passed|failed)\b"),
    // unittest
    (Uncompiled, r"\(unittest\.loader\._FailedTest"),
    (
        Uncompiled,
        r#"unittest.loader\.py", line [0-9]+, in loadTestsFromName"#,
    ),
    (NoTests, r"^Ran 0 tests in "),
    (RanTests, r"^Ran [1-9][0-9]* tests? in "),
    // go test
    (Uncompiled, r"^FAIL\t.* \[(build|setup) failed\]$"),
    (NoTests, r"\t.*\[no (tests to run|test files)\]$"),
    (
        RanTests,
        r"^ok  \t[^\t\n]+\t([0-9.]+s|\(cached\))(\tcoverage: [^\[\n]*)?$",
    ),
    (RanTests, r"^ *--- (PASS|FAIL): "),
    // jest
    (Uncompiled, r"^  ... Test suite failed to run$"),
    (NoTests, r"^No tests found"),
    (NoTests, r"^Tests: +[0-9]+ skipped, [0-9]+ total$"),
    (RanTests, r"^Tests: .*[0-9] (passed|failed)"),
    // ctest
    (Uncompiled, r"^Unable to find executable: "),
    (NoTests, r"^No tests were found!!!"),
    (RanTests, r"^[0-9]+% tests passed"),
];

static ANY_ROW: LazyLock<Regex> = LazyLock::new(|| any_of(|_| true));

fn any_of(wanted: impl Fn(Meaning) -> bool) -> Regex {
    let rows: Vec<_> = TABLE
        .iter()
        .filter(|(meaning, _)| wanted(*meaning))
        .map(|(_, row)| *row)
        .collect();
    Regex::new(&format!("(?mR-u){}", rows.join("|"))).expect("valid patterns")
}

pub fn scan(lines: &[u8]) -> FrameworkReport {
    static BY_MEANING: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [Uncompiled, NoTests, RanTests].map(|wanted| any_of(|meaning| meaning == wanted))
    });
    if lines.is_empty() || !ANY_ROW.is_match(lines) {
        return FrameworkReport::default();
    }
    let [uncompiled, no_tests, ran_tests] = BY_MEANING.each_ref().map(|rows| rows.is_match(lines));
    FrameworkReport {
        uncompiled,
        no_tests,
        ran_tests,
    }
}

/// Each has one group, for the name of a test that failed.
const FAILED_TEST: &[&str] = &[
    r"^test (.+) \.\.\. FAILED$",
    r"^(?:FAILED|ERROR) (\S+::\S.*?)(?: - .*)?$",
    r"^(?:FAIL|ERROR): (\w+) \(",
    r"^ *--- FAIL: (\S+)",
    r"^ *not ok [0-9]+ - (.+)",
];

pub fn failed_tests(lines: &[u8]) -> impl Iterator<Item = &[u8]> {
    static ANY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!("(?mR-u){}", FAILED_TEST.join("|"))).expect("valid patterns")
    });
    ANY.captures_iter(lines)
        .filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.as_bytes()))
}
