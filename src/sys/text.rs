//! Makes untrusted text, such as commit subjects and command output, safe to print.

use std::borrow::Cow;
use std::fmt::Display;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::core::{Commit, CommitId};

/// Removes ANSI colour codes, so that patterns and readers see only the text.
pub fn without_colour(bytes: &[u8]) -> Cow<'_, [u8]> {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)\x1b(\[[0-9;?]*[A-Za-z]|\(B)").expect("a valid pattern")
    });
    if bytes.contains(&0x1b) {
        COLOUR.replace_all(bytes, b"")
    } else {
        bytes.into()
    }
}

/// Returns a command's output as a terminal would show it: without colours, and without text that
/// was overwritten after a carriage return.
pub fn visible(output: &[u8]) -> String {
    let text = String::from_utf8_lossy(&without_colour(output)).into_owned();
    text.lines()
        .map(|line| line.trim_end().rsplit('\r').next().unwrap_or(line))
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn is_unsafe(c: char) -> bool {
    let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    c.is_control() && c != '\t' || reorders_text
}

/// Turns `text` into one line that no terminal or CI runner interprets as a command. For example,
/// `::error::x` becomes `: :error::x`.
pub fn inert(text: impl Display) -> String {
    let line: String = text
        .to_string()
        .chars()
        .map(|c| if is_unsafe(c) { '\u{fffd}' } else { c })
        .collect();
    let line = line
        .replace("##[", "## [")
        .replace("##vso[", "## vso[")
        .replace("##teamcity[", "## teamcity[");
    if line.trim_start().starts_with("::") {
        line.replacen("::", ": :", 1)
    } else {
        line
    }
}

pub fn inert_lines(text: &str) -> String {
    text.lines().map(inert).collect::<Vec<_>>().join("\n")
}

/// Prefixes each line of a command's output with `|`, to distinguish it from the driver's messages.
pub fn quoted_output(text: &str) -> String {
    text.lines()
        .map(|line| format!("  | {}", inert(line)))
        .collect::<Vec<_>>()
        .join("\n")
}

/// Quotes `word` so that `sh` reads it as one word.
pub fn shell_word(word: impl Display) -> String {
    let word = word.to_string().replace('\0', "");
    shlex::try_quote(&word)
        .expect("only NUL cannot be quoted")
        .into_owned()
}

pub fn shortened(text: &str, width: usize) -> String {
    if text.chars().count() <= width {
        return text.to_owned();
    }
    text.chars()
        .take(width.saturating_sub(1))
        .chain(['…'])
        .collect()
}

/// One line of a command's output, made short and safe enough to quote.
pub fn readable(line: &[u8]) -> String {
    inert(shortened(
        visible(&line[..line.len().min(1000)]).trim(),
        200,
    ))
}

/// Formats a commit for use in a sentence, such as `1a2b3c4d (Fix the parser)`.
pub fn commit(id: &CommitId, subject: &str) -> String {
    if subject.is_empty() {
        inert(id.short())
    } else {
        format!("{} ({})", id.short(), inert(shortened(subject, 60)))
    }
}

impl Display for Commit {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&commit(&self.sha, &self.subject))
    }
}

/// Lists the first few items, one on each line, and says how many more there are.
pub fn listing<T: Display>(items: &[T]) -> String {
    const SHOWN: usize = 10;
    let more = (items.len() > SHOWN).then(|| format!("\n  and {} more", items.len() - SHOWN));
    items
        .iter()
        .take(SHOWN)
        .map(|item| format!("\n  {}", inert(item)))
        .chain(more)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_for_terminals_and_runners_are_defused() {
        assert_eq!(
            inert("a\x1b]0;x\x07\u{9b}b\r"),
            "a\u{fffd}]0;x\u{fffd}\u{fffd}b\u{fffd}"
        );
        assert_eq!(inert("  ::error::x"), "  : :error::x");
        assert_eq!(inert("see ##[group]x"), "see ## [group]x");
        assert_eq!(inert("std::mem"), "std::mem");
    }
}
