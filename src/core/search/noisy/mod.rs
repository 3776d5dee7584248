//! A posterior distribution over which commit is the culprit, for tests where a single run is
//! unreliable. See `docs/noise.md`.

mod choice;
mod conclusion;
mod filter;
mod levels;
mod measurements;
mod opening;
mod rates;
mod uneven;

pub use choice::{Costs, Workers};
pub use conclusion::{Advice, Ending};
pub use measurements::median;

use super::{Graph, Node, Nodes, Side};
use levels::Levels;
use rates::Rates;

/// The prior that nothing changed between the ends.
const UNCHANGED: f64 = 0.2;

#[derive(Clone, Copy, PartialEq)]
pub enum Noise {
    Flaky { bad_side: Side },
    Metric,
}

/// Where a run is made.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Spot {
    OldEnd,
    Commit(Node),
}

impl Spot {
    pub fn node(self) -> Option<Node> {
        if let Self::Commit(node) = self {
            Some(node)
        } else {
            None
        }
    }
}

#[derive(Clone, Copy)]
pub struct Run {
    pub value: f64,
    /// Whether this is the first run after a checkout and build.
    pub is_cold: bool,
    /// A sequence number, which is higher for later runs.
    pub time: usize,
}

/// A spot and its runs. In a list of sites, the first two are the old end and the new end.
#[derive(Clone)]
pub struct Site {
    pub spot: Spot,
    pub runs: Vec<Run>,
    failures_to_test: usize,
}

impl Site {
    /// Its runs, build by build.
    fn builds(&self) -> impl Iterator<Item = &[Run]> {
        self.runs.chunk_by(|_, next| !next.is_cold)
    }
}

/// What keeps runs from being independent.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Disturbance {
    Drift,
    Bursts,
    Builds,
}

/// An estimate with its 95% interval.
#[derive(Debug, Clone, Copy, serde::Serialize)]
pub struct Level {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

/// How well one hypothesis explains the runs.
#[derive(Clone, Copy, Default)]
struct Fit {
    log_evidence: f64,
    /// The predicted value of one more run, on the old side and on the new side.
    expected: [f64; 2],
    deviations: [f64; 2],
    /// The probability of each kind of `Disturbance`.
    disturbances: [f64; 3],
    /// `correlated` is the probability that runs on one build are correlated. `correlation` is that
    /// probability times the strength of the correlation.
    correlated: f64,
    correlation: f64,
}

impl Fit {
    /// Adds one noise model, which has this `share` of the evidence.
    fn add(&mut self, share: f64, kind: Option<Disturbance>, correlation: f64) {
        kind.into_iter()
            .for_each(|kind| self.disturbances[kind as usize] += share);
        self.correlated += if correlation > 0.0 { share } else { 0.0 };
        self.correlation += share * correlation;
    }

    /// The value of another run on a build that has already had `runs` runs, relative to its first.
    fn worth_after(&self, runs: usize) -> f64 {
        let correlation = self.correlation / self.correlated.max(f64::MIN_POSITIVE);
        1.0 - self.correlated + self.correlated / (1.0 + runs as f64 * correlation).powi(2)
    }
}

/// A statistical model of the runs. In each method, `new` is the set of sites that a hypothesis
/// puts on the new side, or `None` for "nothing changed".
trait Model {
    fn fit(&self, new: Option<&Nodes>) -> Fit;
    fn levels(&self, new: Option<&Nodes>) -> [Level; 2];
    fn log_odds_of_new(&self, new: &Nodes, runs: &[Run]) -> f64;
}

/// Commits that no run so far can tell apart as culprits.
#[derive(Clone)]
struct Class {
    new: Nodes,
    prior: f64,
}

pub struct Inference {
    graph: Graph,
    pub noise: Noise,
    prior: Vec<f64>,
    class_of: Vec<usize>,
    classes: Vec<Class>,
    pub sites: Vec<Site>,
    untestable: Nodes,
    pub excluded: Nodes,
    pub has_old_end: bool,
    pub exhaustive: bool,
}

/// What the runs so far say.
pub struct Belief {
    /// For each commit, the chance that it is the culprit.
    pub posterior: Vec<f64>,
    pub unchanged: f64,
    /// Each class's chance and fit.
    classes: Vec<(f64, Fit)>,
    unchanged_fit: Fit,
    /// The sites that the likeliest class puts on the new side.
    likeliest: Nodes,
    model: Fitted,
}

enum Fitted {
    Rates(Rates),
    Levels(Levels),
}

impl Fitted {
    fn new(noise: Noise, sites: &[Site]) -> Self {
        match noise {
            Noise::Flaky { bad_side } => Self::Rates(Rates::new(sites, bad_side)),
            Noise::Metric => Self::Levels(Levels::new(sites)),
        }
    }

