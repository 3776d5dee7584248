//! Finds the JUnit XML reports that a round has written, and reads them.

mod parse;
mod snapshot;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::core::{SuiteReport, any_path};
use crate::sys::process::INSTANCE;
use crate::sys::{files, moves};
use parse::{asked, decode, holds_results, read_cases, whole};
use snapshot::Snapshot;

const LARGEST_MIB: u64 = 64;

/// Where a round of the test writes its reports, and which results to read from them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Reports {
    #[serde(with = "any_path")]
    pub root: PathBuf,
    #[serde(with = "any_path::list")]
    pub patterns: Vec<PathBuf>,
    /// The tests whose results are wanted. If this is empty, every failure is wanted.
    pub tests: Vec<String>,
}

/// Returns the reports that `patterns` match from `root`. Other XML files, such as a `pom.xml`, are
/// ignored.
pub fn find_reports(root: &Path, patterns: &[PathBuf]) -> Vec<PathBuf> {
    let mut found = matching(root, patterns);
    found.retain(|file| start_of(file).contains("<testsuite"));
    found
}

/// Everything that `patterns` match from `root`, except the reports of earlier rounds, which are
/// stored beside their logs.
fn matching(root: &Path, patterns: &[PathBuf]) -> Vec<PathBuf> {
    let escaped = PathBuf::from(glob::Pattern::escape(&root.to_string_lossy()));
    let matches = |pattern: &PathBuf| {
        let found = glob::glob(&escaped.join(pattern).to_string_lossy());
        found
            .into_iter()
            .flatten()
            .flatten()
            .chain([root.join(pattern)])
    };
    let is_stored = |file: &Path| {
        file.ancestors()
            .any(|dir| dir.ends_with("bisect-driver/runs"))
    };
    let mut found: Vec<_> = patterns
        .iter()
        .flat_map(matches)
        .filter(|file| files::exists(file) && !is_stored(file))
        .collect();
    found.sort();
    found.dedup();
    found
}

/// Opens `path` if it is a regular file. Opening a FIFO would block.
fn open(path: &Path) -> Option<File> {
    path.is_file().then(|| File::open(path).ok())?
}

fn start_of(file: &Path) -> String {
    let mut start = Vec::new();
    if let Some(file) = open(file) {
        let _ = file.take(4096).read_to_end(&mut start);
    }
    decode(&start).into_owned()
}

impl Reports {
    /// Writes the names in `tests` to a temporary file, one on each line.
    pub fn list_tests(&self) -> Result<tempfile::TempPath> {
        let file = tempfile::NamedTempFile::with_prefix(files::temporary_prefix(&INSTANCE))?
            .into_temp_path();
        std::fs::write(
            &file,
            self.tests
                .iter()
                .map(|test| format!("{test}\n"))
                .collect::<String>(),
        )?;
        Ok(file)
    }

