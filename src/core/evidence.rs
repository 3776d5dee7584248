//! What the journal's events add up to, under one plan.

use super::suite::Questions;
use super::{
    Baseline, Clues, CommitId, Cost, Estimate, Event, Failure, Finding, Layer, Layers, Lifetime,
    Likeness, Location, Observation, ObservationId, Pick, Plan, Purpose, Range, Request, Scope,
    StaleOutput, StepOutcome, Verdict, Warning, judge, likeness,
};
use crate::core::search::{Nodes, Search, Side};

pub struct Evidence {
    pub plan: Plan,
    pub range: Range,
    /// Retracted probes included.
    pub cost: Cost,
    pub warnings: Vec<Warning>,
    /// Laid over every search probe.
    pub repairs: Vec<Pick>,
    /// Builds on top of other builds have proved wrong.
    pub stale_output: Option<StaleOutput>,
    /// Where the ends do not behave as they do in the usual tree.
    pub ruled_out: Vec<Location>,
    /// The first observation of this invocation.
    pub resumed_at: ObservationId,
    /// Each observation, and whether it still counts.
    all: Vec<(Observation, bool)>,
    /// The first observation after the last repair.
    repaired_at: ObservationId,
    questions: Questions,
    scope: Scope,
    baseline: Baseline,
    clues: Option<Clues>,
    estimate: Option<Estimate>,
}

impl Evidence {
    pub fn new(plan: Plan, range: Range) -> Self {
        Self {
            scope: Scope::new(&range, Vec::new()),
            plan,
            range,
            cost: Cost::default(),
            warnings: Vec::new(),
            repairs: Vec::new(),
            stale_output: None,
            ruled_out: Vec::new(),
            resumed_at: ObservationId(0),
            all: Vec::new(),
            repaired_at: ObservationId(0),
            baseline: Baseline::default(),
            clues: None,
            questions: Questions::default(),
            estimate: None,
        }
    }

    /// Call it once the saved events are learned.
    pub fn begin_invocation(&mut self) {
        self.resumed_at = self.next_id();
        self.warnings
            .retain(|warning| warning.lifetime() != Lifetime::Invocation);
        self.estimate = Estimate::of(self);
    }

    pub fn learn(&mut self, event: Event) {
        match event {
            Event::Observation(observation) => {
                self.cost += observation.cost;
                return self.observe(*observation);
            }
            Event::Reread(observation) => return self.observe(*observation),
            Event::Cancelled(cost) => return self.cost += cost,
            Event::Warning { warning } => return self.warnings.push(warning),
            Event::Question { test } => self.turn_to(test),
            Event::Retract { ids } => match &self.questions.current {
                Some(test) => self
                    .questions
                    .retracted
                    .entry(test.clone())
                    .or_default()
                    .extend(ids),
                None => self
                    .all
                    .iter_mut()
                    .for_each(|(observation, counts)| *counts &= !ids.contains(&observation.id)),
            },
            Event::StartOver => {
                self.start_over();
                self.ruled_out.clear();
            }
            Event::BuildAfresh(stale) => {
                self.start_over();
                self.stale_output =
                    Some(stale).filter(|stale| self.plan.can_build_at(stale.location));
            }
            Event::RuleOut { location } => self.ruled_out.push(location),
            Event::LeaveOut { cut } => self.scope.cuts.push(cut),
            Event::Repairs { repairs } => {
                self.repairs = repairs;
                self.repaired_at = self.next_id();
            }
        }
        self.reconsider();
    }

    fn start_over(&mut self) {
        self.stale_output = None;
        self.all.iter_mut().for_each(|(_, counts)| *counts = false);
        self.warnings
            .retain(|warning| warning.lifetime() != Lifetime::Search);
        self.repairs.clear();
        self.scope.cuts.clear();
        self.questions.cuts.clear();
    }

    /// Where the search builds its commits.
    pub fn location(&self) -> Location {
        self.stale_output
            .as_ref()
            .map_or(Location::Home, |stale| stale.location)
    }

    fn turn_to(&mut self, test: Option<String>) {
        let cuts = std::mem::take(&mut self.scope.cuts);
        self.questions.since = self.next_id();
        let Questions {
            current,
            cuts: stored,
            ..
        } = &mut self.questions;
        stored.extend(current.take().map(|earlier| (earlier, cuts)));
        self.scope.cuts = test
            .as_ref()
            .and_then(|test| stored.remove(test))
            .unwrap_or_default();
        *current = test;
        self.clues = None;
    }

    /// The test of a suite that the verdicts are about. Without one they are about all that were in
    /// question.
    pub fn question(&self) -> Option<&str> {
        self.questions.current.as_deref()
    }

    /// The first observation that was made for this question.
    pub fn turned_at(&self) -> ObservationId {
        self.questions.since
    }

    pub fn replace_range(&mut self, range: Range) {
        self.range = range;
        self.follow(None);
    }

    pub fn follow(&mut self, clues: Option<Clues>) {
        self.clues = clues;
        self.reconsider();
    }

