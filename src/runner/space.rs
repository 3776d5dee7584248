//! What is searched: the commits of a repository, or a list of values.

use anyhow::Result;

use super::{dependencies, later_commits, new_tests};
use crate::core::proof::Facts;
use crate::core::{
    Case, Commit, CommitId, Direction, Ends, NewTest, Observation, Pick, Place, Plan, Range,
    Reverted, TreeId, TreePath, Warning,
};
use crate::ecosystem::test_files::{holds_only_tests, is_code};
use crate::git::overlay::{self, Laid};
use crate::git::{self, Entry, Extent, Favour, File, Git, Walk, range};

pub trait Space {
    fn range(&self, plan: &Plan, ends: Ends) -> Result<Range>;

    fn describe(&self, id: &CommitId) -> Result<Commit>;

    /// What a proof needs to know about a suspect.
    fn examine(&self, _: &Case, id: &CommitId) -> Result<Facts> {
        self.describe(id).map(Facts::of)
    }

    /// The test that the commit of `run` lacks, if a later commit seems to add it.
    fn test_missing_from(&self, _: &Case, _run: &Observation) -> Option<NewTest> {
        None
    }

    /// The repository, if commits are searched. Clues, `git bisect run` and `--explain` need it.
    fn repository(&self) -> Option<&Repository> {
        None
    }
}

/// The list of `--values`. Each value acts as a commit whose parent is the value before it.
pub struct Values(pub Vec<CommitId>);

impl Space for Values {
    fn range(&self, _: &Plan, _: Ends) -> Result<Range> {
        Ok(Range::of_values(&self.0))
    }

    fn describe(&self, id: &CommitId) -> Result<Commit> {
        let before = self.0.windows(2).filter(|pair| pair[1] == *id);
        Ok(Commit {
            sha: id.clone(),
            subject: String::new(),
            author: String::new(),
            author_date: String::new(),
            parents: before.map(|pair| pair[0].clone()).collect(),
        })
    }
}

pub struct Repository {
    pub git: Git,
    /// The tree in which `git bisect` keeps its state, if there is one.
    pub bisects_in: Option<Git>,
    /// The commit that the user had checked out, and whose dependencies are installed.
    pub start: Option<CommitId>,
}

impl Space for Repository {
    fn range(&self, plan: &Plan, ends: Ends) -> Result<Range> {
        range::read(&self.git, plan, ends)
    }

    fn describe(&self, id: &CommitId) -> Result<Commit> {
        self.git.describe(id)
    }

    fn examine(&self, case: &Case, id: &CommitId) -> Result<Facts> {
        let git = &self.git;
        let commit = git.describe(id)?;
        let Some(parent) = commit.parents.first().map(CommitId::tree) else {
            return Ok(Facts::of(commit));
        };
        // In a partial clone the files may be unavailable, so errors in reading them are ignored.
        // The culprit is then reported without those details.
        let wants_revert = case.plan.proves_by_revert() || case.plan.explains;
        let ((diffstat, extent, body), (first_tag, tests)) = git::both(
            || {
                (
                    git.diffstat(&parent, &id.tree()),
                    git.extent(&parent, &id.tree()),
                    git.body(id),
                )
            },
            || (git.first_tag(id), new_tests::changed_by(case, git, &commit)),
        );
        let changes_nothing = extent.as_ref().is_ok_and(|extent| extent.files == 0);
        let same_tree = changes_nothing.then(|| Warning::SameTree {
            culprit: id.clone(),
        });
        let Extent {
            files,
            lines,
            moves_submodule,
        } = extent.unwrap_or_default();
        let later = later_commits::read(case, git, &commit)?;
        Ok(Facts {
            body: body?,
            first_tag: first_tag.unwrap_or_default(),
            merged_by: self.merge_of(case, id)?,
            later_edits: later.by_file,
            reverted: wants_revert
                .then(|| self.revert(&commit, &case.range.ends.new).ok())
                .flatten(),
            tests: tests.unwrap_or_default(),
            without_code: self.without_code(case, &commit).unwrap_or_default(),
            diffstat: diffstat.unwrap_or_default(),
            invites_explanation: files >= 4
                || lines >= 40
                || moves_submodule
                || commit.parents.len() > 1,
            undone_by: later.undoing,
            hidden_files: self.hidden_files(case.plan, &commit)?,
            warnings: dependencies::warning(case, self, &commit)
                .into_iter()
                .chain(same_tree)
                .collect(),
            commit,
        })
    }

