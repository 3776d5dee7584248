//! Reads an output stream in bounded memory, and keeps the lines that distinguish one failure from
//! another.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;

use crate::core::{Digest, Weight, shape};
use crate::ecosystem::{failure_lines, frameworks};
use crate::sys::text::readable;

/// For each `Weight`, this many lines are kept from the start of the output, and as many from the
/// end. `Weight::Closing` keeps only those from the end.
const KEPT: usize = 6;
const MOST_TESTS: usize = 1000;
const MOST_SHAPES: usize = 2000;
/// After this many lines, a `shape` (a hash of a line's words) is computed only for the lines that
/// are kept.
const MOST_SHAPED_LINES: usize = 50_000;

#[derive(Default)]
pub struct Digester {
    failed_tests: BTreeSet<String>,
    lines: BTreeMap<Weight, Vec<String>>,
    shapes: BTreeSet<u32>,
    shaped_lines: usize,
}

impl Digester {
    pub fn read(&mut self, lines: &[u8]) {
        if lines.is_empty() {
            return;
        }
        let room = MOST_TESTS.saturating_sub(self.failed_tests.len());
        self.failed_tests
            .extend(frameworks::failed_tests(lines).take(room).map(readable));
        for line in lines.lines().take(MOST_SHAPED_LINES - self.shaped_lines) {
            self.shaped_lines += 1;
            self.note_shape(&readable(line));
        }
        let weighed = self.read_weighty(lines);
        self.read_closing(lines, &weighed);
    }

    fn note_shape(&mut self, line: &str) {
        if self.shapes.len() < MOST_SHAPES {
            self.shapes.extend(shape(line.as_bytes()));
        }
    }

    /// Keeps lines that match a failure pattern. Returns the offset of each match.
    fn read_weighty(&mut self, lines: &[u8]) -> BTreeSet<usize> {
        let mut weighed = BTreeSet::new();

        for (weight, row) in failure_lines::patterns_for(lines) {
            let found: Vec<_> = row
                .find_iter(lines)
                .map(|found| found.start())
                .filter(|&start| weighed.insert(start))
                .collect();
            let dropped = KEPT..found.len().saturating_sub(KEPT);
            for (_, &start) in found
                .iter()
                .enumerate()
                .filter(|(rank, _)| !dropped.contains(rank))
            {
                let whole = lines[start..].lines().next().unwrap_or_default();
                let part = row
                    .captures_at(lines, start)
                    .and_then(|groups| groups.get(1));
                if !(*weight == Weight::Complaint && failure_lines::is_harmless(whole)) {
                    self.keep(*weight, part.map_or(whole, |part| part.as_bytes()));
                }
            }
        }
        weighed
    }

    fn read_closing(&mut self, lines: &[u8], weighed: &BTreeSet<usize>) {
        let start = |line: &[u8]| line.as_ptr() as usize - lines.as_ptr() as usize;
        let last = || {
            lines
                .lines()
                .rev()
                .take(200)
                .filter(|line| !line.trim_ascii().is_empty())
        };
        // Skip stack traces: their lines are indented, below a heading that ends in a colon.
        let is_message = |line: &&[u8]| !line[0].is_ascii_whitespace() && !line.ends_with(b":");
        let mut closing: Vec<_> = last().filter(is_message).take(KEPT).collect();
        if closing.is_empty() && self.lines.is_empty() {
            closing.extend(last().next());
        }
        for line in closing
            .into_iter()
            .rev()
            .filter(|line| !weighed.contains(&start(line)))
        {
            self.keep(Weight::Closing, line);
        }
    }

    fn keep(&mut self, weight: Weight, line: &[u8]) {
        let first = if weight == Weight::Closing { 0 } else { KEPT };
        let kept = self.lines.entry(weight).or_default();
        kept.push(readable(&bstr::join(
            ", ",
            line.lines().map(<[u8]>::trim_ascii),
        )));
        if kept.len() > first + KEPT {
            kept.remove(first);
        }
    }

