//! The probabilities that a noisy search derives from the observations.

use std::collections::HashMap;

use super::{
    Case, CommitId, Decision, Finding, Judge, Observation, ObservationId, Purpose, Verdict, Window,
};
use crate::core::search::noisy::{Belief, Inference, Level, Noise, Run, Spot};
use crate::core::search::{Node, Nodes, Side, clues};

/// The prior probability that the culprit touches none of the user's paths.
const OUTSIDE_PATHS: f64 = 0.05;

/// A tree whose side is still undecided after this many runs is taken to lie between the two sides,
/// and counts as untestable.
pub(super) const MOST_RUNS: usize = 300;

pub struct Estimate {
    pub inference: Inference,
    pub belief: Belief,
    /// The failure rate or the measurement, before the change and after it.
    pub levels: [Level; 2],
    /// The likely commits after each observation of this invocation.
    pub windows: HashMap<ObservationId, Window>,
}

impl Estimate {
    /// Returns `None` if the search is exact. The new estimate keeps the windows of an `earlier`
    /// estimate of the same range.
    pub(super) fn of(case: &Case, earlier: Option<Self>) -> Option<Self> {
        let inference = infer(case, case.plan.noise()?);
        let belief = inference.belief();
        let earlier =
            earlier.filter(|earlier| earlier.belief.posterior.len() == belief.posterior.len());
        Some(Self {
            levels: belief.levels(),
            inference,
            belief,
            windows: earlier.map(|earlier| earlier.windows).unwrap_or_default(),
        })
    }

    pub(super) fn update(&mut self, case: &Case, observation: &Observation) {
        if observation.purpose == Purpose::GoodEnd {
            self.inference.has_old_end = !case.lacks_old_end();
        }
        feed(&mut self.inference, case, observation);
        self.belief = self.inference.belief();
        self.levels = self.belief.levels();
        self.windows.insert(observation.id, self.window());
    }

    pub fn noise(&self) -> Noise {
        self.inference.noise
    }

    /// The old and the new level, once two commits have been measured and the levels differ.
    pub(super) fn measured_levels(&self) -> Option<[f64; 2]> {
        let is_measured = self
            .inference
            .sites
            .iter()
            .filter(|site| !site.runs.is_empty())
            .count()
            > 1;
        Some(self.levels.map(|level| level.value)).filter(|[old, new]| is_measured && old != new)
    }

    pub fn chance(&self, node: Node) -> f64 {
        self.belief.posterior[node]
    }

    /// The `count` likeliest culprits, likeliest first.
    pub fn leaders(&self, count: usize) -> Vec<Node> {
        let mut ranked: Vec<_> = (0..self.belief.posterior.len()).rev().collect();
        ranked.sort_by(|a, b| self.chance(*b).total_cmp(&self.chance(*a)));
        ranked.truncate(count);
        ranked
    }

    /// The fewest commits that together have this `share` of the probability, given that there is a
    /// culprit.
    pub fn likeliest(&self, share: f64) -> Nodes {
        let posterior = &self.belief.posterior;
        let mut missing = share * posterior.iter().sum::<f64>();
        let mut least = 0.0;
        for node in self.leaders(usize::MAX) {
            if missing > 0.0 {
                least = posterior[node];
                missing -= least;
            }
        }
        (0..posterior.len())
            .filter(|&node| posterior[node] >= least)
            .collect()
    }

    pub fn window(&self) -> Window {
        Window::of(self.likeliest(0.95).ones())
    }

    /// The fraction of the measured change between the ends that the leading suspect causes, and
    /// the side of the suspect on which more of the remainder lies.
    pub fn share(&self) -> Option<(Level, Side)> {
        self.inference.share(&self.belief, self.belief.leader())
    }
}

impl Judge for Estimate {
    fn side(&self, case: &Case, observations: &[&Observation]) -> Decision {
        let mut runs = Vec::new();
        for (count, observation) in observations.iter().enumerate() {
            if case.side(observation).is_none() || count + 1 >= MOST_RUNS {
                return Decision::Untestable;
            }
            runs.extend(runs_of(case, observation));
            let log_odds = self.belief.log_odds_of_new(&runs);
            if log_odds.abs() >= case.plan.decisive_log_odds() {
                return Decision::On(if log_odds > 0.0 { Side::New } else { Side::Old });
            }
        }
        Decision::NeedMore
    }

    fn believes_one_run(&self) -> bool {
        false
    }

    fn suspects(&self, case: &Case) -> Nodes {
        self.likeliest(case.plan.confidence)
    }

