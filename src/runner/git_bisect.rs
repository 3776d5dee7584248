//! `git bisect run` runs every exact search of commits.
//!
//! Git asks about a commit, and gets an answer as soon as the verdicts imply one. In a plain search
//! that commit is simply tested. Otherwise the planner first tests commits that answer git's
//! questions more cheaply. Git's conclusion is thus an independent check of the driver's.

use anyhow::{Result, ensure};

use super::Repository;
use crate::core::choose::{Chooser, Lead, Planner, Slots, Step};
use crate::core::search::{Nodes, Search};
use crate::core::{Case, CommitId, Purpose, guided, search_with_same_trees};
use crate::git::Git;
use crate::git::bisect::{Answer, BisectRun, Start};

/// Git walks the ancestry again for each merge. When the number of commits times the number of
/// merges reaches this limit, each of git's steps takes about a second.
const GITS_LIMIT: usize = 20_000_000;

pub struct GitBisect<'a> {
    /// `None` if `git bisect` cannot be used, or has already finished.
    git: Option<&'a Git>,
    session: Option<Session>,
}

struct Session {
    run: BisectRun,
    /// The commit that git is asking about. `None` once git has reached its conclusion.
    question: Option<CommitId>,
    /// The candidates on which the answers given to git so far were based.
    candidates: Nodes,
    /// Whether git has chosen every probe so far, and so knows every verdict that the driver knows.
    is_leading: bool,
}

impl<'a> GitBisect<'a> {
    /// Git is not used if HEAD has no commit, as in some bare repositories, because it cannot start
    /// a bisect there.
    pub fn new(repository: &'a Repository) -> Self {
        let can_serve = |git: &&Git| repository.start.is_some() && !git.bisect_may_run_hook();
        Self {
            git: repository.bisects_in.as_ref().filter(can_serve),
            session: None,
        }
    }
}

impl Session {
    /// Returns `None` while git has nothing to ask, or would be too slow.
    fn start(git: &Git, case: &Case, search: &Search) -> Result<Option<Self>> {
        let (plan, range) = (case.plan, case.range);
        let mut between = range.graph.descendants(search.candidates.clone());
        between.intersect_with(&range.graph.ancestors(search.tip));
        let merges = between
            .ones()
            .filter(|&node| range.graph.parents(node).len() > 1)
            .count();
        // With these as the old commits, git has no need to stop and ask about a merge base.
        let old: Vec<_> = range.parents_of(&between).into_iter().cloned().collect();
        if search.remaining() == 1 || old.is_empty() || between.count_ones(..) * merges > GITS_LIMIT
        {
            return Ok(None);
        }
        // If the search has started over, the previous bisect's state is still there.
        git.end_bisect()?;
        git.start_bisect(&Start {
            new: &range.ids[search.tip],
            old: &old,
            term_old: &plan.terms.old,
            term_new: &plan.terms.new,
            first_parent: plan.first_parent,
        })?;
        let mut run = git.run_bisect()?;
        Ok(Some(Self {
            question: run.question()?,
            run,
            candidates: search.candidates.clone(),
            is_leading: between == search.candidates,
        }))
    }

    /// Answers git's questions until one needs a probe. A commit is new if it contains every
    /// candidate, and old if it contains none.
    fn answer_what_is_known(&mut self, case: &Case, search: &Search) -> Result<()> {
        self.candidates = search.candidates.clone();
        while let Some(commit) = &self.question {
            let range = case.range;
            let ancestors = range.node(commit).map(|node| range.graph.ancestors(node));
            self.run.answer(match ancestors {
                Some(ancestors) if ancestors[search.tip] => Answer::New,
                Some(ancestors) if !ancestors.is_disjoint(&search.candidates) => return Ok(()),
                _ => Answer::Old,
            })?;
            self.question = self.run.question()?;
        }
        Ok(())
    }

    /// The commit that git asks about, unless the planner has a reason to choose differently.
    fn own_choice(&mut self, case: &Case) -> Option<&CommitId> {
        let search = guided(case, search_with_same_trees(case));
        let node = self
            .question
            .as_ref()
            .and_then(|commit| case.range.node(commit));
        self.is_leading &= case.plan.jobs == 1
            && search.guide.is_none()
            && search.focus.is_none()
            && case.range.preferred.is_disjoint(&search.candidates)
            && search.candidates == self.candidates
            && search.untestable.is_disjoint(&search.candidates)
            && node.is_some_and(|node| search.is_open(node));
        self.question.as_ref().filter(|_| self.is_leading)
    }

    /// Ends the session, and checks that git found the same suspect. If only untestable commits are
    /// left, git is told to skip the commit that it asks about.
    fn end(mut self, git: &Git, case: &Case, lead: Lead) -> Result<()> {
        let Lead::Suspect(node) = lead else {
            return self
                .question
                .map_or(Ok(()), |_| self.run.answer(Answer::Skip));
        };
        self.run.finish()?;
        ensure!(
            git.bisect_bound(&case.plan.terms.new)?.as_ref() == Some(&case.range.ids[node]),
            "git's refs disagree with the verdicts; something else has used `git bisect` here"
        );
        Ok(())
    }
}

impl Chooser for GitBisect<'_> {
    type Output = Lead;

    fn next(&mut self, case: &Case, slots: &Slots) -> Result<Step<Lead>> {
        let Some(git) = self.git else {
            return Planner.next(case, slots);
        };
        let search = case.search();
        // If a verdict has been revised, the answers given to git are invalid, so start again.
        self.session
            .take_if(|session| !search.candidates.is_subset(&session.candidates));
        if self.session.is_none() {
            self.session = Session::start(git, case, &search)?;
        }
        if let Some(session) = &mut self.session {
            session.answer_what_is_known(case, &search)?;
            if let Some(commit) = session.own_choice(case) {
                return Ok(Step::Test(vec![case.request(commit, Purpose::Search)]));
            }
        }
        let ended_early =
            |session: &mut Session| session.question.is_none() && search.remaining() > 1;
        if let Some(session) = self.session.take_if(ended_early) {
            self.git = None;
            session.run.finish()?;
        }
        let step = Planner.next(case, slots)?;
        if let Step::Done(lead) = step
            && let Some(session) = self.session.take()
        {
            self.git = None;
            session.end(git, case, lead)?;
        }
        Ok(step)
    }
}
