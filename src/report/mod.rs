//! Tells people and programs what a run found. One file for each format.

mod findings;
mod json;
mod progress;
mod replay;
mod tallies;
mod terminal;

use std::path::PathBuf;

pub use progress::Progress;

use crate::case::Case;
use crate::problem::{Caution, Code, Outcome, Problem};
use crate::ui;

/// How a run ended.
pub struct Summary<'a> {
    /// `None` if it was refused before the search.
    pub case: Option<&'a Case>,
    /// `None` if the culprit was found.
    pub problem: Option<Problem>,

    pub seconds: f64,
}

impl Summary<'_> {
    pub fn outcome(&self) -> Outcome {
        let success = if self.case.is_some() { Outcome::Found } else { Outcome::Restored };
        self.problem.as_ref().map_or(success, |problem| problem.code.outcome())
    }

    fn is_restored(&self) -> bool {
        !self.problem.as_ref().is_some_and(|problem| matches!(problem.code, Code::NotRestored | Code::Unrestored))
    }

    pub fn publish(&self, as_json: bool) {
        let log: Option<PathBuf> = self.case.and_then(|case| {
            replay::save(case).inspect_err(|error| ui::warn(Caution::ReportFailed, format!("{error:#}"))).ok()
        });
        if as_json {
            ui::result(&json::render(self, log.as_deref()));
        } else if let Some(result) = terminal::render(self, log.as_deref()) {
            ui::result(&result);
        }
        if let Some(problem) = &self.problem {
            ui::problem(problem);
        } else if self.case.is_some_and(|case| {
            !case.plan.options.explain
                && case.conclusions.culprit.as_ref().is_some_and(|culprit| culprit.invites_explanation)
        }) {
            ui::note("hint: `bisect-driver --resume --explain` narrows this commit down further");
        }
    }
}
