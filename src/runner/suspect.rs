//! Reasons to search on although the verdicts have run out, and to give no answer although they point at one commit.

use anyhow::Result;

use super::Runner;
use crate::git::Commit;
use crate::journal::Event;
use crate::probe::Probe;
use crate::problem::{Caution, Code, Problem};
use crate::search::{Node, Side};
use crate::{text, ui};

impl Runner<'_> {
    /// Returns whether some verdicts were taken back.
    pub(super) fn reconsider(&mut self) -> Result<bool> {
        Ok(self.set_aside_imported_history()? || self.notice_different_failure()? || self.repair()?)
    }

    fn set_aside_imported_history(&mut self) -> Result<bool> {
        let (search, range) = (self.case.search(), &self.case.range);
        let is_root = |&node: &usize| range.graph.parents(node).is_empty();
        let root = search.candidates.ones().find(is_root).filter(|_| !range.graph.native()[search.tip]);
        root.map_or(Ok(false), |root| self.set_aside(root).map(|()| true))
    }

    pub(super) fn set_aside(&mut self, root: Node) -> Result<()> {
        let message = format!(
            "the root commit {} has no parent to compare with; the history that came with it is set aside",
            self.case.range.ids[root].short()
        );
        ui::warn(Caution::ImportedHistory, message);
        self.case.journal.record(Event::SetAside)
    }

    pub(super) fn notice_different_failure(&mut self) -> Result<bool> {
        let evidence = self.case.evidence();
        if evidence.other_failure.is_some() {
            return Ok(false);
        }
        let odd = self.bounds().into_iter().find(|probe| evidence.fails_differently(probe));
        let (Some(odd), Some(symptom)) = (odd, evidence.symptom) else { return Ok(false) };
        let message = format!(
            "{odd} fails differently ({}) from the bad endpoint ({}); such failures now count as untestable",
            odd.reason, symptom.ending
        );
        ui::warn(Caution::DifferentFailure, message);
        self.case.journal.record(Event::DifferentFailure { commit: odd.commit }).map(|()| true)
    }

    /// The last probes of the two commits that hem in the candidates.
    pub(super) fn bounds(&self) -> Vec<Probe> {
        let (search, range) = (self.case.search(), &self.case.range);
        let last_old = search.steps.iter().rfind(|(_, side)| *side == Side::Old).map(|&(node, _)| &range.ids[node]);
        let bounds = [Some(&range.ids[search.tip]), last_old.or(range.ends.old.first())];
        bounds.into_iter().flatten().filter_map(|commit| self.case.evidence().latest(commit).cloned()).collect()
    }

    pub(super) fn hidden_by_untestable(&self) -> Problem {
        let message = format!("untestable commits leave {}", text::count(self.case.candidates().len(), "candidate"));
        let evidence = self.case.evidence();
        let candidates = self.case.candidates();
        let mut probes = candidates.iter().filter_map(|commit| evidence.latest(commit));
        match probes.find(|probe| evidence.other_failure.is_some() && evidence.fails_differently(probe)) {
            Some(first) => Code::OnlyUntestable.because(
                format!("{message}; the first that fails at all is {first}: {}", first.reason),
                "move the build into --build, name the symptom with --bad-if REGEX, \
                 or count every failure with --any-failure",
            ),
            None => {
                let search = self.case.search();
                let presumed = candidates
                    .iter()
                    .filter(|id| {
                        evidence.latest(id).is_none()
                            && self.case.range.node(id).is_some_and(|node| search.is_open(node))
                    })
                    .count();
                let hint = "read their logs, then --resume with a --build, --pick or --patch that mends them";
                if presumed == 0 {
                    return Code::OnlyUntestable.because(message, hint);
                }
                let message = format!("{message}, of which {presumed} are only presumed broken");
                Code::OnlyUntestable.because(message, format!("{hint}; --resume --exhaustive tries every one"))
            }
        }
    }

    /// A commit that moves code out of a sparse checkout fails there, and only there.
    pub(super) fn rule_out_sparseness(&mut self, suspect: &Commit) -> Result<()> {
        let (Some(parent), true) = (suspect.parents.first(), self.case.plan.is_in_sparse_tree(&self.case.git)?) else {
            return Ok(());
        };
        let mut added = self.case.git.changes(parent, &suspect.sha)?;
        added.retain(|change| change.old.is_none());
        let hidden = self.case.git.outside_sparse_checkout(&added)?;
        if hidden.is_empty() {
            return Ok(());
        }
        self.case.conclusions.candidates = Some(self.case.range.ids.clone());
        let message =
            format!("the suspect {suspect} adds files that the sparse checkout leaves out:{}", text::listing(&hidden));
        Err(Code::SparseCheckout.because(message, "search again with --worktree, which checks out every file").into())
    }
}
