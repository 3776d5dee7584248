//! Weighs the commits for a search, as soon as they are few enough and whenever the words have
//! changed.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Repository;
use crate::core::choose::{Chooser, Lead, Slots, Step};
use crate::core::{Case, clue_words};
use crate::ecosystem::TOOL_NAMES;
use crate::git::range::{MOST_WEIGHED, Texts};

pub struct WithClues<'a> {
    search: Box<dyn Chooser<Output = Lead> + 'a>,
    repository: Option<&'a Repository>,
    texts: Option<Texts>,
    /// Those that were last weighed.
    words: BTreeSet<Vec<u8>>,
    /// Once the ends are tested, the words stay as they are.
    is_settled: bool,
}

impl<'a> WithClues<'a> {
    pub fn new(
        search: Box<dyn Chooser<Output = Lead> + 'a>,
        repository: Option<&'a Repository>,
        case: &Case,
    ) -> Self {
        let is_settled =
            case.plan.clues.is_none() || case.range.seeks_old_end() || case.clues.is_some();
        let mut this = Self {
            search,
            repository,
            texts: None,
            words: BTreeSet::new(),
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
        let nodes = if case.estimate.is_some() && case.range.ids.len() <= MOST_WEIGHED {
            case.scope.nodes.clone()
        } else {
            case.judge().suspects(case)
        };
        if (3..=MOST_WEIGHED).contains(&nodes.count_ones(..)) {
            self.texts = Some(Texts::read(
                &repository.git,
                &case.range,
                &nodes,
                case.plan.first_parent,
            ));
        }
    }
}

impl Chooser for WithClues<'_> {
    type Output = Lead;

    fn next(&mut self, case: &Case, slots: &Slots) -> Result<Step<Lead>> {
        self.read_if_few(case);
        if let Some(texts) = self.texts.as_mut().filter(|_| !self.is_settled) {
            self.is_settled = slots.count == case.plan.jobs;
            let words = clue_words(case, TOOL_NAMES);
            if words != self.words {
                self.words = words;
                return Ok(Step::Follow(texts.weigh(&case.range, &self.words)));
            }
        }
        self.search.next(case, slots)
    }
}
