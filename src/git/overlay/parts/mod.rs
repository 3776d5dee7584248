//! Splits the change between two trees into parts that can be applied independently.

mod lines;
mod packages;

use std::collections::HashMap;

use anyhow::Result;
use bstr::ByteSlice;

use crate::core::{BlobId, PackageChange, TreeId, TreePath, Unit};
use crate::git::{Entry, File, Git, Hunk};
use packages::Upgrade;

/// One file before and after. A renamed file has two paths.
#[derive(Clone)]
pub struct FileChange {
    pub old: Option<(TreePath, Entry)>,
    pub new: Option<(TreePath, Entry)>,
}

impl FileChange {
    fn path(&self) -> &TreePath {
        let (path, _) = self
            .new
            .as_ref()
            .or(self.old.as_ref())
            .expect("a change has a side");
        path
    }

    /// Returns the old and the new version, if both are regular files.
    fn versions(&self) -> Option<[&File; 2]> {
        Some([self.old.as_ref()?.1.file()?, self.new.as_ref()?.1.file()?])
    }
}

#[derive(Clone, PartialEq)]
enum Piece {
    Whole,
    Name,
    Mode,
    /// The whole content of a binary file.
    Content,
    /// A hunk of the diff, including its context lines.
    Hunk(Hunk),
    Line(Hunk),
    /// The change to one package in a lock file.
    Package(String),
}

/// Pieces that are applied together or not at all. Each piece is paired with the index of its file
/// in `Parts::files`.
#[derive(Clone)]
pub struct Part(Vec<(usize, Piece)>);

