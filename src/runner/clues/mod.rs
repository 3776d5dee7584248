//! Weighs the commits by the clues once few enough are left, and again whenever the clue words
//! change.

mod failure;
mod texts;

use std::collections::BTreeSet;

use anyhow::Result;

use super::Repository;
use crate::core::choose::{Chooser, Lead, Slots, Step, costs};
use crate::core::search::{Nodes, clues};
use crate::core::{Case, OldEnd};
use texts::Texts;

/// While more commits than this are left, they are bisected without clues.
const MOST_WEIGHED: usize = 4096;
/// Git reads about this many diffs per second. Diffs save at most about one probe, so they are read
/// only if a probe takes at least a second, and longer than reading them would.
const DIFFS_PER_SECOND: f64 = 1000.0;

pub struct WithClues<'a> {
    search: Box<dyn Chooser<Output = Lead> + 'a>,
    repository: Option<&'a Repository>,
    texts: Option<Texts>,
    /// The clue words that the current weights are based on.
    words: Option<BTreeSet<Vec<u8>>>,
    /// Whether the words are final, which they are once the ends have been tested.
    is_settled: bool,
}

impl<'a> WithClues<'a> {
    pub fn new(
        search: Box<dyn Chooser<Output = Lead> + 'a>,
        repository: Option<&'a Repository>,
        case: &Case,
    ) -> Self {
        let is_noisy_look_back = case.range.seeks_old_end() && case.estimate.is_some();
        let is_settled = case.plan.clues.is_none() || is_noisy_look_back || case.clues.is_some();
        let mut this = Self {
            search,
            repository,
            texts: None,
            words: None,
            is_settled,
        };
        this.read_if_few(case);
        this
    }

    fn read_if_few(&mut self, case: &Case) {
        let Some(repository) = self
            .repository
            .filter(|_| !self.is_settled && self.texts.is_none())
        else {
            return;
        };
        let size = case.range.ids.len();
        let nodes: Nodes = match case.estimate {
            _ if case.range.seeks_old_end() => (size.saturating_sub(MOST_WEIGHED)..size).collect(),
            Some(_) if size <= MOST_WEIGHED => case.scope.nodes.clone(),
            _ => case.judge().suspects(case),
        };
        if (3..=MOST_WEIGHED).contains(&nodes.count_ones(..)) {
            let first_parent = case.plan.first_parent || case.range.seeks_old_end();
            self.texts = Some(Texts::read(
                &repository.git,
                case.range,
                &nodes,
                first_parent,
            ));
        }
    }
}

/// Diffs are not read until there is a good end, because most of them would turn out to be outside
/// the range.
fn are_diffs_worth_reading(case: &Case, commits: usize) -> bool {
    let costs = costs(case, case.log.next_id());
    let was_asked_for = case
        .plan
        .clues
        .as_ref()
        .is_some_and(|given| !given.is_empty());
    !case.range.seeks_old_end()
        && (was_asked_for
            || costs.build + costs.run >= (commits as f64 / DIFFS_PER_SECOND).max(1.0))
}

impl Chooser for WithClues<'_> {
    type Output = Lead;

    fn next(&mut self, case: &Case, slots: &Slots) -> Result<Step<Lead>> {
        self.read_if_few(case);
        if let Some((texts, repository)) = self
            .texts
            .as_mut()
            .zip(self.repository)
            .filter(|_| !self.is_settled)
        {
            self.is_settled = slots.count == case.plan.jobs;
            let failure = failure::read(case, &repository.git);
            let has_news = are_diffs_worth_reading(case, texts.len())
                && texts.read_diffs(&repository.git, case);
            if has_news || self.words.as_ref() != Some(&failure.words) {
                let mut found = texts.weigh(case, &failure);
                // A noisy search already accounts for age in its prior.
                if case.plan.ends.old == OldEnd::Sought && case.estimate.is_none() {
                    found
                        .iter_mut()
                        .for_each(|found| found.weights = clues::with_age(&found.weights));
                }
                self.words = Some(failure.words);
                return Ok(Step::Follow(found));
            }
        }
        self.search.next(case, slots)
    }
}
