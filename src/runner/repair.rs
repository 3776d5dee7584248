//! When the culprit hides in a stretch that does not build, lays the commit that ends the stretch over it.

use anyhow::Result;

use super::Runner;
use crate::cli::Place;
use crate::git::Oid;
use crate::journal::Event;
use crate::overlay::{Layers, Pick, Target};
use crate::probe::{Finding, Obstacle, Probe, Purpose, Verdict};
use crate::search::Side;
use crate::ui;

/// A stretch with more causes than this is cheaper to mend by hand.
const MOST_REPAIRS: usize = 6;
/// The commit that ends a stretch may only finish what its parent began.
const LONGEST_SERIES: usize = 2;

impl Runner<'_> {
    /// Returns whether the stretch is worth searching again.
    pub(super) fn repair(&mut self) -> Result<bool> {
        let (case, search) = (&self.case, self.case.search());
        let mut repairs = case.evidence().repairs.clone();
        if case.plan.options.no_repair || case.plan.place == Place::NoCheckout || repairs.len() >= MOST_REPAIRS {
            return Ok(false);
        }
        let mut mender = search.tip;
        for _ in 0..LONGEST_SERIES {
            let range = &self.case.range;
            let is_broken = |&&parent: &&usize| {
                self.case.search().candidates[parent]
                    && self.case.evidence().latest(&range.ids[parent]).is_some_and(|probe| self.may_be_mended(probe))
            };
            let Some(&broken) = range.graph.parents(mender).iter().find(is_broken) else { break };
            let pick = Pick { commit: range.ids[mender].clone(), base: range.ids[broken].clone() };
            let Some(earlier) = self.case.git.describe(&pick.base)?.parents.into_iter().next() else { break };
            if repairs.contains(&pick) {
                break;
            }
            repairs.insert(0, pick.clone());
            if self.mends(&repairs, &earlier)? {
                ui::note(&format!("Searching on with {} as a repair.", self.case.git.describe(&pick.commit)?));
                return self.case.journal.record(Event::Repairs { repairs }).map(|()| true);
            }
            mender = broken;
        }
        Ok(false)
    }

    fn may_be_mended(&self, probe: &Probe) -> bool {
        match probe.finding {
            Finding::Untestable(Obstacle::Build | Obstacle::Setup | Obstacle::Test) => true,
            Finding::Untestable(Obstacle::Fixup) => !self.case.evidence().repairs.is_empty(),
            Finding::Fail(failure) => failure.uncompiled && self.case.evidence().verdict(probe) == Verdict::Untestable,
            _ => false,
        }
    }

    /// On its own parent a repair just gives its own tree, so the trial is on an `earlier` commit.
    fn mends(&mut self, repairs: &[Pick], earlier: &Oid) -> Result<bool> {
        let target = Target::new(earlier, Layers::Usual { repairs: repairs.to_vec() });
        let node = self.case.range.node(earlier);
        if node.is_some_and(|node| self.case.range.excluded[node]) || self.case.plan.overlays.lay(&target).is_err() {
            return Ok(false);
        }
        if node.is_some_and(|node| self.case.search().candidates[node]) {
            Ok(self.side_of(target, Purpose::Search)?.is_some())
        } else {
            Ok(self.side_of(target, Purpose::Control)? == Some(Side::Old))
        }
    }
}
