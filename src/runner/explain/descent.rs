//! Searches inside a merge or a submodule bump.

use anyhow::Result;

use crate::explanation::{Inner, MergeFault};
use crate::git::{Commit, Entry, Favour, Git, Oid};
use crate::overlay::{FileChange, Laid, Pick};
use crate::problem::Caution;
use crate::range::{Ends, Range};
use crate::runner::Runner;
use crate::search::{Search, Side};
use crate::ui;

impl Runner<'_> {
    /// The first commit of `old..new` in `git` that `test` puts on the new side, with its parents on the old.
    fn first_new(
        &mut self,
        git: &Git,
        [old, new]: [&Oid; 2],
        mut test: impl FnMut(&mut Self, &Oid) -> Result<Option<Side>>,
    ) -> Result<Option<Commit>> {
        let mut found = None;
        if let Some(range) = Range::between(git, Ends { old: vec![old.clone()], new: new.clone() }, false)? {
            let mut search = Search::new(&range.graph);
            while let Some(node) = search.next() {
                match test(self, &range.ids[node])? {
                    Some(side) => search.mark(node, side),
                    None => search.untestable.insert(node),
                }
            }
            let suspect = git.describe(&range.ids[search.tip])?;
            let mut is_shown = search.remaining() == 1 && !suspect.parents.is_empty();
            for parent in &suspect.parents {
                is_shown = is_shown && test(self, parent)? == Some(Side::Old);
            }
            found = is_shown.then_some(suspect);
        }
        if found.is_none() {
            let message =
                format!("no single commit in {}..{} could be shown to be the cause", old.short(), new.short());
            ui::warn(Caution::ExplanationIncomplete, message);
        }
        Ok(found)
    }

    /// The commit whose own change is to be cut down.
    pub(super) fn descend_into_merge(&mut self, culprit: &Commit) -> Result<Commit> {
        let mut guilty = culprit.clone();
        // Any other search has tested every parent.
        let untested = if self.case.plan.options.first_parent { &culprit.parents[1..] } else { &[] };
        for branch in untested {
            match self.experiment(branch, branch, None)? {
                Some(Side::Old) => continue,
                Some(Side::New) => {}
                None => return Ok(guilty),
            }
            let (git, ends) = (self.case.git.clone(), [&culprit.parents[0], branch]);
            let Some(inner) = self.first_new(&git, ends, |this, commit| this.experiment(commit, commit, None))? else {
                return Ok(guilty);
            };
            self.explanation().inner.push(Inner { commit: inner.clone(), submodule: None });
            guilty = inner;
            break;
        }
        if let [ours, theirs] = &guilty.parents[..] {
            self.explanation().merge_fault = self.blame_merge(ours, theirs)?;
        }
        Ok(guilty)
    }

    fn test_merged(&mut self, ours: &Oid, theirs: &Oid, favour: Favour) -> Result<Option<Side>> {
        let git = &self.case.git;
        let base = git.merge_bases(ours, std::slice::from_ref(theirs))?.into_iter().next();
        let pick = Pick { commit: theirs.clone(), base: base.map_or_else(|| git.empty_tree(), Ok)? };
        match pick.merge(git, ours, favour)? {
            Laid::Changed(tree) => self.experiment(ours, &tree, Some(format!("merged with {}", theirs.short()))),
            Laid::AlreadyThere => self.experiment(ours, ours, None),
            Laid::Conflict => Ok(None),
        }
    }

    /// Both parents are good. If no mechanical merge of them fails, the fault is in what was done by hand.
    fn blame_merge(&mut self, ours: &Oid, theirs: &Oid) -> Result<Option<MergeFault>> {
        let (git, mut fault) = (self.case.git.clone(), None);
        for favour in [Favour::Ours, Favour::Theirs] {
            match self.test_merged(ours, theirs, favour)? {
                None => continue,
                Some(Side::Old) => fault = Some(MergeFault::Resolution),
                Some(Side::New) => {
                    let first =
                        self.first_new(&git, [theirs, ours], |this, commit| this.test_merged(commit, theirs, favour))?;
                    let Some(first) = first else { return Ok(None) };
                    let second = self
                        .first_new(&git, [ours, theirs], |this, commit| this.test_merged(&first.sha, commit, favour))?;
                    return Ok(second.map(|second| MergeFault::Interaction(Box::new([first, second]))));
                }
            }
        }
        Ok(fault)
    }

    /// If `change` moves a submodule, tries the commits in between in its place in `tree`.
    pub(super) fn descend_into_submodule(&mut self, base: &Oid, tree: &Oid, change: &FileChange) -> Result<()> {
        let FileChange { old: Some((_, old)), new: Some((path, new)) } = change else { return Ok(()) };
        let git = self.case.git.clone();
        if !old.is_submodule() || !new.is_submodule() {
            return Ok(());
        }
        let local = git.module_at(tree, path)?.map(|module| git.local_clone(&module, path)).transpose()?.flatten();
        let Some(submodule) = self.first_tree.submodule(path)?.or(local) else { return Ok(()) };
        [old, new].iter().try_for_each(|entry| submodule.obtain(&entry.id))?;
        let found = self.first_new(&submodule, [&old.id, &new.id], |this, commit| {
            let moved = git.edit_tree(tree, &[(path.clone(), Some(Entry { id: commit.clone(), ..new.clone() }))])?;
            this.experiment(base, &moved, Some(format!("with {path} at {}", commit.short())))
        })?;
        self.explanation().inner.extend(found.map(|commit| Inner { commit, submodule: Some(path.clone()) }));
        Ok(())
    }
}
