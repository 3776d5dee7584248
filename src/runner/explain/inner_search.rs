//! A search along some other history: a merged branch, or a submodule's commits.

use std::collections::HashMap;

use anyhow::Result;

use super::side_of;
use crate::core::search::{Node, Search, Side};
use crate::core::{Commit, CommitId, Ends, Evidence, OldEnd, Range, Request, Warning};
use crate::git::Git;
use crate::git::range;
use crate::runner::Scheduler;
use crate::runner::strategy::{Next, Strategy, Trial, Workers};

/// The probe that stands for one commit of the other history, if there can be one.
pub type Experiment<'a> = &'a dyn Fn(&Evidence, &CommitId) -> Result<Option<Request>>;

/// The first commit of `old..new` in `git` that is on the new side, with its parents on the old.
pub fn first_new(
    scheduler: &mut Scheduler,
    git: &Git,
    [old, new]: [&CommitId; 2],
    experiment: Experiment,
) -> Result<Option<Commit>> {
    let ends = Ends {
        old: OldEnd::Known(vec![old.clone()]),
        new: new.clone(),
    };
    if let Some(range) = range::between(git, ends, false)?
        && let Some(node) = scheduler.run(InnerSearch {
            range: &range,
            experiment,
            requests: HashMap::new(),
        })?
    {
        let suspect = git.describe(&range.ids[node])?;
        let mut is_shown = !suspect.parents.is_empty();
        for parent in &suspect.parents {
            is_shown = is_shown && test(scheduler, experiment, parent)? == Some(Side::Old);
        }
        if is_shown {
            return Ok(Some(suspect));
        }
    }
    scheduler.warn(Warning::NoInnerCulprit {
        old: old.clone(),
        new: new.clone(),
    })?;
    Ok(None)
}

pub fn test(
    scheduler: &mut Scheduler,
    experiment: Experiment,
    commit: &CommitId,
) -> Result<Option<Side>> {
    experiment(scheduler.evidence(), commit)?
        .map_or(Ok(None), |request| side_of(scheduler, request))
}

struct InnerSearch<'a> {
    range: &'a Range,
    experiment: Experiment<'a>,
    requests: HashMap<Node, Option<Request>>,
}

impl InnerSearch<'_> {
    fn trial(&mut self, evidence: &Evidence, node: Node) -> Result<Option<Trial>> {
        if !self.requests.contains_key(&node) {
            self.requests
                .insert(node, (self.experiment)(evidence, &self.range.ids[node])?);
        }
        Ok(self.requests[&node].clone().map(Trial::reusing))
    }
}

impl Strategy for InnerSearch<'_> {
    type Output = Option<Node>;

    /// Replays the search, a round of `slots` commits at a time, up to the first round that lacks a
    /// verdict.
    fn next(&mut self, evidence: &Evidence, workers: &Workers) -> Result<Next<Option<Node>>> {
        let mut search = Search::new(&self.range.graph);
        search.excluded = self.range.nodes_of(&evidence.range.skipped);
        loop {
            let round = search.choose(workers.slots, &[]);
            let mut wanted = Vec::new();
            for &node in &round {
                let trial = self.trial(evidence, node)?;
                match trial.as_ref().map_or(Some(None), |trial| {
                    trial.result(evidence).map(|result| result.side)
                }) {
                    Some(Some(side)) => search.mark(node, side),
                    Some(None) => search.untestable.insert(node),
                    None => wanted.extend(trial.map(|trial| trial.request)),
                }
            }
            if round.is_empty() || !wanted.is_empty() {
                return Ok(Next::test_or(wanted, || {
                    (search.remaining() == 1).then_some(search.tip)
                }));
            }
        }
    }
}