    /// Treats a run as a coin flip, and returns the probability of heads on the old and the new
    /// side. Heads is a failure, or a value above the planner's threshold.
    fn chances(&self, fit: &Fit) -> [f64; 2] {
        match self {
            Self::Rates(_) => fit.expected,
            Self::Levels(levels) => levels.chances(fit),
        }
    }

    fn model(&self) -> &dyn Model {
        match self {
            Self::Rates(rates) => rates,
            Self::Levels(levels) => levels,
        }
    }
}

fn log_sum(logs: &[f64]) -> f64 {
    let peak = logs.iter().copied().fold(f64::MIN, f64::max);
    peak + logs.iter().map(|log| (log - peak).exp()).sum::<f64>().ln()
}

impl Inference {
    /// `prior` need not add up to 1.
    pub fn new(graph: Graph, noise: Noise, prior: Vec<f64>) -> Self {
        let total: f64 = prior.iter().sum();
        Self {
            noise,
            prior: prior
                .iter()
                .map(|weight| weight / total * (1.0 - UNCHANGED))
                .collect(),
            class_of: vec![0; graph.len()],
            classes: vec![Class {
                new: [1].into_iter().collect(),
                prior: 1.0 - UNCHANGED,
            }],
            sites: [Spot::OldEnd, Spot::Commit(graph.len() - 1)]
                .map(|spot| Site {
                    spot,
                    runs: Vec::new(),
                    failures_to_test: 0,
                })
                .into(),
            untestable: graph.none(),
            excluded: graph.none(),
            has_old_end: true,
            exhaustive: false,
            graph,
        }
    }

    fn site_of(&self, spot: Spot) -> Option<usize> {
        self.sites.iter().position(|site| site.spot == spot)
    }

    pub fn observe(&mut self, spot: Spot, run: Run) {
        spot.node()
            .into_iter()
            .for_each(|node| self.untestable.remove(node));
        match (self.site_of(spot), spot) {
            (None, Spot::Commit(node)) => {
                self.divide(node);
                self.sites.push(Site {
                    spot,
                    runs: vec![run],
                    failures_to_test: 0,
                });
            }
            (site, _) => self.sites[site.unwrap_or(0)].runs.push(run),
        }
    }

    /// Records that `spot` was untestable in one run. A spot that usually gives a result stays in
    /// use.
    pub fn observe_failure_to_test(&mut self, spot: Spot) {
        let is_hopeless = match self.site_of(spot).map(|site| &mut self.sites[site]) {
            Some(site) => {
                site.failures_to_test += 1;
                site.failures_to_test > site.runs.len() + 2
            }
            None => true,
        };
        match spot {
            Spot::Commit(node) => self.untestable.set(node, is_hopeless),
            Spot::OldEnd => self.has_old_end &= !is_hopeless,
        }
    }

    /// Splits each class into the ancestors of `node`, which is about to become a site, and the
    /// rest.
    fn divide(&mut self, node: Node) {
        let ancestors = self.graph.ancestors(node);
        let old = std::mem::take(&mut self.classes);
        let mut renamed = vec![[None; 2]; old.len()];
        for (commit, class) in self.class_of.iter_mut().enumerate() {
            let is_ancestor = ancestors[commit];
            *class = *renamed[*class][usize::from(is_ancestor)].get_or_insert_with(|| {
                let mut new = old[*class].new.clone();
                new.extend(is_ancestor.then_some(self.sites.len()));
                self.classes.push(Class { new, prior: 0.0 });
                self.classes.len() - 1
            });
            self.classes[*class].prior += self.prior[commit];
        }
    }

