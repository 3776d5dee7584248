//! What can be read from a command's output.

use bstr::ByteSlice;
use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::runners::RunnerSigns;
use crate::text;

/// Each `Option` holds the line that showed it.
#[derive(Debug, Default)]
pub struct Signs {
    pub bad: Option<String>,
    pub good: Option<String>,
    pub skip: Option<String>,
    /// What `--metric` last captured.
    pub number: Option<String>,
    pub runner: RunnerSigns,
    first_error: Option<String>,
    last_line: Option<String>,
}

impl Signs {
    /// Adds what the command's other stream showed.
    pub fn absorb(&mut self, other: Self) {
        self.bad = other.bad.or(self.bad.take());
        self.good = other.good.or(self.good.take());
        self.skip = other.skip.or(self.skip.take());
        self.number = self.number.take().or(other.number);
        self.runner.absorb(&other.runner);
        self.first_error = other.first_error.or(self.first_error.take());
        self.last_line = other.last_line.or(self.last_line.take());
    }

    /// The line that best says why a command failed.
    pub fn telling_line(&self) -> Option<&str> {
        self.first_error.as_deref().or(self.last_line.as_deref())
    }
}

/// A regular expression that is matched line by line.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, regex::Error> {
        RegexBuilder::new(&text).multi_line(true).crlf(true).build().map(Self)
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.as_str().to_owned()
    }
}

impl Pattern {
    /// The first group that took part, or else the whole match.
    fn last_capture(&self, lines: &[u8]) -> Option<String> {
        let groups = lines.lines().rev().find_map(|line| self.0.captures_iter(line).last())?;
        groups.iter().skip(1).flatten().next().or(groups.get(0)).map(|found| readable(found.as_bytes()))
    }

    /// The search starts at `from` in the first line.
    fn first_match(&self, lines: &[u8], from: usize) -> Option<String> {
        // One search of the whole block rules out most of them, but cannot see where each line starts and ends.
        let is_anchored_to_text = ["\\A", "\\z"].iter().any(|anchor| self.0.as_str().contains(anchor));
        if !is_anchored_to_text && !self.0.is_match(lines) {
            return None;
        }
        let starts = std::iter::once(from).chain(std::iter::repeat(0));
        let mut lines = lines.lines().zip(starts);
        lines.find(|&(line, start)| self.0.is_match_at(line, start.min(line.len()))).map(|(line, _)| readable(line))
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Patterns {
    pub bad: Option<Pattern>,
    pub good: Option<Pattern>,
    pub skip: Option<Pattern>,
    pub metric: Option<Pattern>,
}

fn readable(line: &[u8]) -> String {
    text::inert(text::shortened(text::visible(&line[..line.len().min(1000)]).trim(), 200))
}

impl Patterns {
    /// Looks through whole lines. The first may be `cut_at_start`, and the last `cut_at_end`.
    pub fn scan(&self, lines: &[u8], cut_at_start: bool, cut_at_end: bool, signs: &mut Signs) {
        let mut lines = text::without_colour(lines);
        if cut_at_end {
            // `$` must not match at the cut.
            lines.to_mut().push(0);
        }
        let wanted = [(&self.bad, &mut signs.bad), (&self.good, &mut signs.good), (&self.skip, &mut signs.skip)];
        for (pattern, line) in wanted.into_iter().filter(|(_, line)| line.is_none()) {
            *line = pattern.as_ref().and_then(|pattern| pattern.first_match(&lines, usize::from(cut_at_start)));
        }
        let number = self.metric.as_ref().and_then(|pattern| pattern.last_capture(&lines));
        signs.number = number.or(signs.number.take());
        signs.runner.scan(&lines);

        // A stack trace is indented, below a heading.
        let is_message = |line: &&[u8]| !line.starts_with(b" ") && !line.starts_with(b"\t") && !line.ends_with(b":");
        let last = || lines.lines().rev().filter(|line| !line.trim_ascii().is_empty()).take(50);
        let message = last().find(is_message).map(readable);
        signs.last_line = message.or(signs.last_line.take()).or_else(|| last().next().map(readable));
        if signs.first_error.is_none() && lines.contains_str("error") {
            let is_error = |line: &&[u8]| line.contains_str("error:") || line.starts_with(b"error[");
            signs.first_error = lines.lines().find(is_error).map(readable);
        }
    }
}
