//! Checks that the ends of the range are what the user says.

use anyhow::Result;

use super::Runner;
use super::probing::{aborted, last_words};
use crate::git::Oid;
use crate::journal::Doubt;
use crate::probe::{Finding, Obstacle, Probe, Purpose, Verdict};
use crate::problem::{Caution, Code, Problem};
use crate::search::Side;
use crate::{resume, text, ui};

impl Runner<'_> {
    /// The probes that must agree with the user before any verdict means anything.
    fn due_checks(&self) -> Vec<(Oid, Purpose)> {
        let case = &self.case;
        let of = |ids: &[Oid], purpose| ids.iter().map(|id| (id.clone(), purpose)).collect::<Vec<_>>();
        let mut due = Vec::new();
        if !case.plan.options.trust_endpoints {
            due.extend(of(case.ends(Verdict::Bad), Purpose::BadEnd));
            due.extend(of(case.ends(Verdict::Good), Purpose::GoodEnd));
        }
        due.extend(case.range.merge_bases().map(|base| (base.clone(), Purpose::MergeBase)));
        due
    }

    /// A script can change while the command line does not.
    pub(super) fn recheck_bounds(&mut self) -> Result<()> {
        if self.case.plan.noise.is_some() {
            return Ok(());
        } else if self.case.evidence().is_contradictory() {
            return resume::forget(&mut self.case.journal, Doubt::Everything, "the test contradicted itself");
        }
        for saved in self.bounds() {
            let before = self.case.evidence().verdict(&saved);
            let probe = self.test(&saved.commit, Purpose::Recheck)?;
            let now = self.case.evidence().verdict(&probe);
            if now != before {
                let why = format!("{probe} was {} and is now {}", text::name_of(before), text::name_of(now));
                return resume::forget(&mut self.case.journal, Doubt::Everything, &why);
            }
        }
        Ok(())
    }

    /// With several workers the search begins beside the checks, which `receive` judges as they end.
    pub(super) fn check_endpoints(&mut self) -> Result<()> {
        for (commit, purpose) in self.due_checks() {
            let saved = self.case.evidence().of(&commit).rfind(|probe| probe.purpose == purpose).cloned();
            let side = if commit == self.case.range.ends.new { Side::New } else { Side::Old };
            let holds = |found| found == side || self.case.plan.noise.is_some();
            if !saved.and_then(|probe| self.case.side(&probe)).is_some_and(holds) {
                self.checks.push_back((commit, purpose));
            }
        }
        if let Some(noise) = self.case.plan.noise {
            self.study_ends(noise)
        } else if self.case.plan.jobs == 1 || self.case.range.ends.old.is_empty() {
            self.finish_checks()
        } else {
            Ok(())
        }
    }

    pub(super) fn submit_checks(&mut self) -> Result<()> {
        while self.capacity() > 0
            && let Some((commit, purpose)) = self.checks.pop_front()
        {
            self.submit_commit(&commit, purpose)?;
        }
        Ok(())
    }

    /// Returns once every worker is idle.
    pub(super) fn finish_checks(&mut self) -> Result<()> {
        self.finish_checks_repeating(|_, _| false)
    }

    /// A commit is run again, ahead of the waiting checks, for as long as its probes `deserve_another`.
    pub(super) fn finish_checks_repeating(&mut self, deserve_another: impl Fn(&Self, &Probe) -> bool) -> Result<()> {
        self.submit_checks()?;
        while self.lab.is_busy() {
            if let Some(probe) = self.receive()?.filter(|probe| deserve_another(self, probe)) {
                self.checks.push_front((probe.commit, Purpose::Search));
            }
            self.submit_checks()?;
        }
        Ok(())
    }

    pub(super) fn judge_endpoint(&mut self, probe: &Probe) -> Result<(), Problem> {
        let verdict = self.case.evidence().verdict(probe);
        match (probe.purpose, verdict) {
            (_, Verdict::Good | Verdict::Bad) if self.case.plan.noise.is_some() => Ok(()),
            (Purpose::GoodEnd, Verdict::Good) | (Purpose::BadEnd, Verdict::Bad) => Ok(()),
            (Purpose::GoodEnd | Purpose::BadEnd, _) => Err(self.wrong_endpoint(probe, verdict)),
            (_, Verdict::Abort) => Err(aborted(probe)),
            (_, Verdict::Untestable) => {
                let message = format!("the merge base {probe} cannot be tested, so the change may be older than it");
                ui::warn(Caution::UntestableMergeBase, message);
                Ok(())
            }
            _ if self.case.side(probe) == Some(Side::Old) => Ok(()),
            _ => {
                self.case.conclusions.candidates = Some(Vec::new());
                let word = text::name_of(verdict);
                let message =
                    format!("the merge base {probe} is already {word}: the other branch undid the change since");
                let hint = format!("search the older history, with --{word} {} as the newer end", probe.commit.short());
                Err(Code::BadMergeBase.because(message, hint))
            }
        }
    }

    fn wrong_endpoint(&self, probe: &Probe, verdict: Verdict) -> Problem {
        let end = if probe.purpose == Purpose::GoodEnd { "good" } else { "bad" };
        let did = match verdict {
            Verdict::Good => "passes the test",
            Verdict::Bad => "fails the test",
            Verdict::Untestable | Verdict::Abort => "cannot be tested",
        };
        let message = format!("the {end} commit {probe} {did}: {}{}", probe.reason, last_words(probe));
        Code::BadEndpoint.because(message, cure(probe.finding))
    }
}

/// What to try when an endpoint gives this `finding`, and should not.
fn cure(finding: Finding) -> String {
    let or_carry =
        |cure| format!("{cure}; if the test is newer than this commit, lay today's copy over it with --carry PATH");
    let cure = match finding {
        Finding::Pass => {
            "make --cmd exit 1 when it sees the bug (a pipeline has the status of its last command), \
             or use --bad-if REGEX; if it fails only sometimes, add --flaky"
        }
        Finding::Fail(_) => &or_carry("give --good a commit where the test passes, or mend --cmd, or add --flaky"),
        Finding::Measured(_) => "choose another commit",
        Finding::Untestable(obstacle) | Finding::Abort(obstacle) => match obstacle {
            Obstacle::Build => "mend --build, mend the commit with --pick REV or --patch FILE, or choose another",
            Obstacle::Fixup => "narrow the fixup's `when`, or choose another commit",
            Obstacle::Setup => "mend --setup, or choose another commit",
            Obstacle::NoDirectory => "start in a directory that this commit has, or name one with --dir",
            Obstacle::Checkout => "fetch what is missing, or choose another commit",
            Obstacle::NoTests => &or_carry("check the test's name"),
            Obstacle::Test => &or_carry("exit 125 skips a commit, and 126 and 127 mean that sh cannot run the command"),
            Obstacle::Unmatched => {
                "check the patterns; where the test fails without the symptom, \
                 --good-if REGEX says what good looks like"
            }
            Obstacle::NoNumber => {
                "a timed test must exit 0, and --metric needs parentheses around the number, as in 'took ([0-9.]+) ms'"
            }
            Obstacle::Timeout => "raise --timeout, or use --on-timeout bad if the hang is the bug",
            Obstacle::Crash => "if the crash is the bug, add --on-crash bad",
        },
    };
    cure.to_owned()
}
