//! A read-only view of one search: its observations, and what each of them means.

use super::search::{Nodes, Search, Side};
use super::{
    Baseline, Build, Clues, CommitId, Direction, Estimate, Exact, Failure, Finding, Judge, Layer,
    Layers, Likeness, Location, Log, NewTest, Observation, ObservationId, Obstacle, Plan, Purpose,
    Range, Request, Scope, Verdict, judge, likeness,
};

#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub plan: &'a Plan,
    pub log: &'a Log,
    pub range: &'a Range,
    /// The test of a suite that the verdicts are about.
    pub test: Option<&'a str>,
    pub clues: Option<&'a Clues>,
    /// The id of the first observation that was made while searching for this test.
    pub since: ObservationId,
    pub scope: &'a Scope,
    pub baseline: &'a Baseline,
    /// The probabilities of a noisy search. `None` in an exact search.
    pub estimate: Option<&'a Estimate>,
}

impl<'a> Case<'a> {
    pub fn judge(&self) -> &'a dyn Judge {
        self.estimate.map_or(&Exact, |estimate| estimate)
    }

    /// The observations that count, oldest first.
    pub fn observations(
        &self,
    ) -> impl DoubleEndedIterator<Item = &'a Observation> + Clone + use<'a> {
        let case = *self;
        self.log.observations(self.test).filter(move |seen| {
            // A run of only the failing tests counts once narrowing is accepted, which requires the
            // bad end to fail in the same way as under the whole command.
            (seen.target.narrowing.is_none() || case.log.narrowing.is_some())
                && (!seen.purpose.is_about_commit()
                    || case.tests_for(seen.commit()).eq(&seen.target.tests))
        })
    }

    /// The new tests that are copied into `commit`, because it lacks them.
    pub fn tests_for(&self, commit: &CommitId) -> impl Iterator<Item = &'a NewTest> {
        let laid = self.scope.laid_tests.iter();
        laid.filter(|(_, heirs)| !self.is_among(commit, heirs))
            .map(|(test, _)| test)
    }

    /// Whether the test that `commit` adds was laid over older commits, and none of them passed it.
    pub fn has_withdrawn_test(&self, commit: &CommitId) -> bool {
        let notes = self.log.notes(self.test);
        notes.is_some_and(|notes| notes.withdrawn_tests.contains(commit))
    }

    fn is_among(&self, commit: &CommitId, nodes: &Nodes) -> bool {
        self.range.node(commit).is_some_and(|node| nodes[node])
    }

    /// Whether the run went wrong because its commit lacks a test that no older commit passes. Such
    /// a commit cannot have that test's failure, so it counts as good.
    pub fn lacks_the_test(&self, observation: &Observation) -> bool {
        let withdrawn = self.scope.withdrawn_test.as_ref();
        withdrawn.is_some_and(|(_, heirs)| !self.is_among(observation.commit(), heirs))
            && self.may_lack_the_test(observation)
    }

    /// Whether the run ended as it might if its commit lacked the test.
    pub fn may_lack_the_test(&self, observation: &Observation) -> bool {
        match self.finding(observation) {
            Finding::Untestable(obstacle) => {
                matches!(
                    obstacle,
                    Obstacle::Test | Obstacle::NoTests | Obstacle::NoReport | Obstacle::Unmatched
                )
            }
            Finding::Fail(_) => self
                .baseline
                .likeness(observation)
                .is_some_and(|found| found < Likeness::Similar),
            Finding::Pass => self.baseline.is_false_pass(observation),
            Finding::Measured(_) | Finding::Abort(_) => false,
        }
    }

    /// Whether there is no usable old end: either none is known, or each one was untestable.
    pub fn lacks_old_end(&self) -> bool {
        let is_untestable = |end: &CommitId| {
            let mut checks = self
                .observations()
                .filter(|seen| seen.purpose == Purpose::GoodEnd);
            checks
                .rfind(|seen| seen.commit() == end)
                .is_some_and(|seen| self.side(seen).is_none())
        };
        self.range.ends.old.known().iter().all(is_untestable)
    }

    /// The observations that the search uses as evidence, like the marks of `git bisect`.
    pub fn marks(&self) -> impl DoubleEndedIterator<Item = &'a Observation> + use<'a> {
        let case = *self;
        self.observations().filter(move |seen| case.is_mark(seen))
    }

    pub fn marks_of(
        &self,
        commit: &CommitId,
    ) -> impl DoubleEndedIterator<Item = &'a Observation> + use<'a> {
        let case = *self;
        let commit = commit.clone();
        self.observations()
            .filter(move |seen| *seen.commit() == commit && case.is_mark(seen))
    }

    pub fn latest(&self, commit: &CommitId) -> Option<&'a Observation> {
        self.marks_of(commit).next_back()
    }

    pub fn is_mark(&self, observation: &Observation) -> bool {
        let stale = self.log.stale_output.as_ref();
        observation.purpose.is_about_commit()
            && (observation.location.is_home()
                || stale.is_some_and(|stale| stale.location == observation.location))
            && match self.verdict(observation) {
                Verdict::Good | Verdict::Bad => true,
                Verdict::Untestable => observation.id >= self.log.repaired_at,
                Verdict::Abort => false,
            }
    }

    /// The ends of the range that are expected to get `verdict`.
    pub fn ends(&self, verdict: Verdict) -> &'a [CommitId] {
        self.range
            .ends
            .on(self.plan.direction.side(verdict).unwrap_or(Side::New))
    }

    /// Where the search builds its commits.
    pub fn location(&self) -> Location {
        let afresh = self.log.stale_output.as_ref().map(|stale| stale.location);
        afresh
            .filter(|location| self.plan.can_build_at(*location))
            .unwrap_or_default()
    }

    /// What one run means by itself, before its failure is compared with the bad end's.
    pub fn finding(&self, observation: &Observation) -> Finding {
        if let Some(report) = observation.report() {
            return report.finding(self.test);
        }
        match judge(&self.plan.steps, &observation.outcome) {
            Finding::Untestable(Obstacle::NoTests)
                if self.baseline.skips_like_bad_end(observation)
                    && self.plan.steps.patterns.good.is_none()
                    && self.plan.method.attempts().most == 1 =>
            {
                Finding::Pass
            }
            finding => finding,
        }
    }

    /// The verdict on one run, after comparing it with the runs of the bad end.
    pub fn verdict(&self, observation: &Observation) -> Verdict {
        match self.finding(observation) {
            _ if self.lacks_the_test(observation) => Verdict::Good,
            Finding::Pass if self.baseline.is_false_pass(observation) => Verdict::Untestable,
            Finding::Pass => Verdict::Good,
            Finding::Measured(value) => self
                .plan
                .direction
                .verdict(self.side_of_value(observation, value)),
            Finding::Fail(failure) => self.verdict_on_failure(observation, failure),
            Finding::Untestable(_) => Verdict::Untestable,
            Finding::Abort(_) => Verdict::Abort,
        }
    }

    /// The verdict on one run, as a side. For the side of a tree, which may take several runs to
    /// decide, use `Judge::side`.
    pub fn side(&self, observation: &Observation) -> Option<Side> {
        self.plan.direction.side(self.verdict(observation))
    }

    fn verdict_on_failure(&self, observation: &Observation, failure: Failure) -> Verdict {
        let mut own = self.baseline.failures.iter();
        let likeness = self.baseline.likeness(observation);
        let is_crash = self.plan.steps.crash_may_be_bug && failure.termination.is_fault();
        if failure.uncompiled && !own.clone().any(|own| own.uncompiled) {
            return Verdict::Untestable;
        } else if is_crash
            && !own.any(|own| own.termination.is_fault())
            && likeness <= Some(Likeness::Unlike)
        {
            return Verdict::Abort;
        }
        let is_the_bug = match observation.purpose {
            // The good end is the newer one here and must pass, so any failure is reported.
            Purpose::GoodEnd if self.plan.direction == Direction::Fix => true,
            // The user has not claimed that the good end passes a test that was copied into it, so
            // such a failure does not make the end bad.
            Purpose::GoodEnd => {
                observation.target.tests.is_empty()
                    && likeness.is_none_or(|found| found >= Likeness::Similar)
            }
            Purpose::Explain => self.is_known_failure(observation),
            _ => likeness != Some(Likeness::Unlike),
        };
        if is_the_bug {
            Verdict::Bad
        } else {
            Verdict::Untestable
        }
    }

    /// Whether some bad commit has failed like this run. The trees that `--explain` makes can fail
    /// in many other ways, so only a known failure counts as the bug.
    fn is_known_failure(&self, observation: &Observation) -> bool {
        let is_in_scope = |commit| {
            self.range
                .node(commit)
                .is_none_or(|node| self.scope.nodes[node])
        };
        let mut bad = self
            .marks()
            .filter(|mark| is_in_scope(mark.commit()) && self.verdict(mark) == Verdict::Bad);
        !self.plan.compares_failures()
            || bad.any(|mark| likeness(self, observation, mark) >= Likeness::Similar)
    }

    fn side_of_value(&self, observation: &Observation, value: f64) -> Side {
        let is_new = match self.estimate.and_then(Estimate::measured_levels) {
            Some([_, new]) if value.is_infinite() => new.is_infinite(),
            Some([old, new]) => (value - new).abs() < (value - old).abs(),
            None => *observation.commit() == self.range.ends.new,
        };
        if is_new { Side::New } else { Side::Old }
    }

    /// The state of the search after applying all marks.
    pub fn search(&self) -> Search<'a> {
        self.search_among(|_| true)
    }

    pub fn search_among(&self, counts: impl Fn(&Observation) -> bool) -> Search<'a> {
        let range = self.range;
        let mut search = Search::new(&range.graph);
        let withdrawn = self.scope.withdrawn_test.as_ref();
        search.focus = withdrawn.map(|(commit, _)| commit).or(range.focus.as_ref());
        search.preferred = Some(&range.preferred);
        search.lacks_old_end = self.lacks_old_end();
        search.exhaustive = self.plan.is_exhaustive;
        search.excluded = range.nodes_of(&range.skipped);
        for &(node, side) in &self.scope.anchors {
            search.mark(node, side);
        }
        search.candidates.difference_with(&self.scope.set_aside);
        for mark in self.marks().filter(|mark| counts(mark)) {
            let Some(node) = range.node(mark.commit()) else {
                continue;
            };
            match self.side(mark) {
                Some(side) if self.judge().believes_one_run() => search.mark(node, side),
                Some(_) => search.untestable.remove(node),
                None => search.untestable.insert(node),
            }
        }
        search
    }

    /// Builds the request to test `commit`. A search probe gets every repair found so far, and so
    /// does a `Verify` probe of an untested commit in the range. Any other probe gets the same
    /// repairs as the commit's last probe.
    pub fn request(&self, commit: &CommitId, purpose: Purpose) -> Request {
        let is_first_look = purpose == Purpose::Verify
            && self.range.node(commit).is_some()
            && self.latest(commit).is_none();
        let repairs = if is_first_look || matches!(purpose, Purpose::Search | Purpose::FindGood) {
            self.log.repairs.clone()
        } else {
            let layers = self
                .latest(commit)
                .into_iter()
                .flat_map(|latest| &latest.layers);
            layers.filter_map(Layer::repair).cloned().collect()
        };
        let mut request = Request::new(commit, Layers::Usual { repairs }, purpose);
        request.target.tests = self.tests_for(commit).cloned().collect();
        request.target.narrowing = self.log.narrowing.clone();
        request.target.commits_overlays = self.log.commits_overlays;
        request.at(self.location(), Build::Reuse)
    }
}
