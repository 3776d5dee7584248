//! What a failure's output has and passing output lacks, and how alike two failures are.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::masked;

/// Words that may appear in any failure, and so do not show that two failures are related.
const FILLER: &str = "and are assert assertion but can cannot could does error errors exception \
    expected fail \
    failed failure failures fatal for from got has not test tests that the this was were with";

/// The small part of a command's output that is kept for comparing runs.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Digest {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub failed_tests: BTreeSet<String>,
    /// The kept lines. Lines of the same weight are in the order in which they were printed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<(Weight, String)>,
    /// The `shape` of each line of output. This is kept only if the command exited 0.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub shapes: BTreeSet<u32>,
}

/// How much a line says about a failure, least first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Weight {
    /// A generic message from a tool such as make or the shell, saying that what it ran has failed.
    Wrapper,
    /// One of the last lines.
    Closing,
    Complaint,
    /// `error:`, as compilers write it.
    Error,
    Exception,
    Sanitizer,
}

/// The words of a line, without paths and anything with a digit in it.
fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_path = |token: &&[u8]| token.contains(&b'/') || token.contains(&b'\\');
    let tokens = line
        .split(u8::is_ascii_whitespace)
        .filter(move |token| !is_path(token));
    let parts = tokens
        .flat_map(|token| token.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric()));
    // A short hash may happen to lack a digit.
    let is_hash = |part: &[u8]| part.len() >= 7 && part.iter().all(u8::is_ascii_hexdigit);
    parts.filter(move |part| {
        !part.is_empty() && !part.iter().any(u8::is_ascii_digit) && !is_hash(part)
    })
}

/// A hash of the line's words, if it has any.
pub fn shape(line: &[u8]) -> Option<u32> {
    let mut words = words(line).peekable();
    words.peek()?;
    let bytes = words.flat_map(|word| word.iter().chain(b" "));
    Some(fnv(bytes))
}

/// FNV-1a, for hashes that are stored and so must never change.
pub fn fnv<'a>(bytes: impl IntoIterator<Item = &'a u8>) -> u32 {
    bytes.into_iter().fold(0x811c_9dc5, |hash, &byte| {
        (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
    })
}

/// How alike two failures are, from least to most alike.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Unlike,
    /// The failures have something in common, or one of them printed nothing.
    Related,
    /// The failures have the same words, but differ in digits, in paths or in how the test ended.
    Similar,
    Same,
}

pub struct Symptom<'a> {
    pub failed_tests: &'a BTreeSet<String>,
    lines: Vec<(Weight, &'a str)>,
}

impl<'a> Symptom<'a> {
    pub fn of(digest: &'a Digest, passing: &HashSet<u32>) -> Self {
        let is_new =
            |line: &str| shape(line.as_bytes()).is_none_or(|shape| !passing.contains(&shape));
        let lines = digest
            .lines
            .iter()
            .map(|(weight, line)| (*weight, line.as_str()));
        Self {
            failed_tests: &digest.failed_tests,
            lines: lines.filter(|(_, line)| is_new(line)).collect(),
        }
    }

