//! Chooses the next commits in an exact search, in which a single verdict is reliable.

use super::stretches::Stretches;
use super::{Node, Nodes, Search, Side};

impl Search<'_> {
    pub fn next(&self) -> Option<Node> {
        self.choose(1, &[]).pop()
    }

    /// Bisects, `slots` commits at a time, for as long as `side_of` knows their sides. `side_of`
    /// returns `Some(None)` for an untestable commit, and `None` if it does not know yet. Returns
    /// the commits whose sides were unknown, or an empty list once the search has ended.
    pub fn bisect<E>(
        &mut self,
        slots: usize,
        mut side_of: impl FnMut(Node) -> Result<Option<Option<Side>>, E>,
    ) -> Result<Vec<Node>, E> {
        loop {
            let round = self.choose(slots, &[]);
            let mut unknown = Vec::new();
            for &node in &round {
                match side_of(node)? {
                    Some(Some(side)) => self.mark(node, side),
                    Some(None) => self.untestable.insert(node),
                    None => unknown.push(node),
                }
            }
            if round.is_empty() || !unknown.is_empty() {
                return Ok(unknown);
            }
        }
    }

    /// Returns the `running` commits whose verdicts are still useful, plus new ones to fill
    /// `slots`.
    pub fn fill(&self, slots: usize, running: impl Iterator<Item = Node>) -> Vec<Node> {
        let mut nodes: Vec<_> = running.filter(|&node| self.is_open(node)).collect();
        nodes.extend(self.choose(slots.saturating_sub(nodes.len()), &nodes));
        nodes
    }

    /// Up to `count` commits that split the candidates evenly, together with the `pending` ones.
    pub fn choose(&self, count: usize, pending: &[Node]) -> Vec<Node> {
        let stretches = Stretches::of(self);
        let mut eligible = self.graph.none();
        let is_worth_trying = |&node: &Node| {
            self.is_open(node) && (self.exhaustive || !stretches.presumes_broken(node))
        };
        eligible.extend(self.candidates.ones().filter(is_worth_trying));
        let mut suspects = self.candidates.clone();
        if let Some(preferred) = self
            .preferred
            .filter(|preferred| !preferred.is_disjoint(&eligible))
        {
            eligible.intersect_with(preferred);
        } else if let Some(focus) = self.focus {
            let parents = self
                .graph
                .parents(self.tip)
                .iter()
                .copied()
                .filter(|&parent| eligible[parent]);
            if !eligible.is_disjoint(focus) {
                suspects.intersect_with(focus);
            } else if focus[self.tip] && parents.clone().next().is_some() {
                // If the culprit does touch the paths, it is the tip, and its parents will show
                // that.
                return parents
                    .filter(|parent| !pending.contains(parent))
                    .take(count)
                    .collect();
            }
        }

        // A cell is a set of suspects that no pending or chosen probe can tell apart.
        let mut cells = vec![suspects];
        let mut chosen = Vec::new();
        pending
            .iter()
            .for_each(|&node| self.divide(&mut cells, &mut eligible, node));
        while chosen.len() < count {
            let Some((cell, probes)) = neediest(
                &cells.iter().map(|cell| self.mass(cell)).collect::<Vec<_>>(),
                count - chosen.len(),
            ) else {
                break;
            };
            match self.best_split(
                &cells[cell],
                probes,
                &self.affordable(&eligible, count + pending.len()),
                &stretches,
            ) {
                Some(node) => {
                    chosen.push(node);
                    self.divide(&mut cells, &mut eligible, node);
                }
                None => drop(cells.swap_remove(cell)),
            }
        }
        chosen
    }

    fn mass(&self, nodes: &Nodes) -> f64 {
        self.guide
            .map_or_else(|| nodes.count_ones(..) as f64, |guide| guide.mass(nodes))
    }

    /// The `eligible` commits after which plain bisection would still fit the guide's budget,
    /// whatever the verdict. If there are none, all `eligible` commits are returned.
    fn affordable(&self, eligible: &Nodes, at_once: usize) -> Nodes {
        let Some(guide) = self.guide.filter(|_| at_once == 1) else {
            return eligible.clone();
        };
        let ones: Vec<_> = (0..self.graph.len())
            .map(|node| f64::from(self.candidates[node]))
            .collect();
        let counts = self.graph.weigh_ancestors(&ones);
        let size = self.remaining() as f64;
        let mut nodes = self.graph.none();
        nodes.extend(
            eligible
                .ones()
                .filter(|&node| guide.affords(counts[node].max(size - counts[node]))),
        );
        if nodes.is_clear() {
            eligible.clone()
        } else {
            nodes
        }
    }

    fn divide(&self, cells: &mut Vec<Nodes>, eligible: &mut Nodes, node: Node) {
        let ancestors = self.graph.ancestors(node);
        let halves = cells
            .iter()
            .flat_map(|cell| [cell & &ancestors, &(cell & &ancestors) ^ cell]);
        *cells = halves.filter(|half| half.count_ones(..) > 1).collect();
        eligible.remove(node);
    }

    /// Chooses the first of `probes` commits that together split `cell` into equal parts.
    fn best_split(
        &self,
        cell: &Nodes,
        probes: usize,
        eligible: &Nodes,
        stretches: &Stretches,
    ) -> Option<Node> {
        let weights: Vec<_> = (0..self.graph.len())
            .map(|node| f64::from(cell[node]) * self.guide.map_or(1.0, |guide| guide.weights[node]))
            .collect();
        let counts = self.graph.weigh_ancestors(&weights);
        let size = self.mass(cell);
        let least = f64::min(if self.guide.is_some() { 0.05 } else { 0.5 }, size / 2.0);
        let probes = probes as f64;
        let score = |node: Node| {
            let below = counts[node].clamp(least, size - least);
            let part = below.min(size - below);
            // How much the expected number of candidates falls, if the other probes share the
            // larger part.
            let gain = size * size / probes - part * part - (size - part).powi(2) / probes;
            gain.max(1e-3 / part) * stretches.chance_testable(node)
        };
        cell.intersection(eligible)
            .map(|node| (node, score(node)))
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|best| best.0)
    }
}

/// Distributes `probes` among the cells so that the resulting parts are about equal. Returns the
/// cell that gets the most probes, and how many it gets.
fn neediest(sizes: &[f64], probes: usize) -> Option<(usize, usize)> {
    let mut shares = vec![0; sizes.len()];
    for _ in 0..probes {
        let part = |cell: &usize| sizes[*cell] / (shares[*cell] + 1) as f64;
        let largest = (0..sizes.len()).max_by(|a, b| part(a).total_cmp(&part(b)))?;
        shares[largest] += 1;
    }
    shares
        .into_iter()
        .enumerate()
        .max_by_key(|&(_, share)| share)
}
