//! Reads and compares trees.

use std::collections::HashMap;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::{Change, Entry, Git, records};
use crate::core::{Commit, CommitId, TreeId, TreePath};

impl Git {
    pub fn empty_tree(&self) -> Result<TreeId> {
        Ok(TreeId::new(self.call(&["mktree"]).bytes()?))
    }

    pub fn changes(&self, from: &TreeId, to: &TreeId) -> Result<Vec<Change>> {
        if from == to {
            return Ok(Vec::new());
        }
        let call = self.call(&[
            "diff-tree",
            "-r",
            "-z",
            "--no-renames",
            "--ignore-submodules=none",
        ]);
        let output = call.args([from, to]).bytes()?;
        let fields: Vec<_> = records(&output).collect();
        let parse = |pair: &[&[u8]]| {
            let [old_mode, new_mode, old_id, new_id, _] =
                pair[0][1..].split_str(" ").collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let old = Entry::parse(old_mode, old_id);
            let new = Entry::parse(new_mode, new_id);
            Some(Change {
                path: TreePath::new(pair[1]),
                old,
                new,
            })
        };
        fields
            .chunks_exact(2)
            .map(parse)
            .collect::<Option<_>>()
            .context("git diff-tree printed an unexpected line")
    }

    /// Maps the old path of each file that is renamed between `from` and `to` to its new path.
    pub fn renames(&self, from: &TreeId, to: &TreeId) -> Result<HashMap<TreePath, TreePath>> {
        let call = self.call(&[
            "diff-tree",
            "-r",
            "-z",
            "-M",
            "--diff-filter=R",
            "--name-status",
        ]);
        let output = call.args([from, to]).bytes()?;
        let fields: Vec<_> = records(&output).collect();
        Ok(fields
            .chunks_exact(3)
            .map(|fields| (TreePath::new(fields[1]), TreePath::new(fields[2])))
            .collect())
    }

    /// Returns `tree` with the `edits` applied. Paths with `None` are removed first, and then each
    /// entry is put at its path.
    pub fn edit_tree(&self, tree: &TreeId, edits: &[(TreePath, Option<Entry>)]) -> Result<TreeId> {
        let index = self.scratch_index_of(tree)?;
        index.set(edits.iter().map(|(path, entry)| (path, entry.as_ref())))?;
        index.write_tree()
    }

    /// Makes a child of `parent` that has this `tree`. The same arguments give the same commit.
    pub fn commit_on_top(&self, parent: &CommitId, tree: &TreeId) -> Result<CommitId> {
        let Commit {
            author_date,
            subject,
            ..
        } = self.describe(parent)?;
        let mut call = self
            .call(&["commit-tree", "--no-gpg-sign", "-p"])
            .arg(parent)
            .arg(format!("{tree}^{{tree}}"));
        for role in ["AUTHOR", "COMMITTER"] {
            call = call
                .env(&format!("GIT_{role}_NAME"), "bisect-driver")
                .env(&format!("GIT_{role}_EMAIL"), "bisect-driver@localhost")
                .env(&format!("GIT_{role}_DATE"), &author_date);
        }
        let message = format!("{subject}\n\nbisect-driver has changed this commit for one test.\n");
        Ok(CommitId::new(call.input(message).bytes()?))
    }

    /// Returns the files of `tree` that contain `word` as a whole word. If `paths` is not empty,
    /// only those paths are searched.
    pub fn files_with(
        &self,
        tree: &TreeId,
        word: &str,
        paths: &[TreePath],
    ) -> Result<Vec<TreePath>> {
        let call = self.call(&[
            "--literal-pathspecs",
            "grep",
            "--no-recurse-submodules",
            "-lzIwF",
            "-e",
            word,
        ]);
        let found = call
            .arg(tree)
            .arg("--")
            .args(paths.iter().map(TreePath::to_relative))
            .optional()?;
        let path = |record: &[u8]| Some(TreePath::new(record.split_once_str(":")?.1));
        Ok(records(&found.unwrap_or_default())
            .filter_map(path)
            .collect())
    }

    /// Returns the paths that `patch` changes. Fails if the text is not a patch.
    pub fn patched_paths(&self, patch: &[u8]) -> Result<Vec<TreePath>> {
        let output = self
            .call(&["apply", "--numstat", "-z"])
            .input(patch)
            .bytes()?;
        Ok(records(&output)
            .filter_map(|record| record.splitn_str(3, "\t").nth(2))
            .map(TreePath::new)
            .collect())
    }

    /// Every file, link and submodule in `tree`.
    pub fn entries(&self, tree: &TreeId) -> Result<HashMap<TreePath, Entry>> {
        self.entries_at(tree, &[])
    }

    /// Every file, link and submodule in `tree` that is at or below one of `paths`.
    pub fn entries_at(
        &self,
        tree: &TreeId,
        paths: &[TreePath],
    ) -> Result<HashMap<TreePath, Entry>> {
        let call = self
            .call(&["--literal-pathspecs", "ls-tree", "-r", "-z", "--full-tree"])
            .arg(tree)
            .arg("--");
        let output = call.args(paths.iter().map(TreePath::to_relative)).bytes()?;
        let parse = |record: &[u8]| {
            let (facts, path) = record.split_once_str("\t")?;
            let [mode, _, id] = facts.split_str(" ").collect::<Vec<_>>()[..] else {
                return None;
            };
            Some((TreePath::new(path), Entry::parse(mode, id)?))
        };
        Ok(records(&output).filter_map(parse).collect())
    }

    /// Whether `tree` has a directory at `path`, or a submodule at or above `path`.
    pub fn has_directory(&self, tree: &TreeId, path: &TreePath) -> Result<bool> {
        let prefixes = path.prefixes().map(|prefix| prefix.to_relative());
        let call = self.call(&["--literal-pathspecs", "ls-tree", "-z", "-t", "--full-tree"]);
        let output = call.arg(tree).arg("--").args(prefixes).bytes()?;
        Ok(records(&output)
            .filter_map(|record| record.split_once_str("\t"))
            .any(|(facts, name)| {
                facts.starts_with(b"160000")
                    || facts.starts_with(b"040000") && name == path.as_bytes()
            }))
    }
}
