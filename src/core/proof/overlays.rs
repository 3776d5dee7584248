//! Makes sure that a fixup or a repair has not made the difference between two commits.

use super::replay::Replay;
use super::{Check, NoAnswer, Proof, Suspect, side_of};
use crate::core::search::Side;
use crate::core::{
    Case, CommitId, Layer, Layers, Observation, Purpose, Reason, Warning, candidates_among,
};

/// Where the suspect and a parent got different layers, tests one under the other's.
pub fn rule_out(case: &Case, suspect: &Suspect, parents: &[CommitId]) -> Check<Vec<Warning>> {
    let latest = |commit| {
        // Without fixups, a commit that the search has not tested has no layers to differ in.
        if case.latest(commit).is_none() && !case.plan.fixups.is_empty() {
            side_of(case, commit)?;
        }
        Ok(case.latest(commit))
    };
    let mut replay = Replay::new(case, suspect);
    let mut warnings = Vec::new();
    for parent in parents {
        let pair = latest(&suspect.facts.commit.sha)?.zip(latest(parent)?);
        if let Some((new, old)) = pair.filter(|(new, old)| new.layers != old.layers) {
            warnings.extend(compare(&mut replay, new, old)?);
        }
    }
    Ok(warnings)
}

fn compare(replay: &mut Replay, new: &Observation, old: &Observation) -> Check<Option<Warning>> {
    let case = replay.case;
    let mut layers = [&new.layers[..], &old.layers].concat();
    layers.retain(|layer| new.layers.contains(layer) != old.layers.contains(layer));
    let stuck = |layers: &[Layer], reason| {
        let nodes = candidates_among(case, |mark| {
            !mark.layers.iter().any(|layer| layers.contains(layer))
        });
        Err(Proof::Stuck(NoAnswer {
            reason,
            candidates: case.range.ids_of(&nodes),
        }))
    };
    for (own, side, other) in [(old, Side::Old, new), (new, Side::New, old)] {
        let request = case
            .request(own.commit(), Purpose::Control)
            .with_layers(Layers::Exactly(other.layers.clone()));
        match replay.test(request)?.side {
            Some(found) if found == side => return Ok(None),
            Some(_) => {
                return stuck(
                    &layers,
                    Reason::FollowsLayers {
                        layers: layers.clone(),
                        observation: own.id,
                    },
                );
            }
            None => {}
        }
    }
    if layers.iter().any(|layer| layer.repair().is_some()) {
        return stuck(
            &layers,
            Reason::LayersNotRuledOut {
                layers: layers.clone(),
                suspect: new.id,
            },
        );
    }
    Ok(Some(Warning::FixupNotRuledOut {
        suspect: new.id,
        layers,
    }))
}