    pub fn clues(&self) -> Option<&Clues> {
        self.clues.as_ref()
    }

    fn observe(&mut self, observation: Observation) {
        let id = self.next_id();
        let finding = self.finding(&observation);
        let is_bad_end = self.is_of_bad_end(&observation);
        let is_news = self.baseline.learn(&observation, finding, is_bad_end);
        self.all.push((Observation { id, ..observation }, true));
        if is_news {
            self.reconsider();
        } else if let Some(mut estimate) = self.estimate.take() {
            estimate.update(self, self.get(id));
            self.estimate = Some(estimate);
        }
    }

    /// Works out again what depends on the verdicts, after some of them may have changed.
    fn reconsider(&mut self) {
        self.scope = Scope::new(&self.range, std::mem::take(&mut self.scope.cuts));
        let mut baseline = Baseline::default();
        for observation in self.observations() {
            baseline.learn(
                observation,
                self.finding(observation),
                self.is_of_bad_end(observation),
            );
        }
        self.baseline = baseline;
        if let Some(earlier) = self.estimate.take() {
            self.estimate = Estimate::of(self).map(|estimate| estimate.continuing(earlier));
        }
    }

    fn is_of_bad_end(&self, observation: &Observation) -> bool {
        let is_asked = observation.purpose.is_about_commit() && !self.plan.trusts_ends;
        is_asked && self.ends(Verdict::Bad).contains(observation.commit())
    }

    pub fn next_id(&self) -> ObservationId {
        ObservationId(self.all.len())
    }

    /// Retracted or not.
    pub fn get(&self, id: ObservationId) -> &Observation {
        &self.all[id.0].0
    }

    /// Those that have not been retracted for every question, oldest first.
    pub fn every_observation(&self) -> impl DoubleEndedIterator<Item = &Observation> {
        self.all
            .iter()
            .filter(|(_, counts)| *counts)
            .map(|(observation, _)| observation)
    }

    /// Those that count for this question, oldest first.
    pub fn observations(&self) -> impl DoubleEndedIterator<Item = &Observation> {
        let retracted = self
            .question()
            .and_then(|test| self.questions.retracted.get(test));
        let was_asked = |seen: &Observation| {
            self.question()
                .zip(seen.report().and_then(|report| report.results()))
                .is_none_or(|(test, results)| results.contains_key(test))
        };
        self.every_observation().filter(move |seen| {
            was_asked(seen) && retracted.is_none_or(|ids| !ids.contains(&seen.id))
        })
    }

    /// Those that have a say in the search.
    pub fn marks(&self) -> impl DoubleEndedIterator<Item = &Observation> {
        self.observations()
            .filter(|observation| self.is_mark(observation))
    }

    pub fn is_mark(&self, observation: &Observation) -> bool {
        observation.purpose.is_about_commit()
            && match self.verdict(observation) {
                Verdict::Good | Verdict::Bad => true,
                Verdict::Untestable => observation.id >= self.repaired_at,
                Verdict::Abort => false,
            }
    }

