//! When the culprit hides in a stretch that does not build, lays the commit that ends the stretch
//! over it.

use anyhow::Result;

use crate::core::search::{Nodes, Side};
use crate::core::{
    CommitId, Event, Evidence, Finding, Layers, Observation, Obstacle, Pick, Place, Purpose,
    Request, Verdict,
};
use crate::runner::strategy::Trial;
use crate::runner::{Notice, Repository, Scheduler};

/// A stretch with more causes than this is cheaper to mend by hand.
const MOST_REPAIRS: usize = 6;
/// The commit that ends a stretch may only finish what its parent began.
const LONGEST_SERIES: usize = 2;

/// Returns whether the stretch is worth searching again.
pub fn find(scheduler: &mut Scheduler, repository: &Repository) -> Result<bool> {
    let evidence = scheduler.evidence();
    let mut repairs = evidence.repairs.clone();
    let candidates = evidence.suspects();
    let is_allowed =
        evidence.plan.tries_repairs && !matches!(evidence.plan.place, Place::NoCheckout { .. });
    let Some(mut mender) = candidates
        .maximum()
        .filter(|_| is_allowed && repairs.len() < MOST_REPAIRS)
    else {
        return Ok(false);
    };
    for _ in 0..LONGEST_SERIES {
        let evidence = scheduler.evidence();
        let range = &evidence.range;
        let is_broken = |&&parent: &&usize| {
            candidates[parent]
                && evidence
                    .latest(&range.ids[parent])
                    .is_some_and(|seen| may_be_mended(evidence, seen))
        };
        let Some(&broken) = range.graph.parents(mender).iter().find(is_broken) else {
            break;
        };
        let pick = Pick {
            commit: range.ids[mender].clone(),
            base: range.ids[broken].tree(),
        };
        let Some(earlier) = repository
            .git
            .describe(&range.ids[broken])?
            .parents
            .into_iter()
            .next()
        else {
            break;
        };
        if repairs.contains(&pick) {
            break;
        }
        repairs.insert(0, pick.clone());
        if mends(scheduler, repository, &repairs, &earlier, &candidates)? {
            scheduler.notify(Notice::Repairing(&repository.git.describe(&pick.commit)?));
            scheduler.record(Event::Repairs { repairs })?;
            return Ok(true);
        }
        mender = broken;
    }
    Ok(false)
}

fn may_be_mended(evidence: &Evidence, observation: &Observation) -> bool {
    match evidence.finding(observation) {
        Finding::Untestable(
            Obstacle::Install | Obstacle::Build | Obstacle::Setup | Obstacle::Test,
        ) => true,
        Finding::Untestable(Obstacle::Fixup) => !evidence.repairs.is_empty(),
        Finding::Fail(failure) => {
            failure.uncompiled && evidence.verdict(observation) == Verdict::Untestable
        }
        _ => false,
    }
}

/// On its own parent a repair just gives its own tree, so the trial is on an `earlier` commit.
fn mends(
    scheduler: &mut Scheduler,
    repository: &Repository,
    repairs: &[Pick],
    earlier: &CommitId,
    candidates: &Nodes,
) -> Result<bool> {
    let evidence = scheduler.evidence();
    let is_candidate = evidence
        .range
        .node(earlier)
        .is_some_and(|node| candidates[node]);
    let purpose = if is_candidate {
        Purpose::Search
    } else {
        Purpose::Control
    };
    let request = Request::new(
        earlier,
        Layers::Usual {
            repairs: repairs.to_vec(),
        },
        purpose,
    );
    if repository.overlays.lay(&request.target).is_err() {
        return Ok(false);
    }
    let side = scheduler.run(Trial::new(evidence, request))?.side;
    Ok(if is_candidate {
        side.is_some()
    } else {
        side == Some(Side::Old)
    })
}
