//! Moves a working tree from one commit to the next without losing a file.
//!
//! At every moment, a tracked file on disk is either the user's untouched original or a copy from
//! the last recorded position. So a restore can begin wherever a crash left off.
//!
//! Another program may save a file at any moment. So git writes only where no file is, and a file
//! is moved out of its place before it is checked and deleted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::backups::{Backups, Unprotected};
use super::ignore_rules;
use super::initial::{InitialState, Owner, TreeStatus};
use super::kept::{Kept, Shelf};
use super::originals::Originals;
use crate::core::{BlobId, CommitId, Position, TreePath, Warning};
use crate::ecosystem::bytecode::is_python;
use crate::git::{self, Change, Entry, Git, Tracked};
use crate::sys::files::{self, Survives};
use crate::sys::moves;
use crate::sys::process::INSTANCE;
use crate::sys::stamp::Stamp;

pub(super) const INITIAL_STATE_FILE: &str = "home.json";

/// One position on a line. It exists from the first move until the way back begins.
pub(super) const MOVES_FILE: &str = "moves";

/// Git could not produce a commit's files. That says nothing about other commits.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub struct CheckoutFailed(pub anyhow::Error);

pub struct Checkout {
    pub(super) git: Git,
    /// Where this tree's state is recorded for the guard.
    pub(super) store: PathBuf,
    pub(super) kept: Kept,
    pub(super) initial: InitialState,
    pub(super) originals: Originals,
    pub(super) at: Position,
    /// The index as the driver last left it.
    pub(super) index: Option<Stamp>,
    /// Paths whose file is no longer the one that the user had there.
    replaced: BTreeSet<TreePath>,
    /// Ignored files of the user's that wait among the originals while a commit needs their place.
    aside: BTreeSet<TreePath>,
    /// The submodule commits that the current position asks for.
    pub(super) gitlinks: BTreeMap<TreePath, CommitId>,
    pub(super) submodules: BTreeMap<TreePath, Checkout>,
    /// Submodules of the user's that wait among the originals.
    pub(super) parked: BTreeSet<TreePath>,
    /// Whether the last move changed a Python source.
    pub(super) changed_python: bool,
    /// Files that no filter may change.
    pub verbatim: Vec<(TreePath, BlobId)>,
    /// When git last wrote or removed each path, after the first checkout of a new tree.
    written: BTreeMap<TreePath, Instant>,
    /// Whether each checkout is first made in a temporary directory. That shows which files a sparse
    /// checkout leaves out, and fetches those of a partial clone all at once.
    needs_rehearsal: bool,
    /// The ignored files for which the backups fall short.
    pub unprotected: Unprotected,
}

