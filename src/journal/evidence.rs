//! What the journal's events add up to.

use super::{Doubt, Event};
use crate::git::Oid;
use crate::overlay::Pick;
use crate::probe::{Cost, Failure, Finding, Obstacle, Probe, Purpose, Verdict};
use crate::process::Ending;

/// What the plan says about reading the findings.
#[derive(Clone, Copy, Default)]
pub struct Rules {
    /// The old side is the one that is called bad.
    pub seeks_fix: bool,
    pub compares_failures: bool,
}

#[derive(Default)]
pub struct Evidence {
    pub probes: Vec<Probe>,
    /// Forgotten probes included.
    pub cost: Cost,
    /// How the bad endpoint fails.
    pub symptom: Option<Failure>,
    /// Once it is known, only the symptom counts as bad.
    pub other_failure: Option<Oid>,
    pub imported_history_set_aside: bool,
    pub repairs: Vec<Pick>,
    /// The measurement before the change and after it, as far as it is known.
    pub levels: Option<[f64; 2]>,
    pub rules: Rules,
    /// How many of the probes are older than the last repair.
    unrepaired: usize,
}

impl Evidence {
    pub(super) fn learn(&mut self, event: Event) {
        match event {
            Event::Start(_) => {}
            Event::Probe(probe) => {
                self.cost += probe.cost;
                if let (Purpose::BadEnd, Finding::Fail(failure)) = (probe.purpose, probe.finding) {
                    self.symptom = Some(failure);
                }
                self.probes.push(probe);
            }
            Event::CalledOff(cost) => self.cost += cost,
            Event::DifferentFailure { commit } => self.other_failure = Some(commit),
            Event::SetAside => self.imported_history_set_aside = true,
            Event::Forget { doubt: Doubt::Everything } => {
                *self = Self { cost: self.cost, rules: self.rules, ..Self::default() }
            }
            Event::Repairs { repairs } => (self.repairs, self.unrepaired) = (repairs, self.probes.len()),
            Event::Forget { doubt } => {
                (self.repairs, self.unrepaired) = (Vec::new(), 0);
                let probes = std::mem::take(&mut self.probes);
                self.probes = probes.into_iter().filter(|probe| !self.is_doubted(probe, doubt)).collect();
            }
        }
    }

    pub fn is_doubted(&self, probe: &Probe, doubt: Doubt) -> bool {
        match (doubt, probe.finding) {
            (Doubt::Everything, _) => true,
            (Doubt::Untestable, _) => self.verdict(probe) == Verdict::Untestable,
            (Doubt::CutShort, Finding::Fail(failure)) => !matches!(failure.ending, Ending::Exit(0..128)),
            (Doubt::CutShort, finding) => matches!(finding, Finding::Untestable(Obstacle::Crash | Obstacle::Timeout)),
        }
    }

    /// Whether the bad endpoint fails, and not like this.
    pub fn fails_differently(&self, probe: &Probe) -> bool {
        let (Finding::Fail(failure), Some(symptom)) = (probe.finding, self.symptom) else { return false };
        self.rules.compares_failures && !failure.is_like(symptom)
    }

    pub fn verdict(&self, probe: &Probe) -> Verdict {
        match probe.finding {
            Finding::Pass => Verdict::Good,
            Finding::Measured(value) => {
                let is_new =
                    self.levels.map_or((probe.purpose == Purpose::BadEnd) != self.rules.seeks_fix, |[old, new]| {
                        (value - new).abs() < (value - old).abs()
                    });
                if is_new == self.rules.seeks_fix { Verdict::Good } else { Verdict::Bad }
            }
            Finding::Fail(failure) if failure.uncompiled && !self.symptom.is_some_and(|symptom| symptom.uncompiled) => {
                Verdict::Untestable
            }
            Finding::Fail(_)
                if (self.other_failure.is_some() || probe.purpose == Purpose::Explain)
                    && self.fails_differently(probe) =>
            {
                Verdict::Untestable
            }
            Finding::Fail(_) => Verdict::Bad,
            Finding::Untestable(_) => Verdict::Untestable,
            Finding::Abort(_) => Verdict::Abort,
        }
    }

    /// The probes that have a say in the search.
    pub fn marks(&self) -> impl DoubleEndedIterator<Item = &Probe> {
        let counts = move |&(index, probe): &(usize, &Probe)| match self.verdict(probe) {
            _ if !probe.purpose.has_a_say() => false,
            Verdict::Good | Verdict::Bad => true,
            Verdict::Untestable => index >= self.unrepaired,
            Verdict::Abort => false,
        };
        self.probes.iter().enumerate().filter(counts).map(|(_, probe)| probe)
    }

    pub fn of(&self, commit: &Oid) -> impl DoubleEndedIterator<Item = &Probe> {
        self.marks().filter(move |probe| probe.commit == *commit)
    }

    pub fn latest(&self, commit: &Oid) -> Option<&Probe> {
        self.marks().rfind(|probe| probe.commit == *commit)
    }

    /// Whether some commit has tested both good and bad.
    pub fn is_contradictory(&self) -> bool {
        let mut good = self.marks().filter(|probe| self.verdict(probe) == Verdict::Good);
        good.any(|probe| self.of(&probe.commit).any(|other| self.verdict(other) == Verdict::Bad))
    }
}
