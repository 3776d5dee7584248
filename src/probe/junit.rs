//! Finds the JUnit XML reports that a round has written, and reads them.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Result, ensure};
use encoding_rs::{Encoding, UTF_8};
use quick_xml::events::{BytesStart, Event};
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::digest::readable;
use crate::core::{Digest, SuiteReport, TestResult, Weight, any_path};
use crate::sys::process::INSTANCE;
use crate::sys::text;
use crate::sys::{files, moves};

const LARGEST_MIB: u64 = 64;
const DEEPEST: usize = 100;

/// Where a round leaves its reports, and what is wanted of them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Reports {
    #[serde(with = "any_path")]
    pub root: PathBuf,
    #[serde(with = "any_path::list")]
    pub patterns: Vec<PathBuf>,
    /// If there are none, every failure is wanted.
    pub tests: Vec<String>,
}

/// The reports that `patterns` match from `root`. Other XML files, such as a `pom.xml`, are passed
/// over.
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

/// Tells a report from settings that only name suites, as `phpunit.xml` does.
fn holds_results(file: &Path) -> bool {
    let start = start_of(file);
    let mut reader = quick_xml::Reader::from_str(&start);
    let is_root_a_suite = loop {
        match reader.read_event() {
            Ok(Event::Start(tag) | Event::Empty(tag)) => {
                break tag.starts_with("testsuite");
            }
            // A report that is cut off or garbled is for `parse` to complain of.
            Ok(Event::Eof) | Err(_) => break true,
            Ok(_) => {}
        }
    };
    start.contains("<testsuite") && (is_root_a_suite || start.contains("<testcase"))
}

/// Enough about a file to notice that it was written, even with the same bytes as before.
struct Stamp {
    version: Version,
    /// When the inode last changed. Unlike the modification time, `cp -p` cannot set this.
    changed: Option<SystemTime>,
    /// The mode, owner, group and number of links, which move `changed` without a write.
    attributes: [u64; 4],
}

/// What a file keeps when it is renamed.
#[derive(PartialEq)]
struct Version {
    /// The inode number, or a checksum of the content where the system gives none.
    id: u64,
    created: Option<SystemTime>,
    modified: Option<SystemTime>,
    size: u64,
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        // NFS may answer from its cache unless the file is opened.
        let facts = open(path)?.metadata().ok()?;
        #[cfg(unix)]
        let (id, changed, attributes) = {
            use std::os::unix::fs::MetadataExt;
            let changed = Duration::new(facts.ctime().max(0) as u64, facts.ctime_nsec() as u32);
            let [mode, owner, group] = [facts.mode(), facts.uid(), facts.gid()].map(u64::from);
            (
                facts.ino(),
                UNIX_EPOCH.checked_add(changed),
                [mode, owner, group, facts.nlink()],
            )
        };
        #[cfg(not(unix))]
        let (id, changed, attributes) = {
            let content = files::read_at_most(path, LARGEST_MIB).unwrap_or_default();
            (
                u64::from(crate::core::fnv(&content)),
                facts.modified().ok(),
                [0; 4],
            )
        };
        let version = Version {
            id,
            created: facts.created().ok(),
            modified: facts.modified().ok(),
            size: facts.len(),
        };
        Some(Self {
            version,
            changed,
            attributes,
        })
    }
}

/// How long from `now` a write might still be stamped with `time`.
fn rest_of_tick(time: SystemTime, now: SystemTime) -> Duration {
    let is_whole_second = time
        .duration_since(UNIX_EPOCH)
        .is_ok_and(|since| since.subsec_nanos() == 0);
    // FAT counts in steps of two seconds. Finer stamps follow a clock that ticks every 16 ms or less.
    let tick = Duration::from_millis(if is_whole_second { 2020 } else { 20 });
    tick.saturating_sub(now.duration_since(time).unwrap_or_default())
}

/// What the patterns matched just before the test. Only a readable regular file has a stamp.
pub struct Snapshot(HashMap<PathBuf, Option<Stamp>>);

