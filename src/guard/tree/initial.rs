//! A user's working tree as it was before the run.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::leftovers::Untracked;
use super::modes::DirectoryModes;
use crate::core::{CommitId, PathSet, TreePath, any_path};
use crate::git::{self, Git, Head, Tracked};
use crate::sys::files;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Owner {
    Users,
    /// The driver made the tree, and removes it at the end.
    Borrowed,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct InitialState {
    pub git: Git,
    /// The path of a submodule within its parent. For the outermost tree this is the root.
    pub place: TreePath,
    #[serde(rename = "tenure")]
    pub owner: Owner,
    /// For a borrowed tree, the user's repository whose submodules can be cloned.
    pub lender: Option<Git>,
    pub head: Head,
    /// Whether the user had a `git bisect` of their own open.
    #[serde(default)]
    pub was_bisecting: bool,
    /// Whether untracked and ignored files are all removed between probes.
    pub pristine: bool,
    /// The paths that were ignored at the start. They count as the user's files, even on an old
    /// commit that does not ignore them.
    pub ignored: PathSet,
    /// The directories that hold no tracked file, including empty ones.
    pub directories: PathSet,
    #[serde(default)]
    pub modes: DirectoryModes,
    /// The paths that differed from HEAD at the start, and so may differ again at the end.
    #[serde(rename = "unsettled")]
    pub dirty_at_start: PathSet,
    /// The files that the driver itself writes. They never count as being in the way, and are never
    /// moved to the `kept` directory.
    pub outputs: PathSet,
    /// The submodules that the user has checked out. `dormant` lists the others.
    pub submodules: PathSet,
    pub dormant: PathSet,
    /// The directory from which the user started the driver.
    #[serde(rename = "standing_in", with = "any_path")]
    pub start_dir: PathBuf,
}

impl InitialState {
    /// Returns the state of a tree that the driver has made, with HEAD at `commit` and no files
    /// yet.
    pub fn borrowed(git: Git, commit: &CommitId, lender: Option<Git>) -> Result<Self> {
        let with_submodules = lender
            .as_ref()
            .filter(|lender| !lender.bare && lender.root.join(".gitmodules").exists());
        let dormant = with_submodules.map(|lender| {
            lender
                .tracked()
                .map(|tracked| submodules(lender, &tracked).1)
        });
        Ok(Self {
            git,
            was_bisecting: false,
            pristine: false,
            place: TreePath::default(),
            owner: Owner::Borrowed,
            lender,
            head: Head {
                commit: commit.clone(),
                branch: None,
            },
            ignored: PathSet::default(),
            directories: PathSet::default(),
            modes: DirectoryModes::default(),
            dirty_at_start: PathSet::default(),
            outputs: PathSet::default(),
            submodules: PathSet::default(),
            dormant: dormant.transpose()?.unwrap_or_default(),
            start_dir: PathBuf::new(),
        })
    }

    /// Whether a sweep has to leave `path` alone.
    pub(super) fn is_exempt(&self, path: &TreePath) -> bool {
        self.outputs.covers(path) || self.ignored.covers(path)
    }

    /// Whether `dir` has to exist even when it is empty.
    pub(super) fn must_stay(&self, dir: &Path) -> bool {
        self.start_dir.starts_with(dir)
            || TreePath::within(&self.git.root, dir)
                .is_none_or(|dir| dir.is_root() || self.directories.covers(&dir))
    }

    /// Returns what the sweep between two probes does with untracked files.
    pub(super) fn between_probes(&self) -> Untracked {
        if self.pristine {
            Untracked::Go
        } else {
            Untracked::Stay
        }
    }
}

/// Returns the submodules that are checked out, and those that are not.
fn submodules(git: &Git, tracked: &[Tracked]) -> (PathSet, PathSet) {
    let gitlinks = tracked
        .iter()
        .filter(|file| file.entry.is_submodule())
        .map(|file| file.path.clone());
    let (filled, empty) = gitlinks.partition(|path| path.under(&git.root).join(".git").exists());
    (PathSet(filled), PathSet(empty))
}

/// The state of a working tree, read without changing anything.
pub struct TreeStatus {
    pub initial: InitialState,
    pub tracked: Vec<Tracked>,
    /// The user's work in progress, whether or not `git status` shows it.
    pub dirty: Vec<TreePath>,
}

impl TreeStatus {
    pub fn of(git: &Git) -> Result<Self> {
        let (status, (head, tracked, listing)) = git::both(
            || git.status(),
            || (git.head(), git.tracked(), git.listing(false)),
        );
        let head = head?.context("HEAD has no commit yet")?;
        let (mut differing, ignored) = status?;
        let tracked = tracked?;
        let listing = listing?;
        let unwatched = tracked
            .iter()
            .filter(|file| file.unwatched && !file.entry.is_submodule());
        let unwatched: Vec<_> = unwatched
            .filter(|file| files::is_present(&git.root, &file.path))
            .collect();
        differing.extend(git.edited_among(&unwatched)?);
        let staged: PathSet = if differing.is_empty() {
            PathSet::default()
        } else {
            git.staged()?.into_iter().collect()
        };
        // Git reports a file as modified even if only its line endings disagree with the current
        // attributes.
        let untouched = git.exact_copies(&head.commit.tree(), &differing, |path| {
            path.under(&git.root)
        })?;
        let dirty = differing
            .iter()
            .filter(|path| staged.covers(path) || !untouched.covers(path))
            .cloned()
            .collect();
        let (submodules, dormant) = submodules(git, &tracked);
        let holding = tracked.iter().map(|file| file.path.parent());
        let modes = DirectoryModes::read(
            &git.root,
            holding.chain(listing.directories.iter().cloned()),
        );
        let initial = InitialState {
            git: git.clone(),
            was_bisecting: git.is_bisecting(),
            place: TreePath::default(),
            owner: Owner::Users,
            lender: None,
            submodules,
            dormant,
            pristine: false,
            head,
            ignored: ignored.into_iter().collect(),
            modes,
            directories: listing.directories.into_iter().collect(),
            dirty_at_start: differing.into_iter().collect(),
            outputs: PathSet::default(),
            start_dir: std::env::current_dir()
                .and_then(dunce::canonicalize)
                .unwrap_or_default(),
        };
        Ok(Self {
            initial,
            tracked,
            dirty,
        })
    }
}
