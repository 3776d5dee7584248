//! The chooser that finds the fewest parts of a commit whose removal puts it on the old side.

use std::collections::HashMap;

use anyhow::Result;

use crate::core::choose::{Chooser, Slots, Step, Trial};
use crate::core::search::{Side, minimise};
use crate::core::{Case, CommitId, Label, Purpose, Request, TreeId, Unit};
use crate::git::overlay::{Part, Parts};

/// The number of trials, and of untestable trials, after which a search gives up. The limits are
/// low for lines, because most subsets of lines do not build.
fn limits(unit: Unit) -> (usize, usize) {
    if unit == Unit::Lines {
        (20, 4)
    } else {
        (100, 24)
    }
}

/// At most this many parts are tried alone.
const MOST_SINGLES: usize = 50;

pub struct Minimise<'a> {
    base: &'a CommitId,
    parts: &'a Parts,
    /// The parts already known not to be the cause. Every trial includes them.
    cleared: &'a [Part],
    all: Vec<Part>,
    unit: Unit,
    /// Caches the tree for each set of removed parts, given as indices into `all`.
    trees: HashMap<Vec<usize>, TreeId>,
    guesses: Vec<Vec<usize>>,
    /// The parts to try alone, the likeliest first.
    singles: Vec<usize>,
    smallest: Vec<usize>,
    /// The sets of removed parts that could be tested.
    tested: Vec<Vec<usize>>,
}

impl<'a> Minimise<'a> {
    /// `scores` say how well each of `all` matches the clues.
    pub fn new(
        base: &'a CommitId,
        parts: &'a Parts,
        cleared: &'a [Part],
        all: Vec<Part>,
        unit: Unit,
        scores: &[f64],
    ) -> Self {
        let smallest: Vec<_> = (0..all.len()).collect();
        let mut singles = smallest.clone();
        singles.sort_by(|&one, &other| scores[other].total_cmp(&scores[one]));
        singles.truncate(if unit == Unit::Lines { 0 } else { MOST_SINGLES });
        Self {
            base,
            parts,
            cleared,
            all,
            unit,
            trees: HashMap::new(),
            guesses: guesses(scores),
            singles,
            smallest,
            tested: Vec::new(),
        }
    }

    /// The fewest parts whose removal is known to be enough, and the others.
    pub fn smallest(&self) -> [Vec<Part>; 2] {
        self.divide(&self.smallest)
    }

    /// Whether several parts are left, and no trial that separates them could be tested.
    pub fn is_uncut(&self) -> bool {
        let is_cut = |choice: &Vec<usize>| {
            let shared = self.smallest.iter().filter(|part| choice.contains(part));
            (1..self.smallest.len()).contains(&shared.count())
        };
        self.smallest.len() > 1 && !self.tested.iter().any(is_cut)
    }

    /// The request whose result showed that removing the smallest set is enough. Returns `None` if
    /// that set is all of the parts.
    pub fn proof(&mut self, case: &Case) -> Result<Option<Request>> {
        let removed = self.smallest.clone();
        (removed.len() < self.all.len())
            .then(|| self.request(case, &removed))
            .transpose()
    }

    fn divide(&self, chosen: &[usize]) -> [Vec<Part>; 2] {
        let mut halves = [Vec::new(), Vec::new()];
        for (index, part) in self.all.iter().enumerate() {
            halves[usize::from(chosen.binary_search(&index).is_err())].push(part.clone());
        }
        halves
    }

    fn request(&mut self, case: &Case, removed: &[usize]) -> Result<Request> {
        if !self.trees.contains_key(removed) {
            let [_, kept] = self.divide(removed);
            self.trees.insert(
                removed.to_vec(),
                self.parts.tree(&[self.cleared, &kept].concat())?,
            );
        }
        let label = Label::Without {
            removed: removed.len(),
            total: self.all.len(),
            unit: match self.unit {
                Unit::Hunks if Parts::are_packages(&self.all) => Unit::PackageGroups,
                Unit::Lines if Parts::are_packages(&self.all) => Unit::Packages,
                unit => unit,
            },
        };
        Ok(case
            .request(self.base, Purpose::Explain)
            .with_tree(self.trees[removed].clone(), label))
    }
}

/// Why a replay ends early.
enum Pause {
    SlotsAreFull,
    GivenUp,
    Failed(anyhow::Error),
}

impl Chooser for &mut Minimise<'_> {
    /// Whether the search ran to completion instead of giving up.
    type Output = bool;

    /// Replays the search with the verdicts known so far. Where a verdict is missing, it guesses
    /// one and continues, to find work for the other slots.
    fn next(&mut self, case: &Case, slots: &Slots) -> Result<Step<bool>> {
        let mut wanted: Vec<Request> = Vec::new();
        let mut sides = HashMap::new();
        let replayed = minimise(
            (0..self.all.len()).collect(),
            self.guesses.clone(),
            &self.singles.clone(),
            |removed| {
                let untestable = sides
                    .values()
                    .filter(|side: &&Option<Side>| side.is_none())
                    .count();
                let (most, most_untestable) = limits(self.unit);
                let most_untestable = most_untestable + self.singles.len();
                if !sides.contains_key(removed)
                    && (sides.len() >= most || untestable >= most_untestable)
                {
                    return Err(Pause::GivenUp);
                }
                let trial = Trial::reusing(self.request(case, removed).map_err(Pause::Failed)?);
                if let Some(result) = trial.result(case) {
                    if result.side == Some(Side::Old) && wanted.is_empty() {
                        self.smallest = removed.to_vec();
                    }
                    sides.insert(removed.to_vec(), result.side);
                    return Ok(result.side.map(|side| side == Side::Old));
                }
                if !wanted
                    .iter()
                    .any(|request| request.target == trial.request.target)
                {
                    wanted.push(trial.request);
                }
                if wanted.len() < slots.count {
                    Ok(Some(false))
                } else {
                    Err(Pause::SlotsAreFull)
                }
            },
        );
        sides.retain(|_, side| side.is_some());
        self.tested = sides.into_keys().collect();
        match replayed {
            Err(Pause::Failed(error)) => Err(error),
            replayed => Ok(Step::test_or(wanted, || replayed.is_ok())),
        }
    }
}

/// The sets to try first: the parts that match the clues best, then all parts that match at all. A
/// set with more than half of the parts is left out.
fn guesses(scores: &[f64]) -> Vec<Vec<usize>> {
    let best = scores.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let reaching = |least: f64| {
        (0..scores.len())
            .filter(|&part| scores[part] >= least)
            .collect::<Vec<_>>()
    };
    let mut guesses = vec![reaching(best), reaching(f64::MIN_POSITIVE)];
    guesses.retain(|guess| (1..=scores.len() / 2).contains(&guess.len()));
    guesses.dedup();
    guesses
}
