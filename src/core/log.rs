//! The state that results from applying a search's events. It holds observations, not verdicts.

use std::collections::{HashMap, HashSet};

use std::sync::Arc;

use super::{
    CommitId, Cost, Cut, Event, Lifetime, Location, Narrowing, NewTest, Observation, ObservationId,
    Pick, StaleOutput, Warning,
};

/// What has been concluded about one test of a suite, or about the command as a whole.
#[derive(Default)]
pub struct Notes {
    retracted: HashSet<ObservationId>,
    pub cuts: Vec<Cut>,
    pub outages: usize,
    /// The suspects of a noisy search whose proof failed, with one entry for each failed proof.
    pub unproven: Vec<CommitId>,
    pub laid_tests: Vec<NewTest>,
    /// The commits whose tests no older commit has passed.
    pub withdrawn_tests: Vec<CommitId>,
}

#[derive(Default)]
pub struct Log {
    all: Vec<Observation>,
    /// The first observation since the search last started over.
    counts_from: ObservationId,
    command: Notes,
    tests: HashMap<String, Notes>,
    /// The cost of every probe, the retracted ones included.
    pub cost: Cost,
    pub warnings: Vec<Warning>,
    /// The repairs that are applied in every search probe.
    pub repairs: Vec<Pick>,
    /// The first observation after the last repair.
    pub repaired_at: ObservationId,
    /// The first observation of this invocation.
    pub resumed_at: ObservationId,
    /// From this observation on, the runs that check a noisy search's belief are kept out of it.
    pub checks_from: ObservationId,
    /// Set once incremental builds are no longer trusted, and says why.
    pub stale_output: Option<StaleOutput>,
    /// The locations at which the ends do not behave as they do in the usual tree.
    pub ruled_out: Vec<Location>,
    pub rebuilds_every_run: bool,
    pub commits_overlays: bool,
    pub narrowing: Option<Arc<Narrowing>>,
    pub was_widened: bool,
}

impl Log {
    /// Applies one event. `test` names the test of a suite that the event is about.
    pub fn apply(&mut self, test: Option<&str>, event: Event) {
        let next = self.next_id();
        let notes = match test {
            Some(test) => self.tests.entry(test.to_owned()).or_default(),
            None => &mut self.command,
        };
        match event {
            Event::Observed(observation) => {
                self.cost += observation.cost;
                self.all.push(Observation {
                    id: next,
                    ..*observation
                });
            }
            Event::Reread(observation) => self.all.push(Observation {
                id: next,
                ..*observation
            }),
            Event::Cancelled(cost) => self.cost += cost,
            Event::Retract(ids) => notes.retracted.extend(ids),
            Event::Outage => notes.outages += 1,
            Event::Unproven(suspect) => {
                notes.unproven.push(suspect);
                self.checks_from = next;
            }
            Event::LeaveOut(cut) => notes.cuts.push(cut),
            Event::Repairs(repairs) => {
                self.repairs = repairs;
                self.repaired_at = next;
            }
            Event::StartOver => {
                self.start_over(None);
                self.ruled_out.clear();
                self.rebuilds_every_run = false;
                self.commits_overlays = false;
                self.narrowing = None;
                self.was_widened = false;
            }
            Event::BuildAfresh(stale) => self.start_over(Some(stale)),
            Event::RuleOut(location) => self.ruled_out.push(location),
            Event::RebuildEveryRun => self.rebuilds_every_run = true,
            // The cuts were based on runs that no longer count.
            Event::LayTest(test) => {
                notes.cuts.clear();
                notes.laid_tests.push(test);
            }
            Event::WithdrawTest(commit) => {
                notes.cuts.clear();
                notes.laid_tests.retain(|test| test.commit != commit);
                notes.withdrawn_tests.push(commit);
            }
            Event::CommitOverlays => {
                self.start_over(self.stale_output.clone());
                self.commits_overlays = true;
            }
            Event::Narrow(narrowing) => self.narrowing = Some(narrowing),
            Event::Widen => {
                self.start_over(self.stale_output.clone());
                self.narrowing = None;
                self.was_widened = true;
            }
            Event::Warning(warning) => self.warnings.push(warning),
        }
    }

    fn start_over(&mut self, stale_output: Option<StaleOutput>) {
        self.stale_output = stale_output;
        self.counts_from = self.next_id();
        self.command = Notes::default();
        self.tests.clear();
        self.repairs.clear();
        self.warnings
            .retain(|warning| warning.lifetime() != Lifetime::Search);
    }

    /// Call this once the events of earlier invocations are applied.
    pub fn begin_invocation(&mut self) {
        self.resumed_at = self.next_id();
        self.checks_from = self.next_id();
        self.warnings
            .retain(|warning| warning.lifetime() != Lifetime::Invocation);
    }

    pub fn next_id(&self) -> ObservationId {
        ObservationId(self.all.len())
    }

    /// The observation with this id, whether or not it still counts.
    pub fn get(&self, id: ObservationId) -> &Observation {
        &self.all[id.0]
    }

    /// The last observation, whether or not it still counts.
    pub fn newest(&self) -> Option<&Observation> {
        self.all.last()
    }

    pub fn notes(&self, test: Option<&str>) -> Option<&Notes> {
        test.map_or(Some(&self.command), |test| self.tests.get(test))
    }

    /// The observations that count for `test`, oldest first.
    pub fn observations<'a>(
        &'a self,
        test: Option<&'a str>,
    ) -> impl DoubleEndedIterator<Item = &'a Observation> + Clone {
        let notes = [
            Some(&self.command),
            test.and_then(|test| self.tests.get(test)),
        ];
        self.all[self.counts_from.0..].iter().filter(move |seen| {
            let results = test.zip(seen.report().and_then(|report| report.results()));
            results.is_none_or(|(test, results)| results.contains_key(test))
                && !self.ruled_out.contains(&seen.location)
                && !notes
                    .iter()
                    .flatten()
                    .any(|notes| notes.retracted.contains(&seen.id))
        })
    }
}
