//! Drives probes until there is an answer, or a reason why there is none.

mod boundary;
mod controls;
mod endpoints;
mod find_good;
mod lab;
mod narrow;
mod probing;
mod repair;
mod suspect;

use std::collections::VecDeque;

use anyhow::Result;

use crate::case::{Case, Culprit};
use crate::git::{Commit, Git, Oid};
use crate::probe::{Purpose, Worker};

use crate::report::Progress;
use crate::{text, ui};
use lab::Lab;

pub struct Runner<'a> {
    case: &'a mut Case,
    lab: Lab,
    /// The first worker's tree. A worktree keeps the bisect's state out of the user's way.
    bisecting_in: Git,
    /// Endpoints that have yet to be handed to a worker.
    checks: VecDeque<(Oid, Purpose)>,
    progress: Progress,
    /// What the journal held at the start, which does not count toward `--max-runs`.
    earlier_runs: usize,
}

/// Anything but a confirmed culprit is an error.
pub fn run(case: &mut Case, workers: Vec<Worker>) -> Result<()> {
    let progress = Progress::new(workers.len());
    let mut runner = Runner {
        checks: VecDeque::new(),
        bisecting_in: workers[0].git().clone(),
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
        if self.case.range.ends.old.is_empty() {
            self.find_good()?;
            self.announce();
        }
        let commit = self.bisect()?;
        let diffstat = match commit.parents.first() {
            // In a partial clone the files may be out of reach; the answer stands without them.
            Some(parent) => self.case.git.diffstat(parent, &commit.sha).unwrap_or_default(),
            None => String::new(),
        };
        self.case.conclusions.culprit = Some(Culprit { commit, diffstat });
        Ok(())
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
        self.rule_out_sparseness(&suspect)?;
        Ok(suspect)
    }
}
