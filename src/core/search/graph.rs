//! The commits of a range as numbers, parents before children.

use fixedbitset::FixedBitSet;

pub type Node = usize;
pub type Nodes = FixedBitSet;

/// Ancestors are counted exactly up to this many commits, and on an even sample of this size
/// beyond.
const SAMPLE: usize = 1024;

#[derive(Clone, Default)]
pub struct Graph {
    /// Where each node's parents end in `parents`.
    ends: Vec<usize>,
    parents: Vec<Node>,
    /// The nodes that descend from a commit outside the range. The others belong to merged history
    /// with its own root commit.
    native: Nodes,
}

impl Graph {
    /// Adds the next node. `on_old_end` says that it also has a parent outside the range.
    pub fn push(&mut self, parents: impl IntoIterator<Item = Node>, on_old_end: bool) {
        let node = self.len();
        self.parents.extend(parents);
        self.ends.push(self.parents.len());
        self.native.grow(node + 1);
        self.native.set(
            node,
            on_old_end || self.parents(node).iter().any(|&parent| self.native[parent]),
        );
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn parents(&self, node: Node) -> &[Node] {
        &self.parents[node
            .checked_sub(1)
            .map_or(0, |previous| self.ends[previous])..self.ends[node]]
    }

    pub fn native(&self) -> &Nodes {
        &self.native
    }

    pub fn none(&self) -> Nodes {
        Nodes::with_capacity(self.len())
    }

    pub fn all(&self) -> Nodes {
        let mut all = self.none();
        all.insert_range(..);
        all
    }

    /// `node` and all its ancestors.
    pub fn ancestors(&self, node: Node) -> Nodes {
        let mut found = self.none();
        found.insert(node);
        for child in (0..=node).rev() {
            if found[child] {
                self.parents(child)
                    .iter()
                    .for_each(|&parent| found.insert(parent));
            }
        }
        found
    }

    /// The nodes in `found` and all their descendants.
    pub fn descendants(&self, mut found: Nodes) -> Nodes {
        for node in found.minimum().unwrap_or(self.len())..self.len() {
            if self.parents(node).iter().any(|&parent| found[parent]) {
                found.insert(node);
            }
        }
        found
    }

    /// For every node, the sum of the `weights` of the node and its ancestors. The sum is exact
    /// along linear history, and estimated from a sample at merges.
    pub fn weigh_ancestors(&self, weights: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.len()];
        let mut sampled = None;
        for node in 0..self.len() {
            sums[node] = match self.parents(node) {
                [] => weights[node],
                [parent] => weights[node] + sums[*parent],
                _ => {
                    let (counts, unit) = sampled.get_or_insert_with(|| {
                        let (sample, unit) = sample(weights);
                        (self.count_ancestors(&sample), unit)
                    });
                    f64::from(counts[node]) * *unit
                }
            };
        }
        sums
    }

    /// For every node, counts the entries of `sample` that are the node or its ancestors. `sample`
    /// is in ascending order, and may list a node more than once.
    ///
    /// Each sampled node gets one bit, and one pass propagates the bits from parents to children.
    fn count_ancestors(&self, sample: &[Node]) -> Vec<u32> {
        const WORDS: usize = 4;
        let mut counts = vec![0; self.len()];
        let mut bits = vec![[0u64; WORDS]; self.len()];
        for block in sample.chunks(WORDS * 64) {
            bits.fill([0; WORDS]);
            block
                .iter()
                .enumerate()
                .for_each(|(bit, &node)| bits[node][bit / 64] |= 1 << (bit % 64));
            for node in block[0]..self.len() {
                let mut own = bits[node];
                for &parent in self.parents(node) {
                    own = std::array::from_fn(|word| own[word] | bits[parent][word]);
                }
                bits[node] = own;
                counts[node] += own.iter().map(|word| word.count_ones()).sum::<u32>();
            }
        }
        counts
    }
}

/// Samples nodes at equal intervals of cumulative weight. Returns the sample and the interval. If
/// there are few nodes and their weights are equal, each node is sampled exactly once.
fn sample(weights: &[f64]) -> (Vec<Node>, f64) {
    let unit = weights.iter().sum::<f64>()
        / weights
            .iter()
            .filter(|&&weight| weight > 0.0)
            .take(SAMPLE)
            .count()
            .max(1) as f64;
    let mut nodes = Vec::new();
    let mut passed = 0.0;
    for (node, weight) in weights.iter().enumerate() {
        passed += weight;
        while (nodes.len() as f64 + 0.5) * unit < passed {
            nodes.push(node);
        }
    }
    (nodes, unit)
}
