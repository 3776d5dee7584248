//! The user's picks, patches and replacements.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;
use bstr::ByteSlice;
use serde_json::{Value, json};

use super::patch::Patch;
use super::{Laid, pick};
use crate::core::{CommitId, Edit, ErrorCode, FixupSpec, Pick, TreeId, TreePath};
use crate::git::range;
use crate::git::{Entry, Favour, File, Git};

#[derive(Hash)]
enum Kind {
    Pick(Pick),
    Patch(Patch),
    Replace {
        path: TreePath,
        old: String,
        new: String,
    },
}

pub struct Fixup {
    /// The name is unique within a run.
    pub name: String,
    kind: Kind,
    /// The commits that require this fixup. If this is `None`, the fixup is used on every commit
    /// where it applies cleanly.
    pub when: Option<BTreeSet<CommitId>>,
}

pub fn read_all(git: &Git, specs: &[FixupSpec]) -> Result<Vec<Fixup>> {
    let mut fixups: Vec<Fixup> = Vec::new();
    for spec in specs {
        let mut fixup = Fixup::read(git, spec.clone())?;
        if fixups.iter().any(|earlier| earlier.name == fixup.name) {
            fixup.name += &format!(" #{}", fixups.len() + 1);
        }
        fixups.push(fixup);
    }
    Ok(fixups)
}

impl Fixup {
    fn read(git: &Git, FixupSpec { edit, when }: FixupSpec) -> Result<Self> {
        let (name, kind) = match edit {
            Edit::Pick(revision) => {
                let commit = git.describe(&range::resolve(git, &revision)?)?;
                let base = commit
                    .parents
                    .first()
                    .map(CommitId::tree)
                    .map_or_else(|| git.empty_tree(), Ok)?;
                (
                    format!("pick {}", commit.sha.short()),
                    Kind::Pick(Pick {
                        commit: commit.sha,
                        base,
                    }),
                )
            }
            Edit::Patch(file) => (
                format!("patch {}", file.file_name().unwrap_or_default().display()),
                Kind::Patch(Patch::read(git, &file)?),
            ),
            Edit::Replace(replace) if replace.old.is_empty() => {
                let message = format!(
                    "the replacement in {} has an empty `old`",
                    replace.path.display()
                );
                return Err(ErrorCode::BadFixup
                    .because(message, "give `old` the text to look for")
                    .into());
            }
            Edit::Replace(replace) => {
                let path = TreePath::from_relative(&replace.path);
                (
                    format!("replace in {path}"),
                    Kind::Replace {
                        path,
                        old: replace.old,
                        new: replace.new,
                    },
                )
            }
        };
        let when = when
            .map(|revisions| range::expand(git, &revisions))
            .transpose()?;
        Ok(Self {
            name,
            kind,
            when: when.map(BTreeSet::from_iter),
        })
    }

    /// `DefaultHasher` may give another hash in another release. That is safe: a resumed run then
    /// only retests its untestable commits or, in a noisy search, starts over.
    pub fn fingerprint(&self) -> Value {
        let mut hasher = DefaultHasher::new();
        (&self.kind, &self.when).hash(&mut hasher);
        json!(format!("{:x}", hasher.finish()))
    }

    pub fn is_meant_for(&self, commit: &CommitId) -> bool {
        self.when
            .as_ref()
            .is_none_or(|commits| commits.contains(commit))
    }

    /// Applies the fixup to `tree`, which is the tree of `commit` with any earlier layers applied.
    pub fn lay(&self, git: &Git, commit: &CommitId, tree: &TreeId) -> Result<Laid> {
        match &self.kind {
            Kind::Pick(pick) => pick::lay(git, pick, commit, tree, Favour::Neither),
            Kind::Patch(patch) => patch.lay(git, tree),
            Kind::Replace { path, old, new } => replace(git, tree, path, old, new),
        }
    }
}

fn replace(git: &Git, tree: &TreeId, path: &TreePath, old: &str, new: &str) -> Result<Laid> {
    let Some(Entry::File(file)) = git
        .entries_at(tree, std::slice::from_ref(path))?
        .remove(path)
    else {
        return Ok(Laid::Conflict);
    };
    let text = git.read_blob(&file.id)?;
    // If `new` contains `old`, each occurrence of `new` counts as already replaced. For example,
    // replacing `cc` with `gcc` must not turn `gcc` into `ggcc`.
    let pieces: Vec<_> = if new.contains(old) {
        text.split_str(new).collect()
    } else {
        vec![&text[..]]
    };
    let replaced = bstr::join(new, pieces.iter().map(|piece| piece.replace(old, new)));
    if replaced == text {
        return Ok(if text.contains_str(new) {
            Laid::AlreadyThere
        } else {
            Laid::Conflict
        });
    }
    let entry = Entry::File(File {
        id: git.write_blob(replaced)?,
        ..file
    });
    git.edit_tree(tree, &[(path.clone(), Some(entry))])
        .map(Laid::Changed)
}
