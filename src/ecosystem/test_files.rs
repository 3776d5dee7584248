//! How projects name their tests and the files that hold them.

use bstr::ByteSlice;

use crate::core::TreePath;
use crate::core::search::clues::words;

/// These words mark a file as a test wherever they appear in its path.
const TEST_WORDS: &[&str] = &[
    "test",
    "teste",
    "testdata",
    "testsuite",
    "unittest",
    "conftest",
    "spec",
    "fixture",
    "bat",
];
/// These words also mark a test, except in the name of a source file such as `check.c`.
const WEAK_WORDS: &[&str] = &[
    "check",
    "case",
    "golden",
    "expected",
    "regress",
    "regression",
    "repro",
];

/// Whether the path suggests a file that holds only tests, or their data.
pub fn holds_only_tests(path: &TreePath) -> bool {
    let has_one_of = |text: &[u8], wanted: &[&str]| {
        let mut found = false;
        words(text, |word| {
            found |= wanted.iter().any(|wanted| wanted.as_bytes() == word)
        });
        found
    };
    let path = path.as_bytes();
    let (directory, name) = path.rsplit_once_str("/").unwrap_or((b"", path));
    let (stem, extension) = name.rsplit_once_str(".").unwrap_or((name, b""));
    let is_script_or_data = [&b""[..], b"sh", b"txt"].contains(&extension);
    // Outside a test directory, `spec.rs` and `fixtures.py` are ordinary source files.
    let is_named_alone =
        [&b"spec"[..], b"fixture", b"fixtures"].contains(&stem) || extension == b"bat";
    has_one_of(directory, TEST_WORDS)
        || has_one_of(name, TEST_WORDS) && !is_named_alone
        || has_one_of(if is_script_or_data { path } else { directory }, WEAK_WORDS)
        || extension == b"t"
        || path.starts_with(b"t/")
}

/// Whether `path` is a source file. Tests and documentation are not, and they seldom break
/// anything.
pub fn is_source(path: &[u8]) -> bool {
    const DIRECTORIES: [&str; 9] = [
        "t",
        "test",
        "tests",
        "testes",
        "spec",
        "doc",
        "docs",
        "documentation",
        "examples",
    ];
    const ENDINGS: [&str; 5] = [".md", ".rst", ".txt", ".adoc", ".po"];
    let path = path.to_ascii_lowercase();
    let mut directories = path.rsplit_str("/").skip(1);
    path.contains(&b'.')
        && !ENDINGS.iter().any(|ending| path.ends_with_str(ending))
        && !directories.any(|directory| DIRECTORIES.iter().any(|name| directory == name.as_bytes()))
}

/// Whether the file is part of the program that is tested, and not a test or a tool's settings.
pub fn is_code(path: &TreePath) -> bool {
    const ENDINGS: &str = "c cc cjs cpp cs go h hpp java js kt lua mjs php pm py rb rs swift ts";
    let ending = path
        .as_bytes()
        .rsplit_once_str(".")
        .map(|(_, ending)| ending);
    ENDINGS.split(' ').any(|own| Some(own.as_bytes()) == ending)
        && !holds_only_tests(path)
        && !path.as_bytes().contains_str(".config.")
}

/// The test's own name, without its module, its suites and its parameters.
pub fn short_name(test: &str) -> &str {
    let without_parameters = test.split('[').next().unwrap_or(test);
    let own = ["::", " > ", " › "]
        .iter()
        .fold(without_parameters, |name, separator| {
            name.rsplit(separator).next().unwrap_or(name)
        });
    match own.split_once('/') {
        // Go puts the names of subtests after a slash.
        Some((function, _)) if function.starts_with("Test") => function,
        _ if own.contains(' ') => own,
        _ => own.rsplit('.').next().unwrap_or(own),
    }
    .trim_end_matches("()")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn test_files_are_told_from_sources() {
        for path in [
            "tests/all",
            "test_lib.py",
            "a/b_test.go",
            "a.spec.ts",
            "src/FooTest.java",
            "t/1.sh",
            "x.bats",
            "check.sh",
        ] {
            assert!(holds_only_tests(&TreePath::new(path)), "{path}");
        }
        for path in [
            "src/check.c",
            "src/_pytest/main.py",
            "src/spec.rs",
            "latest.txt",
            "make.bat",
        ] {
            assert!(!holds_only_tests(&TreePath::new(path)), "{path}");
        }
    }

    #[test]
    fn a_test_is_known_by_its_last_name() {
        for test in [
            "a/b.py::T::total[1/2]",
            "tests::total",
            "a.test.js > sums > total",
            "Sums.total",
        ] {
            assert_eq!(short_name(test), "total");
        }
        assert_eq!(short_name("TestTotal/negative"), "TestTotal");
    }
}
