//! The ordinary search: `git bisect run` chooses the commits, and the planner goes on where git is
//! weak.

use anyhow::{Result, ensure};

use super::{Lead, Next, Planner, Strategy, Workers};
use crate::git::Git;
use crate::git::bisect::{Answer, BisectRun, Start};
use crate::model::{CommitId, Evidence, Purpose};
use crate::search::Side;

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
    pub fn new(git: &'a Git) -> Self {
        Self {
            git,
            state: State::NotStarted,
        }
    }

    pub fn suits(evidence: &Evidence) -> bool {
        let graph = &evidence.range.graph;
        // Git cannot take a verdict back, so it only gets a search that has none yet.
        let is_fresh = evidence
            .observations()
            .all(|seen| seen.purpose.is_endpoint() || seen.purpose == Purpose::FindGood);
        is_fresh
            && evidence.scope().cuts.is_empty()
            && evidence.plan.jobs == 1
            && graph.len() * graph.merges() <= GITS_LIMIT
            && evidence.search().has_open_focus()
    }

    fn start(&self, evidence: &Evidence) -> Result<BisectRun> {
        let plan = &evidence.plan;
        // A search that starts again finds git's state from the last time.
        self.git.end_bisect()?;
        // With merge bases in place of the old ends, git has no need to stop and ask about them.
        self.git.start_bisect(&Start {
            new: &evidence.range.ids[evidence.search().tip],
            old: &evidence.range.bases,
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
                .is_some_and(|node| search.is_open(node));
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
            State::NotStarted => self.ask(evidence, self.start(evidence)?)?,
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