impl Snapshot {
    fn was_written_since(&self, file: &Path) -> bool {
        let Some(now) = Stamp::of(file) else {
            return false;
        };
        match self.0.get(file) {
            Some(Some(old)) if old.version == now.version => {
                old.changed != now.changed && old.attributes == now.attributes
            }
            // A runner may rename the last report before it writes its own.
            _ => !self.0.iter().any(|(path, old)| {
                old.as_ref().is_some_and(|old| old.version == now.version)
                    && Stamp::of(path).is_none_or(|there| there.version != now.version)
            }),
        }
    }
}

fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    static DECLARED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)^<\?xml[^>]*encoding=["']([\w-]+)"#).expect("a valid pattern")
    });
    let declared = DECLARED
        .captures(bytes)
        .and_then(|groups| Encoding::for_label(&groups[1]));
    // A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    declared
        .map_or(UTF_8, Encoding::output_encoding)
        .decode(bytes)
        .0
}

impl Reports {
    /// A temporary file with a line for each test in question.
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

    /// Notes the files that are there already. Returns once a write would change their stamps.
    pub fn snapshot(&self) -> Snapshot {
        let stamps: HashMap<_, _> = matching(&self.root, &self.patterns)
            .into_iter()
            .map(|file| (file.clone(), Stamp::of(&file)))
            .collect();
        let now = SystemTime::now();
        let times = stamps.values().flatten().filter_map(|stamp| stamp.changed);
        let wait = times.map(|time| rest_of_tick(time, now)).max();
        std::thread::sleep(wait.unwrap_or_default());
        Snapshot(stamps)
    }

