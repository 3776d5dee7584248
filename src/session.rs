//! One search from start to end: preflight, guard, runner, reports.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use anyhow::{Result, anyhow};

use crate::case::Case;
use crate::cli::{Options, Plan};
use crate::guard::{self, Guard, Lock};
use crate::journal::{Event, Journal, Start};
use crate::probe::Worker;
use crate::problem::{Code, Outcome, Problem};
use crate::process::signals;
use crate::range::{Ends, Range};
use crate::report::Summary;
use crate::workspace::{Survey, Workspace};
use crate::{preflight, runner, ui};

/// A search that passed preflight.
struct Ready {
    case: Case,
    survey: Option<Survey>,
    guard: Guard,
    _lock: Lock,
}

pub fn search(options: Options) -> Outcome {
    let (began, as_json) = (Instant::now(), options.json);
    let publish = |case, problem, restored| {
        let summary = Summary { case, problem, restored, seconds: began.elapsed().as_secs_f64() };
        summary.publish(as_json);
        summary.outcome()
    };
    let Ready { mut case, survey, guard, _lock } = match prepare(options) {
        Ok(ready) => ready,
        Err(error) => return publish(None, Some(explain(error, Code::Preflight)), true),
    };
    let result = catch_unwind(AssertUnwindSafe(|| work(&mut case, survey, &guard)));
    let problem =
        result.unwrap_or_else(|_| Err(anyhow!("the driver panicked"))).err().map(|error| explain(error, Code::Failed));
    match guard.restore() {
        Ok(()) => publish(Some(&case), problem, true),
        Err(unrestored) => {
            problem.iter().for_each(ui::problem);
            publish(Some(&case), Some(unrestored), false)
        }
    }
}

/// After a signal, any failure is more likely its effect than news.
fn explain(error: anyhow::Error, fallback: Code) -> Problem {
    signals::check().err().unwrap_or_else(|| Problem::from_error(error, fallback))
}

fn prepare(options: Options) -> Result<Ready> {
    signals::install()?;
    if options.quiet {
        ui::be_quiet();
    }
    preflight::tools()?;
    let (git, start) = preflight::repository(options.dir.as_deref())?;
    let plan = Plan::new(options, &git, &start)?;
    let lock = Lock::acquire(&git)?;
    let survey = preflight::working_tree(&git, &plan)?;
    let range = Range::read(&git, &plan, Ends::resolve(&git, &plan)?)?;
    signals::check()?;
    let mut journal = Journal::create(&guard::state_dir(&git))?;
    journal.record(Event::Start(Box::new(Start::new(plan.options.clone(), range.ends.clone()))))?;
    let guard = Guard::arm(&git, &journal.dir)?;
    Ok(Ready { case: Case { git, plan, range, journal, conclusions: Default::default() }, survey, guard, _lock: lock })
}

fn work(case: &mut Case, survey: Option<Survey>, guard: &Guard) -> Result<()> {
    let checkout = survey.map(|survey| guard.occupy(survey)).transpose()?;
    let workspace = Workspace::new(case.git.clone(), checkout, case.plan.directory.clone());
    let worker = Worker { job: 1, workspace, steps: case.plan.steps.clone(), verbose: case.plan.options.verbose };
    runner::run(case, vec![worker])
}
