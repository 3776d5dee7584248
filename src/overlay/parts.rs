//! The change between two trees, cut into parts that can be applied one without another.

use std::collections::HashMap;

use anyhow::Result;
use bstr::ByteSlice;

use crate::git::{Entry, File, Git, Hunk};
use crate::model::{BlobId, TreeId, TreePath};

/// One file before and after. A renamed file has two paths.
#[derive(Clone)]
pub struct FileChange {
    pub old: Option<(TreePath, Entry)>,
    pub new: Option<(TreePath, Entry)>,
}

#[derive(Clone, PartialEq)]
enum Piece {
    Whole,
    Name,
    Mode,
    /// Of a binary file.
    Content,
    Hunk(Hunk),
}

#[derive(Clone)]
pub struct Part {
    file: usize,
    piece: Piece,
}

pub struct Parts {
    git: Git,
    base: TreeId,
    files: Vec<FileChange>,
}

impl Parts {
    pub fn between(git: &Git, base: &TreeId, changed: &TreeId) -> Result<Self> {
        let changes = git.changes(base, changed)?;
        let renames = git.renames(base, changed)?;
        let mut arrivals: HashMap<_, _> = changes
            .iter()
            .filter_map(|change| Some((&change.path, change.new.clone()?)))
            .collect();
        let mut files = Vec::new();
        for change in &changes {
            let Some(old) = change.old.clone() else {
                continue;
            };
            let path = renames.get(&change.path).unwrap_or(&change.path);
            files.push(FileChange {
                old: Some((change.path.clone(), old)),
                new: arrivals.remove(path).map(|new| (path.clone(), new)),
            });
        }
        files.extend(arrivals.into_iter().map(|(path, new)| FileChange {
            old: None,
            new: Some((path.clone(), new)),
        }));
        // Neighbours in the tree are likely to need each other.
        files.sort_by_cached_key(|file| {
            file.new
                .as_ref()
                .or(file.old.as_ref())
                .map(|(path, _)| path.clone())
        });
        Ok(Self {
            git: git.clone(),
            base: base.clone(),
            files,
        })
    }

    pub fn whole_files(&self) -> Vec<Part> {
        (0..self.files.len())
            .map(|file| Part {
                file,
                piece: Piece::Whole,
            })
            .collect()
    }

    pub fn file(&self, part: &Part) -> &FileChange {
        &self.files[part.file]
    }

    /// For each of `parts`, which are in their first order, its path and its patch.
    pub fn texts(&self, parts: &[Part]) -> Result<Vec<Vec<u8>>> {
        let mut patches: HashMap<_, Vec<_>> = HashMap::new();
        for (path, patch) in self.git.patches_by_hunk(&self.base, &self.tree(parts)?)? {
            patches.entry(path).or_default().push(patch);
        }
        let text = |part: &Part| {
            let file = self.file(part);
            match (
                &part.piece,
                file.new
                    .as_ref()
                    .or(file.old.as_ref())
                    .and_then(|(path, _)| patches.get_mut(path)),
            ) {
                (Piece::Whole, Some(hunks)) => hunks.concat(),
                (Piece::Hunk(_), Some(hunks)) if !hunks.is_empty() => hunks.remove(0),
                _ => Vec::new(),
            }
        };
        Ok(parts.iter().map(text).collect())
    }

    /// The same change in the finest parts.
    pub fn split(&self, whole_files: &[Part]) -> Result<Vec<Part>> {
        let mut parts = Vec::new();
        for part in whole_files {
            let pieces = match self.file(part) {
                FileChange {
                    old: Some((old_path, Entry::File(old))),
                    new: Some((new_path, Entry::File(new))),
                } => {
                    let hunks = self.git.hunks(&old.id, &new.id)?;
                    let others = [
                        (old_path != new_path, Piece::Name),
                        (old.is_executable != new.is_executable, Piece::Mode),
                        (old.id != new.id && hunks.is_empty(), Piece::Content),
                    ];
                    let others = others
                        .into_iter()
                        .filter(|(differs, _)| *differs)
                        .map(|(_, piece)| piece);
                    others.chain(hunks.into_iter().map(Piece::Hunk)).collect()
                }
                _ => vec![Piece::Whole],
            };
            parts.extend(pieces.into_iter().map(|piece| Part {
                file: part.file,
                piece,
            }));
        }
        Ok(parts)
    }

    /// The base with these `parts`, which are in their first order.
    pub fn tree(&self, parts: &[Part]) -> Result<TreeId> {
        let mut edits = Vec::new();
        for parts in parts.chunk_by(|a, b| a.file == b.file) {
            let file = self.file(&parts[0]);
            let has = |piece| parts.iter().any(|part| part.piece == piece);
            let result = match file {
                FileChange {
                    old: Some((old_path, Entry::File(old))),
                    new: Some((new_path, Entry::File(new))),
                } if !has(Piece::Whole) => {
                    let id = if has(Piece::Content) {
                        new.id.clone()
                    } else {
                        self.with_hunks(&old.id, &new.id, parts)?
                    };
                    let path = if has(Piece::Name) { new_path } else { old_path };
                    let is_executable = if has(Piece::Mode) {
                        new.is_executable
                    } else {
                        old.is_executable
                    };
                    Some((path.clone(), Entry::File(File { id, is_executable })))
                }
                _ => file.new.clone(),
            };
            edits.extend(file.old.iter().map(|(path, _)| (path.clone(), None)));
            edits.extend(result.map(|(path, entry)| (path, Some(entry))));
        }
        self.git.edit_tree(&self.base, &edits)
    }

    fn with_hunks(&self, old: &BlobId, new: &BlobId, parts: &[Part]) -> Result<BlobId> {
        let texts = [self.git.read_blob(old)?, self.git.read_blob(new)?];
        let [mut lines, new_lines] = texts
            .each_ref()
            .map(|text| text.lines_with_terminator().collect::<Vec<_>>());
        for part in parts.iter().rev() {
            if let Piece::Hunk(hunk) = &part.piece {
                lines.splice(
                    hunk.old.clone(),
                    new_lines[hunk.new.clone()].iter().copied(),
                );
            }
        }
        self.git.write_blob(lines.concat())
    }
}
