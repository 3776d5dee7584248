//! Feeds the noisy search with probes, and acts on what it concludes.

use anyhow::Result;

use super::Runner;
use crate::case::Window;
use crate::estimate::Estimate;
use crate::git::{Commit, Oid};
use crate::probe::{Finding, Probe, Purpose, Verdict};
use crate::problem::{Caution, Code, Problem};
use crate::search::noisy::{Conclusion, Costs, Inference, Noise, Run, Spot, Step, Workers, median};
use crate::search::{Node, Side};
use crate::{text, ui};

/// The prior that the culprit touches none of the user's paths.
const OUTSIDE_PATHS: f64 = 0.05;
pub const OUTSIDE_CAUSES: &str =
    "look outside git: a service, a tool or an unpinned dependency that changed, or a test that was always flaky";

impl Runner<'_> {
    /// Makes the endpoint checks, and stays on each end for as long as that spares builds.
    pub(super) fn study_ends(&mut self, noise: Noise) -> Result<()> {
        if self.case.plan.options.metric_time && self.case.plan.jobs > 1 {
            ui::warn(Caution::TimedInParallel, "runs that are timed side by side disturb each other; leave out --jobs");
        }
        self.finish_checks_repeating(|runner, probe| runner.stays_after(probe, noise))
    }

    fn stays_after(&self, probe: &Probe, noise: Noise) -> bool {
        let (side, ends) = match &self.case.range.ends.new {
            new if *new == probe.commit => (Side::New, vec![new.clone()]),
            _ => (Side::Old, self.old_ends()),
        };
        let probes = ends.iter().flat_map(|end| self.case.evidence().of(end));
        let runs: Vec<_> = probes.flat_map(|probe| self.runs_of(probe)).collect();
        ends.contains(&probe.commit) && self.case.side(probe).is_some() && noise.stays_at_end(side, &runs, self.costs())
    }

    pub(super) fn infer(&mut self, noise: Noise) -> Result<Commit> {
        loop {
            let mut inference = Inference::new(self.case.range.graph.clone(), noise, self.prior());
            inference.excluded.clone_from(&self.case.range.excluded);
            inference.exhaustive = self.case.plan.options.exhaustive;
            let conclusion = self.gather(&mut inference, noise)?;
            self.call_off_all()?;
            let (belief, range) = (inference.belief(), &self.case.range);
            let leader = belief.leader();
            let is_root = range.graph.parents(leader).is_empty() && range.is_imported(&range.ids[leader]);
            if conclusion != Conclusion::Unchanged && is_root && !range.ends.old.is_empty() {
                self.set_aside(leader)?;
                continue;
            }
            let share = inference.share(&belief, leader);
            self.case.conclusions.estimate = Some(Estimate { share, ..Estimate::of(noise, &belief) });
            self.belief = Some(belief);
            return match conclusion {
                Conclusion::Culprit(node) => self.accept_suspect(node),
                Conclusion::Hidden => Err(self.hidden_by_untestable().into()),
                Conclusion::Unchanged => Err(self.unchanged(noise).into()),
            };
        }
    }

    fn prior(&self) -> Vec<f64> {
        let range = &self.case.range;
        let size = range.ids.len();
        let focused = range.focus.as_ref().map_or(0, |focus| focus.count_ones(..));
        let weight = |node: Node| match &range.focus {
            // Without a good commit, each doubling of the age is as likely as the last.
            _ if range.ends.old.is_empty() => f64::from(node > 0 || size == 1) / (size - node) as f64,
            _ if self.case.evidence().imported_history_set_aside && !range.graph.native()[node] => 0.0,
            Some(focus) if !focus[node] => OUTSIDE_PATHS * focused as f64 / (size - focused) as f64,
            _ => 1.0,
        };
        (0..size).map(weight).collect()
    }

    fn gather(&mut self, inference: &mut Inference, noise: Noise) -> Result<Conclusion> {
        let (old_ends, mut seen) = (self.old_ends(), 0);
        inference.has_old_end = !old_ends.is_empty();
        let spot_of = |runner: &Self, commit: &Oid| {
            runner.case.range.node(commit).map(Spot::Commit).or(old_ends.contains(commit).then_some(Spot::OldEnd))
        };
        loop {
            for probe in self.case.evidence().probes[seen..].iter().filter(|probe| probe.purpose.has_a_say()) {
                let Some(spot) = spot_of(self, &probe.commit) else { continue };
                self.runs_of(probe).for_each(|run| inference.observe(spot, run));
                if self.case.evidence().verdict(probe) == Verdict::Untestable {
                    inference.observe_failure_to_test(spot);
                }
            }
            seen = self.case.evidence().probes.len();
            let belief = inference.belief();
            let estimate = Estimate::of(noise, &belief);
            self.case.journal.evidence.levels = Some(estimate.levels.map(|level| level.value));
            self.case.conclusions.windows.resize(seen, Window::of(estimate.suspects(0.95)));
            self.case.conclusions.estimate = Some(estimate);
            self.progress.estimated(self.case);
            while self.capacity() > 0 {
                let workers = Workers {
                    built: self.lab.built().filter_map(|commit| spot_of(self, commit)).collect(),
                    pending: self.lab.pending().filter_map(|commit| spot_of(self, commit)).collect(),
                };
                let commit = match inference.step(&belief, self.case.plan.confidence, self.costs(), &workers) {
                    Step::Stop(conclusion) => return Ok(conclusion),
                    Step::Wait => break,
                    Step::Run(Spot::Commit(node)) => &self.case.range.ids[node],
                    Step::Run(Spot::OldEnd) => {
                        let wear = |commit: &&Oid| (!self.lab.holds(commit), self.case.evidence().of(commit).count());
                        old_ends.iter().min_by_key(wear).unwrap_or(&self.case.range.ends.new)
                    }
                };
                self.submit_commit(&commit.clone(), Purpose::Search)?;
            }
            self.receive()?;
        }
    }

    /// The merge bases stand for the old end, unless none of them can be tested.
    fn old_ends(&self) -> Vec<Oid> {
        let (range, evidence) = (&self.case.range, self.case.evidence());
        let mut bases = range.bases.clone();
        bases.retain(|base| evidence.latest(base).is_none_or(|probe| evidence.verdict(probe) != Verdict::Untestable));
        if bases.is_empty() { range.ends.old.clone() } else { bases }
    }

    pub(super) fn runs_of(&self, probe: &Probe) -> impl Iterator<Item = Run> + use<> {
        let values = match (probe.finding, self.case.evidence().verdict(probe)) {
            (Finding::Measured(value), _) => vec![value],
            (_, Verdict::Untestable | Verdict::Abort) => Vec::new(),
            _ => [vec![0.0; probe.passes], vec![1.0; probe.cost.runs - probe.passes]].concat(),
        };
        let is_cold = probe.cost.build_seconds > 0.0;
        values.into_iter().map(move |value| Run { value, is_cold })
    }

    fn costs(&self) -> Costs {
        let costs = || self.case.evidence().probes.iter().rev().map(|probe| probe.cost).filter(|cost| cost.runs > 0);
        let builds: Vec<_> = costs().map(|cost| cost.build_seconds).filter(|&seconds| seconds > 0.0).take(15).collect();
        let runs: Vec<_> =
            costs().take(100).map(|cost| (cost.seconds - cost.build_seconds) / cost.runs as f64).collect();
        // The first build is often from scratch; a run that sometimes hangs costs its mean.
        Costs {
            build: median(builds).unwrap_or(0.0),
            run: (runs.iter().sum::<f64>() / runs.len().max(1) as f64).max(1e-4),
        }
    }

    fn accept_suspect(&mut self, node: Node) -> Result<Commit> {
        let suspect = self.case.git.describe(&self.case.range.ids[node])?;
        let share = self.case.conclusions.estimate.as_ref().and_then(|estimate| estimate.share);
        if let Some(share) = share.filter(|share| share.high < 0.8) {
            let message =
                format!("{suspect} makes only {} of the change between the endpoints", text::percent(share.value));
            if share.value < 0.25 && share.high < 0.6 {
                self.case.conclusions.candidates = Some(self.case.range.ids.clone());
                let hint = "the change is gradual; measure a few commits, and search where it is steepest";
                return Err(Code::GradualChange.because(message, hint).into());
            }
            ui::warn(Caution::PartialChange, format!("{message}; search before and after it for the rest"));
        }
        self.rule_out_layers(&suspect)?;
        Ok(suspect)
    }

    fn unchanged(&self, noise: Noise) -> Problem {
        let message = match noise {
            Noise::Flaky { .. } => "the bad commit fails no more often than the good one does today",
            Noise::Metric => "the measurement is the same at both ends today",
        };
        Code::NoChange.because(message, OUTSIDE_CAUSES)
    }
}
