//! Drives probes until there is an answer, or a reason why there is none.

mod boundary;
mod controls;
mod endpoints;
mod experiment;
mod explain;
mod find_good;
mod lab;
mod narrow;
mod noisy;
mod probing;
mod repair;
mod suspect;

use std::collections::VecDeque;

use anyhow::Result;

use crate::case::{Case, Culprit};
use crate::git::{Commit, Git, Oid};
use crate::probe::{Purpose, Worker};
use crate::report::Progress;
use crate::search::noisy::Belief;
use crate::{text, ui};
use lab::Lab;

pub struct Runner<'a> {
    case: &'a mut Case,
    lab: Lab,
    /// Where git bisects. If that is a worktree, the state is out of the user's way.
    first_tree: Git,
    /// Endpoints that have yet to be handed to a worker.
    checks: VecDeque<(Oid, Purpose)>,
    /// What a noisy search has learned about the two sides, once it has ended.
    belief: Option<Belief>,
    progress: Progress,
    /// What the journal held at the start, which does not count toward `--max-runs`.
    earlier_runs: usize,
}

/// Anything but a confirmed culprit is an error.
pub fn run(case: &mut Case, workers: Vec<Worker>) -> Result<()> {
    let progress = Progress::new(workers.len());
    let mut runner = Runner {
        belief: None,
        checks: VecDeque::new(),
        first_tree: workers[0].git().clone(),
        earlier_runs: case.evidence().cost.runs,
        case,
        lab: Lab::new(workers),
        progress,
    };
    let result = runner.investigate();
    runner.warn_of_unused_fixups();
    result.and(runner.call_off_all())
}

impl Runner<'_> {
    fn investigate(&mut self) -> Result<()> {
        self.announce();
        self.recheck_bounds()?;
        self.check_endpoints()?;
        let commit = match self.case.plan.noise {
            Some(noise) => self.infer(noise)?,
            None => self.bisect()?,
        };
        self.rule_out_sparseness(&commit)?;
        self.case.conclusions.culprit = Some(Culprit::describe(&self.case.git, commit.clone()));
        if self.case.plan.options.explain { self.explain(&commit) } else { Ok(()) }
    }

    fn announce(&self) {
        let ends = &self.case.range.ends;
        let old: Vec<_> = ends.old.iter().map(|id| id.short()).collect();
        let size = text::count(self.case.range.ids.len(), "commit");
        ui::note(&match old[..] {
            [] => format!("Looking for a good commit before {}", ends.new.short()),
            _ => format!("Searching {size} in {}..{}", old.join(","), ends.new.short()),
        });
    }

    fn bisect(&mut self) -> Result<Commit> {
        if self.case.range.ends.old.is_empty() {
            self.find_good()?;
            self.announce();
        }
        self.narrow()?;
        while self.reconsider()? {
            self.narrow()?;
        }
        let search = self.case.search();
        if search.remaining() > 1 {
            return Err(self.hidden_by_untestable().into());
        }
        let suspect = self.case.git.describe(&self.case.range.ids[search.tip])?;
        self.confirm(&suspect)?;
        Ok(suspect)
    }
}
