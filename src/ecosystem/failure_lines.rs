//! The lines in which compilers, runtimes and build tools report a failure.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use crate::core::Weight;

/// The first row that matches a line gives the line's weight. A capture group marks the part of the
/// line to keep.
const ROWS: &[(Weight, &str)] = &[
    (Weight::Sanitizer, r"^SUMMARY: \w+Sanitizer: (.*)"),
    (Weight::Sanitizer, r"^\S+: runtime error: (.*)"),
    (
        Weight::Wrapper,
        r"^(?:g?make(?:\[\d+\])?: \*\*\*|ninja: build stopped|npm (?:ERR!|error)|Node\.js v\d|==\d+==ABORTING)",
    ),
    (
        Weight::Wrapper,
        r"^(?:error: (?:test|test run) failed|note: run with `RUST_BACKTRACE|exit status \d+$)",
    ),
    (
        Weight::Wrapper,
        r"^(?:Aborted|Segmentation fault|Illegal instruction|Bus error|Floating point exception)(?: \(core dumped\))?$",
    ),
    // The same heap corruption can cause any of these glibc messages, so they get the lowest
    // weight.
    (
        Weight::Wrapper,
        r"^(?:(?:free|malloc|realloc|munmap_chunk|malloc_consolidate)\(\): |double free or corruption|corrupted (?:size|double-linked))",
    ),
    (
        Weight::Exception,
        r"^thread '.* panicked at .*:\r?\n(.+(?:\r?\n +(?:left|right): .*){0,2})",
    ),
    (Weight::Exception, r"^(?:panic|fatal error): .*"),
    (Weight::Exception, r"^E +(assert .*)"),
    (Weight::Exception, r"^ +error: (?:\|-\r?\n +)?(.*)"),
    (
        Weight::Exception,
        r#"^(?:E|Uncaught|Caused by:|Exception in thread ".*")?[ \t]*((?:[\w$]+\.)*(?:[A-Z]\w*)?(?:Error|Exception)(?:$|: .*| \[\w+\]: .*))"#,
    ),
    (Weight::Error, r"^(?:\S.*[ :])?error(?:\[\w+\])?: .*"),
    // A shell, a loader or an interpreter could not start the program.
    (
        Weight::Error,
        r"^\S+: .*(?:: (?:command )?not found$|error while loading shared libraries|[Ss]yntax error|can't open file|No module named )",
    ),
    (
        Weight::Error,
        r"^(?:syntax error at |Can't locate \S+ in @INC|\S+\.rb:\d+:.* \(\w+Error\)$)",
    ),
    (Weight::Complaint, r"^[ \t]+(?:assert\b|FAIL).*"),
    (
        Weight::Complaint,
        r"^(?:\S.*[ :(\[]|[(\[])?(?i:fail(?:s|ed|ure)?|errors?|fatal|assert(?:ion)?|(?:un)?expected|cannot|mismatch|not ok|denied|refused|abort(?:ed)?)(?:[ :,!)\]].*|\.?$)",
    ),
];

fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?mR-u){pattern}")).expect("a valid pattern")
}

/// Returns the patterns that may match in `lines`, each with its weight, in order of precedence.
pub fn patterns_for(lines: &[u8]) -> &'static [(Weight, Regex)] {
    static COMPILED: LazyLock<Vec<(Weight, Regex)>> = LazyLock::new(|| {
        ROWS.iter()
            .map(|(weight, row)| (*weight, compile(row)))
            .collect()
    });
    // Compiling the rows takes longer than a quick test, so they are compiled only once some output
    // could match.
    static HINT: LazyLock<Regex> = LazyLock::new(|| {
        compile(
            r"(?i)fail|err|fatal|assert|exp|exception|cannot|mismatch|not ok|denied|refused|abort|panic|sanitizer|\*\*\*|ninja|node\.js|backtrace|exit status|fault|illegal|not found|can't|no module|\(\): |corrupt",
        )
    });
    if HINT.is_match(lines) { &COMPILED } else { &[] }
}

/// Whether `line` is a warning, or reports a passing test whose name may look like a failure.
pub fn is_harmless(line: &[u8]) -> bool {
    let line = line.trim_ascii_end().to_ascii_lowercase();
    line.contains_str("warning") || line.starts_with(b"ok ") || line.ends_with(b"... ok")
}

/// Whether `script` or the end of its `output` shows that it was waiting for input or needed a
/// terminal.
pub fn wants_a_person(script: &str, output: &str) -> bool {
    static SIGNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let prompt = r"(?i)[\[(]y(?:es)?/no?[\])]|\? *\z|press (?:enter|any key)|EOFError|/dev/tty|not a (?:tty|terminal)|Inappropriate ioctl";
        [r"(?:^|[;&] *)read ", prompt].map(compile)
    });
    let end = Vec::from_iter(output.trim_end().lines().rev().take(3));
    SIGNS[0].is_match(script.as_bytes())
        || end.iter().any(|line| SIGNS[1].is_match(line.as_bytes()))
}
