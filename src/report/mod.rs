//! Tells people and programs what a run found. One file for each format.

mod charts;
mod findings;
mod html;
mod json;
mod markdown;
mod page;
mod progress;
mod replay;
mod tallies;
mod terminal;
mod written;

use anyhow::Result;

pub use progress::Progress;
pub use written::Destination;

use crate::case::Case;
use crate::problem::{Caution, Outcome, Problem};
use crate::ui;
use page::Page;

/// How a run stands, or how it ended.
pub struct Summary<'a> {
    /// `None` if it did not get as far as a search.
    pub case: Option<&'a Case>,
    /// `None` if all is well.
    pub problem: Option<Problem>,
    pub is_running: bool,
    pub is_restored: bool,
    pub seconds: f64,
}

/// A report that fails must not cost the answer.
fn or_warn<T>(result: Result<T>) -> Option<T> {
    result.inspect_err(|error| ui::warn(Caution::ReportFailed, format!("{error:#}"))).ok()
}

/// Brings the report files up to date while the search runs.
pub fn refresh(case: &Case) {
    Summary {
        case: Some(case),
        problem: None,
        is_running: true,
        is_restored: false,
        seconds: case.began.elapsed().as_secs_f64(),
    }
    .write(&case.reports);
}

impl Summary<'_> {
    pub fn outcome(&self) -> Outcome {
        let success = if self.case.is_some() { Outcome::Found } else { Outcome::Restored };
        self.problem.as_ref().map_or(success, |problem| problem.code.outcome())
    }

    fn write(&self, reports: &[Destination]) {
        let page = Page::of(self, self.is_running);
        for report in reports.iter().chain(&self.case.map(Destination::status_of)) {
            or_warn(report.write(self, &page));
        }
    }

    pub fn publish(&self, reports: &[Destination], as_json: bool) {
        let log = self.case.and_then(|case| or_warn(replay::save(case)));
        self.write(reports);
        if self.outcome() != Outcome::Restored {
            or_warn(written::tell_github(self));
        }
        if as_json {
            ui::result(&json::render(self, log.as_deref()));
            self.case.and_then(terminal::repairs).iter().for_each(|advice| ui::note(advice));
        } else if let Some(result) = terminal::render(self, log.as_deref()) {
            ui::result(&result);
        }
        let unexplained =
            self.case.filter(|case| !case.plan.options.explain).and_then(|case| case.conclusions.culprit.as_ref());
        if let Some(problem) = &self.problem {
            ui::problem(problem);
        } else if unexplained.is_some_and(|culprit| culprit.invites_explanation) {
            ui::note("hint: `bisect-driver --resume --explain` narrows this commit down further");
        }
    }
}
