//! Copies a test that a later commit adds into the tree of an older commit.

use anyhow::{Context, Result};

use super::line_merge;
use crate::core::{NewTest, TreeId};
use crate::git::{Entry, File, Git};

pub fn lay(git: &Git, test: &NewTest, tree: &TreeId) -> Result<TreeId> {
    let source = git.entries(&test.commit.tree())?;
    let mut edits = Vec::new();
    for file in &test.files {
        let entry = source
            .get(&file.path)
            .with_context(|| format!("it lacks {}", file.path))?;
        let Some(new) = entry.file().filter(|_| !file.lines.is_empty()) else {
            edits.push((file.path.clone(), Some(entry.clone())));
            continue;
        };
        let mut path = file.path.clone();
        let at = |path| {
            anyhow::Ok(
                git.entries_at(tree, std::slice::from_ref(&path))?
                    .remove(&path),
            )
        };
        if at(path.clone())?.is_none() {
            path = git
                .renames(&test.commit.tree(), tree)?
                .remove(&path)
                .unwrap_or(path);
        }
        let old = at(path.clone())?.and_then(|entry| entry.file().cloned());
        let old = old.with_context(|| format!("this commit has no {path}"))?;
        let id = line_merge::insert(git, &new.id, &file.lines, &old.id)?
            .with_context(|| format!("{path} is not a text file"))?;
        edits.push((path, Some(Entry::File(File { id, ..old }))));
    }
    git.edit_tree(tree, &edits)
}