    /// Records the files that already exist, and then waits until a new write would change their
    /// time stamps.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot::of(matching(&self.root, &self.patterns))
    }

    /// Reads the reports that were written since the snapshot was taken.
    ///
    /// Those that are new in the tree then move to `store`, so that the tree ends as it began. A
    /// path that was there before the test is left alone, and so is anything outside the tree.
    pub fn collect(&self, before: &Snapshot, store: &Path) -> SuiteReport {
        let mut written = matching(&self.root, &self.patterns);
        written.retain(|file| before.was_written_since(file) && holds_results(&start_of(file)));
        let report = self.read(&written);
        for file in written.iter().filter(|file| !before.contains(file)) {
            if let Ok(name) = file.strip_prefix(&self.root)
                && files::real_path(file).starts_with(files::real_path(&self.root))
            {
                // A report that cannot be moved does no harm, since the next snapshot will include
                // it.
                let stored = store.join(name);
                let _ = files::remove(&stored).and_then(|()| moves::file(file, &stored));
            }
        }
        report
    }

    fn read(&self, found: &[PathBuf]) -> SuiteReport {
        let mut cases = Vec::new();
        for file in found {
            let read = files::read_at_most(file, LARGEST_MIB).map_err(anyhow::Error::from);
            if let Err(error) = read.and_then(|bytes| read_cases(&decode(&bytes), &mut cases)) {
                let file = file
                    .strip_prefix(&self.root)
                    .unwrap_or(file)
                    .display()
                    .to_string();
                return SuiteReport::Unreadable {
                    file,
                    cause: error.to_string(),
                };
            }
        }
        match (found, &self.tests[..]) {
            ([], _) => SuiteReport::Missing,
            (_, []) => whole(&cases),
            (_, tests) => asked(&cases, tests),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::TestResult;

    fn read(root: &Path, pattern: &str, tests: &[&str]) -> SuiteReport {
        let tests = tests.iter().map(|test| test.to_string()).collect();
        Reports {
            root: root.to_owned(),
            patterns: vec![pattern.into()],
            tests,
        }
        .read(&find_reports(root, &[pattern.into()]))
    }

    fn failures(report: &SuiteReport) -> String {
        Vec::from_iter(report.results().unwrap().keys().map(String::as_str)).join(", ")
    }

    fn written(bytes: &[u8]) -> SuiteReport {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("r.xml"), bytes).unwrap();
        read(dir.path(), "r.xml", &[])
    }

    #[test]
    fn what_real_tools_write() {
        let root = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/junit"));
        for (pattern, failed, passed, not_run) in [
            (
                "pytest/reruns.xml",
                "test_a::test_errors, test_a::test_fails, test_b::test_same",
                "test_a::test_flaky",
                "test_a::test_expected_failure",
            ),
            (
                "nextest/*",
                "a::b::same, a::errors, a::fails",
                "a::flaky",
                "a::skipped",
            ),
            (
                "node/node20.xml",
                "second::inner::test::same, test::errors, test::fails",
                "first::inner::test::same",
                "test::todo",
            ),
            (
                "jest/*",
                "errors::errors, fails::fails, second inner same::second inner same",
                "passes::passes",
                "skipped::skipped",
            ),
            (
                "ctest/*",
                "errors::errors, fails::fails, same::same",
                "passes::passes",
                "disabled::disabled",
            ),
            (
                "gotestsum/*",
                "TestMain, m/a::TestFails, m/a::TestParent, m/a::TestParent/fails, \
                 m/b::TestErrors, m/b::TestSame",
                "m/a::TestSame",
                "m/a::TestSkipped",
            ),
            (
                "**/TEST-*.xml",
                "p.ATest::errors, p.ATest::fails, p.BTest::same",
                "p.ATest::flakyError",
                "p.ATest::skipped",
            ),
        ] {
            assert_eq!(failures(&read(root, pattern, &[])), failed);
            let asked = read(root, pattern, &[passed, not_run]);
            let results = asked.results().unwrap();
            assert!(
                matches!(
                    [&results[passed], &results[not_run]],
                    [TestResult::Passed, TestResult::NotRun]
                ),
                "{pattern}"
            );
        }
    }

    #[test]
    fn a_group_that_failed_to_load_passes_where_its_tests_run() {
        let dir = tempfile::tempdir().unwrap();
        let case = |class| format!("<testcase classname='{class}' name='one'/>");
        let cases = ["tests.test_a.Sums", "a.test.js", "p.ATest", "test"]
            .map(case)
            .concat();
        std::fs::write(
            dir.path().join("r.xml"),
            format!("<testsuite>{cases}</testsuite>"),
        )
        .unwrap();
        for (test, has_passed) in [
            ("tests.test_a", true),
            ("a.test.js::a.test.js", true),
            ("p.ATest::initializationError", true),
            ("test::/src/b.test.js", true),
            ("tests.test", false),
            ("p.BTest::initializationError", false),
            ("p.ATest::two", false),
            ("test::two", false),
        ] {
            let report = read(dir.path(), "r.xml", &[test]);
            let result = &report.results().unwrap()[test];
            assert_eq!(matches!(result, TestResult::Passed), has_passed, "{test}");
        }
    }

    #[test]
    fn a_todo_may_fail() {
        for inside in [
            "<skipped type='todo'/><failure/>",
            "<failure/><skipped type='todo'/>",
        ] {
            let xml =
                format!("<testsuites><testcase name='later'>{inside}</testcase></testsuites>");
            assert_eq!(failures(&written(xml.as_bytes())), "");
        }
    }

    #[test]
    fn any_declared_encoding() {
        let xml = |encoding| {
            format!(
                "<?xml version='1.0' encoding='{encoding}'?><testsuite><testcase \
                 name='caf\u{e9}&#10;&amp;'><error/></testcase></testsuite>"
            )
        };
        let latin: Vec<_> = xml("ISO-8859-1").chars().map(|c| c as u8).collect();
        let wide: Vec<_> = format!("\u{feff}{}", xml("UTF-16"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        for bytes in [
            latin,
            wide,
            xml("utf-16").into(),
            format!("\u{feff}{}", xml("UTF-8")).into(),
        ] {
            assert_eq!(failures(&written(&bytes)), "caf\u{e9} &");
        }
    }

    #[test]
    fn entities_do_not_expand_and_broken_files_are_named() {
        let bomb = br#"<!DOCTYPE a [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><testsuite><testcase name="&b;"><failure/></testcase></testsuite>"#;
        assert_eq!(failures(&written(bomb)), "&b;");
        for broken in [
            "<testsuite><testcase".to_owned(),
            "<testsuite>".to_owned(),
            "<testsuite>".repeat(200),
        ] {
            assert!(
                matches!(written(broken.as_bytes()), SuiteReport::Unreadable { file, .. } if file == "r.xml")
            );
        }
        assert!(matches!(written(b"<project/>"), SuiteReport::Missing));
    }
}