    pub fn belief(&self) -> Belief {
        let mut model = Fitted::new(self.noise, &self.sites);
        let fits: Vec<_> = self
            .classes
            .iter()
            .map(|class| model.model().fit(Some(&class.new)))
            .collect();
        let unchanged_fit = model.model().fit(None);
        let mut logs: Vec<_> = self
            .classes
            .iter()
            .zip(&fits)
            .map(|(class, fit)| class.prior.ln() + fit.log_evidence)
            .collect();
        logs.push(UNCHANGED.ln() + unchanged_fit.log_evidence);
        let total = log_sum(&logs);
        let classes: Vec<_> = fits
            .into_iter()
            .zip(&logs)
            .map(|(fit, log)| ((log - total).exp(), fit))
            .collect();
        let share =
            |class: usize| classes[class].0 / self.classes[class].prior.max(f64::MIN_POSITIVE);
        let likeliest = (0..classes.len())
            .max_by(|a, b| classes[*a].0.total_cmp(&classes[*b].0))
            .unwrap_or(0);
        if let Fitted::Levels(levels) = &mut model {
            levels.aim(&self.classes[likeliest].new);
        }
        Belief {
            posterior: self
                .class_of
                .iter()
                .zip(&self.prior)
                .map(|(&class, prior)| prior * share(class))
                .collect(),
            unchanged: (logs[classes.len()] - total).exp(),
            likeliest: self.classes[likeliest].new.clone(),
            classes,
            unchanged_fit,
            model,
        }
    }

    /// The log odds that all `trees` are on their given sides, against the likeliest case in which
    /// one is not. Each tree comes with its new runs. Drift, bursts and differences between builds
    /// are allowed for, as in the search.
    pub fn log_odds_of_sides(&self, belief: &Belief, trees: &[(Vec<Run>, Side)]) -> f64 {
        let mut sites = self.sites.clone();
        // The models ignore a site's `spot`, so any value will do.
        sites.extend(trees.iter().map(|(runs, _)| Site {
            spot: Spot::OldEnd,
            runs: runs.clone(),
            failures_to_test: 0,
        }));
        let model = Fitted::new(self.noise, &sites);
        let log_evidence = |misplaced: Option<usize>| {
            let is_new = |&tree: &usize| (trees[tree].1 == Side::New) != (Some(tree) == misplaced);
            let mut new = belief.likeliest.clone();
            let added = (0..trees.len()).filter(is_new);
            new.extend(added.map(|tree| self.sites.len() + tree));
            model.model().fit(Some(&new)).log_evidence
        };
        let others = (0..trees.len()).map(Some).map(log_evidence);
        log_evidence(None) - others.fold(f64::MIN, f64::max)
    }
}

impl Belief {
    pub fn leader(&self) -> Node {
        (0..self.posterior.len())
            .max_by(|a, b| self.posterior[*a].total_cmp(&self.posterior[*b]))
            .unwrap_or(0)
    }

    /// The failure rate or measurement before and after the change. The two are equal if "nothing
    /// changed" is the likelier answer.
    pub fn levels(&self) -> [Level; 2] {
        self.model
            .model()
            .levels(Some(&self.likeliest).filter(|_| self.unchanged < 0.5))
    }

    fn hypotheses(&self) -> impl Iterator<Item = (f64, &Fit)> {
        self.classes
            .iter()
            .map(|(chance, fit)| (*chance, fit))
            .chain([(self.unchanged, &self.unchanged_fit)])
    }

    /// The kind of noise that the runs clearly show, if any.
    pub fn disturbance(&self) -> Option<Disturbance> {
        let chance = |kind: Disturbance| {
            self.hypotheses()
                .map(|(chance, fit)| chance * fit.disturbances[kind as usize])
                .sum::<f64>()
        };
        let kinds = [Disturbance::Drift, Disturbance::Bursts, Disturbance::Builds];
        kinds
            .into_iter()
            .max_by(|a, b| chance(*a).total_cmp(&chance(*b)))
            .filter(|_| kinds.map(chance).iter().sum::<f64>() > 0.9)
    }

    /// The log odds that a tree outside the search is on the new side, given its `runs`.
    pub fn log_odds_of_new(&self, runs: &[Run]) -> f64 {
        self.model.model().log_odds_of_new(&self.likeliest, runs)
    }
}
