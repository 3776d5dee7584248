//! Moves a working tree from one commit to the next without losing a file.
//!
//! At every moment, a tracked file on disk is either the user's untouched original or a copy from
//! the last recorded position. So a restore can begin wherever a crash left off.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::backups::{Backups, Unprotected};
use super::displaced::Displaced;
use super::guarded::{GuardedTree, INITIAL_STATE_FILE};
use super::initial::{InitialState, Owner, TreeStatus};
use super::kept::Kept;
use super::leftovers::{BuildOutput, Untracked, sweep};
use super::submodules::Submodules;
use super::{ignore_rules, tracked};
use crate::core::{BlobId, Position, TreePath};
use crate::ecosystem::bytecode::is_python;
use crate::git::{self, Change, Entry, Git};
use crate::sys::files::{self, Survives};
use crate::sys::stamp::Stamp;

/// Git could not produce a commit's files. That says nothing about other commits.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub struct CheckoutFailed(pub anyhow::Error);

pub struct Checkout {
    pub(super) tree: GuardedTree,
    displaced: Displaced,
    pub(super) submodules: Submodules,
    /// Whether the last checkout changed a Python source file.
    pub(super) changed_python: bool,
    /// Files that must be written byte for byte, without git's filters.
    pub verbatim: Vec<(TreePath, BlobId)>,
    /// When git last wrote or removed each path. The first checkout of a new tree is not recorded.
    written: BTreeMap<TreePath, Instant>,
    /// Whether each checkout is first made in a temporary directory. That shows which files a
    /// sparse checkout leaves out, and fetches those of a partial clone all at once.
    needs_rehearsal: bool,
    /// The ignored files that the backups do not fully protect.
    pub unprotected: Unprotected,
}

impl Checkout {
    fn new(tree: GuardedTree) -> Self {
        Self {
            tree,
            displaced: Displaced::default(),
            submodules: Submodules::default(),
            changed_python: false,
            verbatim: Vec::new(),
            written: BTreeMap::new(),
            needs_rehearsal: false,
            unprotected: Unprotected::default(),
        }
    }

    /// Takes over a tree that the driver has just made.
    pub fn borrow(initial: InitialState, store: &Path, kept: Kept) -> Result<Self> {
        let empty = Position {
            commit: initial.head.commit.clone(),
            tree: initial.git.empty_tree()?,
        };
        let mut this = Self::new(GuardedTree::new(initial, store, kept, empty.clone()));
        std::fs::create_dir_all(store)?;
        files::write_json(
            &store.join(INITIAL_STATE_FILE),
            &this.tree.initial,
            Survives::Readers,
        )?;
        this.tree.record(empty)?;
        this.tree.index = Stamp::of(&this.tree.git.index_file());
        Ok(this)
    }

    /// Records the user's tree in `store`, then takes it over with a detached HEAD.
    pub fn occupy(status: TreeStatus, store: &Path, kept: Kept) -> Result<Self> {
        let TreeStatus {
            initial, tracked, ..
        } = status;
        let start = Position::plain(&initial.head.commit);
        let mut this = Self::new(GuardedTree::new(initial, store, kept, start.clone()));
        let git = this.tree.git.clone();
        files::create_private_dir(store)?;
        git.save_index(store, !this.tree.initial.dirty_at_start.0.is_empty())?;
        files::write_json(
            &store.join(INITIAL_STATE_FILE),
            &this.tree.initial,
            Survives::PowerLoss,
        )?;

        let lists = tracked.iter().map(|file| file.path.clone()).filter(|path| {
            path.as_bytes().rsplit(|&byte| byte == b'/').next() == Some(b".gitignore")
        });
        ignore_rules::pin_rules(&git, lists)?;
        let InitialState {
            ignored, outputs, ..
        } = &this.tree.initial;
        let (is_partial, unprotected) = git::both(
            || git.is_partial(),
            || Backups::make(&git.root, ignored, outputs, store),
        );
        this.unprotected = unprotected?;
        this.needs_rehearsal = is_partial? || git.is_sparse()?;

        for path in this.tree.initial.dirty_at_start.0.clone() {
            if !files::is_dir(&path.under(&git.root)) {
                this.displaced.vacate(&this.tree, &path)?;
            }
        }
        this.tree.record(start.clone())?;
        git.detach(&start.commit, None)?;
        for file in &tracked {
            if let Some(commit) = file.entry.submodule() {
                this.submodules.want(&file.path, commit);
            }
        }
        let unwatched = tracked
            .into_iter()
            .filter(|file| file.unwatched)
            .map(|file| file.path);
        let unwatched: Vec<_> = unwatched
            .filter(|path| {
                this.displaced.replaced.contains(path) || files::is_present(&git.root, path)
            })
            .collect();
        if !unwatched.is_empty() {
            git.watch(&unwatched)?;
        }
        if !this.tree.initial.dirty_at_start.0.is_empty() {
            git.reset_index(&start.tree)?;
        }
        this.tree.index = Stamp::of(&git.index_file());
        Ok(this)
    }

