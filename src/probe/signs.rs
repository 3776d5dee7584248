//! What can be read from a command's output.

use bstr::ByteSlice;

use crate::text;

#[derive(Debug, Default)]
pub struct Signs {
    /// The first line that speaks of an error.
    pub first_error: Option<String>,
    pub last_line: Option<String>,
}

impl Signs {
    /// Adds what the command's other stream showed.
    pub fn absorb(&mut self, other: Self) {
        self.first_error = other.first_error.or(self.first_error.take());
        self.last_line = other.last_line.or(self.last_line.take());
    }

    /// The line that best says why a command failed.
    pub fn telling_line(&self) -> Option<&str> {
        self.first_error.as_deref().or(self.last_line.as_deref())
    }
}

#[derive(Default)]
pub struct Patterns {}

fn readable(line: &[u8]) -> String {
    text::inert(text::shortened(text::visible(&line[..line.len().min(1000)]).trim(), 200))
}

impl Patterns {
    /// Looks through whole lines. The first may be `cut_at_start`, and the last `cut_at_end`.
    pub fn scan(&self, lines: &[u8], _cut_at_start: bool, _cut_at_end: bool, signs: &mut Signs) {
        let lines = text::without_colour(lines);
        if let Some(line) = lines.trim_ascii_end().lines().next_back() {
            signs.last_line = Some(readable(line));
        }
        if signs.first_error.is_none() && lines.contains_str("error") {
            let is_error = |line: &&[u8]| line.contains_str("error:") || line.starts_with(b"error[");
            signs.first_error = lines.lines().find(is_error).map(readable);
        }
    }
}
