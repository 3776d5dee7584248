//! A search along some other history: a merged branch, or a submodule's commits.

use std::collections::HashMap;

use anyhow::Result;

use super::side_of;
use crate::core::choose::{Chooser, Slots, Step, Trial};
use crate::core::search::{Node, Search, Side};
use crate::core::{Case, Commit, CommitId, Ends, OldEnd, Range, Request, Warning};
use crate::git::Git;
use crate::git::range;
use crate::runner::{Halt, Scheduler};

/// Maps a commit of the other history to the probe that tests it, or to `None` if there is no way
/// to test it.
pub type Experiment<'a> = &'a dyn Fn(&Case, &CommitId) -> Result<Option<Request>>;

/// Finds the first commit of `old..new` in `git` that is on the new side while its parents are on
/// the old side.
pub fn first_new(
    scheduler: &mut Scheduler,
    git: &Git,
    [old, new]: [&CommitId; 2],
    experiment: Experiment,
) -> Result<Option<Commit>, Halt> {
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
) -> Result<Option<Side>, Halt> {
    experiment(&scheduler.case(), commit)?.map_or(Ok(None), |request| side_of(scheduler, request))
}

struct InnerSearch<'a> {
    range: &'a Range,
    experiment: Experiment<'a>,
    requests: HashMap<Node, Option<Request>>,
}

impl InnerSearch<'_> {
    fn trial(&mut self, case: &Case, node: Node) -> Result<Option<Trial>> {
        if !self.requests.contains_key(&node) {
            self.requests
                .insert(node, (self.experiment)(case, &self.range.ids[node])?);
        }
        Ok(self.requests[&node].clone().map(Trial::reusing))
    }
}

impl Chooser for InnerSearch<'_> {
    type Output = Option<Node>;

    fn next(&mut self, case: &Case, slots: &Slots) -> Result<Step<Option<Node>>> {
        let range = self.range;
        let mut search = Search::new(&range.graph);
        search.excluded = self.range.nodes_of(&case.range.skipped);
        let mut wanted = Vec::new();
        search.bisect(slots.count, |node| {
            let Some(trial) = self.trial(case, node)? else {
                return Ok(Some(None));
            };
            let tested = trial.result(case);
            wanted.extend(tested.is_none().then_some(trial.request));
            anyhow::Ok(tested.map(|tested| tested.side))
        })?;
        Ok(Step::test_or(wanted, || {
            (search.remaining() == 1).then_some(search.tip)
        }))
    }
}
