//! Shows that the suspect is a cause of today's failure, and not of one that was fixed long ago.

use super::{Check, Facts, Proof, Suspect, leave_out};
use crate::core::choose::Trial;
use crate::core::search::{Node, Side};
use crate::core::{Case, Cut, Label, Purpose, Request, Revert, Warning};

/// Returns what reverting a commit does to the new end. If that has not been tested yet, the error
/// is the request for that probe.
pub fn revert_outcome(case: &Case, facts: &Facts) -> Result<Option<Revert>, Box<Request>> {
    let Some(reverted) = &facts.reverted else {
        return Ok(None);
    };
    let new_end = &case.range.ends.new;
    let request = match (&reverted.tree, facts.commit.parents.first()) {
        // Reverting the new end itself gives its parent.
        (_, Some(parent)) if facts.commit.sha == *new_end => {
            Some(case.request(parent, Purpose::Confirm))
        }
        (Some(tree), _) => Some(
            case.request(new_end, Purpose::Revert)
                .with_tree(tree.clone(), Label::CulpritReverted),
        ),
        (None, _) => None,
    };
    let side = match request.map(Trial::reusing) {
        Some(trial) => trial.result(case).ok_or(trial.request)?.side,
        None => Some(Side::New),
    };
    Ok(Some(match side {
        Some(Side::Old) => Revert::Fixes,
        _ if !reverted.conflicts.is_empty() => Revert::Conflicts,
        Some(Side::New) => Revert::StillBad,
        None => Revert::Untestable,
    }))
}

/// Returns `None` if this proof makes no revert.
pub fn test(case: &Case, suspect: &Suspect) -> Check<Option<Revert>> {
    if !case.plan.proves_by_revert() {
        return Ok(None);
    }
    revert_outcome(case, &suspect.facts).map_err(|request| Proof::Need(vec![*request]))
}

/// Whether `test` makes a run of its own.
pub fn is_run(case: &Case, suspect: &Suspect) -> bool {
    let Facts {
        commit, reverted, ..
    } = &suspect.facts;
    case.plan.proves_by_revert()
        && commit.sha != case.range.ends.new
        && reverted
            .as_ref()
            .is_some_and(|reverted| reverted.tree.is_some())
}

/// The bug may have gone and come back. This tests some commits between the suspect and a later
/// commit, and the search goes on from any that passes.
pub fn look_between(case: &Case, suspect: &Suspect, ends: [Node; 2], probes: usize) -> Check {
    let range = case.range;
    let mut wanted = Vec::new();
    for later in choose(case, suspect, ends, probes) {
        let trial = Trial::reusing(case.request(&range.ids[later], Purpose::Verify));
        match trial.result(case) {
            None => wanted.push(trial.request),
            Some(tested) if tested.side == Some(Side::Old) => {
                let commit = range.ids[later].clone();
                let warning = Warning::ChangeUndone {
                    suspect: range.ids[ends[0]].clone(),
                    later: commit.clone(),
                };
                return leave_out(
                    Cut::Beyond {
                        commit,
                        side: Side::Old,
                    },
                    warning,
                );
            }
            Some(_) => {}
        }
    }
    if wanted.is_empty() {
        Ok(())
    } else {
        Err(Proof::Need(wanted))
    }
}

/// The commits that touch the suspect's files come first, and then those in the widest gaps.
fn choose(case: &Case, suspect: &Suspect, [node, until]: [Node; 2], probes: usize) -> Vec<Node> {
    let range = case.range;
    let mut later = range.descendants_of(std::slice::from_ref(&range.ids[node]));
    later.intersect_with(&case.scope.nodes);
    later.intersect_with(&range.graph.ancestors(until));
    let earlier_marks = || case.marks().filter(|mark| mark.id < suspect.since);
    let mut tested = range.nodes_of(
        earlier_marks()
            .map(|mark| mark.commit())
            .chain(&range.skipped),
    );
    tested.extend([node, until]);
    // An earlier proof, as before `--resume`, may have made these probes already.
    let checks = earlier_marks().filter(|mark| mark.purpose == Purpose::Verify);
    let made = range
        .nodes_of(checks.map(|mark| mark.commit()))
        .intersection_count(&later);

    let line: Vec<_> = later.ones().collect();
    let tiers: Vec<_> = suspect
        .facts
        .later_edits
        .iter()
        .map(|commits| range.nodes_of(commits))
        .collect();
    let mut chosen = Vec::new();
    for count in 0..probes.saturating_sub(made) {
        let known: Vec<_> = (0..line.len())
            .filter(|&place| tested[line[place]])
            .collect();
        let distance = |place: usize| {
            let next = known.partition_point(|&other| other < place);
            let neighbours = known[next.saturating_sub(1)..].iter().take(2);
            neighbours.map(|other| other.abs_diff(place)).min()
        };
        let open = || (0..line.len()).filter(|&place| !tested[line[place]]);
        let tier = tiers
            .iter()
            .find(|tier| open().any(|place| tier[line[place]]));
        let tier = tier.filter(|_| count < (probes / 2).max(2));
        let best = open()
            .filter(|&place| tier.is_none_or(|tier| tier[line[place]]))
            .max_by_key(|&place| distance(place));
        let Some(place) = best else { break };
        tested.insert(line[place]);
        chosen.push(line[place]);
    }
    chosen
}
