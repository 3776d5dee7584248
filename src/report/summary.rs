//! The data from which every output format is rendered.

use std::path::Path;

use serde::Serialize;

use crate::cli::Options;
use crate::core::proof::Culprit;
use crate::core::{
    Case, CommitId, Diagnostic, Explanation, Layer, Observation, Outcome, Pick, Verdict,
    WarningCode,
};
use crate::runner::{Answer, FailureGroup};

/// The current state of a run, or how it ended.
pub struct Summary<'a> {
    /// `None` if the run ended before a search began.
    pub search: Option<SearchSummary<'a>>,
    /// `None` if there has been no error.
    pub error: Option<Diagnostic>,
    pub warnings: Vec<WordedWarning>,
    pub is_running: bool,
    pub is_restored: bool,
    pub seconds: f64,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct WordedWarning {
    pub code: WarningCode,
    pub message: String,
}

pub struct SearchSummary<'a> {
    pub case: &'a Case<'a>,
    /// The command line, without the recipe's keys.
    pub flags: &'a Options,
    pub run_dir: &'a Path,
    pub culprit: Option<&'a Culprit>,
    pub explanation: Option<&'a Explanation>,
    /// The failing tests of a suite, grouped by answer. Empty if the search is not of a suite.
    pub failures: &'a [FailureGroup],
    /// The commits that may be the culprit, oldest first.
    pub candidates: Vec<CommitId>,
}

impl Summary<'_> {
    pub fn outcome(&self) -> Outcome {
        let success = if self.search.is_some() {
            Outcome::Found
        } else {
            Outcome::Restored
        };
        self.error
            .as_ref()
            .map_or(success, |error| error.code.outcome())
    }

    pub fn culprit(&self) -> Option<&Culprit> {
        self.search.as_ref()?.culprit
    }
}

impl SearchSummary<'_> {
    pub fn confidence(&self) -> Option<f64> {
        let node = self.case.range.node(&self.culprit?.commit().sha)?;
        Some(self.case.estimate?.chance(node))
    }

    /// Each culprit that was explained.
    pub fn explanations(&self) -> Vec<(&Culprit, &Explanation)> {
        if self.failures.is_empty() {
            return Vec::from_iter(self.culprit.zip(self.explanation));
        }
        let explained = self
            .failures
            .iter()
            .filter_map(|group| match &group.answer {
                Answer::Found {
                    culprit,
                    explanation,
                    ..
                } => Some((&**culprit, explanation.as_deref()?)),
                _ => None,
            });
        explained.collect()
    }

    /// The repairs that made some commit testable, oldest first.
    pub fn repairs(&self) -> Vec<&Pick> {
        let case = self.case;
        let tested = case.marks().filter(|mark| case.side(mark).is_some());
        let mut repairs: Vec<_> = tested
            .flat_map(|mark| mark.layers.iter().filter_map(Layer::repair))
            .collect();
        repairs.sort_by_key(|pick| case.range.node(&pick.commit));
        repairs.dedup();
        repairs
    }

    /// The last probe of each commit that could not be tested.
    pub fn skipped(&self) -> Vec<&Observation> {
        let case = self.case;
        let mut seen = std::collections::HashSet::new();
        let latest = case.marks().rev().filter(|mark| seen.insert(mark.commit()));
        let mut skipped: Vec<_> = latest
            .filter(|mark| case.verdict(mark) == Verdict::Untestable)
            .collect();
        skipped.sort_by_key(|mark| case.range.node(mark.commit()));
        skipped
    }
}
