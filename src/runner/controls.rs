//! Makes sure that a fixup or repair has not made the boundary.

use anyhow::Result;

use super::Runner;
use crate::git::{Commit, Oid};
use crate::overlay::{self, Layer, Layers, Target};
use crate::probe::{Probe, Purpose};
use crate::problem::{Caution, Code, Problem};
use crate::search::Side;
use crate::ui;

impl Runner<'_> {
    pub(super) fn rule_out_layers(&mut self, suspect: &Commit) -> Result<()> {
        self.boundary(suspect).iter().skip(1).try_for_each(|(parent, _)| self.compare_layers(&suspect.sha, parent))
    }

    /// If the two were tested under different layers, tests one under the other's.
    fn compare_layers(&mut self, suspect: &Oid, parent: &Oid) -> Result<()> {
        let (Some(new), Some(old)) = (self.with_layers(suspect)?, self.with_layers(parent)?) else { return Ok(()) };
        if new.layers == old.layers {
            return Ok(());
        }
        let mut differing = [&new.layers[..], &old.layers].concat();
        differing.retain(|layer| new.layers.contains(layer) != old.layers.contains(layer));
        let names = overlay::describe(&differing);
        for (probe, side, other) in [(&old, Side::Old, &new), (&new, Side::New, &old)] {
            let target = Target::new(&probe.commit, Layers::Exactly(other.layers.clone()));
            match self.side_of(target, Purpose::Control)? {
                Some(found) if found == side => return Ok(()),
                None => {}
                Some(_) => {
                    let message =
                        format!("the result follows {names}, not the commit: it changes the verdict on {probe}");
                    return Err(self.blame_layers(&differing, message).into());
                }
            }
        }
        let message =
            format!("{new} and its parent cannot be tested under the same fixups, so {names} may be the cause");
        if differing.iter().any(|layer| layer.repair().is_some()) {
            return Err(self.blame_layers(&differing, message).into());
        }
        ui::warn(Caution::FixupNotRuledOut, message);
        Ok(())
    }

    fn blame_layers(&mut self, layers: &[Layer], message: String) -> Problem {
        let without = self.case.search_among(|probe| !probe.layers.iter().any(|layer| layers.contains(layer)));
        self.case.conclusions.candidates = Some(self.case.range.ids_of(&without.candidates));
        Code::OverlayBoundary
            .because(message, "search again with a fixup that mends only the build, such as --patch FILE")
    }

    /// A probe of `commit`. With no fixups there is nothing to learn from making one.
    fn with_layers(&mut self, commit: &Oid) -> Result<Option<Probe>> {
        match self.case.evidence().latest(commit) {
            None if self.case.plan.overlays.fixups().next().is_some() => self.test(commit, Purpose::Confirm).map(Some),
            latest => Ok(latest.cloned()),
        }
    }

    pub(super) fn warn_of_unused_fixups(&self) {
        let probes = &self.case.evidence().probes;
        for fixup in self.case.plan.overlays.fixups() {
            if !probes.is_empty() && !probes.iter().any(|probe| probe.layers.contains(&fixup)) {
                ui::warn(Caution::FixupUnused, format!("{fixup} changed none of the commits that were tested"));
            }
        }
    }
}
