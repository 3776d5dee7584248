//! Follows one invocation: shows its progress, keeps the report files current, and prints its
//! result.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;

use super::page::{self, Page};
use super::progress::Progress;
use super::summary::{SearchSummary, Summary, WordedWarning};
use super::{Destination, console, format, json, reasons, replay, terminal, warnings, written};
use crate::cli::Options;
use crate::core::{Diagnostic, Evidence, Outcome, Reason, Staleness, Warning};
use crate::journal::Journal;
use crate::runner::{Answer, Conclusion, Culprit, Notice, Observer};
use crate::sys::WarningQueue;

pub struct Reporter {
    pub destinations: Vec<Destination>,
    began: Instant,
    warnings: WarningQueue,
    as_json: bool,
    /// The command line of the search, without the paths of this machine.
    flags: Options,
    run_dir: PathBuf,
    progress: Option<Progress>,
    /// Known before the end, under `--explain`.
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

    /// `retried` says how many saved probes no longer count, and why.
    pub fn begin(&mut self, journal: &Journal, flags: Options, retried: &[(usize, Staleness)]) {
        let evidence = journal.evidence();
        self.flags = flags;
        self.run_dir = journal.dir().to_owned();
        self.progress = Some(Progress::new(evidence.plan.jobs));
        for warning in &evidence.warnings {
            console::warning(&warnings::describe(warning, Some(evidence)).message);
        }
        for (count, because) in retried {
            let because = warnings::staleness(*because, evidence);
            console::note(&format!(
                "Retrying {} where needed: {because}.",
                format::count(*count, "probe")
            ));
        }
        dates(evidence).for_each(|line| console::note(&line));
        self.refresh(evidence);
        console::note(&format!(
            "Status: {}",
            Destination::status_in(&self.run_dir).file.display()
        ));
    }

    /// The end of a search. `unrestored` takes the place of any other error.
    pub fn conclude(
        mut self,
        journal: &mut Journal,
        conclusion: &Conclusion,
        unrestored: Option<Diagnostic>,
    ) -> Outcome {
        self.progress = None;
        let is_restored = unrestored.is_none();
        let mut error = error_in(conclusion, journal.evidence());
        self.or_warn(journal.leave_question());
        if let Some(diagnostic) = unrestored {
            error.replace(diagnostic).iter().for_each(console::error);
        }
        for warning in self.warnings.take() {
            if !journal.evidence().warnings.contains(&warning) {
                console::warning(&warnings::describe(&warning, Some(journal.evidence())).message);
            }
            // On a full disk the warning still reaches this run's reports.
            let _ = journal.warn(warning);
        }
        let mut search = self.search_summary(journal.evidence());
        match conclusion {
            Conclusion::Found {
                culprit,
                explanation,
            } => {
                search.culprit = Some(culprit);
                search.candidates = vec![culprit.commit().sha.clone()];
                search.explanation = explanation.as_deref();
            }
            Conclusion::NoAnswer { candidates, .. } => search.candidates = candidates.clone(),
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

    /// The end of a refusal or of `--restore`.
    pub fn end_without_search(self, error: Option<&Diagnostic>, is_restored: bool) -> Outcome {
        let error = error.cloned();
        self.publish(Summary {
            error,
            is_running: false,
            is_restored,
            ..self.summary(None)
        })
    }

    fn search_summary<'a>(&'a self, evidence: &'a Evidence) -> SearchSummary<'a> {
        SearchSummary {
            evidence,
            flags: &self.flags,
            run_dir: &self.run_dir,
            culprit: self.culprit.as_ref(),
            explanation: None,
            failures: &[],
            // While an exact search runs, its reports list none.
            candidates: if evidence.estimate().is_some() {
                evidence.candidates()
            } else {
                Vec::new()
            },
        }
    }

    fn summary<'a>(&self, search: Option<SearchSummary<'a>>) -> Summary<'a> {
        let evidence = search.as_ref().map(|search| search.evidence);
        let given = evidence.iter().flat_map(|evidence| &evidence.warnings);
        Summary {
            warnings: given
                .map(|warning| warnings::describe(warning, evidence))
                .collect(),
            search,
            error: None,
            is_running: true,
            is_restored: false,
            seconds: self.began.elapsed().as_secs_f64(),
        }
    }

    /// A report that fails must not cost the answer.
    fn or_warn<T>(&self, result: Result<T>) -> Option<T> {
        result
            .inspect_err(|error| {
                self.warnings.push(Warning::ReportFailed {
                    cause: format!("{error:#}"),
                })
            })
            .ok()
    }

    fn refresh(&self, evidence: &Evidence) {
        self.write(&self.summary(Some(self.search_summary(evidence))));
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

    /// Adds the warnings that no journal will get.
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
                search.evidence.plan.reports.is_empty() && !search.evidence.plan.searches_values()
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
        } else if !is_explained && summary.culprit().is_some_and(Culprit::invites_explanation) {
            console::note(
                "hint: `bisect-driver --resume --explain` narrows this commit down further",
            );
        }
        summary.outcome()
    }
}

/// Says which commit each date became.
fn dates(evidence: &Evidence) -> impl Iterator<Item = String> {
    let (named, ends) = (&evidence.plan.ends, &evidence.range.ends);
    let pairs = named
        .old
        .known()
        .iter()
        .zip(ends.old.known())
        .chain([(&named.new, &ends.new)]);
    pairs
        .filter(|(name, _)| {
            !evidence.plan.searches_values() && crate::git::range::end_of_day(name).is_some()
        })
        .map(|(name, commit)| format!("The last commit by {name} is {}.", commit.short()))
}

fn error_in(conclusion: &Conclusion, evidence: &Evidence) -> Option<Diagnostic> {
    match conclusion {
        Conclusion::NoAnswer { reason, candidates } => {
            Some(reasons::describe(reason, candidates, evidence))
        }
        Conclusion::Suite { reason, .. } => reason.as_ref().map(|reason| {
            let mut error = reasons::describe(reason, &evidence.candidates(), evidence);
            if let Some(test) = evidence
                .question()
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
    fn notify(&mut self, evidence: &Evidence, notice: Notice) {
        if let Notice::Explaining(culprit) = notice {
            self.culprit = Some(culprit.clone());
        }
        if let Some(progress) = &mut self.progress {
            progress.show(evidence, &notice);
        }
        if let Notice::Observed(_) = notice {
            self.refresh(evidence);
        }
    }
}
