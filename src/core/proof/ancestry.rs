//! The checks for a bug that came, went and came back, and for history with a root of its own.
//!
//! The search presumes that the ancestors of a commit on the old side are on the old side too.
//! These checks follow up where that proves untrue.

use super::{Check, NoAnswer, Proof, Suspect, boundary, leave_out, side_of, stuck};
use crate::core::search::{Node, Nodes, Side};
use crate::core::{Case, CommitId, Cut, Direction, Event, Reason, Warning};

/// A root commit has no parent to be compared with, so the history that came with it is left out.
pub fn leave_out_imported(case: &Case, suspect: &Suspect) -> Check {
    let range = case.range;
    let is_imported = |node: Node| !range.graph.native()[node];
    let root = suspect
        .among
        .ones()
        .find(|&node| range.graph.parents(node).is_empty());
    match root.zip(suspect.among.maximum()) {
        Some((root, newest)) if is_imported(newest) && !is_imported(case.scope.tip) => leave_out(
            Cut::Imported,
            Warning::ImportedHistory {
                root: range.ids[root].clone(),
            },
        ),
        _ => Ok(()),
    }
}

/// A suspect whose change was taken back later cannot be what is wrong today.
pub fn check_not_undone(case: &Case, suspect: &Suspect, node: Node) -> Check {
    let range = case.range;
    let commit = &range.ids[node];
    let is_later = |later: &&CommitId| {
        range
            .node(later)
            .is_some_and(|later| later != case.scope.tip && case.scope.nodes[later])
    };
    // With several jobs, a later commit may have been seen on the old side already.
    let mut seen = good_descendants(case, commit);
    seen.retain(|_| case.plan.direction == Direction::Breakage);
    let Some(later) = seen
        .iter()
        .rfind(is_later)
        .or(suspect.facts.undone_by.as_ref())
    else {
        return Ok(());
    };
    if side_of(case, later)? != Some(Side::Old) {
        return Ok(());
    }
    leave_out(
        Cut::Beyond {
            commit: later.clone(),
            side: Side::Old,
        },
        Warning::ChangeUndone {
            suspect: commit.clone(),
            later: later.clone(),
        },
    )
}

/// The commits after `origin` that are known to be on the old side, oldest first.
fn good_descendants(case: &Case, origin: &CommitId) -> Vec<CommitId> {
    let range = case.range;
    let marks = case
        .marks()
        .filter(|mark| case.judge().believes_one_run() && case.side(mark) == Some(Side::Old));
    let mut old = range.nodes_of(marks.map(|mark| mark.commit()));
    old.extend(
        case.scope
            .anchors
            .iter()
            .filter(|(_, side)| *side == Side::Old)
            .map(|(node, _)| *node),
    );
    old.intersect_with(&range.descendants_of(std::slice::from_ref(origin)));
    // A commit outside the range is an ancestor of the old end.
    let bases = range
        .bases
        .iter()
        .filter(|_| range.node(origin).is_none())
        .cloned();
    bases
        .chain(range.ids_of(&old))
        .filter(|commit| commit != origin)
        .collect()
}

/// The commits that have inherited the change from `origin`, as far as is known.
fn heirs(case: &Case, origin: &CommitId) -> Nodes {
    case.range.heirs(origin, &good_descendants(case, origin))
}

/// `origin` is on the new side. If `node` has the change from there, and the new end does not,
/// every commit that has inherited it is left out of the search.
pub fn leave_out_heirs(case: &Case, node: Node, origin: &CommitId) -> Check {
    let heirs = heirs(case, origin);
    let Some(run) = boundary::runs(case, origin)
        .next_back()
        .filter(|_| heirs[node] && !heirs[case.scope.tip])
    else {
        return Ok(());
    };
    leave_out(
        Cut::Branch {
            origin: origin.clone(),
            good_descendants: good_descendants(case, origin),
        },
        Warning::BranchSetAside {
            first: case.range.ids[node].clone(),
            parent: run.id,
        },
    )
}

pub struct Parents {
    /// The parents on the old side. There is at least one.
    pub old: Vec<CommitId>,
    /// The commits from which the other parents have the change.
    pub origins: Vec<CommitId>,
}

/// No parent may be on the new side, unless the suspect is a merge and that parent has the change
/// from outside the range.
pub fn check_parents(
    case: &Case,
    suspect: &Suspect,
    node: Node,
    sides: &[(&CommitId, Option<Side>)],
) -> Check<Parents> {
    let range = case.range;
    let commit = &range.ids[node];
    let on = |wanted| {
        sides
            .iter()
            .filter(move |(_, side)| *side == wanted)
            .map(|(parent, _)| *parent)
    };
    for parent in on(Some(Side::New)) {
        if range.bases.contains(parent) {
            return boundary::end_is_wrong(case, parent, Side::Old);
        }
        leave_out_heirs(case, node, parent)?;
    }
    let mut origins = Vec::new();
    for parent in on(Some(Side::New)).filter(|parent| range.node(parent).is_some()) {
        let follow = || Proof::Reopen(vec![Event::LeaveOut(Cut::Follow(parent.clone()))]);
        origins.push(
            origin_outside(case, suspect, parent)?
                .ok_or_else(follow)?
                .clone(),
        );
    }
    let old: Vec<_> = on(Some(Side::Old)).cloned().collect();
    // Imported history often lacks the project, and so cannot be tested at all.
    let is_imported = |parent| {
        range
            .node(parent)
            .is_some_and(|parent| case.scope.set_aside[parent] && !range.graph.native()[parent])
    };
    if let Some(parent) = on(None).find(|parent| old.is_empty() || !is_imported(parent)) {
        return boundary::untestable(case, suspect, parent);
    }
    if !old.is_empty() {
        return Ok(Parents { old, origins });
    }
    match on(Some(Side::New)).find_map(|parent| boundary::runs(case, parent).next_back()) {
        Some(run) => Err(Proof::Stuck(NoAnswer {
            reason: Reason::BadMergeBase(run.id),
            candidates: Vec::new(),
        })),
        None => {
            leave_out_heirs(case, node, commit)?;
            boundary::confirm_candidates(case, suspect)?;
            stuck(case, Reason::HiddenByUntestable)
        }
    }
}

/// The commit before the old end, or the root of other history, from which `commit` has the change.
fn origin_outside<'a>(
    case: &Case<'a>,
    suspect: &Suspect,
    commit: &CommitId,
) -> Check<Option<&'a CommitId>> {
    let range = case.range;
    let node = range.nodes[commit];
    let ancestors = range.graph.ancestors(node);
    let is_root =
        |&node: &Node| range.graph.parents(node).is_empty() && !range.graph.native()[node];
    let roots = ancestors
        .ones()
        .filter(is_root)
        .map(|root| &range.ids[root]);
    for origin in range.parents_of(&ancestors).into_iter().chain(roots) {
        if !range.bases.contains(origin)
            && heirs(case, origin)[node]
            && side_of(case, origin)? == Some(Side::New)
            && boundary::side(case, suspect, origin, Side::New)? == Some(Side::New)
        {
            return Ok(Some(origin));
        }
    }
    Ok(None)
}
