//! Queries about commits and their history.

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::{Call, Git};
use crate::core::{Commit, CommitId, TreeId, TreePath};

/// Selects the commits that are reachable from `tip` but not from any of `hidden`.
#[derive(Clone, Copy)]
pub struct Walk<'a> {
    pub tip: &'a CommitId,
    pub hidden: &'a [CommitId],
    pub first_parent: bool,
}

pub struct Walked {
    pub id: CommitId,
    pub parents: Vec<CommitId>,
    /// The committer's date, in seconds since 1970.
    pub time: i64,
    pub tree: TreeId,
    pub subject: Box<str>,
}

impl Git {
    /// The commit that the user's `revision` names, if any.
    pub fn resolve(&self, revision: &str) -> Result<Option<CommitId>> {
        if revision.starts_with(['-', '^']) {
            return Ok(None);
        }
        let verify = |name: &str| -> Result<Option<CommitId>> {
            Ok(self
                .call(&["rev-parse", "--quiet", "--verify", name])
                .optional()?
                .map(CommitId::new))
        };
        // `:/text` searches commit messages, so a `^{commit}` suffix would become part of the text.
        if revision.starts_with(":/") {
            verify(revision)
        } else {
            verify(&format!("{revision}^{{commit}}"))
        }
    }

    fn rev_list(&self, walk: Walk, options: &[&str]) -> Call {
        let call = self
            .call(&["rev-list"])
            .args(options)
            .args(walk.first_parent.then_some("--first-parent"));
        call.arg(walk.tip).arg("--not").args(walk.hidden).arg("--")
    }

    /// Lists the commits of `walk`, with parents before their children.
    pub fn walk(&self, walk: Walk) -> Result<Vec<Walked>> {
        let output = self
            .rev_list(
                walk,
                &[
                    "--topo-order",
                    "--reverse",
                    "--parents",
                    "--format=%ct %T %s%x00",
                ],
            )
            .bytes()?;
        let parse = |record: &[u8]| {
            let (ids, facts) = record.strip_prefix(b"commit ")?.split_once_str("\n")?;
            let mut ids = ids.split_str(" ").map(CommitId::new);
            let (time, facts) = facts.split_once_str(" ")?;
            let (tree, subject) = facts.split_once_str(" ")?;
            let id = ids.next()?;
            let time = time.to_str().ok()?.parse().unwrap_or(0);
            let parents = ids
                .take(if walk.first_parent { 1 } else { usize::MAX })
                .collect();
            Some(Walked {
                id,
                parents,
                time,
                tree: TreeId::new(tree),
                subject: subject.to_str_lossy().into(),
            })
        };
        let records = output.split_str("\0\n").filter(|record| !record.is_empty());
        records
            .map(parse)
            .collect::<Option<_>>()
            .context("git rev-list printed an unexpected line")
    }

    /// Returns the hash of each commit's tree, without reading the tree objects.
    pub fn trees_of(&self, commits: &[CommitId]) -> Result<Vec<TreeId>> {
        if commits.is_empty() {
            return Ok(Vec::new());
        }
        let output = self
            .call(&["rev-list", "--no-walk=unsorted", "--format=%T"])
            .args(commits)
            .arg("--")
            .bytes()?;
        Ok(output.lines().skip(1).step_by(2).map(TreeId::new).collect())
    }

    /// The commits that `git bisect` would consider for `pathspecs`.
    pub fn touching(&self, walk: Walk, pathspecs: &[String]) -> Result<Vec<CommitId>> {
        self.rev_list(walk, &[]).args(pathspecs).commits()
    }

    /// Returns the commits that add one of `paths`, newest first. If `word` is given, returns
    /// instead the commits that change how often it occurs in those files. Merges are included only
    /// if the walk follows first parents.
    pub fn adding(
        &self,
        walk: Walk,
        paths: &[TreePath],
        word: Option<&str>,
    ) -> Result<Vec<CommitId>> {
        let list = self.rev_list(walk, &["--parents"]).bytes()?;
        let commits = list
            .lines()
            .filter(|line| walk.first_parent || line.fields().count() == 2);
        let pairs = commits.map(|line| bstr::join(" ", line.fields().take(2)));
        let filter = word.map_or("--diff-filter=A".to_owned(), |word| format!("-S{word}"));
        let call = self.call(&[
            "--literal-pathspecs",
            "diff-tree",
            "--stdin",
            "-r",
            "-s",
            "--no-renames",
            &filter,
            "--",
        ]);
        let input = [bstr::join("\n", pairs), vec![b'\n']].concat();
        call.args(paths.iter().map(TreePath::to_relative))
            .input(input)
            .commits()
    }

