//! A noisy search: each run goes where it is expected to tell most.

use anyhow::Result;

use super::{Lead, Next, Strategy, Workers, differing_builds};
use crate::core::search::noisy::{self, Conclusion, Costs, Spot, Step, median};
use crate::core::{CommitId, Evidence, ObservationId, Purpose, old_ends, spot_of};

pub struct Posterior {
    /// What was seen before this has been to the verifier already.
    since: ObservationId,
}

impl Posterior {
    pub fn new(evidence: &Evidence) -> Self {
        Self {
            since: evidence.next_id(),
        }
    }
}

impl Strategy for Posterior {
    type Output = Lead;

    fn next(&mut self, evidence: &Evidence, workers: &Workers) -> Result<Next<Lead>> {
        if let Some(id) = differing_builds::find(evidence).filter(|id| *id >= self.since) {
            return Ok(Next::Done(Lead::BuildsDiffer(id)));
        }
        let estimate = evidence.estimate().expect("a noisy search has an estimate");
        let spot = |commit: &CommitId| spot_of(evidence, commit);
        let costs = costs(evidence);
        // The search for a good commit is not the one that names a culprit.
        let builds = if evidence.range.seeks_old_end() {
            0
        } else {
            evidence.plan.confirmations
        };
        let demands = noisy::Demands {
            confidence: evidence.plan.confidence,
            builds,
        };
        let mut wanted = workers.running.clone();
        let mut built = workers.built.clone();
        while wanted.len() < workers.slots {
            let spots = noisy::Workers {
                built: built.iter().filter_map(spot).collect(),
                pending: wanted
                    .iter()
                    .filter_map(|request| spot(request.commit()))
                    .collect(),
            };
            let step = estimate
                .inference
                .step(&estimate.belief, demands, costs, &spots);
            let commit = match step {
                Step::Stop(Conclusion::Culprit(node)) => {
                    return Ok(Next::Done(Lead::Suspect(node)));
                }
                Step::Stop(Conclusion::Hidden) => return Ok(Next::Done(Lead::Hidden)),
                Step::Stop(Conclusion::Unchanged) => return Ok(Next::Done(Lead::Unchanged)),
                Step::Wait => break,
                Step::Run(Spot::Commit(node)) => evidence.range.ids[node].clone(),
                Step::Run(Spot::OldEnd) => old_end_to_run(evidence, &built),
            };
            if let Some(worker) = built.iter().position(|own| *own == commit) {
                built.remove(worker);
            }
            wanted.push(evidence.request(&commit, Purpose::Search));
        }
        Ok(Next::Test(wanted))
    }
}

/// One that is built, or else the one with the fewest runs.
fn old_end_to_run(evidence: &Evidence, built: &[CommitId]) -> CommitId {
    let wear = |commit: &CommitId| (!built.contains(commit), evidence.marks_of(commit).count());
    old_ends(evidence)
        .into_iter()
        .min_by_key(wear)
        .expect("only a known old end is asked for")
}

pub(super) fn costs(evidence: &Evidence) -> Costs {
    let recent = || {
        evidence
            .observations()
            .rev()
            .map(|seen| seen.cost)
            .filter(|cost| cost.runs > 0)
    };
    let builds = recent()
        .map(|cost| cost.build_seconds)
        .filter(|&seconds| seconds > 0.0)
        .take(15);
    let runs: Vec<_> = recent()
        .take(100)
        .map(|cost| (cost.seconds - cost.build_seconds) / cost.runs as f64)
        .collect();
    // The first build is often from scratch; a run that sometimes hangs costs its mean.
    Costs {
        build: median(builds).unwrap_or(0.0),
        run: (runs.iter().sum::<f64>() / runs.len().max(1) as f64).max(1e-4),
    }
}