    fn test_missing_from(&self, case: &Case, run: &Observation) -> Option<NewTest> {
        new_tests::missing_from(case, &self.git, run).unwrap_or_default()
    }

    fn repository(&self) -> Option<&Repository> {
        Some(self)
    }
}

impl Repository {
    fn merge_of(&self, case: &Case, id: &CommitId) -> Result<Option<Commit>> {
        let range = case.range;
        let mut later = range.descendants_of(std::slice::from_ref(id));
        later.difference_with(&range.nodes_of([id]));
        let has_outside_parent = range.children.values().flatten().any(|&node| later[node]);
        if !has_outside_parent
            && later
                .ones()
                .all(|node| range.graph.parents(node).len() == 1)
        {
            return Ok(None);
        }
        let line = self.git.walk(Walk {
            tip: &range.ends.new,
            hidden: std::slice::from_ref(id),
            first_parent: true,
        })?;
        let first = line
            .iter()
            .find(|commit| range.node(&commit.id).is_some_and(|node| later[node]));
        first
            .filter(|first| !first.parents.contains(id))
            .map(|merge| self.git.describe(&merge.id))
            .transpose()
    }

    fn revert(&self, commit: &Commit, onto: &CommitId) -> Result<Reverted> {
        let revert = Pick {
            base: commit.sha.tree(),
            commit: commit.parents[0].clone(),
        };
        let (laid, conflicts) =
            overlay::merge_around_conflicts(&self.git, &revert, &onto.tree(), Favour::Neither)?;
        let tree = match laid {
            Laid::Changed(tree) => Some(tree),
            Laid::AlreadyThere | Laid::Conflict => None,
        };
        Ok(Reverted { tree, conflicts })
    }

    /// The tree of `commit` with every source file destroyed, to check that the test runs the
    /// worktree's code. It is made only if the search uses worktrees, the suspect fails because of
    /// its tests, and the suspect's code differs from the new end's.
    fn without_code(&self, case: &Case, commit: &Commit) -> Result<Option<TreeId>> {
        let git = &self.git;
        let plan = case.plan;
        if !matches!(plan.place, Place::Worktrees { .. })
            || plan.confirmations == 0
            || plan.direction == Direction::Fix
        {
            return Ok(None);
        }
        let tree = commit.sha.tree();
        let is_new_test = case.has_withdrawn_test(&commit.sha);
        let own = git.changes(&commit.parents[0].tree(), &tree)?;
        let changes_only_tests =
            !own.is_empty() && own.iter().all(|change| holds_only_tests(&change.path));
        let later = || git.changes(&tree, &case.range.ends.new.tree());
        if !(is_new_test || changes_only_tests)
            || !later()?.iter().any(|change| is_code(&change.path))
        {
            return Ok(None);
        }
        let id = git
            .write_blob(b")) bisect-driver has destroyed this file for one test. ((\n".to_vec())?;
        let destroy = |(path, entry): (TreePath, Entry)| {
            let file = File {
                id: id.clone(),
                ..entry.file()?.clone()
            };
            is_code(&path).then_some((path, Some(Entry::File(file))))
        };
        let edits: Vec<_> = git
            .entries(&tree)?
            .into_iter()
            .filter_map(destroy)
            .collect();
        git.edit_tree(&tree, &edits).map(Some)
    }

    /// The files that `commit` adds outside the user's sparse checkout.
    fn hidden_files(&self, plan: &Plan, commit: &Commit) -> Result<Vec<TreePath>> {
        if plan.place != Place::UsersTree || !self.git.is_sparse()? {
            return Ok(Vec::new());
        }
        let mut added = self
            .git
            .changes(&commit.parents[0].tree(), &commit.sha.tree())?;
        added.retain(|change| change.old.is_none());
        self.git.outside_sparse_checkout(&added)
    }
}
