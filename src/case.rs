//! Everything that is known about one search: what was asked, the evidence, and the conclusions.

use std::time::Instant;

use crate::cli::{Options, Plan};
use crate::estimate::Estimate;
use crate::explanation::Explanation;
use crate::git::{self, Commit, Extent, Git, Oid};
use crate::journal::{Evidence, Journal};
use crate::overlay::{Layer, Pick};
use crate::probe::{Probe, Verdict};
use crate::range::Range;
use crate::report::Destination;
use crate::search::{Node, Search, Side};

pub struct Culprit {
    pub commit: Commit,
    pub diffstat: String,
    /// It is large, a merge or a submodule bump.
    pub invites_explanation: bool,
}

impl Culprit {
    pub fn describe(git: &Git, commit: Commit) -> Self {
        let (to, from) = (&commit.sha, commit.parents.first().unwrap_or(&commit.sha));
        // In a partial clone the files may be out of reach; the answer stands without them.
        let (diffstat, extent) =
            git::both(|| git.diffstat(from, to).unwrap_or_default(), || git.extent(from, to).unwrap_or_default());
        let Extent { files, lines, moves_submodule } = extent;
        Self {
            invites_explanation: files >= 4 || lines >= 40 || moves_submodule || commit.parents.len() > 1,
            commit,
            diffstat,
        }
    }
}

/// The commits that are left at some moment.
#[derive(Clone, Copy, Default)]
pub struct Window {
    pub first: Node,
    pub last: Node,
    pub count: usize,
}

impl Window {
    /// `nodes` ascend.
    pub fn of(nodes: impl IntoIterator<Item = Node>) -> Self {
        let widen = |window: Self, node| Self {
            first: if window.count == 0 { node } else { window.first },
            last: node,
            count: window.count + 1,
        };
        nodes.into_iter().fold(Self::default(), widen)
    }
}

/// What the evidence alone does not say.
#[derive(Default)]
pub struct Conclusions {
    pub culprit: Option<Culprit>,
    /// Set when the verdicts cannot be taken at their word.
    pub candidates: Option<Vec<Oid>>,
    pub estimate: Option<Estimate>,
    /// In a noisy search, the likely commits after each probe.
    pub windows: Vec<Window>,
    pub explanation: Option<Explanation>,
}

pub struct Case {
    pub git: Git,
    /// The command line, without the recipe's keys.
    pub flags: Options,
    pub plan: Plan,
    pub reports: Vec<Destination>,
    pub range: Range,
    pub journal: Journal,
    pub began: Instant,
    pub conclusions: Conclusions,
}

impl Case {
    pub fn evidence(&self) -> &Evidence {
        &self.journal.evidence
    }

    pub fn side(&self, probe: &Probe) -> Option<Side> {
        self.plan.direction.side(self.evidence().verdict(probe))
    }

    pub fn search(&self) -> Search<'_> {
        self.search_among(|_| true)
    }

    pub fn search_among(&self, counts: impl Fn(&Probe) -> bool) -> Search<'_> {
        let mut search = Search::new(&self.range.graph);
        search.focus = self.range.focus.as_ref();
        search.exhaustive = self.plan.options.exhaustive;
        search.excluded.clone_from(&self.range.excluded);
        if self.evidence().imported_history_set_aside {
            search.candidates.intersect_with(self.range.graph.native());
        }
        for probe in self.evidence().marks().filter(|probe| counts(probe)) {
            match (self.range.node(&probe.commit), self.side(probe)) {
                (Some(node), Some(_)) if self.plan.noise.is_some() => search.untestable.remove(node),
                (Some(node), Some(side)) => search.mark(node, side),
                (Some(node), None) => search.untestable.insert(node),
                (None, _) => {}
            }
        }
        // In a noisy search no single run is a verdict; only the answer is.
        if let Some(culprit) = self.culprit_node().filter(|_| self.plan.noise.is_some()) {
            search.mark(culprit, Side::New);
            self.range.graph.parents(culprit).iter().for_each(|&parent| search.mark(parent, Side::Old));
        }
        search
    }

    fn culprit_node(&self) -> Option<Node> {
        self.range.node(&self.conclusions.culprit.as_ref()?.commit.sha)
    }

    pub fn confidence(&self) -> Option<f64> {
        Some(self.conclusions.estimate.as_ref()?.posterior[self.culprit_node()?])
    }

    pub fn candidates(&self) -> Vec<Oid> {
        match &self.conclusions {
            Conclusions { culprit: Some(culprit), .. } => vec![culprit.commit.sha.clone()],
            Conclusions { candidates: Some(candidates), .. } => candidates.clone(),
            Conclusions { estimate: Some(estimate), .. } => {
                let suspects = estimate.suspects(self.plan.confidence.max(0.99));
                suspects.into_iter().map(|node| self.range.ids[node].clone()).collect()
            }
            _ => self.range.ids_of(&self.search_among(|probe| self.is_about_the_commit(probe)).candidates),
        }
    }

    /// Until a layer has been seen on both sides, the verdicts under it may be its own doing.
    fn is_about_the_commit(&self, probe: &Probe) -> bool {
        let has = |layer, side| {
            self.evidence().probes.iter().any(|other| other.layers.contains(layer) && self.side(other) == Some(side))
        };
        self.side(probe).is_none() || probe.layers.iter().all(|layer| has(layer, Side::Old) && has(layer, Side::New))
    }

    /// The repairs that made some commit testable, oldest first.
    pub fn repairs(&self) -> Vec<&Pick> {
        let tested = self.evidence().marks().filter(|probe| self.side(probe).is_some());
        let mut repairs: Vec<_> = tested.flat_map(|probe| probe.layers.iter().filter_map(Layer::repair)).collect();
        repairs.sort_by_key(|pick| self.range.node(&pick.commit));
        repairs.dedup();
        repairs
    }

    /// The last probe of each commit that could not be tested.
    pub fn skipped(&self) -> Vec<&Probe> {
        let mut seen = std::collections::HashSet::new();
        let latest = self.evidence().marks().rev().filter(|probe| seen.insert(&probe.commit));
        let mut skipped: Vec<_> =
            latest.filter(|probe| self.evidence().verdict(probe) == Verdict::Untestable).collect();
        skipped.sort_by_key(|probe| self.range.node(&probe.commit));
        skipped
    }

    /// The ends at which the test passes, or fails.
    pub fn ends(&self, verdict: Verdict) -> &[Oid] {
        match self.plan.direction.side(verdict) {
            Some(Side::Old) => &self.range.ends.old,
            _ => std::slice::from_ref(&self.range.ends.new),
        }
    }
}