pub struct Parts {
    git: Git,
    base: TreeId,
    files: Vec<FileChange>,
    upgrades: Vec<Upgrade>,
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
        // Files that are close in the tree are likely to depend on each other, so they are kept
        // next to each other.
        files.sort_by(|a, b| a.path().cmp(b.path()));
        Ok(Self {
            git: git.clone(),
            base: base.clone(),
            upgrades: Upgrade::all_in(git, &files)?,
            files,
        })
    }

    /// Returns one part for each file, except that a lock file and its manifests share a part.
    pub fn whole_files(&self) -> Vec<Part> {
        let group = |file| match self
            .upgrades
            .iter()
            .find(|upgrade| upgrade.files().any(|own| own == file))
        {
            Some(upgrade) if upgrade.lock == file => Some(upgrade.files().collect()),
            Some(_) => None,
            None => Some(vec![file]),
        };
        let groups = (0..self.files.len()).filter_map(group);
        groups
            .map(|files: Vec<_>| Part(files.into_iter().map(|file| (file, Piece::Whole)).collect()))
            .collect()
    }

    pub fn file(&self, part: &Part) -> &FileChange {
        &self.files[part.0[0].0]
    }

    fn upgrade(&self, file: usize) -> Option<&Upgrade> {
        self.upgrades.iter().find(|upgrade| upgrade.lock == file)
    }

    /// Whether `part` is the whole change to a lock file.
    pub fn is_upgrade(&self, part: &Part) -> bool {
        matches!(part.0[0], (file, Piece::Whole) if self.upgrade(file).is_some())
    }

    pub fn packages(&self, part: &Part) -> Vec<PackageChange> {
        let change = |(file, piece): &(usize, Piece)| match piece {
            Piece::Package(name) => self.upgrade(*file)?.change(name, self.files[*file].path()),
            _ => None,
        };
        part.0.iter().filter_map(change).collect()
    }

    /// Whether more than half of `parts` are changes to packages in lock files.
    pub fn are_packages(parts: &[Part]) -> bool {
        2 * parts
            .iter()
            .filter(|part| matches!(part.0[0].1, Piece::Package(_)))
            .count()
            > parts.len()
    }

    /// Splits `parts` into smaller parts of the given `unit`. A part that cannot be split is kept
    /// whole. In a lock file, `Unit::Hunks` means groups of packages, and `Unit::Lines` means
    /// single packages.
    pub fn split(&self, parts: &[Part], unit: Unit) -> Result<Vec<Part>> {
        let mut finer = Vec::new();
        for part in parts {
            let (file, piece) = &part.0[0];
            let change = &self.files[*file];
            let pieces = match (unit, piece, self.upgrade(*file)) {
                (Unit::Hunks, Piece::Whole, Some(upgrade)) => {
                    finer.extend(upgrade.parts(&self.git, &self.files)?);
                    continue;
                }
                (Unit::Lines, Piece::Package(_), _) => {
                    finer.extend(
                        part.0
                            .chunk_by(|_, (_, next)| !matches!(next, Piece::Package(_)))
                            .map(|pieces| Part(pieces.to_vec())),
                    );
                    continue;
                }
                (Unit::Hunks, Piece::Whole, None) => self.hunks(change)?,
                (Unit::Lines, Piece::Hunk(hunk), _) => lines::of(&self.git, change)?
                    .into_iter()
                    .map(|(line, _)| line)
                    .filter(|line| lines::is_within(line, hunk))
                    .map(Piece::Line)
                    .collect(),
                (Unit::Lines, Piece::Whole, _) if change.old.is_none() => {
                    lines::of(&self.git, change)?
                        .into_iter()
                        .map(|(line, _)| Piece::Line(line))
                        .collect()
                }
                _ => Vec::new(),
            };
            if pieces.is_empty() {
                finer.push(part.clone());
            }
            finer.extend(pieces.into_iter().map(|piece| Part(vec![(*file, piece)])));
        }
        Ok(finer)
    }

    fn hunks(&self, change: &FileChange) -> Result<Vec<Piece>> {
        let (Some([old, new]), Some((old_path, _))) = (change.versions(), &change.old) else {
            return Ok(Vec::new());
        };
        let hunks = self.git.hunks(&old.id, &new.id, 3)?;
        let others = [
            (old_path != change.path(), Piece::Name),
            (old.is_executable != new.is_executable, Piece::Mode),
            (old.id != new.id && hunks.is_empty(), Piece::Content),
        ];
        let others = others
            .into_iter()
            .filter(|(differs, _)| *differs)
            .map(|(_, piece)| piece);
        Ok(others.chain(hunks.into_iter().map(Piece::Hunk)).collect())
    }

    /// Returns, for each of `parts`, the text that clues are matched against.
    pub fn texts(&self, parts: &[Part]) -> Result<Vec<Vec<u8>>> {
        let mut patches: HashMap<_, Vec<_>> = HashMap::new();
        for (path, patch) in self.git.patches_by_hunk(&self.base, &self.tree(parts)?)? {
            patches.entry(path).or_default().push(patch);
        }
        let text = |part: &Part| match (&part.0[0].1, patches.get_mut(self.file(part).path())) {
            (Piece::Package(_), _) => bstr::join(
                " ",
                self.packages(part).into_iter().map(|package| package.name),
            ),
            (Piece::Whole, Some(hunks)) => hunks.concat(),
            (Piece::Hunk(_), Some(hunks)) if !hunks.is_empty() => hunks.remove(0),
            _ => Vec::new(),
        };
        Ok(parts.iter().map(text).collect())
    }

    /// Returns the base tree with `parts` applied.
    pub fn tree(&self, parts: &[Part]) -> Result<TreeId> {
        let mut all: Vec<_> = parts.iter().flat_map(|part| &part.0).collect();
        all.sort_by_key(|(file, _)| *file);
        let mut edits = Vec::new();
        for own in all.chunk_by(|a, b| a.0 == b.0) {
            let change = &self.files[own[0].0];
            let pieces: Vec<_> = own.iter().map(|(_, piece)| piece).collect();
            let result = match &change.new {
                Some((_, Entry::File(new))) if !pieces.contains(&&Piece::Whole) => {
                    Some(self.with_pieces(own[0].0, new, &pieces)?)
                }
                whole => whole.clone(),
            };
            edits.extend(change.old.iter().map(|(path, _)| (path.clone(), None)));
            edits.extend(result.map(|(path, entry)| (path, Some(entry))));
        }
        self.git.edit_tree(&self.base, &edits)
    }

    fn with_pieces(&self, file: usize, new: &File, pieces: &[&Piece]) -> Result<(TreePath, Entry)> {
        let change = &self.files[file];
        let has = |piece| pieces.contains(&&piece);
        let old = change.versions().map(|[old, _]| old);
        let id = match self.upgrade(file) {
            Some(upgrade) => self.git.write_blob(upgrade.mix(pieces)?.into())?,
            None if has(Piece::Content) => new.id.clone(),
            None => self.with_lines(old.map(|old| &old.id), &new.id, pieces)?,
        };
        let path = change
            .old
            .as_ref()
            .filter(|_| !has(Piece::Name))
            .map_or(change.path(), |(path, _)| path);
        let is_executable = old
            .filter(|_| !has(Piece::Mode))
            .unwrap_or(new)
            .is_executable;
        Ok((path.clone(), Entry::File(File { id, is_executable })))
    }

    fn with_lines(&self, old: Option<&BlobId>, new: &BlobId, pieces: &[&Piece]) -> Result<BlobId> {
        let texts = [
            old.map(|old| self.git.read_blob(old))
                .transpose()?
                .unwrap_or_default(),
            self.git.read_blob(new)?,
        ];
        let [mut lines, new_lines] = texts
            .each_ref()
            .map(|text| text.lines_with_terminator().collect::<Vec<_>>());
        let mut hunks: Vec<_> = pieces
            .iter()
            .filter_map(|piece| match piece {
                Piece::Hunk(hunk) | Piece::Line(hunk) => Some(hunk),
                _ => None,
            })
            .collect();
        hunks.sort_by_key(|hunk| (hunk.old.start, hunk.new.start, hunk.old.end));
        for hunk in hunks.into_iter().rev() {
            lines.splice(
                hunk.old.clone(),
                new_lines[hunk.new.clone()].iter().copied(),
            );
        }
        self.git.write_blob(lines.concat())
    }
}
