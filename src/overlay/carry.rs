//! Today's copy of some paths, for every commit.

use std::path::PathBuf;

use anyhow::Result;

use crate::files;
use crate::git::{Entry, Git, Oid, TreePath};
use crate::problem::Code;

pub struct Carried {
    paths: Vec<TreePath>,
    files: Vec<(TreePath, Option<Entry>)>,
    /// The files alone, which tells whether any has changed.
    pub tree: Option<Oid>,
}

impl Carried {
    pub fn read(git: &Git, paths: &[PathBuf]) -> Result<Self> {
        let paths: Vec<_> = paths.iter().map(|path| TreePath::from_relative(path)).collect();
        let mut files = Vec::new();
        for path in &paths {
            let found = if path.is_root() { Vec::new() } else { todays(git, path)? };
            if found.is_empty() {
                let hint = "name a file or directory that is in the working tree now, below its root";
                return Err(Code::Usage.because(format!("--carry finds nothing to carry at ./{path}"), hint).into());
            }
            files.extend(found.into_iter().map(|(path, entry)| (path, Some(entry))));
        }
        let tree = if files.is_empty() { None } else { Some(git.edit_tree(&git.empty_tree()?, &files)?) };
        Ok(Self { paths, files, tree })
    }

    /// A carried directory replaces the commit's, so that no old file stays in it.
    pub fn lay(&self, git: &Git, tree: Oid) -> Result<Oid> {
        if self.paths.is_empty() {
            return Ok(tree);
        }
        let removals = git.entries_at(&tree, &self.paths)?.into_keys().map(|path| (path, None));
        git.edit_tree(&tree, &removals.chain(self.files.iter().cloned()).collect::<Vec<_>>())
    }
}

/// Ignored files count only where the path holds nothing else.
fn todays(git: &Git, path: &TreePath) -> Result<Vec<(TreePath, Entry)>> {
    let committed = git.resolve("HEAD")?.map(|head| git.entries_at(&head, std::slice::from_ref(path)));
    let mut committed: Vec<_> = committed.transpose()?.into_iter().flatten().collect();
    if git.bare {
        return Ok(committed);
    }
    let mut found = git.files_at(path)?;
    if found.is_empty() {
        found.extend(files::below(&path.under(&git.root)).filter_map(|file| TreePath::within(&git.root, &file)));
    }
    found.retain(|file| files::is_present(&git.root, file) && !files::is_dir(&file.under(&git.root)));
    committed.retain(|(_, entry)| entry.is_submodule());
    Ok([committed, git.store_files(found)?].concat())
}
