//! Weighs the commits for a search, as soon as they are few enough and whenever the words have
//! changed.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Next, Strategy, Workers};
use crate::core::{Evidence, clue_words};
use crate::ecosystem::TOOL_NAMES;
use crate::git::Git;
use crate::git::range::{MOST_WEIGHED, Texts};

pub struct WithClues<'a, S> {
    search: S,
    git: &'a Git,
    texts: Option<Texts>,
    /// Those that were last weighed.
    words: BTreeSet<Vec<u8>>,
    /// Once the ends are tested, the words stay as they are.
    is_settled: bool,
}

impl<'a, S> WithClues<'a, S> {
    pub fn new(search: S, git: &'a Git, evidence: &Evidence) -> Self {
        let is_settled = evidence.plan.clues.is_none()
            || evidence.range.seeks_old_end()
            || evidence.clues().is_some();
        let mut this = Self {
            search,
            git,
            texts: None,
            words: BTreeSet::new(),
            is_settled,
        };
        this.read_if_few(evidence);
        this
    }

    fn read_if_few(&mut self, evidence: &Evidence) {
        if self.is_settled || self.texts.is_some() {
            return;
        }
        let nodes = if evidence.estimate().is_some() && evidence.range.ids.len() <= MOST_WEIGHED {
            evidence.scope().nodes.clone()
        } else {
            evidence.suspects()
        };
        if (3..=MOST_WEIGHED).contains(&nodes.count_ones(..)) {
            self.texts = Some(Texts::read(
                self.git,
                &evidence.range,
                &nodes,
                evidence.plan.first_parent,
            ));
        }
    }
}

impl<S: Strategy> Strategy for WithClues<'_, S> {
    type Output = S::Output;

    fn next(&mut self, evidence: &Evidence, workers: &Workers) -> Result<Next<S::Output>> {
        self.read_if_few(evidence);
        if let Some(texts) = self.texts.as_mut().filter(|_| !self.is_settled) {
            self.is_settled = workers.slots == evidence.plan.jobs;
            let words = clue_words(evidence, TOOL_NAMES);
            if words != self.words {
                self.words = words;
                return Ok(Next::Follow(texts.weigh(&evidence.range, &self.words)));
            }
        }
        self.search.next(evidence, workers)
    }
}
