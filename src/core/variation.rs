//! The parts of a failure's lines that say nothing about the bug.
//!
//! Some parts, such as addresses, are recognised by their form. The others are learned by comparing
//! two runs of one commit.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Digest, Weight};

const VOLATILE: &[&str] = &[
    // Temporary paths, our own worktrees among them.
    r"\S*(?:/tmp|/var/folders/|\\Temp\\|bisect-driver)\S*",
    // Addresses and hashes.
    r"\b(?:0x[0-9a-fA-F]+|[0-9a-f]{7,})\b",
    // Dates, times of day and durations.
    r"\d{4}-\d\d-\d\d|\d+:\d\d:\d\d(?:[.,]\d+)?|\b\d+(?:\.\d+)? ?(?:[num]?s|secs?|seconds)\b",
    // Line numbers, as compilers and runtimes write them.
    r":\d+(?::\d+)?\b|\bline \d+|\(\d+,\d+\)",
    // Process ids.
    r"==\d+==|\[\d+\]",
    // Counts of the other tests, such as "12 passed".
    r"\b\d+ (?:passed|passing|skipped|deselected|filtered|ignored|tests?|total|warnings?)\b",
];

/// Replaces the parts of a line that vary in any project, such as addresses and times, with `#`.
pub fn masked(line: &str) -> Cow<'_, [u8]> {
    static PATTERN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("(?-u){}", VOLATILE.join("|"))).expect("it is valid"));
    PATTERN.replace_all(line.as_bytes(), b"#")
}

/// A line in which some words have been seen to vary, such as `no session for * *`.
#[derive(PartialEq)]
struct Template {
    weight: Weight,
    /// The words at the start of the line. `None` matches any word.
    start: Vec<Option<String>>,
    /// If the number of words varies, these are the fixed words after the variable part.
    end: Option<Vec<String>>,
}

fn words(line: &str) -> Vec<String> {
    let line = masked(line);
    let line = String::from_utf8_lossy(&line);
    line.split_whitespace().map(str::to_owned).collect()
}

impl Template {
    fn of(weight: Weight, one: &[String], other: &[String]) -> Self {
        let common = |(one, other): (&String, &String)| (one == other).then(|| one.clone());
        let pairs = one.iter().zip(other);
        if one.len() == other.len() {
            let start = pairs.map(common).collect();
            return Self {
                weight,
                start,
                end: None,
            };
        }
        let start: Vec<_> = pairs.map_while(common).map(Some).collect();
        let [one, other] = [one, other].map(|words| words[start.len()..].iter().rev());
        let mut end: Vec<_> = one.zip(other).map_while(common).collect();
        end.reverse();
        Self {
            weight,
            start,
            end: Some(end),
        }
    }

    fn fixed_words(&self) -> impl Iterator<Item = &str> {
        let end = self.end.iter().flatten();
        self.start.iter().flatten().chain(end).map(String::as_str)
    }

    fn matches(&self, weight: Weight, words: &[String]) -> bool {
        let has_length = match &self.end {
            Some(end) => words.len() >= self.start.len() + end.len() && words.ends_with(end),
            None => words.len() == self.start.len(),
        };
        let mut pairs = self.start.iter().zip(words);
        weight == self.weight
            && has_length
            && pairs.all(|(own, word)| own.as_ref().is_none_or(|own| own == word))
    }
}

#[derive(Default)]
pub struct Variation(Vec<Template>);

impl Variation {
    /// Compares two failures of one commit to learn which words vary. Returns whether a new
    /// template was learned.
    ///
    /// Two lines with little in common may be two real messages. They count as random variation
    /// only if `recurs` finds neither of them at another commit.
    pub fn learn(&mut self, one: &Digest, other: &Digest, recurs: impl Fn(&str) -> bool) -> bool {
        let known = self.0.len();
        let pairs = one.lines.iter().zip(&other.lines);
        for ((weight, one), (_, other)) in
            pairs.filter(|(one, other)| one.0 == other.0 && one.1 != other.1)
        {
            let both = [one, other].map(|line| words(line));
            let is_known =
                |template: &Template| both.iter().all(|words| template.matches(*weight, words));
            if both[0] == both[1] || self.0.iter().any(is_known) {
                continue;
            }
            let template = Template::of(*weight, &both[0], &both[1]);
            let fixed = template.fixed_words().count();
            let matches_anything = fixed == 0 && (template.end.is_some() || both[0].len() > 2);
            if 2 * fixed >= both[0].len().max(both[1].len())
                || !matches_anything && !recurs(one) && !recurs(other)
            {
                self.0.push(template);
            }
        }
        self.0.len() > known
    }

    /// Returns the digest without the words that vary.
    pub fn strip<'a>(&self, digest: &'a Digest) -> Cow<'a, Digest> {
        if self.0.is_empty() {
            return Cow::Borrowed(digest);
        }
        let mut digest = digest.clone();
        for (weight, line) in &mut digest.lines {
            let words = words(line);
            // Use the last match: a later template was learned because earlier ones were too
            // narrow.
            if let Some(template) = self
                .0
                .iter()
                .rfind(|template| template.matches(*weight, &words))
            {
                *line = Vec::from_iter(template.fixed_words()).join(" ");
            }
        }
        Cow::Owned(digest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(line: &str) -> Digest {
        Digest {
            lines: vec![(Weight::Complaint, line.to_owned())],
            ..Digest::default()
        }
    }

    fn stripped(variation: &Variation, line: &str) -> String {
        variation.strip(&digest(line)).lines[0].1.clone()
    }

    #[test]
    fn only_numbers_of_known_forms_are_masked() {
        let one = "12:00:01.5 [431] /tmp/aXb/x sum.c:37:2 0x7ffe 9fceb02d in 0.3s, 12 passed";
        let other = "09:59:59 [7] /tmp/Qrs/x sum.c:1:9 0xaf deadbeefca in 41 ms, 3 passed";
        assert_eq!(masked(one), masked(other));
        for [one, other] in [
            ["case 3", "case 17"],
            ["utf8", "utf16"],
            ["a/b.txt", "a/c.txt"],
        ] {
            assert_ne!(masked(one), masked(other));
        }
    }

    #[test]
    fn words_that_vary_on_one_commit_are_left_out() {
        let mut variation = Variation::default();
        assert!(variation.learn(
            &digest("no user ann in case 3"),
            &digest("no user bo in case 3"),
            |_| true
        ));
        assert_eq!(
            stripped(&variation, "no user cy in case 3"),
            "no user in case 3"
        );
        assert_eq!(
            stripped(&variation, "no user cy in case 4"),
            "no user cy in case 4"
        );
        assert!(variation.learn(&digest("lost a b here"), &digest("lost c here"), |_| false));
        assert_eq!(stripped(&variation, "lost x y z here"), "lost here");
    }

    #[test]
    fn two_real_messages_are_not_merged() {
        let mut variation = Variation::default();
        let [one, other] = ["the total is wrong", "the table has moved"].map(digest);
        assert!(!variation.learn(&one, &other, |_| true));
    }
}
