//! Weighs commits by how well their words match those of the failure.

use std::collections::{BTreeSet, HashMap};

use super::{Graph, Node, Nodes, Search};

const K1: f64 = 1.2;
const B: f64 = 0.75;
/// A commit's weight is divided by its rank raised to this power.
const FALL: f64 = 1.35;
/// The share of the weight that is spread evenly.
const EVEN: f64 = 0.1;
const EVEN_WITH_DIFFS: f64 = 0.05;
/// The coefficients of the score and of the rank, for the message and paths (`BY_TEXT`) and for the
/// diff (`BY_DIFF`). They were fitted on regressions in curl, Git and Open vSwitch.
const BY_TEXT: [f64; 2] = [1.8, 0.6];
const BY_DIFF: [f64; 2] = [1.0, 0.4];
/// A commit's weight grows with the number of lines in its diff, raised to this power.
const BY_SIZE: f64 = 0.6;
/// Without a good end, this share of the weight depends only on a commit's age.
const AGE_ALONE: f64 = 0.2;
/// In a noisy search, a commit weighs at least this share of its parent or child.
const NEIGHBOUR: f64 = 0.7;
/// Clues are ignored if they are expected to save fewer probes than this.
const LEAST_SAVING: f64 = 0.2;
/// The most probes that following clues may cost beyond plain bisection.
pub const SPARE_PROBES: f64 = 2.0;

/// Calls `found` with each identifier in `text` and with its parts, in lower case and without
/// digits or a plural s. For example, `parseHeaders2` gives `parse`, `header` and `parseheader`.
pub fn words(text: &[u8], mut found: impl FnMut(&[u8])) {
    let mut word = Vec::new();
    let mut emit = |letters: &[u8]| {
        word.clear();
        word.extend(
            letters
                .iter()
                .filter(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii())
                .map(u8::to_ascii_lowercase),
        );
        if word.len() > 3 && matches!(word[..], [.., last, b's'] if !b"siu".contains(&last)) {
            word.pop();
        }
        if word.len() > 1 {
            found(&word);
        }
    };
    let is_break = |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric();
    for identifier in text
        .split(|byte| is_break(byte) && !b"_-".contains(byte))
        .filter(|identifier| !identifier.is_empty())
    {
        let pieces = identifier.split(is_break);
        let parts: Vec<_> = pieces
            .flat_map(|piece| {
                piece.chunk_by(|a, b| a.is_ascii_uppercase() || !b.is_ascii_uppercase())
            })
            .collect();
        parts.iter().for_each(|part| emit(part));
        if parts.len() > 1 {
            emit(identifier);
        }
    }
}

pub struct Matches {
    /// The BM25 score of each text.
    pub scores: Vec<f64>,
    /// The words that tell the texts apart, rarest first.
    pub telling: Vec<String>,
}

pub fn matches<'a>(wanted: &BTreeSet<Vec<u8>>, texts: impl Iterator<Item = &'a [u8]>) -> Matches {
    let index: HashMap<&[u8], usize> = wanted.iter().map(Vec::as_slice).zip(0..).collect();
    let mut lengths = Vec::new();
    // For each word, the texts that have it, and how often.
    let mut counts: Vec<Vec<(usize, f64)>> = vec![Vec::new(); wanted.len()];
    for (number, text) in texts.enumerate() {
        let mut length = 0.0;
        words(text, |word| {
            length += 1.0;
            let Some(&place) = index.get(word) else {
                return;
            };
            match counts[place].last_mut() {
                Some((last, count)) if *last == number => *count += 1.0,
                _ => counts[place].push((number, 1.0)),
            }
        });
        lengths.push(length);
    }
    let total = lengths.len() as f64;
    let usual_length = lengths.iter().sum::<f64>() / total;
    // A word that appears in more than half of the texts is ignored.
    let mut telling: Vec<_> = wanted
        .iter()
        .zip(&counts)
        .filter(|(_, found)| (1..=lengths.len() / 2).contains(&found.len()))
        .collect();
    telling.sort_by_key(|(_, found)| found.len());
    let mut scores = vec![0.0; lengths.len()];
    for (_, found) in &telling {
        let rarity = (1.0 + (total - found.len() as f64 + 0.5) / (found.len() as f64 + 0.5)).ln();
        for &(text, count) in *found {
            scores[text] += rarity * count * (K1 + 1.0)
                / (count + K1 * (1.0 - B + B * lengths[text] / usual_length));
        }
    }
    Matches {
        scores,
        telling: telling
            .iter()
            .map(|(word, _)| String::from_utf8_lossy(word).into_owned())
            .collect(),
    }
}

