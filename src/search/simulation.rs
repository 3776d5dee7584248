//! Noisy searches with a planted answer, for the tests and the calibration benchmark.

use fastrand::Rng;

use super::noisy::{Conclusion, Costs, Inference, Noise, Run, Site, Step, Workers};
use super::{Graph, Node, Side};

pub fn line(commits: usize) -> Graph {
    let mut graph = Graph::default();
    (0..commits).for_each(|node| graph.push(node.checked_sub(1), node == 0));
    graph
}

pub fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

pub struct Simulation {
    inference: Inference,
    workers: Workers,
    costs: Costs,
    pub runs: usize,
    pub builds: usize,
}

impl Simulation {
    /// A build takes as long as `build` runs.
    pub fn new(graph: &Graph, noise: Noise, build: f64) -> Self {
        let inference = Inference::new(graph.clone(), noise, vec![1.0; graph.len()]);
        Self { inference, workers: Workers::default(), costs: Costs { build, run: 1.0 }, runs: 0, builds: 0 }
    }

    /// Goes on until the search is this sure, or has made `limit` runs. `test` is told the commit, if it is not
    /// the old end, and whether the run is cold.
    pub fn until(
        &mut self,
        confidence: f64,
        limit: usize,
        test: &mut impl FnMut(Option<Node>, bool) -> f64,
    ) -> Option<Conclusion> {
        while self.runs < limit {
            // As in the runner, the ends come first.
            let is_due = |(side, end): &(Side, &Site)| {
                end.runs.is_empty()
                    || self.workers.built == [end.spot]
                        && self.inference.noise.stays_at_end(*side, &end.runs, self.costs)
            };
            let ends = [(Side::New, &self.inference.sites[1]), (Side::Old, &self.inference.sites[0])];
            let step = match ends.into_iter().find(is_due) {
                Some((_, end)) => Step::Run(end.spot),
                None => self.inference.step(&self.inference.belief(), confidence, self.costs, &self.workers),
            };
            let spot = match step {
                Step::Run(spot) => spot,
                Step::Stop(conclusion) => return Some(conclusion),
                Step::Wait => unreachable!("nothing is pending"),
            };
            let is_cold = self.workers.built != [spot];
            let value = test(spot.node(), is_cold);
            self.inference.observe(spot, Run { value, is_cold });
            (self.runs, self.builds, self.workers.built) =
                (self.runs + 1, self.builds + usize::from(is_cold), vec![spot]);
        }
        None
    }
}
