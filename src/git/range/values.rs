//! A list of values as a range. Each takes the place of a commit, whose parent is the one before
//! it.

use std::collections::{HashMap, HashSet};

use crate::core::search::Graph;
use crate::core::{Commit, CommitId, Ends, OldEnd, Range};

/// There are at least two `values`.
pub fn range(values: &[CommitId]) -> Range {
    let (first, ids) = (&values[0], &values[1..]);
    let mut graph = Graph::default();
    (0..ids.len()).for_each(|node| graph.push(node.checked_sub(1), node == 0));
    Range {
        ends: Ends {
            old: OldEnd::Known(vec![first.clone()]),
            new: values[ids.len()].clone(),
        },
        bases: vec![first.clone()],
        children: HashMap::from([(first.clone(), vec![0])]),
        graph,
        ids: ids.to_vec(),
        nodes: ids.iter().cloned().zip(0..).collect(),
        times: vec![0; ids.len()],
        subjects: vec![Box::default(); ids.len()],
        twins: HashMap::new(),
        focus: None,
        skipped: HashSet::new(),
    }
}

pub fn describe(values: &[CommitId], value: &CommitId) -> Commit {
    let before = values
        .windows(2)
        .find(|pair| pair[1] == *value)
        .map(|pair| pair[0].clone());
    Commit {
        sha: value.clone(),
        subject: String::new(),
        author: String::new(),
        author_date: String::new(),
        parents: Vec::from_iter(before),
    }
}
