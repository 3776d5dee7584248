//! A throwaway index, for working with trees while the real index and the files stay as they are.

use anyhow::Result;
use tempfile::TempDir;

use super::{Call, Change, Entry, Git};
use crate::core::{TreeId, TreePath};
use crate::sys::files;
use crate::sys::process::INSTANCE;

pub struct ScratchIndex<'a> {
    git: &'a Git,
    dir: TempDir,
}

impl Git {
    pub fn scratch_index(&self) -> Result<ScratchIndex<'_>> {
        Ok(ScratchIndex {
            git: self,
            dir: files::temporary_dir(&INSTANCE)?,
        })
    }

    pub fn scratch_index_of(&self, tree: &TreeId) -> Result<ScratchIndex<'_>> {
        let index = self.scratch_index()?;
        index.call(&["read-tree"]).arg(tree).run().map(|()| index)
    }

    /// Returns the added or modified files in `changes` that this tree's sparse checkout leaves
    /// out.
    pub fn outside_sparse_checkout(&self, changes: &[Change]) -> Result<Vec<TreePath>> {
        let added = changes.iter().filter(|change| change.new.is_some());
        let scratch = self.scratch_index()?;
        let elsewhere = files::temporary_dir(&INSTANCE)?;
        scratch.set(
            added
                .clone()
                .map(|change| (&change.path, change.new.as_ref())),
        )?;
        let call = self
            .call(&["read-tree", "--reset", "-u"])
            .arg(scratch.write_tree()?);
        call.env("GIT_INDEX_FILE", scratch.dir.path().join("sparse"))
            .env("GIT_WORK_TREE", elsewhere.path())
            .run()?;
        let paths = added.map(|change| change.path.clone());
        Ok(paths
            .filter(|path| !files::is_present(elsewhere.path(), path))
            .collect())
    }
}

impl ScratchIndex<'_> {
    pub(super) fn call(&self, args: &[&str]) -> Call {
        let settings = [
            "-c",
            "core.splitIndex=false",
            "-c",
            "core.sparseCheckout=false",
        ];
        self.git
            .call(&[&settings, args].concat())
            .env("GIT_INDEX_FILE", self.dir.path().join("index"))
    }

    /// Returns whether the patch applies.
    pub fn apply(&self, patch: &[u8], options: &[&str]) -> Result<bool> {
        let call = self.call(&["apply", "--cached"]).args(options);
        Ok(call.input(patch).optional()?.is_some())
    }

    pub fn write_tree(&self) -> Result<TreeId> {
        Ok(TreeId::new(
            self.call(&["write-tree", "--missing-ok"]).bytes()?,
        ))
    }

    /// Puts each entry at its path; `None` removes the path.
    pub fn set<'e>(
        &self,
        entries: impl IntoIterator<Item = (&'e TreePath, Option<&'e Entry>)>,
    ) -> Result<()> {
        let mut removed = Vec::new();
        let mut lines = Vec::new();
        for (path, entry) in entries {
            match entry {
                Some(entry) => {
                    lines.extend([format!("{entry}\t").as_bytes(), path.as_bytes(), b"\0"].concat())
                }
                None => removed.push(path),
            }
        }
        if !removed.is_empty() {
            self.call(&["update-index", "--force-remove", "-z", "--stdin"])
                .paths(removed)
                .run()?;
        }
        self.call(&["update-index", "-z", "--index-info"])
            .input(lines)
            .run()
    }
}
