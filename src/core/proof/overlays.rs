//! Makes sure that what is laid over the commits is really tested, and that it has not made the
//! difference between two of them.

use super::replay::Replay;
use super::{Check, NoAnswer, Proof, Suspect, boundary, side_of, surprise};
use crate::core::search::{Nodes, Side};
use crate::core::{
    Case, CommitId, Direction, Event, Label, Layer, Layers, Observation, Purpose, Reason, Warning,
    candidates_among, failures_of, is_other_failure,
};

/// Commands such as `git reset --hard` and `git archive HEAD` undo or bypass an overlay, unless it is
/// committed. If `commit` is on the `hoped_for` side that way, the search starts over.
pub fn retest(replay: &mut Replay, commit: &CommitId, hoped_for: Side) -> Check {
    let case = replay.case;
    let has_overlay = case.plan.changes_every_tree()
        || case
            .observations()
            .any(|seen| seen.commit() == commit && !seen.layers.is_empty());
    let mut request = case.request(commit, Purpose::Control);
    let is_committed = request.target.commits_overlays || !request.target.tests.is_empty();
    if !has_overlay || is_committed || case.plan.confirmations == 0 {
        return Ok(());
    }
    request.target.commits_overlays = true;
    let mut tested = replay.test(request.clone())?;
    // Another failure may be an outage, which is over once a commit has passed again.
    let may_be_outage = tested
        .observation
        .is_some_and(|id| is_other_failure(case, case.log.get(id)));
    if let Some(control) =
        surprise::known_to_pass(case).filter(|_| may_be_outage && case.judge().believes_one_run())
    {
        surprise::keeps_failing(replay, control, case.location())?;
        tested = replay.test(request)?;
    }
    // If committing the overlay makes the commit untestable, its earlier runs did not see the overlay.
    let had_side = boundary::runs(case, commit).any(|run| case.side(run).is_some());
    if tested.side.map_or(had_side, |side| side == hoped_for) {
        return Err(Proof::Reopen(vec![Event::CommitOverlays]));
    }
    Ok(())
}

/// The `parents` may have passed only because the commands never saw the carried test.
pub fn check_not_bypassed(case: &Case, suspect: &Suspect, parents: &[CommitId]) -> Check {
    let mut replay = Replay::new(case, suspect);
    parents
        .iter()
        .try_for_each(|parent| retest(&mut replay, parent, Side::New))
}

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
            reason: other_failure(case, layers, &nodes).unwrap_or(reason),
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

/// If repairs of another failure have led nowhere, that failure is what the user needs to hear of.
fn other_failure(case: &Case, layers: &[Layer], candidates: &Nodes) -> Option<Reason> {
    let node = |seen: &Observation| {
        case.range
            .node(seen.commit())
            .filter(|&node| candidates[node])
    };
    let unrepaired = || {
        case.observations()
            .filter(|seen| seen.layers.is_empty() && node(seen).is_some())
    };
    let other = unrepaired()
        .filter(|seen| is_other_failure(case, seen))
        .min_by_key(|seen| node(seen))?;
    let own = failures_of(case, &case.range.ids[candidates.maximum()?]).pop()?;
    let are_repairs = layers.iter().all(|layer| layer.repair().is_some());
    are_repairs.then_some(Reason::HiddenByOtherFailure {
        other: other.id,
        own: own.id,
    })
}

/// Call this before giving up because no commit passes. The run shows whether the user's own
/// uncommitted edits make the test fail.
pub fn test_without_edits(replay: &mut Replay) -> Check {
    let case = replay.case;
    if case.plan.edited_paths().is_empty() || case.plan.direction != Direction::Breakage {
        return Ok(());
    }
    let mut request = case.request(&case.range.ends.new, Purpose::Control);
    request.target.omits_edits = true;
    request.label = Some(Label::WithoutEdits);
    replay.run(request).map(drop)
}