    /// Merges the digests of stdout and stderr. The shapes are kept only if the command
    /// `has_passed`, because they serve to recognise lines that a passing run prints too.
    pub fn finish(streams: [Self; 2], has_passed: bool) -> Digest {
        let mut digest = Digest::default();
        for stream in streams {
            digest.failed_tests.extend(stream.failed_tests);
            digest.shapes.extend(stream.shapes);
            for (weight, lines) in stream.lines {
                digest
                    .shapes
                    .extend(lines.iter().filter_map(|line| shape(line.as_bytes())));
                digest
                    .lines
                    .extend(lines.into_iter().map(|line| (weight, line)));
            }
        }
        if !has_passed {
            digest.shapes.clear();
        }
        digest
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::core::Likeness::{self, Related, Same, Similar, Unlike};
    use crate::core::Symptom;

    fn digest(output: &str, has_passed: bool) -> Digest {
        let mut digester = Digester::default();
        digester.read(output.as_bytes());
        Digester::finish([digester, Digester::default()], has_passed)
    }

    #[track_caller]
    fn compare(passing: &str, one: &str, other: &str) -> Likeness {
        let passing = digest(passing, true).shapes.into_iter().collect();
        let digests = [one, other].map(|output| digest(output, false));
        let [one, other] = digests
            .each_ref()
            .map(|digest| Symptom::of(digest, &passing));
        assert_eq!(one.likeness(&other), other.likeness(&one));
        one.likeness(&other)
    }

    fn headline(output: &str) -> String {
        Symptom::of(&digest(output, false), &HashSet::new())
            .headline()
            .unwrap()
            .to_owned()
    }

    #[test]
    fn what_varies_is_masked() {
        let one = "12:00:01.5 [431] /tmp/aXb/sum.c:37: total is 4 at 0x7ffe in 9fceb02d\n\tat \
            first (a.js:1)\n";
        let other = "09:59:59.0 [7] /tmp/Qrs/sum.c:1: total is 4 at 0xaf in deadbeefca\n\tat \
            second (b.js:9)\n";
        assert_eq!(compare("", one, other), Same);
        assert_eq!(compare("", one, &other.replace("is 4", "is 81")), Similar);
    }

    #[test]
    fn what_passing_output_has_does_not_count() {
        let passing = "cc -c one.c\ncc -c two.c\nerror: expected by this test\n";
        assert_eq!(
            compare(
                passing,
                "cc -c one.c\ntotal is 7\n",
                "cc -c two.c\nerror: expected by this test\ntotal is 7\n"
            ),
            Same
        );
        assert_eq!(compare(passing, "cc -c one.c\n", "total is 7\n"), Related);
    }

    #[test]
    fn a_common_last_line_does_not_hide_a_difference() {
        assert_ne!(
            compare(
                "",
                "FAIL parse\n1 test failed\n",
                "FAIL total\n1 test failed\n"
            ),
            Same
        );
        let make = "make: *** [Makefile:2: check] Error 1\n";
        assert_eq!(
            compare(
                "",
                &format!("bad header\n{make}"),
                &format!("total is 7\n{make}")
            ),
            Unlike
        );
        assert_eq!(compare("", make, &format!("total is 7\n{make}")), Related);
    }

    #[test]
    fn other_words_for_one_failure_are_related() {
        assert_eq!(
            compare(
                "",
                "FAIL sums_add_up: expected 5, got 7\n",
                "FAIL sums_add_up: 7 is not 5\n"
            ),
            Related
        );
        assert_eq!(
            compare(
                "",
                "lua: (command line):1: assertion failed!\n",
                "lua: multiple VMs detected\n"
            ),
            Unlike
        );
    }

    #[test]
    fn sanitizers_and_exceptions_outweigh_the_rest() {
        let asan = |kind: &str, frame: &str| {
            format!("READ in {frame}\nSUMMARY: AddressSanitizer: {kind}\n==1==ABORTING\n")
        };
        let overflow = "heap-buffer-overflow /a/main.c:3 in main";
        assert_eq!(
            compare("", &asan(overflow, "one"), &asan(overflow, "other")),
            Same
        );
        assert_eq!(
            compare(
                "",
                &asan(overflow, "one"),
                &asan("36 byte(s) leaked in 9 allocation(s).", "one")
            ),
            Unlike
        );
        assert_eq!(headline(&asan(overflow, "one")), overflow);
        assert_eq!(
            headline(
                "throw e\n^\n\nTypeError: x is no function\n    at a.js:1\n\nNode.js v20.1.0\n"
            ),
            "TypeError: x is no function"
        );
        assert_eq!(
            headline("a.c:1:2: error: first\na.c:2:2: error: second\nmake: *** [all] Error 1\n"),
            "a.c:1:2: error: first"
        );
        assert_eq!(
            headline(
                "thread 'a' panicked at src/a.rs:1:2:\nnot five\nerror: test failed, to rerun\n"
            ),
            "not five"
        );
    }

    #[test]
    fn memory_is_bounded() {
        let mut digester = Digester::default();
        let word = |number: u32| {
            number
                .to_string()
                .bytes()
                .map(|digit| char::from(digit + 55))
                .collect::<String>()
        };
        for block in 0..10 {
            let lines = (0..1000)
                .map(|line| format!("--- FAIL: {0}\nerror: {0}\n", word(block * 1000 + line)));
            digester.read(lines.collect::<String>().as_bytes());
        }
        let digest = Digester::finish([digester, Digester::default()], true);
        assert_eq!(digest.failed_tests.len(), MOST_TESTS);
        assert!(digest.lines.len() <= 5 * KEPT && digest.shapes.len() <= MOST_SHAPES + 5 * KEPT);
    }
}
