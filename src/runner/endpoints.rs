//! Checks that the ends of the range are what the user says.

use anyhow::Result;

use super::Runner;
use super::probing::{aborted, last_words, name};
use crate::git::Oid;
use crate::probe::{Finding, Obstacle, Probe, Purpose, Verdict};
use crate::problem::{Caution, Code, Problem};
use crate::search::Side;
use crate::{text, ui};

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

    pub(super) fn check_endpoints(&mut self) -> Result<()> {
        for (commit, purpose) in self.due_checks() {
            let probe = self.test(&commit, purpose)?;
            self.judge_endpoint(&probe)?;
        }
        Ok(())
    }

    fn judge_endpoint(&mut self, probe: &Probe) -> Result<(), Problem> {
        let verdict = self.case.evidence().verdict(probe);
        match (probe.purpose, verdict) {
            (Purpose::GoodEnd, Verdict::Good) | (Purpose::BadEnd, Verdict::Bad) => Ok(()),
            (Purpose::GoodEnd | Purpose::BadEnd, _) => Err(self.wrong_endpoint(probe, verdict)),
            (_, Verdict::Abort) => Err(aborted(probe)),
            (_, Verdict::Untestable) => {
                let message =
                    format!("the merge base {} cannot be tested, so the change may be older than it", name(probe));
                ui::warn(Caution::UntestableMergeBase, message);
                Ok(())
            }
            _ if self.case.side(probe) == Some(Side::Old) => Ok(()),
            _ => {
                self.case.conclusions.candidates = Some(Vec::new());
                let word = text::name_of(verdict);
                let message = format!(
                    "the merge base {} is already {word}: the other branch undid the change since",
                    name(probe)
                );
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
        let hint = match probe.finding {
            Finding::Pass => "make --cmd exit 1 when it sees the bug (a pipeline has the status of its last command)",
            Finding::Fail(_) => "give --good a commit where the test passes, or mend --cmd",
            Finding::Untestable(Obstacle::Build) | Finding::Abort(Obstacle::Build) => {
                "mend --build, or choose another commit"
            }
            Finding::Untestable(Obstacle::NoDirectory) => {
                "start in a directory that this commit has, or name one with --dir"
            }
            Finding::Untestable(Obstacle::Checkout) => "fetch what is missing, or choose another commit",
            Finding::Untestable(_) => {
                "exit 125 skips a commit, and 126 and 127 mean that sh cannot run the command; mend --cmd"
            }
            Finding::Abort(_) => "if the crash is the bug, end the test with `|| exit 1`",
        };
        Code::BadEndpoint
            .because(format!("the {end} commit {} {did}: {}{}", name(probe), probe.reason, last_words(probe)), hint)
    }
}
