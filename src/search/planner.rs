//! Chooses the next commit when every verdict can be believed.

use super::graph::sample;
use super::{Node, Search};

impl Search<'_> {
    pub fn next(&self) -> Option<Node> {
        let open = |node: &Node| self.is_open(*node);
        if let Some(focus) = self.focus {
            if self.has_open_focus() {
                return self.best_split(self.candidates.intersection(focus).collect());
            }
            // If the paths were right, the suspect's parents settle it.
            if let Some(parent) = self.graph.parents(self.tip).iter().copied().find(open).filter(|_| focus[self.tip]) {
                return Some(parent);
            }
        }
        self.best_split(self.candidates.ones().collect())
    }

    fn best_split(&self, suspects: Vec<Node>) -> Option<Node> {
        let sample = sample(suspects.clone());
        let counts = self.graph.count_ancestors(&sample);
        let open = suspects.into_iter().filter(|&node| self.is_open(node));
        open.max_by_key(|&node| counts[node].min(sample.len() as u32 - counts[node]))
    }
}
