//! `--explain`: from the culprit to the cause. Every experiment is a tree, tested like any commit.

mod descent;

use anyhow::Result;

use super::Runner;
use crate::explanation::{Explanation, Revert, Smallest};
use crate::files::{self, Survives};
use crate::git::{Commit, Favour, Oid};
use crate::overlay::{Laid, Part, Parts, Pick};
use crate::probe::Purpose;
use crate::problem::{Caution, Code, Problem};
use crate::process::signals;
use crate::search::{Side, minimise};
use crate::ui;

impl Runner<'_> {
    /// Whatever goes wrong from here on, the culprit stands.
    pub(super) fn explain(&mut self, culprit: &Commit) -> Result<()> {
        ui::note(&format!("First {} commit: {culprit}\nExplaining it:", self.case.plan.term(Side::New)));
        self.case.conclusions.explanation = Some(Explanation::default());
        if let Err(error) = self.find_cause(culprit) {
            signals::check()?;
            let Problem { message, .. } = Problem::from_error(error, Code::Failed);
            ui::warn(Caution::ExplanationIncomplete, format!("{message}; `bisect-driver --resume` goes on explaining"));
        }
        Ok(())
    }

    fn explanation(&mut self) -> &mut Explanation {
        self.case.conclusions.explanation.get_or_insert_default()
    }

    fn find_cause(&mut self, culprit: &Commit) -> Result<()> {
        let Some(parent) = culprit.parents.first() else { return Ok(()) };
        self.check_revert(Pick { base: culprit.sha.clone(), commit: parent.clone() })?;
        let guilty = self.descend_into_merge(culprit)?;
        let Some(base) = guilty.parents.first() else { return Ok(()) };
        let parts = Parts::between(&self.case.git, base, &guilty.sha)?;
        self.save_smallest(base, &guilty.sha)?;
        let files = self.cut_down(base, &parts, parts.whole_files(), "files")?;
        let needed = self.cut_down(base, &parts, parts.split(&files)?, "hunks")?;
        self.explanation().smallest.iter_mut().for_each(|smallest| smallest.is_minimal = true);
        let tree = parts.tree(&needed)?;
        needed.iter().try_for_each(|part| self.descend_into_submodule(base, &tree, parts.file(part)))
    }

    /// Tests `tree` in the place of `commit`, with the repairs that the commit needed.
    fn experiment(&mut self, commit: &Oid, tree: &Oid, caption: Option<String>) -> Result<Option<Side>> {
        let mut target = self.target(commit, Purpose::Explain);
        (target.position.tree, target.caption) = (tree.clone(), caption);
        self.side_of(target, Purpose::Explain)
    }

    fn check_revert(&mut self, revert: Pick) -> Result<()> {
        let (git, newest) = (self.case.git.clone(), self.case.range.ends.new.clone());
        let file = self.case.journal.dir.join("revert.patch");
        files::replace(&file, &git.patch(&revert.base, &revert.commit)?, Survives::Readers)?;
        let result = match revert.merge(&git, &newest, Favour::Neither)? {
            Laid::Conflict => Revert::Conflicts,
            Laid::AlreadyThere => Revert::StillBad,
            Laid::Changed(tree) => match self.experiment(&newest, &tree, Some("with the culprit reverted".into()))? {
                Some(Side::Old) => Revert::Fixes,
                Some(Side::New) => Revert::StillBad,
                None => Revert::Untestable,
            },
        };
        self.explanation().revert = Some((result, file));
        Ok(())
    }

    fn cut_down(&mut self, base: &Oid, parts: &Parts, all: Vec<Part>, unit: &str) -> Result<Vec<Part>> {
        let total = all.len();
        minimise(all, |some| {
            let tree = parts.tree(some)?;
            let side = self.experiment(base, &tree, Some(format!("with {} of {total} {unit}", some.len())))?;
            if side == Some(Side::New) {
                self.save_smallest(base, &tree)?;
            }
            Ok(side)
        })
    }

    fn save_smallest(&mut self, base: &Oid, tree: &Oid) -> Result<()> {
        let (git, file) = (&self.case.git, self.case.journal.dir.join("smallest.patch"));
        let (patch, lossy) = (git.patch(base, tree)?, |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned());
        files::replace(&file, &patch, Survives::Readers)?;
        let hunks = git.patches_by_hunk(base, tree)?.into_iter().map(|(path, patch)| (path, lossy(&patch))).collect();
        self.explanation().smallest =
            Some(Smallest { base: base.clone(), file, patch: lossy(&patch), hunks, is_minimal: false });
        Ok(())
    }
}
