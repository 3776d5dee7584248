//! Follows one invocation: shows its progress, keeps the report files current, and prints its
//! result.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;

use super::page::{self, Page};
use super::progress::Progress;
use super::summary::{SearchSummary, Summary, WordedWarning};
use super::{Destination, console, format, json, reasons, replay, terminal, warnings, written};
use crate::cli::Options;
use crate::core::proof::{Culprit, NoAnswer};
use crate::core::{
    Case, Diagnostic, Event, Outcome, Plan, Reason, Staleness, View, Warning, candidates,
};
use crate::journal::Journal;
use crate::runner::{Answer, Conclusion, Notice, Observer};
use crate::sys::WarningQueue;

pub struct Reporter {
    pub destinations: Vec<Destination>,
    began: Instant,
    warnings: WarningQueue,
    as_json: bool,
    /// The command line of the search, with its paths made portable to another clone.
    flags: Options,
    run_dir: PathBuf,
    progress: Option<Progress>,
    /// The culprit, once `--explain` has started. Reports written during `--explain` can then name
    /// it.
    culprit: Option<Culprit>,
}

impl Reporter {
    pub fn new(began: Instant, warnings: WarningQueue) -> Self {
        Self {
            destinations: Vec::new(),
            began,
            warnings,
            as_json: false,
            flags: Options::default(),
            run_dir: PathBuf::new(),
            progress: None,
            culprit: None,
        }
    }

    pub fn choose_output(&mut self, options: &Options) {
        self.as_json = options.json;
        if options.quiet {
            console::be_quiet();
        } else if options.ask {
            console::hide_bars();
        }
    }

    /// Starts reporting on a search. `retried` says how many saved probes no longer count, and why.
    pub fn begin(
        &mut self,
        case: &Case,
        run_dir: &Path,
        flags: Options,
        retried: &[(usize, Staleness)],
    ) {
        self.flags = flags;
        self.run_dir = run_dir.to_owned();
        self.progress = Some(Progress::new(case.plan.jobs));
        for warning in &case.log.warnings {
            console::warning(&warnings::describe(warning, Some(case)).message);
        }
        for (count, because) in retried {
            let because = warnings::staleness(*because, case);
            console::note(&format!(
                "Retrying {} where needed: {because}.",
                format::count(*count, "probe")
            ));
        }
        dates(case).for_each(|line| console::note(&line));
        self.refresh(case);
        console::note(&format!(
            "Status: {}",
            Destination::status_in(&self.run_dir).file.display()
        ));
    }

    /// Reports the end of a search. `unrestored` is the error from a failed restore, and replaces
    /// any other error as the outcome.
    pub fn conclude(
        mut self,
        plan: &Plan,
        journal: &mut Journal,
        view: &View,
        conclusion: &Conclusion,
        unrestored: Option<Diagnostic>,
    ) -> Outcome {
        self.progress = None;
        let is_restored = unrestored.is_none();
        let mut error = error_in(conclusion, &view.case(plan, journal.log()));
        if let Some(diagnostic) = unrestored {
            error.replace(diagnostic).iter().for_each(console::error);
        }
        for warning in self.warnings.take() {
            if !journal.log().warnings.contains(&warning) {
                console::warning(
                    &warnings::describe(&warning, Some(&view.case(plan, journal.log()))).message,
                );
            }
            // Ignore a failed write, as on a full disk: the warning still reaches this run's
            // reports.
            let _ = journal.record(None, Event::Warning(warning));
        }
        let case = view.case(plan, journal.log());
        let mut search = self.search_summary(&case);
        match conclusion {
            Conclusion::Found {
                culprit,
                explanation,
            } => {
                search.culprit = Some(culprit);
                search.candidates = vec![culprit.commit().sha.clone()];
                search.explanation = explanation.as_deref();
            }
            Conclusion::NoAnswer(NoAnswer { candidates, .. }) => {
                search.candidates = candidates.clone()
            }
            Conclusion::Suite { groups, .. } => {
                search.failures = groups;
                search.candidates = groups
                    .first()
                    .map(|first| first.candidates.clone())
                    .unwrap_or_default();
                search.culprit = None;
                if let Some(Answer::Found {
                    culprit,
                    explanation,
                    ..
                }) = groups.first().map(|first| &first.answer)
                {
                    search.culprit = Some(culprit);
                    search.explanation = explanation.as_deref();
                }
            }
        }
        self.publish(Summary {
            error,
            is_running: false,
            is_restored,
            ..self.summary(Some(search))
        })
    }

    /// Reports the end of a run without a search: a refusal, or `--restore`.
    pub fn end_without_search(self, error: Option<&Diagnostic>, is_restored: bool) -> Outcome {
        let error = error.cloned();
        self.publish(Summary {
            error,
            is_running: false,
            is_restored,
            ..self.summary(None)
        })
    }

    fn search_summary<'a>(&'a self, case: &'a Case) -> SearchSummary<'a> {
        SearchSummary {
            case,
            flags: &self.flags,
            run_dir: &self.run_dir,
            culprit: self.culprit.as_ref(),
            explanation: None,
            failures: &[],
            // While an exact search is running, its reports list no candidates.
            candidates: if case.estimate.is_some() {
                candidates(case)
            } else {
                Vec::new()
            },
        }
    }

