//! The chooser for a noisy search. Each run goes to the commit where it is expected to give the
//! most information.

use anyhow::Result;

use super::{Chooser, Lead, Slots, Step, differing_builds};
use crate::core::search::Node;
use crate::core::search::noisy::{self, Advice, Costs, Ending, Spot, median};
use crate::core::{Case, CommitId, Estimate, ObservationId, Purpose, old_ends, spot_of};

pub struct Posterior {
    /// Observations before this one have already been examined by a proof.
    since: ObservationId,
}

impl Posterior {
    pub fn new(case: &Case) -> Self {
        Self {
            since: case.log.next_id(),
        }
    }
}

impl Chooser for Posterior {
    type Output = Lead;

    fn next(&mut self, case: &Case, slots: &Slots) -> Result<Step<Lead>> {
        if let Some(id) = differing_builds::find(case).filter(|id| *id >= self.since) {
            return Ok(Step::Done(Lead::BuildsDiffer(id)));
        }
        let estimate = case.estimate.expect("a noisy search has an estimate");
        let spot = |commit: &CommitId| spot_of(case, commit);
        let costs = costs(case, case.log.next_id());
        let mut wanted = slots.running.clone();
        let mut built = slots.built.clone();
        while wanted.len() < slots.count {
            let spots = noisy::Workers {
                built: built.iter().filter_map(spot).collect(),
                pending: wanted
                    .iter()
                    .filter_map(|request| spot(request.commit()))
                    .collect(),
            };
            let step =
                estimate
                    .inference
                    .advise(&estimate.belief, case.plan.confidence, costs, &spots);
            let commit = match step {
                Advice::Stop(Ending::Suspect(node)) => {
                    return Ok(Step::Done(Lead::Suspect(node)));
                }
                Advice::Stop(Ending::Hidden) => return Ok(Step::Done(Lead::Hidden)),
                Advice::Stop(Ending::Unchanged) => return Ok(Step::Done(Lead::Unchanged)),
                Advice::Wait => break,
                Advice::Run(Spot::Commit(node)) => {
                    case.range.ids[nearest_preferred(case, estimate, node)].clone()
                }
                Advice::Run(Spot::OldEnd) => old_end_to_run(case, &built),
            };
            if let Some(worker) = built.iter().position(|own| *own == commit) {
                built.remove(worker);
            }
            wanted.push(case.request(&commit, Purpose::Search));
        }
        Ok(Step::Test(wanted))
    }
}

/// The preferred commit nearest to `node` whose side is still in doubt, or else `node` itself.
fn nearest_preferred(case: &Case, estimate: &Estimate, node: Node) -> Node {
    let range = case.range;
    if range.preferred.is_clear() || node == case.scope.tip {
        return node;
    }
    let chances_of_new = range.graph.weigh_ancestors(&estimate.belief.posterior);
    let whole: f64 = estimate.belief.posterior.iter().sum();
    let search = case.search();
    let is_in_doubt = |&other: &Node| {
        search.is_open(other) && (0.05..0.95).contains(&(chances_of_new[other] / whole))
    };
    range
        .preferred
        .ones()
        .filter(is_in_doubt)
        .min_by_key(|other| other.abs_diff(node))
        .unwrap_or(node)
}

/// Picks the old end to run next: one that is already built, or else the one with the fewest runs.
fn old_end_to_run(case: &Case, built: &[CommitId]) -> CommitId {
    let wear = |commit: &CommitId| (!built.contains(commit), case.marks_of(commit).count());
    old_ends(case)
        .into_iter()
        .min_by_key(wear)
        .expect("only a known old end is asked for")
}

/// The typical time of a build and of a run, from the most recent observations before `until`.
pub fn costs(case: &Case, until: ObservationId) -> Costs {
    let recent = || {
        case.observations()
            .rev()
            .skip_while(move |seen| seen.id >= until)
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
    // Builds use the median, because the first is often from scratch. Runs use the mean, because an
    // occasional hang is a real cost.
    Costs {
        build: median(builds).unwrap_or(0.0),
        run: (runs.iter().sum::<f64>() / runs.len().max(1) as f64).max(1e-4),
    }
}
