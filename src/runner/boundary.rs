//! Makes sure that the change really lies between a suspect and its parents.

use anyhow::Result;

use super::Runner;
use crate::git::{Commit, Oid};
use crate::probe::{Probe, Purpose};
use crate::problem::{Code, Problem};
use crate::search::Side;
use crate::{text, ui};

impl Runner<'_> {
    /// The suspect and the parents that it is compared with, each with the side that it should be on.
    pub(super) fn boundary(&self, suspect: &Commit) -> Vec<(Oid, Side)> {
        let compared = if self.case.plan.options.first_parent { 1 } else { usize::MAX };
        let is_set_aside =
            |id: &Oid| self.case.evidence().imported_history_set_aside && self.case.range.is_imported(id);
        let parents = suspect
            .parents
            .iter()
            .take(compared)
            .filter(|parent| !is_set_aside(parent))
            .map(|parent| (parent.clone(), Side::Old));
        std::iter::once((suspect.sha.clone(), Side::New)).chain(parents).collect()
    }

    pub(super) fn confirm(&mut self, suspect: &Commit) -> Result<()> {
        let times = self.case.plan.confirm;
        if times > 0 {
            ui::note(&format!("Suspect: {suspect}"));
        }
        let mut boundary = self.boundary(suspect);
        // What is built already goes first.
        boundary.sort_by_key(|(commit, _)| !self.lab.holds(commit));
        let mut due = Vec::new();
        for (commit, side) in &boundary {
            if let Some(probe) = self.case.evidence().latest(commit).cloned() {
                self.expect(suspect, &probe, *side)?;
            }
            let is_repeat = |probe: &&Probe| matches!(probe.purpose, Purpose::Confirm | Purpose::Recheck);
            let is_excluded = self.case.range.node(commit).is_some_and(|node| self.case.range.excluded[node]);
            let done = if is_excluded { times } else { self.case.evidence().of(commit).filter(is_repeat).count() };
            due.push((commit, times.saturating_sub(done)));
        }
        loop {
            // The rounds on one commit wait for each other, to share its build.
            for (commit, left) in &mut due {
                if *left > 0 && self.capacity() > 0 && !self.lab.pending().any(|pending| pending == *commit) {
                    self.submit_commit(commit, Purpose::Confirm)?;
                    *left -= 1;
                }
            }
            if !self.lab.is_busy() {
                break;
            } else if let Some(probe) = self.receive()? {
                self.expect(suspect, &probe, if probe.commit == suspect.sha { Side::New } else { Side::Old })?;
            }
        }
        self.rule_out_layers(suspect)
    }

    fn expect(&mut self, suspect: &Commit, probe: &Probe, side: Side) -> Result<(), Problem> {
        match self.case.side(probe) {
            Some(found) if found == side => Ok(()),
            Some(_) => {
                self.case.conclusions.candidates = Some(self.case.range.ids.clone());
                let (was, is) = (self.case.plan.direction.verdict(side), self.case.evidence().verdict(probe));
                let message = format!("{probe} should be {}, but tested {}", text::name_of(was), text::name_of(is));
                Err(Code::Contradiction.because(
                    message,
                    "the test seems flaky; `bisect-driver --resume --flaky` takes every run so far as evidence",
                ))
            }
            None => {
                let mut candidates = vec![probe.commit.clone(), suspect.sha.clone()];
                candidates.dedup();
                self.case.conclusions.candidates = Some(candidates);
                let message = format!("the suspect is {suspect}, but {probe} cannot be tested: {}", probe.reason);
                Err(Code::OnlyUntestable
                    .because(message, format!("read {}, and make that commit testable", probe.log.display())))
            }
        }
    }
}