/// The best score has rank 1. Equal scores share their mean rank.
fn ranks(scores: &[f64]) -> Vec<f64> {
    let mut ranked: Vec<_> = (0..scores.len()).collect();
    ranked.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
    let mut ranks = vec![0.0; scores.len()];
    let mut ahead = 0;
    for tied in ranked.chunk_by(|a, b| scores[*a] == scores[*b]) {
        let rank = ahead as f64 + (tied.len() as f64 + 1.0) / 2.0;
        tied.iter().for_each(|&commit| ranks[commit] = rank);
        ahead += tied.len();
    }
    ranks
}

/// The evidence for one commit being the culprit. The scores are BM25 scores.
pub struct Signs {
    pub text_score: f64,
    pub source_files: usize,
    /// The score and the number of lines of its diff, if diffs were read.
    pub diff: Option<(f64, usize)>,
    /// A factor on the weight, above 1 if the commit touches a file or function in the stack trace.
    pub boost: f64,
    /// Whether the commit touches the subdirectory in which the commands run.
    pub is_nearby: bool,
}

/// Computes a weight for each commit. The mean weight is 1.
pub fn weights(commits: &[Signs]) -> Vec<f64> {
    let text_scores: Vec<_> = commits.iter().map(|commit| commit.text_score).collect();
    let diffs: Option<Vec<_>> = commits.iter().map(|commit| commit.diff).collect();
    let (mut weights, even): (Vec<_>, _) = match diffs {
        None => {
            let pairs = commits.iter().zip(ranks(&text_scores));
            (
                pairs
                    .map(|(commit, rank)| (1.0 + commit.source_files as f64) / rank.powf(FALL))
                    .collect(),
                EVEN,
            )
        }
        Some(diffs) => {
            let diff_scores: Vec<_> = diffs.iter().map(|(score, _)| *score).collect();
            // If only one kind of score tells the commits apart, it stands in for the other.
            let text = factors(&text_scores, BY_TEXT).or_else(|| factors(&diff_scores, BY_TEXT));
            let diff = factors(&diff_scores, BY_DIFF).or_else(|| factors(&text_scores, BY_DIFF));
            let weight = |(commit, (_, lines)): (usize, &(f64, usize))| {
                let by_words: f64 = text
                    .iter()
                    .chain(&diff)
                    .map(|factors| factors[commit])
                    .product();
                by_words * (1.0 + *lines as f64).powf(BY_SIZE)
            };
            (
                diffs.iter().enumerate().map(weight).collect(),
                EVEN_WITH_DIFFS,
            )
        }
    };
    weights
        .iter_mut()
        .zip(commits)
        .for_each(|(weight, commit)| *weight *= commit.boost);
    // Commits outside the user's directory together keep at most about the share `even`.
    let mass = |is_nearby| {
        weights
            .iter()
            .zip(commits)
            .filter(|(_, commit)| commit.is_nearby == is_nearby)
            .map(|(weight, _)| weight)
            .sum::<f64>()
    };
    let factor = (mass(false) / even / mass(true)).max(1.0);
    weights
        .iter_mut()
        .zip(commits)
        .filter(|(_, commit)| commit.is_nearby)
        .for_each(|(weight, _)| *weight *= factor);
    mix(&weights, &vec![1.0; weights.len()], even)
}

