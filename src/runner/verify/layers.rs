//! Makes sure that a fixup or repair has not made the boundary.

use anyhow::Result;

use super::{Ruling, parents};
use crate::core::search::Side;
use crate::core::{
    Commit, CommitId, Evidence, Layer, Layers, Observation, Purpose, Reason, Request, Warning,
};
use crate::runner::strategy::Trial;
use crate::runner::{Repository, Scheduler};

pub fn check(
    scheduler: &mut Scheduler,
    repository: &Repository,
    suspect: &Commit,
) -> Result<Option<Ruling>> {
    for parent in parents(scheduler.evidence(), suspect) {
        let new = observed(scheduler, repository, &suspect.sha)?;
        let old = observed(scheduler, repository, parent)?;
        if let Some((new, old)) = new.zip(old).filter(|(new, old)| new.layers != old.layers)
            && let Some(ruling) = compare(scheduler, &new, &old)?
        {
            return Ok(Some(ruling));
        }
    }
    Ok(None)
}

/// With no fixups there is nothing to learn from testing a commit that the search has not.
fn observed(
    scheduler: &mut Scheduler,
    repository: &Repository,
    commit: &CommitId,
) -> Result<Option<Observation>> {
    let evidence = scheduler.evidence();
    if evidence.latest(commit).is_none() && repository.overlays.fixups().next().is_some() {
        scheduler.run(Trial::new(
            evidence,
            evidence.request(commit, Purpose::Confirm),
        ))?;
    }
    Ok(scheduler.evidence().latest(commit).cloned())
}

/// Tests one of the two under the other's layers.
fn compare(
    scheduler: &mut Scheduler,
    new: &Observation,
    old: &Observation,
) -> Result<Option<Ruling>> {
    let mut layers = [&new.layers[..], &old.layers].concat();
    layers.retain(|layer| new.layers.contains(layer) != old.layers.contains(layer));
    for (own, side, other) in [(old, Side::Old, new), (new, Side::New, old)] {
        let request = Request::new(
            own.commit(),
            Layers::Exactly(other.layers.clone()),
            Purpose::Control,
        );
        match scheduler
            .run(Trial::new(scheduler.evidence(), request))?
            .side
        {
            Some(found) if found == side => return Ok(None),
            Some(_) => {
                let candidates = candidates_without(scheduler.evidence(), &layers);
                let reason = Reason::FollowsLayers {
                    layers,
                    observation: own.id,
                };
                return Ok(Some(Ruling::NoAnswer { reason, candidates }));
            }
            None => {}
        }
    }
    if layers.iter().any(|layer| layer.repair().is_some()) {
        let candidates = candidates_without(scheduler.evidence(), &layers);
        let reason = Reason::LayersNotRuledOut {
            layers,
            suspect: new.id,
        };
        return Ok(Some(Ruling::NoAnswer { reason, candidates }));
    }
    scheduler.warn(Warning::FixupNotRuledOut {
        suspect: new.id,
        layers,
    })?;
    Ok(None)
}

fn candidates_without(evidence: &Evidence, layers: &[Layer]) -> Vec<CommitId> {
    let search =
        evidence.search_among(|mark| !mark.layers.iter().any(|layer| layers.contains(layer)));
    evidence.range.ids_of(&search.candidates)
}
