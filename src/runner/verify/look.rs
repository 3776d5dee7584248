//! Looks for a passing commit between two failures, by searching for where one gives way to the
//! other.

use anyhow::Result;

use super::symptom::Failing;
use crate::core::search::{Node, Search};
use crate::core::{CommitId, Direction, Evidence, Likeness, Purpose, Verdict};
use crate::runner::strategy::{Next, Strategy, Trial, Workers};

pub struct Look {
    pub odd: Node,
    /// It lies toward the bad end.
    pub reference: Failing,
}

pub enum Looked {
    Passes(CommitId),
    /// `at` is the first commit of the newer failure. `other` is the nearest that fails unlike the
    /// reference.
    Changes {
        at: Node,
        other: Option<Failing>,
    },
}

impl Look {
    /// The commits between the two.
    fn search<'a>(&self, evidence: &'a Evidence) -> Search<'a> {
        let range = &evidence.range;
        let bad_side = evidence.plan.direction.bad_side();
        let mut search = Search::new(&range.graph);
        search.excluded = range.nodes_of(&range.skipped);
        search.candidates.intersect_with(&evidence.scope().nodes);
        if evidence.plan.direction == Direction::Breakage {
            search
                .candidates
                .intersect_with(&range.descendants_of(std::slice::from_ref(&range.ids[self.odd])));
        }
        search.mark(self.odd, bad_side.other());
        if let Some(node) = range.node(&self.reference.commit) {
            search.mark(node, bad_side);
        }
        search
    }
}

/// `None` while the commit needs another run.
fn verdict(evidence: &Evidence, commit: &CommitId) -> Option<Verdict> {
    let latest = evidence.verdict(evidence.latest(commit)?);
    if evidence.estimate().is_none() || latest == Verdict::Untestable {
        return Some(latest);
    } else if Failing::at(evidence, commit).is_some() {
        return Some(Verdict::Bad);
    }
    let side = Trial::reusing(evidence.request(commit, Purpose::Verify))
        .result(evidence)?
        .side;
    Some(side.map_or(Verdict::Untestable, |side| {
        evidence.plan.direction.verdict(side)
    }))
}

impl Strategy for Look {
    type Output = Looked;

    fn next(&mut self, evidence: &Evidence, workers: &Workers) -> Result<Next<Looked>> {
        let range = &evidence.range;
        let bad_side = evidence.plan.direction.bad_side();
        let mut search = self.search(evidence);
        let mut tested = range.nodes_of(evidence.marks().map(|mark| mark.commit()));
        tested.intersect_with(&search.candidates);
        for node in tested.ones().rev() {
            let commit = &range.ids[node];
            match verdict(evidence, commit) {
                Some(Verdict::Good) => return Ok(Next::Done(Looked::Passes(commit.clone()))),
                Some(Verdict::Bad)
                    if self.reference.likeness(evidence, commit) == Likeness::Same =>
                {
                    search.mark(node, bad_side);
                }
                Some(Verdict::Bad) => search.mark(node, bad_side.other()),
                Some(_) => search.untestable.insert(node),
                None => {}
            }
        }
        let running = workers
            .running
            .iter()
            .filter_map(|request| range.node(request.commit()));
        let nodes = search.fill(workers.slots, running);
        let wanted = nodes
            .iter()
            .map(|&node| evidence.request(&range.ids[node], Purpose::Verify));
        Ok(Next::test_or(wanted.collect(), || {
            let nearest = search.steps.iter().rfind(|(_, side)| *side != bad_side);
            Looked::Changes {
                at: search.tip,
                other: nearest.and_then(|&(node, _)| Failing::at(evidence, &range.ids[node])),
            }
        }))
    }
}