    fn summary<'a>(&self, search: Option<SearchSummary<'a>>) -> Summary<'a> {
        let case = search.as_ref().map(|search| search.case);
        let given = case.iter().flat_map(|case| &case.log.warnings);
        Summary {
            warnings: given
                .map(|warning| warnings::describe(warning, case))
                .collect(),
            search,
            error: None,
            is_running: true,
            is_restored: false,
            seconds: self.began.elapsed().as_secs_f64(),
        }
    }

    /// Turns an error into a warning, so that a report that cannot be written does not lose the
    /// answer.
    fn or_warn<T>(&self, result: Result<T>) -> Option<T> {
        result
            .inspect_err(|error| {
                self.warnings.push(Warning::ReportFailed {
                    cause: format!("{error:#}"),
                })
            })
            .ok()
    }

    fn refresh(&self, case: &Case) {
        self.write(&self.summary(Some(self.search_summary(case))));
    }

    fn write(&self, summary: &Summary) {
        let page = Page::of(summary, summary.is_running);
        let status = summary
            .search
            .as_ref()
            .map(|search| Destination::status_in(search.run_dir));
        for destination in self.destinations.iter().chain(&status) {
            self.or_warn(destination.write(summary, &page));
        }
    }

    /// Adds the queued warnings that will not be written to any journal.
    fn add_late_warnings(&self, summary: &mut Summary) {
        for warning in self.warnings.take() {
            let worded: WordedWarning = warnings::describe(&warning, None);
            if !summary.warnings.contains(&worded) {
                console::warning(&worded.message);
                summary.warnings.push(worded);
            }
        }
    }

    fn publish(&self, mut summary: Summary) -> Outcome {
        let log = summary
            .search
            .as_ref()
            .filter(|search| {
                search.case.plan.reports.is_empty() && !search.case.plan.searches_values()
            })
            .and_then(|search| self.or_warn(replay::save(search)));
        self.add_late_warnings(&mut summary);
        self.write(&summary);
        if summary.outcome() != Outcome::Restored {
            self.or_warn(written::tell_github(&summary));
        }
        self.add_late_warnings(&mut summary);
        let result = if self.as_json {
            Some(json::render(&summary, log.as_deref()))
        } else {
            Page::for_terminal(&summary, log.as_deref()).map(|page| terminal::render(&page.blocks))
        };
        let printed = result.map_or(Ok(()), |result| console::result(&result));
        if self.as_json {
            summary
                .search
                .iter()
                .map(page::repairs)
                .filter(|advice| !advice.is_empty())
                .for_each(|advice| console::note(&terminal::render(&advice)));
        }
        if let Err(lost) = printed {
            match summary.error {
                Some(_) => console::error(&lost),
                None => summary.error = Some(lost),
            }
        }
        let is_explained = summary
            .search
            .as_ref()
            .is_some_and(|search| search.explanation.is_some());
        if let Some(error) = &summary.error {
            console::error(error);
        } else if !is_explained
            && summary
                .culprit()
                .is_some_and(|culprit| culprit.facts().invites_explanation)
        {
            console::note(
                "hint: `bisect-driver --resume --explain` narrows this commit down further",
            );
        }
        summary.outcome()
    }
}

/// For each end that was given as a date, says which commit it resolved to.
fn dates(case: &Case) -> impl Iterator<Item = String> {
    let (named, ends) = (&case.plan.ends, &case.range.ends);
    let pairs = named
        .old
        .known()
        .iter()
        .zip(ends.old.known())
        .chain([(&named.new, &ends.new)]);
    pairs
        .filter(|(name, _)| !case.plan.searches_values() && crate::git::range::is_date(name))
        .map(|(name, commit)| format!("The last commit up to {name} is {}.", commit.short()))
}

fn error_in(conclusion: &Conclusion, case: &Case) -> Option<Diagnostic> {
    match conclusion {
        Conclusion::NoAnswer(NoAnswer { reason, candidates }) => {
            Some(reasons::describe(reason, candidates, case))
        }
        Conclusion::Suite { unanswered, .. } => unanswered.as_deref().map(|(reason, view)| {
            let case = &view.case(case.plan, case.log);
            let mut error = reasons::describe(reason, &candidates(case), case);
            if let Some(test) = case
                .test
                .filter(|_| !matches!(reason, Reason::Error(_) | Reason::LimitReached(_)))
            {
                error.message = format!("{test}: {}", error.message);
            }
            error
        }),
        Conclusion::Found { explanation, .. } => {
            let was_interrupted = explanation
                .as_ref()
                .is_some_and(|explanation| explanation.was_interrupted);
            was_interrupted.then(Diagnostic::interrupted)
        }
    }
}

impl Observer for Reporter {
    fn notify(&mut self, case: &Case, notice: Notice) {
        if let Notice::Explaining(culprit) = notice {
            self.culprit = Some(culprit.clone());
        }
        if let Some(progress) = &mut self.progress {
            progress.show(case, &notice);
        }
        if let Notice::Recorded(Event::Observed(_)) = notice {
            self.refresh(case);
        }
    }
}
