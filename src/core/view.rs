//! What one search is about, and what has been worked out from the log for it.

use super::{Baseline, Case, Clues, Estimate, Log, Notes, ObservationId, Plan, Range, Scope};

/// A suite has one view for each test, all on the same log.
pub struct View {
    /// The test of a suite whose culprit is sought. `None` if the command is judged as a whole.
    pub test: Option<String>,
    pub range: Range,
    pub clues: Option<Clues>,
    /// The first observation that was made for this view.
    pub since: ObservationId,
    scope: Scope,
    baseline: Baseline,
    estimate: Option<Estimate>,
}

impl View {
    pub fn new(plan: &Plan, log: &Log, range: Range, test: Option<String>) -> Self {
        let mut view = Self {
            since: test
                .as_ref()
                .map_or_else(ObservationId::default, |_| log.next_id()),
            test,
            range,
            clues: None,
            scope: Scope::default(),
            baseline: Baseline::default(),
            estimate: None,
        };
        view.refresh(plan, log);
        view
    }

    pub fn case<'a>(&'a self, plan: &'a Plan, log: &'a Log) -> Case<'a> {
        Case {
            plan,
            log,
            range: &self.range,
            test: self.test.as_deref(),
            clues: self.clues.as_ref(),
            since: self.since,
            scope: &self.scope,
            baseline: &self.baseline,
            estimate: self.estimate.as_ref(),
        }
    }

    /// Recomputes all derived state. Call this after any change other than a new observation.
    pub fn refresh(&mut self, plan: &Plan, log: &Log) {
        let notes = log.notes(self.test.as_deref());
        self.scope = Scope::new(&self.range, notes.unwrap_or(&Notes::default()));
        self.baseline = Baseline::of(&self.case(plan, log));
        let earlier = self.estimate.take();
        self.estimate = Estimate::of(&self.case(plan, log), earlier);
    }

    /// Updates the view with the newest observation. Everything is recomputed only in the rare case
    /// that it changes what earlier observations mean.
    pub fn observe(&mut self, plan: &Plan, log: &Log, id: ObservationId) {
        let mut baseline = std::mem::take(&mut self.baseline);
        let changes_others = baseline.learn(&self.case(plan, log), log.get(id));
        self.baseline = baseline;
        if changes_others {
            self.refresh(plan, log);
        } else if let Some(mut estimate) = self.estimate.take() {
            estimate.update(&self.case(plan, log), log.get(id));
            self.estimate = Some(estimate);
        }
    }
}
