//! The commits of a range as numbers, parents before children.

use fixedbitset::FixedBitSet;

pub type Node = usize;
pub type Nodes = FixedBitSet;

/// Ancestors are counted exactly up to this many commits, and on an even sample of this size beyond.
pub const SAMPLE: usize = 1024;

#[derive(Default)]
pub struct Graph {
    /// Where each node's parents end in `parents`.
    ends: Vec<usize>,
    parents: Vec<Node>,
    /// Nodes that descend from the old end. The others came with a root of their own.
    native: Nodes,
}

impl Graph {
    /// Adds the next node. `on_old_end` says that it also has a parent outside the range.
    pub fn push(&mut self, parents: impl IntoIterator<Item = Node>, on_old_end: bool) {
        let node = self.len();
        self.parents.extend(parents);
        self.ends.push(self.parents.len());
        self.native.grow(node + 1);
        self.native.set(node, on_old_end || self.parents(node).iter().any(|&parent| self.native[parent]));
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn merges(&self) -> usize {
        (0..self.len()).filter(|&node| self.parents(node).len() > 1).count()
    }

    pub fn parents(&self, node: Node) -> &[Node] {
        &self.parents[node.checked_sub(1).map_or(0, |previous| self.ends[previous])..self.ends[node]]
    }

    pub fn native(&self) -> &Nodes {
        &self.native
    }

    pub fn none(&self) -> Nodes {
        Nodes::with_capacity(self.len())
    }

    /// `node` and everything that it contains.
    pub fn ancestors(&self, node: Node) -> Nodes {
        let mut found = self.none();
        found.insert(node);
        for child in (0..=node).rev() {
            if found[child] {
                self.parents(child).iter().for_each(|&parent| found.insert(parent));
            }
        }
        found
    }

    /// For every node, how many of the ascending `sample` are among its ancestors. A node may be in it twice.
    ///
    /// Each sampled node gets one bit, and one pass hands the bits from parents to children.
    pub fn count_ancestors(&self, sample: &[Node]) -> Vec<u32> {
        const WORDS: usize = 4;
        let mut counts = vec![0; self.len()];
        let mut bits = vec![[0u64; WORDS]; self.len()];
        for block in sample.chunks(WORDS * 64) {
            bits.fill([0; WORDS]);
            block.iter().enumerate().for_each(|(bit, &node)| bits[node][bit / 64] |= 1 << (bit % 64));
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

/// All of `nodes`, or an even sample of them.
pub fn sample(nodes: Vec<Node>) -> Vec<Node> {
    if nodes.len() <= SAMPLE {
        return nodes;
    }
    (0..SAMPLE).map(|slot| nodes[(2 * slot + 1) * nodes.len() / (2 * SAMPLE)]).collect()
}
