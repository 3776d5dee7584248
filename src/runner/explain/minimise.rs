//! The strategy that drops parts of a change.

use std::collections::HashMap;

use anyhow::Result;

use crate::model::{CommitId, Evidence, Label, Purpose, Request, TreeId, Unit};
use crate::overlay::{Part, Parts};
use crate::runner::strategy::{Next, Strategy, Trial, Workers};
use crate::search::{Side, minimise};

pub struct Minimise<'a> {
    base: &'a CommitId,
    parts: &'a Parts,
    all: Vec<Part>,
    unit: Unit,
    /// For each choice among `all`.
    trees: HashMap<Vec<usize>, TreeId>,
    guesses: Vec<Vec<usize>>,
    smallest: Vec<usize>,
}

impl<'a> Minimise<'a> {
    pub fn new(
        base: &'a CommitId,
        parts: &'a Parts,
        all: Vec<Part>,
        unit: Unit,
        scores: &[f64],
    ) -> Self {
        let smallest = (0..all.len()).collect();
        Self {
            base,
            parts,
            all,
            unit,
            trees: HashMap::new(),
            guesses: guesses(scores),
            smallest,
        }
    }

    /// The fewest parts that are known to show the change.
    pub fn smallest(&self) -> Vec<Part> {
        self.select(&self.smallest)
    }

    fn select(&self, chosen: &[usize]) -> Vec<Part> {
        chosen
            .iter()
            .map(|&index| self.all[index].clone())
            .collect()
    }

    fn request(&mut self, evidence: &Evidence, chosen: &[usize]) -> Result<Request> {
        if !self.trees.contains_key(chosen) {
            self.trees
                .insert(chosen.to_vec(), self.parts.tree(&self.select(chosen))?);
        }
        let label = Label::Parts {
            kept: chosen.len(),
            total: self.all.len(),
            unit: self.unit,
        };
        Ok(evidence
            .request(self.base, Purpose::Explain)
            .with_tree(self.trees[chosen].clone(), label))
    }
}

/// Why a replay ends early.
enum Halt {
    SlotsAreFull,
    Failed(anyhow::Error),
}

impl Strategy for &mut Minimise<'_> {
    type Output = ();

    /// Replays the search on the verdicts so far. Past a missing one it guesses, to find work for
    /// the other slots.
    fn next(&mut self, evidence: &Evidence, workers: &Workers) -> Result<Next<()>> {
        let mut wanted: Vec<Request> = Vec::new();
        let replayed = minimise(
            (0..self.all.len()).collect(),
            self.guesses.clone(),
            |chosen| {
                let trial = Trial::reusing(self.request(evidence, chosen).map_err(Halt::Failed)?);
                if let Some(result) = trial.result(evidence) {
                    if result.side == Some(Side::New) && wanted.is_empty() {
                        self.smallest = chosen.to_vec();
                    }
                    return Ok(result.side);
                }
                if !wanted
                    .iter()
                    .any(|request| request.target == trial.request.target)
                {
                    wanted.push(trial.request);
                }
                if wanted.len() < workers.slots {
                    Ok(Some(Side::Old))
                } else {
                    Err(Halt::SlotsAreFull)
                }
            },
        );
        match replayed {
            Err(Halt::Failed(error)) => Err(error),
            Ok(_) | Err(Halt::SlotsAreFull) => Ok(Next::test_or(wanted, || ())),
        }
    }
}

/// The parts that match the clues best, and then all that match at all, where those are few.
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