/// Returns `None` if every score is zero.
fn factors(scores: &[f64], [of_score, of_rank]: [f64; 2]) -> Option<Vec<f64>> {
    let best = scores
        .iter()
        .copied()
        .reduce(f64::max)
        .filter(|best| *best > 0.0)?;
    let pairs = scores.iter().zip(ranks(scores));
    Some(
        pairs
            .map(|(score, rank)| (of_score * score / best).exp() / rank.powf(of_rank))
            .collect(),
    )
}

/// Blends two sets of weights so that `other` has this `share` of the total. The mean of the
/// resulting weights is 1.
fn mix(one: &[f64], other: &[f64], share: f64) -> Vec<f64> {
    let [first, second] =
        [one, other].map(|weights| weights.iter().sum::<f64>() / weights.len() as f64);
    one.iter()
        .zip(other)
        .map(|(one, other)| (1.0 - share) * one / first + share * other / second)
        .collect()
}

/// Adjusts `weights` for a search without a good end, in which recent commits are likelier
/// culprits.
pub fn with_age(weights: &[f64]) -> Vec<f64> {
    let by_age = |back: usize| 1.0 / ((back as f64 + 3.0) * (1.0 + back as f64 / 2000.0));
    let ages: Vec<_> = (0..weights.len()).rev().map(by_age).collect();
    mix(
        &Vec::from_iter(ages.iter().zip(weights).map(|(age, weight)| age * weight)),
        &ages,
        AGE_ALONE,
    )
}

/// Turns `weights` into the prior of a noisy search, where they count towards the confidence. The
/// weights are smoothed, so that only runs can tell a commit from its neighbours. Half of the prior
/// is spread evenly, so that a false clue at most doubles the chance of error.
pub fn prior(graph: &Graph, weights: &[f64]) -> Vec<f64> {
    let mut blurred = weights.to_vec();
    for child in 0..graph.len() {
        for &parent in graph.parents(child) {
            blurred[child] = blurred[child].max(NEIGHBOUR * blurred[parent]);
        }
    }
    for child in (0..graph.len()).rev() {
        for &parent in graph.parents(child) {
            blurred[parent] = blurred[parent].max(NEIGHBOUR * blurred[child]);
        }
    }
    let mean = blurred.iter().sum::<f64>() / blurred.len() as f64;
    blurred
        .iter()
        .map(|weight| (weight / mean + 1.0) / 2.0)
        .collect()
}

/// Weights that move a search's probes away from the midpoint, and a budget for doing so.
#[derive(Clone, Copy)]
pub struct Guide<'a> {
    pub weights: &'a [f64],
    /// How many more probes the search may make.
    pub probes_left: f64,
}

impl Guide<'_> {
    pub(super) fn mass(&self, nodes: &Nodes) -> f64 {
        nodes.ones().map(|node| self.weights[node]).sum()
    }

    /// Whether plain bisection of `count` commits would fit the budget after one more probe.
    pub(super) fn affords(&self, count: f64) -> bool {
        count <= (self.probes_left - 1.0).exp2() + 1e-6
    }
}

impl<'a> Search<'a> {
    /// Uses `guide` if its weights are expected to save probes among the candidates, and the budget
    /// allows it.
    pub fn guided_by(mut self, guide: Guide<'a>) -> Self {
        let mass = guide.mass(&self.candidates);
        let share = |node: Node| guide.weights[node] / mass;
        let expected: f64 = self
            .candidates
            .ones()
            .map(|node| -share(node) * share(node).log2())
            .sum();
        let halvings = (self.remaining() as f64).log2();
        // The weights would draw probes into a stretch of untestable commits, where they are
        // wasted.
        let is_testable = self.untestable.is_disjoint(&self.candidates);
        self.guide = Some(guide).filter(|_| {
            is_testable && halvings - expected >= LEAST_SAVING && halvings < guide.probes_left
        });
        self
    }
}