    fn weighing(&self, weights: impl std::ops::RangeBounds<Weight>) -> Vec<&'a str> {
        let lines = self
            .lines
            .iter()
            .filter(|(weight, _)| weights.contains(weight));
        lines.map(|(_, line)| *line).collect()
    }

    /// The line that matters most. Of compiler errors that is the first, and of anything else the
    /// last.
    pub fn headline(&self) -> Option<&'a str> {
        let weight = self.lines.iter().map(|(weight, _)| *weight).max()?;
        // If failing tests are named, lines below `Error` are only the framework's summary.
        if weight < Weight::Error && !self.failed_tests.is_empty() {
            return None;
        }
        let lines = self.weighing(weight..=weight);
        if weight == Weight::Error {
            lines.first()
        } else {
            lines.last()
        }
        .copied()
    }

    /// The lines by which this symptom is compared. The more informative the best line is, the more
    /// of the other lines are left out. A sanitizer's summary, for example, is used alone.
    fn key(&self) -> Vec<&'a str> {
        let last = |weight| self.weighing(weight..=weight).pop();
        match (
            last(Weight::Sanitizer),
            last(Weight::Exception),
            self.failed_tests.len(),
        ) {
            (Some(summary), ..) => vec![summary],
            (_, Some(exception), 1) => vec![exception],
            (_, Some(exception), 0) => [
                self.weighing(Weight::Complaint..Weight::Exception),
                vec![exception],
            ]
            .concat(),
            (_, Some(_), _) => self.weighing(Weight::Exception..),
            (_, None, 1..) => self.weighing(Weight::Complaint..),
            (_, None, 0) => self.weighing(..),
        }
    }

    /// The lines that best describe the failure, followed by the names of the failing tests.
    pub fn telling_texts(&self) -> impl Iterator<Item = &'a str> {
        let wrappers = self.weighing(..=Weight::Wrapper);
        let lines = self
            .key()
            .into_iter()
            .filter(move |line| !wrappers.contains(line));
        lines.chain(self.failed_tests.iter().map(String::as_str))
    }

    pub fn likeness(&self, other: &Self) -> Likeness {
        let [own_key, other_key] = [self, other].map(|symptom| shapes(&symptom.key()));
        let are_tests_named = !self.failed_tests.is_empty() && !other.failed_tests.is_empty();
        let is_related = match are_tests_named {
            true => !self.failed_tests.is_disjoint(other.failed_tests),
            false => {
                self.is_part_of(other) || other.is_part_of(self) || self.shares_words_with(other)
            }
        };
        match is_related {
            _ if own_key == other_key && self.failed_tests == other.failed_tests => {
                let [own, other] = [self, other].map(Self::key);
                let masked =
                    |lines: Vec<&'a str>| BTreeSet::from_iter(lines.into_iter().map(masked));
                if own == other || masked(own) == masked(other) {
                    Likeness::Same
                } else {
                    Likeness::Similar
                }
            }
            true => Likeness::Related,
            false => Likeness::Unlike,
        }
    }

    /// Whether both symptoms name a common failing test. If either names no test, whether all the
    /// `telling_texts` of one are among those of the other.
    pub fn shares_a_line_with(&self, other: &Self) -> bool {
        let [own, others] =
            [self, other].map(|symptom| shapes(&Vec::from_iter(symptom.telling_texts())));
        let are_tests_named = !self.failed_tests.is_empty() && !other.failed_tests.is_empty();
        match are_tests_named {
            true => !self.failed_tests.is_disjoint(other.failed_tests),
            false => {
                !own.is_empty()
                    && !others.is_empty()
                    && (own.is_subset(&others) || others.is_subset(&own))
            }
        }
    }

    /// Whether the `telling_texts` of both symptoms include a line with the same first word.
    pub fn begins_like(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|symptom| {
            HashSet::<_>::from_iter(
                symptom
                    .telling_texts()
                    .filter_map(|line| words(line.as_bytes()).next()),
            )
        });
        !own.is_disjoint(&others)
    }

    /// The first word of its last exception, such as `TypeError`.
    pub fn exception(&self) -> Option<&'a [u8]> {
        let last = self.weighing(Weight::Exception..=Weight::Exception).pop()?;
        words(last.as_bytes()).next()
    }

    /// Whether all key lines of this symptom appear in `other`. That is true of an empty symptom,
    /// and false of a symptom that names failing tests.
    fn is_part_of(&self, other: &Self) -> bool {
        self.failed_tests.is_empty() && shapes(&self.key()).is_subset(&shapes(&other.weighing(..)))
    }

    /// Whether the symptoms share at least half of the significant words of the shorter one.
    fn shares_words_with(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(Self::telling_words);
        let shared = own.intersection(&other).count();
        shared > 0 && 2 * shared >= own.len().min(other.len())
    }

    fn telling_words(&self) -> HashSet<Vec<u8>> {
        let all = self
            .telling_texts()
            .flat_map(|text| words(text.as_bytes()))
            .map(<[u8]>::to_ascii_lowercase);
        all.filter(|word| {
            word.len() > 2 && !FILLER.split(' ').any(|filler| filler.as_bytes() == word)
        })
        .collect()
    }
}

fn shapes(lines: &[&str]) -> BTreeSet<u32> {
    lines
        .iter()
        .filter_map(|line| shape(line.as_bytes()))
        .collect()
}