    /// Returns the first-parent history of `tip`, newest first, with each commit's time.
    pub fn first_parent_times(&self, tip: &CommitId) -> Result<Vec<(CommitId, i64)>> {
        let text = self
            .call(&["rev-list", "--first-parent", "--timestamp"])
            .arg(tip)
            .arg("--")
            .text()?;
        let parse = |line: &str| {
            let (time, commit) = line.split_once(' ')?;
            Some((CommitId::new(commit), time.parse().ok()?))
        };
        Ok(text.lines().filter_map(parse).collect())
    }

    /// Finds a remote-tracking branch for `name`, such as `origin/name`.
    pub fn remote_branch(&self, name: &str) -> Option<String> {
        let all = self
            .call(&[
                "for-each-ref",
                "--format=%(refname:lstrip=2)",
                "refs/remotes",
            ])
            .text()
            .ok()?;
        all.lines()
            .find(|own| {
                own.split_once('/')
                    .is_some_and(|(_, branch)| branch == name)
            })
            .map(str::to_owned)
    }

    /// The commits of a range such as `A..B`, if git can read it.
    pub fn expand(&self, range: &str) -> Option<Vec<CommitId>> {
        self.call(&["rev-list", "--end-of-options", range, "--"])
            .commits()
            .ok()
    }

    /// The commits whose parents a shallow clone lacks.
    pub fn shallow_commits(&self) -> Vec<CommitId> {
        std::fs::read(self.common_dir.join("shallow"))
            .unwrap_or_default()
            .lines()
            .map(CommitId::new)
            .collect()
    }

    pub fn merge_bases(&self, one: &CommitId, others: &[CommitId]) -> Result<Vec<CommitId>> {
        let found = self
            .call(&["merge-base", "--all"])
            .arg(one)
            .args(others)
            .optional()?;
        Ok(found
            .unwrap_or_default()
            .lines()
            .map(CommitId::new)
            .collect())
    }

    pub fn is_ancestor(&self, older: &CommitId, newer: &CommitId) -> Result<bool> {
        Ok(self
            .call(&["merge-base", "--is-ancestor"])
            .args([older, newer])
            .optional()?
            .is_some())
    }

    /// Whether `commit` is reachable from a branch, a tag or any other ref outside `refs/bisect`.
    pub fn is_referenced(&self, commit: &CommitId) -> Result<bool> {
        let call = self.call(&["rev-list", "-1"]).arg(commit).args([
            "--not",
            "--exclude=refs/bisect/*",
            "--glob=refs/*",
        ]);
        Ok(call.bytes()?.is_empty())
    }

    pub fn describe_all(&self, ids: &[CommitId]) -> Result<Vec<Commit>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let call = self.call(&[
            "rev-list",
            "--no-walk=unsorted",
            "--format=%x00%H%x00%P%x00%an%x00%aI%x00%s%x00",
            "--stdin",
        ]);
        let output = call
            .input(ids.iter().map(|id| format!("{id}\n")).collect::<String>())
            .text()?;
        let fields: Vec<&str> = output.split('\0').collect();
        let commit = |fields: &[&str]| Commit {
            sha: CommitId::new(fields[1]),
            parents: fields[2].split_whitespace().map(CommitId::new).collect(),
            author: fields[3].to_owned(),
            author_date: fields[4].to_owned(),
            subject: fields[5].to_owned(),
        };
        Ok(fields.chunks_exact(6).map(commit).collect())
    }

    /// The commit's message, without its subject.
    pub fn body(&self, id: &CommitId) -> Result<String> {
        let text = self
            .call(&["rev-list", "-1", "--format=%b"])
            .arg(id)
            .text()?;
        Ok(text
            .split_once('\n')
            .map_or("", |(_, body)| body)
            .to_owned())
    }

    /// The oldest tag that contains the commit.
    pub fn first_tag(&self, id: &CommitId) -> Result<Option<String>> {
        // `git tag` walks the history once, where `git for-each-ref` walks it for each tag.
        let call = self.call(&[
            "tag",
            "--list",
            "--no-column",
            "--sort=creatordate",
            "--format=%(refname:lstrip=2)",
            "--contains",
        ]);
        Ok(call.arg(id).text()?.lines().next().map(str::to_owned))
    }

    pub fn describe(&self, id: &CommitId) -> Result<Commit> {
        self.describe_all(std::slice::from_ref(id))?
            .pop()
            .with_context(|| format!("{id} is not a commit"))
    }
}
