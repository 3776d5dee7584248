//! What the journal's events add up to.

use super::Event;
use crate::git::Oid;
use crate::probe::{Cost, Finding, Probe, Verdict};

#[derive(Default)]
pub struct Evidence {
    pub probes: Vec<Probe>,
    pub cost: Cost,
}

impl Evidence {
    pub(super) fn learn(&mut self, event: Event) {
        match event {
            Event::Start(_) => {}
            Event::Probe(probe) => {
                self.cost += probe.cost;
                self.probes.push(probe);
            }
            Event::CalledOff(cost) => self.cost += cost,
        }
    }

    pub fn verdict(&self, probe: &Probe) -> Verdict {
        match probe.finding {
            Finding::Pass => Verdict::Good,
            Finding::Fail(_) => Verdict::Bad,
            Finding::Untestable(_) => Verdict::Untestable,
            Finding::Abort(_) => Verdict::Abort,
        }
    }

    /// The probes that have a say in the search.
    pub fn marks(&self) -> impl DoubleEndedIterator<Item = &Probe> {
        self.probes.iter().filter(|probe| self.verdict(probe) != Verdict::Abort)
    }

    pub fn latest(&self, commit: &Oid) -> Option<&Probe> {
        self.marks().rfind(|probe| probe.commit == *commit)
    }
}