    /// Reads the reports that were written since the snapshot was taken.
    ///
    /// Those that are new in the tree then move to `store`, so that the tree ends as it began. A
    /// path that was there before the test is left alone, and so is anything outside the tree.
    pub fn collect(&self, before: &Snapshot, store: &Path) -> SuiteReport {
        let mut written = matching(&self.root, &self.patterns);
        written.retain(|file| before.was_written_since(file) && holds_results(file));
        let report = self.read(&written);
        for file in written.iter().filter(|file| !before.0.contains_key(*file)) {
            if let Ok(name) = file.strip_prefix(&self.root)
                && files::real_path(file).starts_with(files::real_path(&self.root))
            {
                // One that cannot be moved does no harm, since the next snapshot will have it.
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
            if let Err(error) = read.and_then(|bytes| parse(&decode(&bytes), &mut cases)) {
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

/// Ordered so that of several cases with one name, the greatest speaks for all.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Skipped,
    Passed,
    Failed(String),
}

struct Case {
    /// `classname::name`
    name: String,
    /// The same, after its suites.
    full_name: String,
    status: Status,
}

fn result(name: &str, status: &Status) -> TestResult {
    match status {
        Status::Skipped => TestResult::NotRun,
        Status::Passed => TestResult::Passed,
        Status::Failed(message) => TestResult::Failed(Digest {
            failed_tests: [name.to_owned()].into(),
            lines: Vec::from_iter(
                (!message.is_empty()).then(|| (Weight::Exception, message.clone())),
            ),
            ..Digest::default()
        }),
    }
}

fn whole(cases: &[Case]) -> SuiteReport {
    // `None` for a name that is in several suites.
    let mut places: HashMap<&str, Option<&str>> = HashMap::new();
    for case in cases {
        places
            .entry(&case.name)
            .or_insert(Some(&case.full_name))
            .take_if(|place| *place != case.full_name);
    }
    let mut failed = BTreeMap::new();
    for case in cases
        .iter()
        .filter(|case| matches!(case.status, Status::Failed(_)))
    {
        let name = if places[case.name.as_str()].is_some() {
            &case.name
        } else {
            &case.full_name
        };
        failed.insert(name.clone(), result(name, &case.status));
    }
    let passed = cases
        .iter()
        .filter(|case| case.status == Status::Passed)
        .count();
    SuiteReport::Whole { failed, passed }
}

fn asked(cases: &[Case], tests: &[String]) -> SuiteReport {
    let mut statuses: HashMap<&str, &Status> = tests
        .iter()
        .map(|test| (test.as_str(), &Status::Skipped))
        .collect();
    for case in cases {
        for name in [&case.name, &case.full_name] {
            if let Some(status) = statuses.get_mut(name.as_str()) {
                *status = (*status).max(&case.status);
            }
        }
    }
    SuiteReport::Asked(
        statuses
            .into_iter()
            .map(|(name, status)| (name.to_owned(), result(name, status)))
            .collect(),
    )
}

/// Only XML's own five entities and character references are replaced, so that nothing can grow.
fn unescaped(raw: &str) -> String {
    quick_xml::escape::unescape(raw)
        .unwrap_or(raw.into())
        .into_owned()
}

fn attribute(element: &BytesStart, name: &str) -> String {
    let found = element.try_get_attribute(name).ok().flatten();
    found
        .map(|attribute| unescaped(&attribute.value))
        .unwrap_or_default()
}

/// On one line, as `BISECT_TESTS` needs it.
fn name_in(element: &BytesStart, key: &str) -> String {
    attribute(element, key).trim().replace(text::is_unsafe, " ")
}

fn first_line(text: &str) -> String {
    readable(
        text.trim_start()
            .lines()
            .next()
            .unwrap_or_default()
            .as_bytes(),
    )
}

fn case(element: &BytesStart, suites: &[String]) -> Case {
    let parts = ["classname", "name"].map(|key| name_in(element, key));
    let joined = |suites: &[String]| {
        suites
            .iter()
            .chain(&parts)
            .filter(|part| !part.is_empty())
            .cloned()
            .collect::<Vec<_>>()
            .join("::")
    };
    // CTest marks a disabled test only by this attribute.
    let has_run = !["disabled", "notrun"].contains(&attribute(element, "status").as_str());
    Case {
        name: joined(&[]),
        full_name: joined(suites),
        status: if has_run {
            Status::Passed
        } else {
            Status::Skipped
        },
    }
}

/// A test that failed and then passed on a rerun has `<flakyFailure>` in place of `<failure>`, and
/// so has passed.
fn parse(xml: &str, cases: &mut Vec<Case>) -> Result<()> {
    let mut reader = quick_xml::Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let mut open: Vec<String> = Vec::new();
    let mut suites = Vec::new();
    loop {
        let event = reader.read_event()?;
        let inside = open.last().map_or("", String::as_str);
        let status = cases.last_mut().map(|case| &mut case.status);
        match (event, status) {
            (Event::Start(element), status) => {
                match (inside, element.name().0, status) {
                    (
                        "testcase",
                        "failure" | "error",
                        Some(status @ (Status::Passed | Status::Skipped)),
                    ) => {
                        *status = Status::Failed(first_line(&attribute(&element, "message")));
                    }
                    ("testcase", "skipped", Some(status @ Status::Passed)) => {
                        *status = Status::Skipped
                    }
                    (_, "testcase", _) => cases.push(case(&element, &suites)),
                    (_, "testsuite", _) => suites.push(name_in(&element, "name")),
                    _ => {}
                }
                open.push(element.name().0.to_owned());
                ensure!(
                    open.len() <= DEEPEST,
                    "it is nested more than {DEEPEST} deep"
                );
            }
            (Event::Text(body), Some(Status::Failed(message)))
                if message.is_empty() && ["failure", "error"].contains(&inside) =>
            {
                *message = first_line(&body);
            }
            (Event::End(_), _) => {
                let is_suite = open.pop().is_some_and(|name| name == "testsuite");
                suites.truncate(suites.len() - usize::from(is_suite));
            }
            (Event::Eof, _) => {
                ensure!(open.is_empty(), "it ends inside <{inside}>");
                return Ok(());
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(root: &Path, pattern: &str, tests: &[&str]) -> SuiteReport {
        let tests = tests.iter().map(|test| test.to_string()).collect();
        Reports {
            root: root.to_owned(),
            patterns: vec![pattern.into()],
            tests,
        }
        .read(&find_reports(root, &[pattern.into()]))
    }

    #[test]
    fn a_round_waits_until_a_coarse_time_stamp_would_change() {
        let at = |millis| UNIX_EPOCH + Duration::from_millis(millis);
        let wait = |time, now| rest_of_tick(at(time), at(now)).as_millis();
        assert_eq!(wait(10_000, 10_500), 1520);
        assert_eq!(wait(10_495, 10_500), 15);
        assert_eq!(wait(5_000, 10_500), 0);
        assert_eq!(wait(99_001, 10_500), 20, "another clock is not waited for");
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
