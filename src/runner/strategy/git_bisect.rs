//! The ordinary search: `git bisect run` chooses the commits, and the planner does where git is
//! weak or clues lead.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::planner::Planner;
use super::{Lead, Next, Strategy, Workers};
use crate::core::search::Side;
use crate::core::{CommitId, Evidence, Purpose, guided, search_with_twins};
use crate::git::Git;
use crate::git::bisect::{Answer, BisectRun, Start};

/// Git walks the ancestry anew for each merge. At this many commits times merges, a step takes it
/// about a second.
const GITS_LIMIT: usize = 20_000_000;

pub struct GitBisect<'a> {
    git: &'a Git,
    state: State,
}

enum State {
    NotStarted,
    Asked(Box<BisectRun>, CommitId),
    Ended,
}

impl<'a> GitBisect<'a> {
    /// Git starts no bisect where HEAD has no commit, as in some bare repositories.
    pub fn new(git: &'a Git, has_head: bool) -> Self {
        Self {
            git,
            state: if has_head && !git.bisect_may_run_hook() {
                State::NotStarted
            } else {
                State::Ended
            },
        }
    }

    fn suits(evidence: &Evidence) -> bool {
        let graph = &evidence.range.graph;
        let search = guided(evidence, search_with_twins(evidence));
        let merges = search
            .candidates
            .ones()
            .filter(|&node| graph.parents(node).len() > 1)
            .count();
        // Git needs an old commit among the ancestors.
        let has_old_ancestor = graph.native()[search.tip];
        evidence.plan.jobs == 1
            && search.guide.is_none()
            && has_old_ancestor
            && search.candidates == evidence.search().candidates
            && search.untestable.is_disjoint(&search.candidates)
            && evidence.scope().set_aside.is_clear()
            && search.remaining() * merges <= GITS_LIMIT
            && search.has_open_focus()
    }

    fn start(&self, evidence: &Evidence) -> Result<BisectRun> {
        let plan = &evidence.plan;
        let range = &evidence.range;
        let search = evidence.search();
        // With the candidates' own parents as the old commits, git has no need to stop and ask
        // about a merge base.
        let inside = search
            .candidates
            .ones()
            .flat_map(|node| range.graph.parents(node))
            .filter(|&&parent| !search.candidates[parent]);
        let outside = range
            .children
            .iter()
            .filter(|(_, children)| children.iter().any(|&child| search.candidates[child]));
        let old: BTreeSet<_> = inside
            .map(|&node| &range.ids[node])
            .chain(outside.map(|(parent, _)| parent))
            .cloned()
            .collect();
        // A search that starts again finds git's state from the last time.
        self.git.end_bisect()?;
        self.git.start_bisect(&Start {
            new: &range.ids[search.tip],
            old: &Vec::from_iter(old),
            term_old: &plan.terms.old,
            term_new: &plan.terms.new,
            first_parent: plan.first_parent,
            pathspecs: &plan.pathspecs,
        })?;
        self.git.run_bisect()
    }

    fn ask(&self, evidence: &Evidence, mut run: BisectRun) -> Result<State> {
        let question = run.question()?;
        let search = evidence.search();
        if let Some(commit) = question {
            let is_open = evidence
                .range
                .node(&commit)
                .is_some_and(|node| search_with_twins(evidence).is_open(node));
            return Ok(if is_open {
                State::Asked(Box::new(run), commit)
            } else {
                State::Ended
            });
        }
        // Git also fails when its paths leave it nothing to test. It may exit 0 unfinished, and the
        // planner goes on.
        run.finish().or_else(|error| {
            if search.has_open_focus() {
                Err(error)
            } else {
                Ok(())
            }
        })?;
        ensure!(
            self.git.bisect_bound(&evidence.plan.terms.new)?.as_ref()
                == Some(&evidence.range.ids[search.tip]),
            "git's refs disagree with the verdicts; something else has used `git bisect` here"
        );
        Ok(State::Ended)
    }

    fn answer(
        &self,
        evidence: &Evidence,
        mut run: Box<BisectRun>,
        commit: CommitId,
    ) -> Result<State> {
        let Some(latest) = evidence.latest(&commit) else {
            return Ok(State::Asked(run, commit));
        };
        match evidence.side(latest) {
            Some(Side::Old) => run.answer(Answer::Old)?,
            Some(Side::New) => run.answer(Answer::New)?,
            None => return run.answer(Answer::Skip).map(|()| State::Ended),
        }
        self.ask(evidence, *run)
    }
}

impl Strategy for GitBisect<'_> {
    type Output = Lead;

    fn next(&mut self, evidence: &Evidence, workers: &Workers) -> Result<Next<Lead>> {
        self.state = match std::mem::replace(&mut self.state, State::Ended) {
            State::NotStarted if Self::suits(evidence) => {
                self.ask(evidence, self.start(evidence)?)?
            }
            State::NotStarted => State::NotStarted,
            State::Asked(run, commit) => self.answer(evidence, run, commit)?,
            State::Ended => State::Ended,
        };
        match &self.state {
            State::Asked(_, commit) => {
                Ok(Next::Test(vec![evidence.request(commit, Purpose::Search)]))
            }
            _ => Planner.next(evidence, workers),
        }
    }
}