    pub fn marks_of(
        &self,
        commit: &CommitId,
    ) -> impl DoubleEndedIterator<Item = &Observation> + use<'_> {
        let commit = commit.clone();
        self.observations()
            .filter(move |seen| *seen.commit() == commit && self.is_mark(seen))
    }

    pub fn latest(&self, commit: &CommitId) -> Option<&Observation> {
        self.marks_of(commit).next_back()
    }

    /// The ends at which the test passes, or fails.
    pub fn ends(&self, verdict: Verdict) -> &[CommitId] {
        self.range
            .ends
            .on(self.plan.direction.side(verdict).unwrap_or(Side::New))
    }

    /// What a noisy search believes.
    pub fn estimate(&self) -> Option<&Estimate> {
        self.estimate.as_ref()
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    pub fn baseline(&self) -> &Baseline {
        &self.baseline
    }

    pub fn finding(&self, observation: &Observation) -> Finding {
        match observation.report() {
            Some(report) => report.finding(self.question()),
            None => judge(&self.plan.steps, &observation.outcome),
        }
    }

    /// How many of its runs passed.
    pub fn passes(&self, observation: &Observation) -> usize {
        let passes = |round: &StepOutcome| match round {
            StepOutcome::Judged { passes, .. } => *passes,
            _ => usize::from(judge(&self.plan.steps, round) == Finding::Pass),
        };
        observation.rounds().map(passes).sum()
    }

    /// Whether some commit has failed like this. A tree made for an experiment has many other ways
    /// to fail.
    fn is_known_failure(&self, observation: &Observation) -> bool {
        let is_in_scope = |commit| {
            self.range
                .node(commit)
                .is_none_or(|node| self.scope.nodes[node])
        };
        let mut marks = self.marks().filter(|mark| is_in_scope(mark.commit()));
        !self.plan.compares_failures()
            || marks.any(|mark| likeness(self, observation, mark) == Likeness::Same)
    }

    pub fn verdict(&self, observation: &Observation) -> Verdict {
        let own = || self.baseline.failures.iter();
        let is_other_crash = |failure: Failure| {
            self.plan.steps.crash_may_be_bug
                && failure.termination.is_fault()
                && !own().any(|own| own.is_like(failure))
        };
        match self.finding(observation) {
            Finding::Pass => Verdict::Good,
            Finding::Measured(value) => self
                .plan
                .direction
                .verdict(self.side_of_value(observation, value)),
            Finding::Fail(failure) if failure.uncompiled && !own().any(|own| own.uncompiled) => {
                Verdict::Untestable
            }
            Finding::Fail(failure) if is_other_crash(failure) => Verdict::Abort,
            Finding::Fail(_)
                if observation.purpose == Purpose::Explain
                    && !self.is_known_failure(observation) =>
            {
                Verdict::Untestable
            }
            Finding::Fail(_) => Verdict::Bad,
            Finding::Untestable(_) => Verdict::Untestable,
            Finding::Abort(_) => Verdict::Abort,
        }
    }

    fn side_of_value(&self, observation: &Observation, value: f64) -> Side {
        let is_new = match self.estimate().and_then(Estimate::measured_levels) {
            Some([_, new]) if value.is_infinite() => new.is_infinite(),
            Some([old, new]) => (value - new).abs() < (value - old).abs(),
            None => *observation.commit() == self.range.ends.new,
        };
        if is_new { Side::New } else { Side::Old }
    }

    pub fn side(&self, observation: &Observation) -> Option<Side> {
        self.plan.direction.side(self.verdict(observation))
    }

    /// What the verdicts leave open.
    pub fn search(&self) -> Search<'_> {
        self.search_among(|_| true)
    }

    pub fn search_among(&self, counts: impl Fn(&Observation) -> bool) -> Search<'_> {
        let range = &self.range;
        let mut search = Search::new(&range.graph);
        search.focus = range.focus.as_ref();
        search.exhaustive = self.plan.is_exhaustive;
        search.excluded = range.nodes_of(&range.skipped);
        search.candidates.difference_with(&self.scope.set_aside);
        for (node, side) in self.scope.anchors(range) {
            search.mark(node, side);
        }
        for mark in self.marks().filter(|mark| counts(mark)) {
            let Some(node) = range.node(mark.commit()) else {
                continue;
            };
            match self.side(mark) {
                // In a noisy search no single run is a verdict.
                Some(_) if self.plan.noise().is_some() => search.untestable.remove(node),
                Some(side) => search.mark(node, side),
                None => search.untestable.insert(node),
            }
        }
        search
    }

    /// Where the search has ended, or has got to.
    pub fn suspects(&self) -> Nodes {
        match self.estimate() {
            Some(estimate) => estimate.suspects(self.plan.confidence),
            None => self.search().candidates,
        }
    }

    /// The commits that may be the culprit, oldest first. None can be listed until a good commit is
    /// known.
    pub fn candidates(&self) -> Vec<CommitId> {
        if self.range.seeks_old_end() {
            return Vec::new();
        }
        self.range.ids_of(&match self.estimate() {
            Some(estimate) => estimate.suspects(self.plan.confidence.max(0.99)),
            None => {
                self.search_among(|mark| !self.may_follow_layers(mark))
                    .candidates
            }
        })
    }

    /// Until a layer has been seen on both sides, the verdicts under it may be its own doing.
    fn may_follow_layers(&self, mark: &Observation) -> bool {
        let is_seen_on = |layer, side| {
            self.observations()
                .any(|other| other.layers.contains(layer) && self.side(other) == Some(side))
        };
        self.side(mark).is_some()
            && !mark
                .layers
                .iter()
                .all(|layer| is_seen_on(layer, Side::Old) && is_seen_on(layer, Side::New))
    }

    /// The tested commits that hem in the candidates, each with the side that it was found on. The
    /// newer is first.
    pub fn bounds(&self) -> Vec<(CommitId, Side)> {
        if let Some(estimate) = self.estimate() {
            return estimate.bounds(self);
        }
        let search = self.search();
        let ids = &self.range.ids;
        let last_old = search.steps.iter().rfind(|(_, side)| *side == Side::Old);
        let old = last_old
            .map(|&(node, _)| &ids[node])
            .or(self.range.ends.old.known().first());
        let with_side =
            |commit: &CommitId| Some((commit.clone(), self.side(self.latest(commit)?)?));
        [&ids[search.tip]]
            .into_iter()
            .chain(old)
            .filter_map(with_side)
            .collect()
    }

    /// A search probe gets every repair so far. Any other repeats the commit's last probe.
    pub fn request(&self, commit: &CommitId, purpose: Purpose) -> Request {
        let repairs = if purpose == Purpose::Search {
            self.repairs.clone()
        } else {
            let layers = self
                .latest(commit)
                .into_iter()
                .flat_map(|latest| &latest.layers);
            layers.filter_map(Layer::repair).cloned().collect()
        };
        Request::new(commit, Layers::Usual { repairs }, purpose)
    }
}
