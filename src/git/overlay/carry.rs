//! `--carry`: puts the same version of some files into every tested commit.

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use crate::core::{BlobId, Carry, Diagnostic, ErrorCode, PathSet, TreeId, TreePath};
use crate::git::range;
use crate::git::{Entry, Git};
use crate::sys::files;
use crate::sys::text::shell_word;

pub struct Carried {
    paths: Vec<TreePath>,
    /// Whether the file system treats `Repro.sh` and `repro.sh` as the same file.
    ignores_case: bool,
    files: Vec<(TreePath, Option<Entry>)>,
    /// The files that were read from disk, and so have been through git's filters already.
    pub verbatim: Vec<(TreePath, BlobId)>,
    /// A tree that holds only the carried files. Its id changes whenever one of them does.
    pub tree: Option<TreeId>,
}

impl Carried {
    pub fn read(git: &Git, carried: &[Carry]) -> Result<Self> {
        let mut files = Vec::new();
        let mut verbatim: Vec<(TreePath, BlobId)> = Vec::new();
        for carry @ Carry { revision, path } in carried {
            let found = match revision {
                _ if path.is_root() => Vec::new(),
                Some(revision) => Vec::from_iter(git.entries_at(
                    &range::resolve(git, revision)?.tree(),
                    std::slice::from_ref(path),
                )?),
                None => todays(git, path)?,
            };
            ensure!(!found.is_empty(), nothing_to_carry(carry));
            // If a file is carried twice, the later copy is used.
            verbatim.retain(|(earlier, _)| !earlier.starts_with(path));
            if revision.is_none() && !git.bare {
                verbatim.extend(
                    found
                        .iter()
                        .filter_map(|(path, entry)| Some((path.clone(), entry.file()?.id.clone()))),
                );
            }
            files.extend(found.into_iter().map(|(path, entry)| (path, Some(entry))));
        }
        let tree = if files.is_empty() {
            None
        } else {
            Some(git.edit_tree(&git.empty_tree()?, &files)?)
        };
        Ok(Self {
            paths: carried.iter().map(|carry| carry.path.clone()).collect(),
            ignores_case: tree.is_some() && git.ignores_case()?,
            files,
            verbatim,
            tree,
        })
    }

    /// Puts the carried files into `tree`. A carried directory replaces the whole directory of that
    /// name, so none of the commit's own files remain in it.
    pub fn lay(&self, git: &Git, tree: TreeId) -> Result<TreeId> {
        if self.paths.is_empty() {
            return Ok(tree);
        }
        let replaced = if self.ignores_case {
            let folded = |path: &TreePath| TreePath::new(path.as_bytes().to_lowercase());
            let carried = PathSet::from_iter(self.paths.iter().map(folded));
            let mut all = git.entries(&tree)?;
            all.retain(|path, _| carried.covers(&folded(path)));
            all
        } else {
            git.entries_at(&tree, &self.paths)?
        };
        let removals = replaced.into_keys().map(|path| (path, None));
        git.edit_tree(
            &tree,
            &removals
                .chain(self.files.iter().cloned())
                .collect::<Vec<_>>(),
        )
    }
}

/// Reads the current files at or below `path` from the working tree, or from HEAD in a bare
/// repository. Ignored files are included only if the path holds no other files.
fn todays(git: &Git, path: &TreePath) -> Result<Vec<(TreePath, Entry)>> {
    let committed = git
        .resolve("HEAD")?
        .map(|head| git.entries_at(&head.tree(), std::slice::from_ref(path)));
    let mut committed: Vec<_> = committed.transpose()?.into_iter().flatten().collect();
    if git.bare {
        return Ok(committed);
    }
    let mut found = git.files_at(path)?;
    if found.is_empty() {
        found.extend(
            files::below(&path.under(&git.root))
                .filter_map(|file| TreePath::within(&git.root, &file)),
        );
    }
    found.retain(|file| {
        files::is_present(&git.root, file) && !files::is_dir(&file.under(&git.root))
    });
    committed.retain(|(_, entry)| entry.is_submodule());
    Ok([committed, git.store_files(found)?].concat())
}

fn nothing_to_carry(Carry { revision, path }: &Carry) -> Diagnostic {
    let message = format!("--carry finds nothing to carry at ./{path}");
    match revision {
        Some(revision) => ErrorCode::Usage.because(
            format!("{message} in {revision}"),
            format!("`git ls-tree -r {}` lists its files", shell_word(revision)),
        ),
        None => ErrorCode::Usage.because(
            message,
            "name a file or directory that is in the working tree now, below its root, or \
             another commit's as REV:PATH",
        ),
    }
}
