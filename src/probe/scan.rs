//! Reads a command's output as it streams by.

use std::path::Path;

use bstr::ByteSlice;

use super::digest::Digester;
use crate::core::{OutputSummary, Pattern, Patterns};
use crate::ecosystem::frameworks;
use crate::sys::text::{self, readable};

/// What has been found so far in one output stream.
#[derive(Default)]
pub struct Scan {
    summary: OutputSummary,
    digester: Digester,
    /// How many bytes of this stream have been written to the log.
    pub logged: usize,
}

impl Scan {
    /// Scans a block of lines. `cut_at_start` and `cut_at_end` say that the block starts or ends in
    /// the middle of a long line.
    pub fn read(
        &mut self,
        patterns: &Patterns,
        lines: &[u8],
        cut_at_start: bool,
        cut_at_end: bool,
    ) {
        let mut lines = text::without_colour(lines);
        if cut_at_end {
            // `$` must not match at the cut.
            lines.to_mut().push(0);
        }
        let summary = &mut self.summary;
        let wanted = [
            (&patterns.bad, &mut summary.bad),
            (&patterns.good, &mut summary.good),
            (&patterns.skip, &mut summary.skip),
        ];
        for (pattern, line) in wanted.into_iter().filter(|(_, line)| line.is_none()) {
            *line = pattern
                .as_ref()
                .and_then(|pattern| first_match(pattern, &lines, usize::from(cut_at_start)));
        }
        let number = patterns
            .metric
            .as_ref()
            .and_then(|pattern| last_capture(pattern, &lines));
        summary.number = number.or(summary.number.take());
        summary.framework.absorb(frameworks::scan(&lines));

        self.digester.read(&lines);
    }

    pub fn summarise(stdout: Self, stderr: Self, has_passed: bool) -> OutputSummary {
        let mut framework = stdout.summary.framework;
        framework.absorb(stderr.summary.framework);
        OutputSummary {
            bad: stderr.summary.bad.or(stdout.summary.bad),
            good: stderr.summary.good.or(stdout.summary.good),
            skip: stderr.summary.skip.or(stdout.summary.skip),
            number: stdout.summary.number.or(stderr.summary.number),
            framework,
            digest: Digester::finish([stdout.digester, stderr.digester], has_passed),
            logged: None,
            report: None,
        }
    }
}

/// Finds the last match in `lines`. Returns its first capture group that matched, or else the whole
/// match.
fn last_capture(Pattern(regex): &Pattern, lines: &[u8]) -> Option<String> {
    let groups = lines
        .lines()
        .rev()
        .find_map(|line| regex.captures_iter(line).last())?;
    groups
        .iter()
        .skip(1)
        .flatten()
        .next()
        .or(groups.get(0))
        .map(|found| readable(found.as_bytes()))
}

/// Returns the first line that matches. In the first line, the search starts at byte `from`.
fn first_match(Pattern(regex): &Pattern, lines: &[u8], from: usize) -> Option<String> {
    // One search of the whole block quickly rules out most blocks. It cannot be used with `\A` or
    // `\z`, which have to match at the start or end of each line.
    let is_anchored_to_text = ["\\A", "\\z"]
        .iter()
        .any(|anchor| regex.as_str().contains(anchor));
    if !is_anchored_to_text && !regex.is_match(lines) {
        return None;
    }
    let starts = std::iter::once(from).chain(std::iter::repeat(0));
    let mut lines = lines.lines().zip(starts);
    lines
        .find(|&(line, start)| regex.is_match_at(line, start.min(line.len())))
        .map(|(line, _)| readable(line))
}

/// Matches `patterns` against the logged output, and replaces the earlier matches in `output`.
/// Returns `None` if the `log` lacks some of the output.
pub fn match_again(output: &mut OutputSummary, log: &Path, patterns: &Patterns) -> Option<()> {
    let bytes = std::fs::read(log).ok()?;
    let mut scan = Scan::default();
    scan.read(patterns, bytes.get(output.logged.clone()?)?, false, false);
    let OutputSummary {
        bad,
        good,
        skip,
        number,
        ..
    } = scan.summary;
    *output = OutputSummary {
        bad,
        good,
        skip,
        number,
        ..std::mem::take(output)
    };
    Some(())
}
