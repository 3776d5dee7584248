//! One invocation from start to end: preflight, guard, runner, reports.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, anyhow};

use crate::case::Case;
use crate::cli::{Options, Origin, Plan, recipe};
use crate::git::{self, Git, TreePath};
use crate::guard::{self, Guard, Lock};
use crate::journal::{self, Event, Journal, Rules, Start};
use crate::probe::{Worker, launcher::Launcher};
use crate::problem::{Code, Outcome, Problem};
use crate::process::signals;
use crate::range::{Ends, Range};
use crate::report::{self, Destination, Summary};
use crate::resume::Fingerprint;
use crate::workspace::{Survey, Workspace};
use crate::{preflight, runner, ui};

pub struct Session {
    began: Instant,
    as_json: bool,
    reports: Vec<Destination>,
    lock: Option<Lock>,
    /// False from when a guard may be armed until it is seen to be gone.
    is_restored: bool,
}

/// A search that passed preflight.
struct Ready {
    case: Case,
    survey: Option<Survey>,
    guard: Guard,
}

impl Session {
    pub fn new(flags: &Options) -> Self {
        let mut session =
            Self { began: Instant::now(), as_json: false, reports: Vec::new(), lock: None, is_restored: true };
        session.choose_output(flags);
        session
    }

    fn choose_output(&mut self, options: &Options) {
        self.as_json = options.json;
        if options.quiet {
            ui::be_quiet();
        }
    }

    pub fn search(mut self, flags: Options, resume: bool) -> Outcome {
        self.is_restored = !resume;
        let Ready { mut case, survey, guard } = match self.prepare(flags.clone(), resume) {
            Ok(ready) => ready,
            Err(error) => return self.refuse(diagnose(error, Code::Preflight), &flags),
        };
        let result = catch_unwind(AssertUnwindSafe(|| work(&mut case, survey, &guard)));
        let result = result.unwrap_or_else(|_| Err(anyhow!("the driver panicked")));
        let restored = guard.restore();
        self.is_restored = restored.is_ok();
        let mut problem = result.err().map(|error| diagnose(error, Code::Failed));
        if let Err(unrestored) = restored {
            problem.replace(unrestored).iter().for_each(ui::problem);
        }
        self.publish(Some(&case), problem)
    }

    pub fn restore(mut self, flags: &Options) -> Outcome {
        let mut restore = || {
            let guard = Guard::left_behind(&self.enter(flags)?.0)?;
            let news = if guard.is_some() { "The last run is cleared up." } else { "There is nothing to restore." };
            guard.map(Guard::restore).transpose()?;
            ui::note(news);
            anyhow::Ok(())
        };
        let problem = restore().err().map(|error| Problem::from_error(error, Code::Preflight));
        self.is_restored = problem.is_none();
        self.publish(None, problem)
    }

    /// An earlier run's report must not pass for this one's, but a live run's is left to it.
    fn refuse(mut self, problem: Problem, flags: &Options) -> Outcome {
        if self.reports.is_empty() && problem.code != Code::Locked {
            self.reports
                .extend(flags.report.iter().flat_map(std::path::absolute).flat_map(|file| Destination::new(&file)));
        }
        self.publish(None, Some(problem))
    }

    fn publish(&self, case: Option<&Case>, problem: Option<Problem>) -> Outcome {
        let summary = Summary {
            case,
            problem,
            is_running: false,
            is_restored: self.is_restored,
            seconds: self.began.elapsed().as_secs_f64(),
        };
        summary.publish(&self.reports, self.as_json);
        summary.outcome()
    }

    /// Finds the repository and locks it. Also returns the directory in which it was found.
    fn enter(&mut self, flags: &Options) -> Result<(Git, PathBuf)> {
        signals::install()?;
        let (tools, repository) = git::both(preflight::tools, || preflight::repository(flags.dir.as_deref()));
        let (git, start) = tools.and(repository)?;
        self.lock = Some(Lock::acquire(&git)?);
        Ok((git, start))
    }