    /// The oldest tested commit that is surely new, and the newest that is surely old.
    fn bounds(&self, case: &Case) -> Vec<(CommitId, Side)> {
        let range = &case.range;
        let doubt = 1.0 - case.plan.confidence;
        if self.belief.unchanged > doubt {
            return Vec::new();
        }
        let chances_of_new = range.graph.weigh_ancestors(&self.belief.posterior);
        let sites = self
            .inference
            .sites
            .iter()
            .filter(|site| !site.runs.is_empty());
        let tested = sites.filter_map(|site| site.spot.node());
        let new = tested
            .clone()
            .filter(|&node| chances_of_new[node] >= 1.0 - doubt)
            .min();
        let anchors = case.scope.anchors.iter().map(|&(node, _)| node);
        let old = tested
            .chain(anchors)
            .filter(|&node| chances_of_new[node] <= doubt)
            .max();
        let new = new.map(|node| (range.ids[node].clone(), Side::New));
        let old = old
            .map(|node| range.ids[node].clone())
            .or_else(|| old_ends(case).pop().filter(|_| self.inference.has_old_end));
        new.into_iter()
            .chain(old.map(|commit| (commit, Side::Old)))
            .collect()
    }
}

fn infer(case: &Case, noise: Noise) -> Inference {
    let range = &case.range;
    let mut inference = Inference::new(range.graph.clone(), noise, prior(case));
    inference.excluded = range.nodes_of(&range.skipped);
    inference.excluded.extend(left_out(case).ones());
    inference.exhaustive = case.plan.is_exhaustive;
    inference.has_old_end = !case.lacks_old_end();
    case.observations()
        .for_each(|observation| feed(&mut inference, case, observation));
    inference
}

/// The commits whose runs say nothing about the change that is sought.
fn left_out(case: &Case) -> Nodes {
    let range = &case.range;
    let scope = case.scope;
    let mut nodes = &range.graph.all() ^ &scope.nodes;
    nodes.remove(range.ids.len() - 1);
    if let Some(&(anchor, _)) = scope.anchors.last() {
        nodes.remove(anchor);
    }
    nodes
}

fn prior(case: &Case) -> Vec<f64> {
    let range = &case.range;
    let size = range.ids.len();
    let focused = range.focus.as_ref().map_or(0, |focus| focus.count_ones(..));
    let weight = |node: Node| match &range.focus {
        _ if !case.scope.nodes[node] => 0.0,
        // Without a good commit, each doubling of the age gets the same probability: the culprit is
        // as likely to be 10 to 20 commits back as 20 to 40.
        _ if range.seeks_old_end() => f64::from(node > 0 || size == 1) / (size - node) as f64,
        Some(focus) if !focus[node] => OUTSIDE_PATHS * focused as f64 / (size - focused) as f64,
        _ => 1.0,
    };
    let of_clues = case.clues.map_or_else(
        || vec![1.0; size],
        |clues| clues::prior(&range.graph, &clues.weights),
    );
    (0..size)
        .map(|node| weight(node) * of_clues[node])
        .collect()
}

fn feed(inference: &mut Inference, case: &Case, observation: &Observation) {
    // Runs that check the belief are kept out of it, so that the check stays independent.
    let is_check = observation.purpose.is_repeat() && observation.id >= case.log.checks_from;
    if is_check || !case.is_mark(observation) {
        return;
    }
    let Some(spot) = spot_of(case, observation.commit()) else {
        return;
    };
    if spot
        .node()
        .is_some_and(|node| inference.excluded[node] && !case.scope.nodes[node])
    {
        return;
    }
    if case.verdict(observation) == Verdict::Untestable {
        inference.observe_failure_to_test(spot);
    }
    runs_of(case, observation)
        .into_iter()
        .for_each(|run| inference.observe(spot, run));
}

pub fn spot_of(case: &Case, commit: &CommitId) -> Option<Spot> {
    if let Some(node) = case.range.node(commit) {
        return Some(Spot::Commit(node));
    }
    // While seeking a good commit, the search also tested ancestors of the one that it found. Those
    // runs count as runs of the old end.
    let is_old = case.plan.ends.old.known().is_empty()
        && !case.range.seeks_old_end()
        && case.scope.nodes.is_full();
    (is_old || old_ends(case).contains(commit)).then_some(Spot::OldEnd)
}

/// The commits that represent the old side: the merge bases, or the old ends themselves if no merge
/// base can be tested.
pub fn old_ends(case: &Case) -> Vec<CommitId> {
    let is_testable = |base: &CommitId| {
        let mut marks = case.marks_of(base).peekable();
        marks.peek().is_none() || marks.any(|mark| case.side(mark).is_some())
    };
    let bases: Vec<_> = case
        .range
        .bases
        .iter()
        .filter(|base| is_testable(base))
        .cloned()
        .collect();
    if bases.is_empty() {
        case.range.ends.old.known().to_vec()
    } else {
        bases
    }
}

/// Converts an observation into runs for the noise model. A run's value is its measurement, or else
/// 1 for a failure and 0 for a pass.
pub fn runs_of(case: &Case, observation: &Observation) -> Vec<Run> {
    let is_cold = observation.is_first_on_build();
    let run = |value| Run {
        value,
        is_cold,
        time: observation.id.0,
    };
    if let Finding::Measured(value) = case.finding(observation) {
        return vec![run(value)];
    } else if case.side(observation).is_none() {
        return Vec::new();
    }
    let passes = observation.passes(&case.plan.steps);
    (0..observation.cost.runs)
        .map(|number| Run {
            is_cold: is_cold && number == 0,
            ..run(f64::from(number >= passes))
        })
        .collect()
}