impl Checkout {
    pub(super) fn new(initial: InitialState, store: &Path, kept: Kept, at: Position) -> Self {
        Self {
            git: initial.git.clone(),
            store: store.to_owned(),
            originals: Originals::new(store, &initial.git.root),
            kept,
            initial,
            at,
            index: None,
            replaced: BTreeSet::new(),
            aside: BTreeSet::new(),
            gitlinks: BTreeMap::new(),
            submodules: BTreeMap::new(),
            parked: BTreeSet::new(),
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
        let mut this = Self::new(initial, store, kept, empty.clone());
        std::fs::create_dir_all(store)?;
        files::write_json(
            &store.join(INITIAL_STATE_FILE),
            &this.initial,
            Survives::Readers,
        )?;
        this.record(empty)?;
        this.index = Stamp::of(&this.git.index_file());
        Ok(this)
    }

    /// Records the user's tree in `store`, then takes it over with a detached HEAD.
    pub fn occupy(status: TreeStatus, store: &Path, kept: Kept) -> Result<Self> {
        let TreeStatus {
            initial, tracked, ..
        } = status;
        let start = Position::plain(&initial.head.commit);
        let mut this = Self::new(initial, store, kept, start.clone());
        let git = this.git.clone();
        files::create_private_dir(store)?;
        git.save_index(store, !this.initial.unsettled.0.is_empty())?;
        files::write_json(
            &store.join(INITIAL_STATE_FILE),
            &this.initial,
            Survives::PowerLoss,
        )?;

        let lists = tracked.iter().map(|file| file.path.clone()).filter(|path| {
            path.as_bytes().rsplit(|&byte| byte == b'/').next() == Some(b".gitignore")
        });
        ignore_rules::pin_rules(&git, lists)?;
        let InitialState {
            ignored, outputs, ..
        } = &this.initial;
        let (is_partial, unprotected) = git::both(
            || git.is_partial(),
            || Backups::make(&git.root, ignored, outputs, store),
        );
        this.unprotected = unprotected?;
        this.needs_rehearsal = is_partial? || git.is_sparse()?;

        for path in this.initial.unsettled.0.clone() {
            if !files::is_dir(&path.under(&git.root)) {
                this.vacate(&path, None)?;
            }
        }
        this.record(start.clone())?;
        git.detach(&start.commit, None)?;
        let gitlink = |file: &Tracked| Some((file.path.clone(), file.entry.submodule()?.clone()));
        this.gitlinks = tracked.iter().filter_map(gitlink).collect();
        let unwatched = tracked
            .into_iter()
            .filter(|file| file.unwatched)
            .map(|file| file.path);
        let unwatched: Vec<_> = unwatched
            .filter(|path| this.replaced.contains(path) || files::is_present(&git.root, path))
            .collect();
        if !unwatched.is_empty() {
            git.watch(&unwatched)?;
        }
        if !this.initial.unsettled.0.is_empty() {
            git.reset_index(&start.tree)?;
        }
        this.index = Stamp::of(&git.index_file());
        Ok(this)
    }

    pub fn git(&self) -> &Git {
        &self.git
    }

    pub fn root(&self) -> &Path {
        &self.git.root
    }

    /// Whether only the commands write in this tree, so that nothing in it need be kept.
    fn is_temporary(&self) -> bool {
        self.kept.run_dir.is_none()
    }

    pub(super) fn shelf(&self) -> Shelf {
        self.kept.shelf(&self.at.commit)
    }

    pub(super) fn record(&mut self, position: Position) -> Result<()> {
        let survives = if self.initial.owner == Owner::Users {
            Survives::PowerLoss
        } else {
            Survives::Readers
        };
        files::append_json(&self.store.join(MOVES_FILE), &position, survives)?;
        self.at = position;
        Ok(())
    }

    /// Makes the tracked files those of `target`.
    pub fn put(&mut self, target: &Position) -> Result<()> {
        let git = self.git.clone();
        let changes = git
            .changes(&self.at.tree, &target.tree)
            .map_err(CheckoutFailed)?;
        let stamps: Vec<_> = changes
            .iter()
            .map(|change| Stamp::of(&change.path.under(&git.root)))
            .collect();
        let missing = self.sweep(&Default::default(), self.between_probes())?;
        let left_out = match self.needs_rehearsal {
            true => git
                .outside_sparse_checkout(&changes)
                .map_err(CheckoutFailed)?,
            false => Vec::new(),
        };
        // Here git refuses a name such as `git~1`, while no file has moved yet.
        git.reset_index(&target.tree).map_err(CheckoutFailed)?;
        git.skip_in_worktree(&left_out)?;
        self.index = Stamp::of(&git.index_file());

        let is_new_tree = self.initial.owner == Owner::Borrowed && self.replaced.is_empty();
        self.retire_submodules(&changes)?;
        self.make_room(&changes, stamps)?;
        self.changed_python = changes.iter().any(|change| is_python(&change.path));
        let previous = self.at.commit.clone();
        self.record(target.clone())?;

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
        moved.or_else(|_| self.reclaim_head())?;
        self.remove_emptied_directories(&changes);
        written?;
        if !is_new_tree {
            self.note_written(changes.into_iter().map(|change| change.path).chain(missing));
        }
        self.recall_aside()?;
        self.follow_submodules()
    }

    /// Writes tracked files again that a sweep has moved away.
    pub(super) fn replace_missing(&mut self, missing: Vec<TreePath>) -> Result<()> {
        self.write_files(missing.clone())?;
        self.note_written(missing);
        Ok(())
    }

    /// Writes these missing files from the index.
    fn write_files(&mut self, paths: Vec<TreePath>) -> Result<()> {
        let mut verbatim = self.verbatim.clone();
        verbatim.retain(|(path, _)| paths.contains(path));
        let written = match self.is_temporary() {
            true => self.git.force_checkout(&self.at.tree),
            false => self.write_around_saves(paths),
        };
        self.index = Stamp::of(&self.git.index_file());
        written.map_err(CheckoutFailed)?;
        self.git.undo_filters(&verbatim)
    }

    /// Keeps whatever has taken the place of one of these files, and tries again.
    fn write_around_saves(&mut self, mut paths: Vec<TreePath>) -> Result<()> {
        let git = self.git.clone();
        let mut shelf = self.shelf();
        for _ in 0..100 {
            let Err(error) = git.check_out_files(&paths) else {
                return Ok(());
            };
            git.refresh_index()?;
            let unwritten = BTreeSet::from_iter(self.really_edited(git.edited()?));
            // On a disk that ignores case, two names in one commit may share a place.
            let is_shared = |path: &TreePath| {
                files::is_present(&git.root, path) && files::as_spelled(&git.root, path) != *path
            };
            paths.retain(|path| unwritten.contains(path) && !is_shared(path));
            let obstacles: Vec<_> = paths
                .iter()
                .filter_map(|path| files::obstacle(&git.root, path))
                .collect();
            if obstacles.is_empty() && !paths.is_empty() {
                return Err(error);
            }
            obstacles
                .iter()
                .try_for_each(|path| self.evict(path, &mut shelf))?;
        }
        git.check_out_files(&paths)
    }

    fn remove_emptied_directories(&self, changes: &[Change]) {
        for change in changes.iter().filter(|change| change.new.is_none()) {
            let place = change.path.under(self.root());
            if change.old.as_ref().is_some_and(Entry::is_submodule) {
                let _ = std::fs::remove_dir(&place);
            }
            if files::is_vacant(self.root(), &change.path) {
                files::prune_above(&place, |dir| self.must_stay(dir));
            }
        }
    }

    fn note_written(&mut self, paths: impl IntoIterator<Item = TreePath>) {
        let now = Instant::now();
        self.written
            .extend(paths.into_iter().map(|path| (path, now)));
    }

    /// The tracked paths that git has written or removed in the last `period`.
    pub fn written_within(&self, period: Duration) -> Vec<PathBuf> {
        let own = self
            .written
            .iter()
            .filter(|(_, time)| time.elapsed() < period);
        let inner = self
            .submodules
            .values()
            .flat_map(|submodule| submodule.written_within(period));
        own.map(|(path, _)| path.under(self.root()))
            .chain(inner)
            .collect()
    }

    /// Points HEAD at the recorded commit from wherever it is. A commit that someone made there
    /// gets a ref.
    pub(super) fn reclaim_head(&self) -> Result<()> {
        let detached = self.git.head()?.filter(|head| head.branch.is_none());
        if detached
            .as_ref()
            .is_some_and(|head| head.commit == self.at.commit)
        {
            return Ok(());
        }
        if let Some(head) = detached.filter(|head| !self.has_visited(&head.commit)) {
            self.keep_if_unreferenced(&head.commit)?;
        }
        self.git.detach(&self.at.commit, None)
    }

    pub(super) fn keep_if_unreferenced(&self, commit: &CommitId) -> Result<()> {
        let name = self.git.keep_if_unreferenced(commit)?;
        name.into_iter()
            .for_each(|name| self.kept.warnings.push(Warning::CommitKept { name }));
        Ok(())
    }

    /// `stamps` are those of the changed paths from before the last sweep.
    fn make_room(&mut self, changes: &[Change], stamps: Vec<Option<Stamp>>) -> Result<()> {
        for (change, stamp) in changes.iter().zip(stamps) {
            if change.old.as_ref().is_some_and(|old| !old.is_submodule()) {
                self.vacate(&change.path, stamp)?;
            }
        }
        let mut shelf = self.shelf();
        for change in changes {
            let Some(new) = &change.new else { continue };
            if let Some(commit) = new.submodule()
                && self
                    .gitlinks
                    .insert(change.path.clone(), commit.clone())
                    .is_some()
            {
                continue;
            }
            self.replaced.insert(change.path.clone());
            self.clear_bytecode(&change.path)?;
            if let Some(obstacle) = files::obstacle(self.root(), &change.path) {
                self.evict(&files::as_spelled(self.root(), &obstacle), &mut shelf)?;
            }
        }
        Ok(())
    }

    /// Clears the place of a tracked file.
    fn vacate(&mut self, path: &TreePath, stamp: Option<Stamp>) -> Result<()> {
        let is_original = self.replaced.insert(path.clone());
        self.clear_bytecode(path)?;
        if is_original && files::is_present(self.root(), path) {
            self.originals.take(path)
        } else {
            self.remove_tracked(path, stamp)
        }
    }

    /// Deletes a tracked file that had this `stamp` before the last sweep found it unchanged. If it
    /// was saved since, it is kept.
    pub(super) fn remove_tracked(&self, path: &TreePath, stamp: Option<Stamp>) -> Result<()> {
        let place = path.under(self.root());
        if !files::is_present(self.root(), path) {
            return Ok(());
        } else if files::is_dir(&place) || self.is_temporary() {
            return self.shelf().take(&place, path);
        }
        // No save can reach the file under this name. After a crash it is kept as an untracked file.
        let moved = place.with_file_name(format!(".{}old", files::temporary_prefix(&INSTANCE)));
        match moves::file(&place, &moved) {
            Err(_) if !files::exists(&place) => return Ok(()),
            other => other?,
        }
        let is_committed = || {
            let same = self
                .git
                .exact_copies(&self.at.tree, std::slice::from_ref(path), |_| moved.clone());
            same.is_ok_and(|same| same.covers(path))
        };
        if Stamp::of(&moved) == stamp || is_committed() {
            files::remove(&moved)
        } else {
            self.shelf().take(&moved, path)
        }
    }

    /// Clears away something untracked whose place a commit needs.
    fn evict(&mut self, path: &TreePath, shelf: &mut Shelf) -> Result<()> {
        let root = self.root().to_owned();
        let place = path.under(self.root());
        let inside: Vec<_> = files::below(&place)
            .filter_map(|file| TreePath::within(&root, &file))
            .collect();
        let is_users = inside.iter().any(|file| self.initial.ignored.covers(file));
        if is_users && self.originals.stored.has_room_for(path) {
            self.aside.insert(path.clone());
            return self.originals.take(path);
        } else if is_users && files::is_dir(&place) {
            inside.iter().try_for_each(|file| self.evict(file, shelf))?;
        }
        shelf.take(&place, path)
    }

    /// The tests may need the user's ignored files, so each returns as soon as its place is free.
    fn recall_aside(&mut self) -> Result<()> {
        for path in self.aside.clone() {
            if files::is_vacant(self.root(), &path) {
                self.touch_originals(&path);
                self.originals.give_back(&path, &mut self.shelf())?;
                self.aside.remove(&path);
            }
        }
        Ok(())
    }

    /// Dates the originals at and below `dir` now. Otherwise `make` would keep what it has built
    /// from the files that stood in their place.
    pub(super) fn touch_originals(&self, dir: &TreePath) {
        let stored = &self.originals.stored;
        for path in stored.paths().iter().filter(|path| path.starts_with(dir)) {
            let ignored = Some(path).filter(|path| self.initial.ignored.covers(path));
            Backups::touch(&self.store, &stored.place_of(path), ignored);
        }
    }
}
