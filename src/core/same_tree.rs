//! Commits with the same tree share one probe.

use std::collections::HashMap;

use super::Case;
use crate::core::search::{Search, Side};

/// Returns the search with each verdict also applied to the commits that have the same tree.
///
/// No verdict is shared once two such commits have disagreed, because the test then depends on more
/// than the files.
pub fn search_with_same_trees<'a>(case: &Case<'a>) -> Search<'a> {
    let mut search = case.search();
    let plan = &case.plan;
    let range = &case.range;
    let tests_the_tree = plan.checks_out() && plan.fixups.iter().all(|fixup| fixup.when.is_none());
    if !tests_the_tree || range.same_tree.is_empty() {
        return search;
    }
    let mut sides = HashMap::new();
    for mark in case.marks() {
        let Some(&tree) = range.same_tree.get(mark.commit()) else {
            continue;
        };
        let side = case.side(mark);
        if sides
            .insert(tree, side)
            .is_some_and(|earlier| earlier.is_some() && earlier != side)
        {
            return search;
        }
    }
    let lent = search
        .candidates
        .ones()
        .filter_map(|node| Some((node, *sides.get(range.same_tree.get(&range.ids[node])?)?)));
    let lent: Vec<_> = lent.collect();
    let on = |wanted| {
        lent.iter()
            .filter(move |(_, side)| *side == wanted)
            .map(|(node, _)| *node)
    };
    search.untestable.extend(on(None));
    // Mark the newest old commits and the oldest new ones first. Most of the others are then no
    // longer candidates, and need no mark.
    for (node, side) in on(Some(Side::Old))
        .rev()
        .map(|node| (node, Side::Old))
        .chain(on(Some(Side::New)).map(|node| (node, Side::New)))
    {
        if search.candidates[node] {
            search.mark(node, side);
        }
    }
    search
}
