//! Reads the test cases out of the text of a report.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use encoding_rs::{Encoding, UTF_8};
use quick_xml::events::{BytesStart, Event};
use regex::bytes::Regex;

use crate::core::{Digest, SuiteReport, TestResult, Weight};
use crate::sys::text::{self, readable};

const DEEPEST: usize = 100;

/// Decodes `bytes` as their byte order mark or XML declaration says.
pub fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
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

/// Whether the file that begins with `start` is a test report. A config file such as `phpunit.xml`
/// also names test suites, but holds no results.
pub fn holds_results(start: &str) -> bool {
    let mut reader = quick_xml::Reader::from_str(start);
    let is_root_a_suite = loop {
        match reader.read_event() {
            Ok(Event::Start(tag) | Event::Empty(tag)) => {
                break tag.starts_with("testsuite");
            }
            // A truncated or malformed file counts as a report, so that `read_cases` reports the
            // error.
            Ok(Event::Eof) | Err(_) => break true,
            Ok(_) => {}
        }
    };
    start.contains("<testsuite") && (is_root_a_suite || start.contains("<testcase"))
}

/// If several cases have the same name, the greatest status in this order is used for all of them.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    /// The test is allowed to fail, like Node's `todo`, so its result does not count.
    Excused,
    Skipped,
    Passed,
    Failed(String),
}

pub struct Case {
    class: String,
    /// `classname::name`
    name: String,
    /// `name`, prefixed with the names of the enclosing suites.
    full_name: String,
    status: Status,
}

fn result(name: &str, status: &Status) -> TestResult {
    match status {
        Status::Excused | Status::Skipped => TestResult::NotRun,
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

/// Lists every test that failed, and counts those that passed.
pub fn whole(cases: &[Case]) -> SuiteReport {
    // Maps each name to its full name, or to `None` if the name occurs in several suites.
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

/// Gives the result of each of the `tests`.
pub fn asked(cases: &[Case], tests: &[String]) -> SuiteReport {
    let mut statuses: HashMap<&str, Option<&Status>> =
        tests.iter().map(|test| (test.as_str(), None)).collect();
    for case in cases {
        for name in [&case.name, &case.full_name] {
            if let Some(status) = statuses.get_mut(name.as_str()) {
                *status = (*status).max(Some(&case.status));
            }
        }
    }
    let has_run = |case: &&Case| case.status >= Status::Passed;
    let classes: BTreeSet<_> = cases
        .iter()
        .filter(has_run)
        .map(|case| case.class.as_str())
        .collect();
    let if_absent = |name| match group_has_run(name, &classes) {
        true => &Status::Passed,
        false => &Status::Skipped,
    };
    SuiteReport::Asked(
        statuses
            .into_iter()
            .map(|(name, status)| {
                (
                    name.to_owned(),
                    result(name, status.unwrap_or_else(|| if_absent(name))),
                )
            })
            .collect(),
    )
}

/// When a file or a class cannot be loaded, a runner reports a placeholder test in place of its
/// real ones: pytest reports `tests.test_a` for a broken import in `tests/test_a.py`. A passing
/// report never has that name. So the placeholder counts as passed if one of the `classes` that ran
/// belongs to the file or class that it stands for.
fn group_has_run(test: &str, classes: &BTreeSet<&str>) -> bool {
    static NAMES_NO_TEST: LazyLock<Regex> = LazyLock::new(|| {
        let names = r#"^(initializationError|executionError|classMethod|TestMain)$|"(before|after) (all|each)" hook"#;
        Regex::new(&format!("(?-u){names}")).expect("a valid pattern")
    });
    let (class, name) = test.rsplit_once("::").unwrap_or(("", test));
    let is_script = ["js", "cjs", "mjs", "ts"]
        .iter()
        .any(|ending| name.ends_with(&format!(".{ending}")));
    let group = match class {
        _ if name == class || NAMES_NO_TEST.is_match(name.as_bytes()) => class.to_owned(),
        // Node gives every test the class "test", and names a file that fails by its path.
        "test" if is_script => class.to_owned(),
        _ => test.replace("::", "."),
    };
    let mut later = classes
        .range(group.as_str()..)
        .map_while(|own| own.strip_prefix(&group));
    later.any(|rest| group.is_empty() || rest.is_empty() || rest.starts_with('.'))
}

/// Replaces only XML's five predefined entities and character references, so that entity expansion
/// cannot inflate the text.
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

/// Returns the attribute `key` as a single line, because `BISECT_TESTS` lists one name on each
/// line.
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
        class: parts[0].clone(),
        name: joined(&[]),
        full_name: joined(suites),
        status: if has_run {
            Status::Passed
        } else {
            Status::Skipped
        },
    }
}

/// Appends the test cases in `xml` to `cases`. A test that failed and then passed on a rerun has
/// `<flakyFailure>` in place of `<failure>`, and so counts as passed.
pub fn read_cases(xml: &str, cases: &mut Vec<Case>) -> Result<()> {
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
                    ("testcase", "skipped", Some(status))
                        if attribute(&element, "type") == "todo" =>
                    {
                        *status = Status::Excused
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
