//! Narrows the candidates: through `git bisect run` where git does well, and with the planner from there on.

use anyhow::{Result, bail};

use super::Runner;
use crate::git::bisect::{Answer, Start};
use crate::probe::Purpose;
use crate::search::Side;

/// Git walks the ancestry anew for each merge. At this many commits times merges, a step takes it about a second.
const GITS_LIMIT: usize = 20_000_000;

impl Runner<'_> {
    /// Ends when no test is left that could narrow them.
    pub(super) fn narrow(&mut self) -> Result<()> {
        if self.suits_git() {
            self.narrow_with_git()?;
        }
        loop {
            self.submit_checks()?;
            let (search, range) = (self.case.search(), &self.case.range);
            let is_open = |commit: &_| range.node(commit).is_some_and(|node| search.is_open(node));
            self.lab.call_off(|commit, purpose| purpose == Purpose::Search && !is_open(commit));
            let pending = self.lab.pending().filter(|commit| is_open(commit)).filter_map(|commit| range.node(commit));
            for node in search.choose(self.capacity(), &pending.collect::<Vec<_>>()) {
                self.submit_commit(&self.case.range.ids[node].clone(), Purpose::Search)?;
            }
            if !self.lab.is_busy() {
                return Ok(());
            }
            self.receive_some()?;
        }
    }

    fn suits_git(&self) -> bool {
        let (case, graph) = (&self.case, &self.case.range.graph);
        // Git cannot take a verdict back, so it only gets a search that has none yet.
        let mut purposes = case.evidence().probes.iter().map(|probe| probe.purpose);
        let is_fresh = purposes.all(|purpose| purpose.is_endpoint() || purpose == Purpose::FindGood);
        is_fresh && case.plan.jobs == 1 && graph.len() * graph.merges() <= GITS_LIMIT && case.search().has_open_focus()
    }

    fn narrow_with_git(&mut self) -> Result<()> {
        let (git, plan, range) = (self.first_tree.clone(), &self.case.plan, &self.case.range);
        // With merge bases in place of the old ends, git has no need to stop and ask about them.
        git.start_bisect(&Start {
            new: &range.ids[self.case.search().tip],
            old: &range.bases,
            term_old: &plan.term_old,
            term_new: &plan.term_new,
            first_parent: plan.options.first_parent,
            pathspecs: &plan.options.paths,
        })?;
        let mut run = git.run_bisect()?;
        while let Some(commit) = run.question()? {
            if !self.case.range.node(&commit).is_some_and(|node| self.case.search().is_open(node)) {
                return Ok(());
            }
            let probe = self.test(&commit, Purpose::Search)?;
            let side = self.case.side(&probe);
            run.answer(side.map_or(Answer::Skip, |side| if side == Side::Old { Answer::Old } else { Answer::New }))?;
            if side.is_none() {
                return Ok(());
            }
        }
        let search = self.case.search();
        // Git also fails when its paths leave it nothing to test. It may exit 0 unfinished, and the planner goes on.
        run.finish().or_else(|error| if search.has_open_focus() { Err(error) } else { Ok(()) })?;
        if git.bisect_bound(&self.case.plan.term_new)?.as_ref() != Some(&self.case.range.ids[search.tip]) {
            bail!("git's refs disagree with the verdicts; something else has used `git bisect` here");
        }
        Ok(())
    }
}