    pub fn git(&self) -> &Git {
        &self.tree.git
    }

    pub fn root(&self) -> &Path {
        self.tree.root()
    }

    /// Makes the tracked files those of `target`.
    pub fn put(&mut self, target: &Position) -> Result<()> {
        let git = self.tree.git.clone();
        let from = self.tree.at.tree.clone();
        let untracked = self.tree.initial.between_probes();
        let (changes, missing) = git::both(
            || git.changes(&from, &target.tree),
            || {
                sweep(
                    &mut self.tree,
                    &self.submodules,
                    &Default::default(),
                    untracked,
                )
            },
        );
        let missing = missing?;
        let changes = changes.map_err(CheckoutFailed)?;
        self.displaced.note_touched(&self.tree, &changes)?;
        let left_out = match self.needs_rehearsal {
            true => git
                .outside_sparse_checkout(&changes)
                .map_err(CheckoutFailed)?,
            false => Vec::new(),
        };
        if !changes.is_empty() {
            // Update the index first, so that git rejects a name such as `git~1` before any file
            // has moved.
            git.reset_index(&target.tree).map_err(CheckoutFailed)?;
        }
        git.skip_in_worktree(&left_out)?;
        self.tree.index = Stamp::of(&git.index_file());

        let is_new_tree =
            self.tree.initial.owner == Owner::Borrowed && self.displaced.replaced.is_empty();
        self.submodules.retire(&self.tree, &changes)?;
        self.displaced
            .make_room(&self.tree, &mut self.submodules, &changes)?;
        self.changed_python = changes.iter().any(|change| is_python(&change.path));
        let previous = self.tree.at.commit.clone();
        self.tree.record(target.clone())?;

        let mut wanted = BTreeSet::from_iter(missing.iter().cloned());
        for Change { path, new, .. } in &changes {
            match new {
                Some(Entry::Submodule(_)) if !files::is_vacant(&git.root, path) => {
                    wanted.remove(path)
                }
                Some(_) => wanted.insert(path.clone()),
                None => wanted.remove(path),
            };
        }
        for path in &left_out {
            wanted.remove(path);
        }
        let commit = &target.commit;
        let (moved, written) = git::both(
            || git.detach(commit, Some(&previous)),
            || self.write_files(Vec::from_iter(wanted)),
        );
        moved.or_else(|_| self.tree.reclaim_head())?;
        tracked::remove_emptied_directories(&self.tree, &changes);
        written?;
        if !is_new_tree {
            self.note_written(changes.into_iter().map(|change| change.path).chain(missing));
        }
        self.displaced.recall_aside(&self.tree)?;
        self.submodules.follow(&self.tree)
    }

    /// Undoes the edits that a round of the test made, and keeps those that the build made.
    pub fn tidy(&mut self, built: &BuildOutput, untracked: Untracked) -> Result<()> {
        let missing = sweep(&mut self.tree, &self.submodules, built, untracked)?;
        if !missing.is_empty() {
            self.write_files(missing.clone())?;
            self.note_written(missing);
        }
        self.submodules
            .iter_mut()
            .try_for_each(|submodule| submodule.tidy(built, untracked))
    }

    /// Writes the missing files at `paths` from the index.
    fn write_files(&mut self, paths: Vec<TreePath>) -> Result<()> {
        let mut verbatim = self.verbatim.clone();
        verbatim.retain(|(path, _)| paths.contains(path));
        tracked::write(&mut self.tree, &mut self.displaced, &paths, &verbatim)
    }

    fn note_written(&mut self, paths: impl IntoIterator<Item = TreePath>) {
        let now = Instant::now();
        self.written
            .extend(paths.into_iter().map(|path| (path, now)));
    }

    /// Lists the tracked paths that git has written or removed in the last `period`.
    pub fn written_within(&self, period: Duration) -> Vec<PathBuf> {
        let own = self
            .written
            .iter()
            .filter(|(_, time)| time.elapsed() < period);
        let inner = self
            .submodules
            .iter()
            .flat_map(|submodule| submodule.written_within(period));
        own.map(|(path, _)| path.under(self.tree.root()))
            .chain(inner)
            .collect()
    }
}