    fn choose_reports(&mut self, files: &[PathBuf]) -> Result<(), Problem> {
        self.reports = files.iter().map(|file| Destination::new(file)).collect::<Result<_, _>>()?;
        Ok(())
    }

    /// The command line over the saved ones, over the recipe.
    fn gather_options(&mut self, flags: &Options, git: &Git) -> Result<Options> {
        self.choose_output(flags);
        self.choose_reports(&flags.report)?;
        let Some(file) = &flags.recipe else { return Ok(flags.clone()) };
        let options = flags.over(&recipe::read(file, &git.root)?)?;
        self.choose_output(&options);
        self.choose_reports(&options.report)?;
        Ok(options)
    }

    fn prepare(&mut self, typed: Options, resume: bool) -> Result<Ready> {
        let (git, start) = self.enter(&typed)?;
        self.is_restored = false;
        preflight::earlier_run(&git, resume)?;
        self.is_restored = true;
        let mut flags = Origin::anchor_command_line(typed, &git.root, &start)?;
        let mut standing = TreePath::within(&git.root, &start).unwrap_or_default();
        let state_dir = guard::state_dir(&git);
        let (journal, saved) = if resume { Journal::reopen(&state_dir)?.unzip() } else { (None, None) };
        if let Some(saved) = &saved {
            (flags, standing) = (flags.over(&saved.flags)?, saved.standing.clone());
        } else if resume && flags.cmd.is_none() && flags.recipe.is_none() {
            let hint = "start a search with --good REV --cmd CMD";
            return Err(Code::NothingToResume.because("there is no run to resume here", hint).into());
        }
        let plan = Plan::new(self.gather_options(&flags, &git)?, &git, standing.clone())?;
        let (survey, range) = git::both(
            || preflight::working_tree(&git, &plan),
            || Range::read(&git, &plan, Ends::resolve(&git, &plan.ends, saved.as_ref())?),
        );
        let (survey, range) = (survey?, range?);
        signals::check()?;

        let mut journal = journal.map_or_else(|| Journal::create(&state_dir), Ok)?;
        journal.evidence.rules =
            Rules { seeks_fix: plan.options.find_fix, compares_failures: plan.steps.compares_failures() };
        let fingerprint = Fingerprint::of(&plan);
        if let Some(saved) = &saved {
            fingerprint.revise(&saved.fingerprint, &mut journal)?;
        }

        let (named, ends) = (plan.ends.clone(), range.ends.clone());
        let start = Start { version: journal::VERSION, flags: flags.clone(), standing, named, ends, fingerprint };
        journal.record(Event::Start(Box::new(start)))?;
        let guard = Guard::arm(&git, &journal.dir, &plan.place)?;
        let (reports, began) = (self.reports.clone(), self.began);
        let case = Case { git, flags, plan, reports, range, journal, began, conclusions: Default::default() };
        Ok(Ready { case, survey, guard })
    }
}

/// After a signal, any failure is more likely its effect than news.
fn diagnose(error: anyhow::Error, fallback: Code) -> Problem {
    let problem = Problem::from_error(error, fallback);
    signals::check().err().filter(|_| problem.code != Code::NotRestored).unwrap_or(problem)
}

fn work(case: &mut Case, mut survey: Option<Survey>, guard: &Guard) -> Result<()> {
    report::refresh(case);
    ui::note(&format!("Status: {}", Destination::status_of(case).file.display()));
    let plan = &case.plan;
    let launcher =
        plan.options.launcher.as_ref().map(|prefix| Launcher::new(prefix, &guard.shared_dir()).map(Arc::new));
    let launcher = launcher.transpose()?;
    let hire = |job| {
        signals::check()?;
        let checkout = guard.provide(plan, job, survey.take(), &case.range.ends.new)?;
        let workspace = Workspace::new(case.git.clone(), checkout, plan);
        Ok(Worker::new(job, workspace, plan, guard.teardown_note(job), launcher.clone()))
    };
    let workers = (1..=plan.jobs).map(hire).collect::<Result<_>>()?;
    runner::run(case, workers)
}
