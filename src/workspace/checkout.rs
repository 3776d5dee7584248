//! Moves a working tree from one commit to the next without losing a file.
//!
//! At every moment, a tracked file on disk is either the user's untouched original or a copy from
//! the last recorded position. So a restore can begin wherever a crash left off.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::bytecode::is_python;
use super::ignored;
use super::initial::{InitialState, Owner, TreeStatus};
use super::kept::{Kept, Shelf};
use super::leftovers::Stamp;
use super::originals::Originals;
use crate::git::{self, Change, Files, Git, Tracked};
use crate::model::{BlobId, CommitId, Position, TreePath, Warning};
use crate::sys::files::{self, Survives};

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
        std::fs::create_dir_all(store)?;
        git.save_index(store, !this.initial.unsettled.0.is_empty())?;
        files::write_json(
            &store.join(INITIAL_STATE_FILE),
            &this.initial,
            Survives::PowerLoss,
        )?;

        let lists = tracked.iter().map(|file| file.path.clone()).filter(|path| {
            path.as_bytes().rsplit(|&byte| byte == b'/').next() == Some(b".gitignore")
        });
        ignored::pin_rules(&git, lists)?;
        ignored::copy_small_files(&this.initial, store)?;

        for path in this.initial.unsettled.0.clone() {
            if !files::is_dir(&path.under(&git.root)) {
                this.vacate(&path)?;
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

    pub fn root(&self) -> &Path {
        &self.git.root
    }

    /// Whether a commit has had a file in `dir`.
    pub(super) fn has_replaced_below(&self, dir: &TreePath) -> bool {
        let below = TreePath::new([dir.as_bytes(), b"/\0"].concat());
        self.replaced
            .range(below..)
            .next()
            .is_some_and(|path| path.starts_with(dir))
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
        let from = self.at.tree.clone();
        let (changes, swept) = git::both(
            || git.changes(&from, &target.tree),
            || self.sweep(&Default::default(), self.between_probes()),
        );
        let missing = swept?;
        let files = if missing.is_empty() {
            Files::Clean
        } else {
            Files::SomeMissing
        };
        let changes = changes.map_err(CheckoutFailed)?;
        let is_new_tree = self.initial.owner == Owner::Borrowed && self.replaced.is_empty();
        self.retire_submodules(&changes)?;
        self.make_room(&changes)?;
        self.changed_python = changes.iter().any(|change| is_python(&change.path));
        let previous = self.at.commit.clone();
        self.record(target.clone())?;

        let start_dir =
            Some(self.initial.start_dir.as_path()).filter(|dir| dir.starts_with(self.root()));
        let start_dir = start_dir.unwrap_or(self.root());
        let (written, moved) = git::both(
            || git.force_checkout(&target.tree, start_dir, files),
            || self.move_head(&previous),
        );
        moved?;
        if written.is_err() {
            // Some files were written and the index was not; let it own up to them.
            self.git.reset_index(&target.tree)?;
        }
        self.index = Stamp::of(&self.git.index_file());
        // After a failure a place may be empty that the index claims, where a file would pass for
        // an edit.
        written.map_err(CheckoutFailed)?;
        git.undo_filters(&self.verbatim)?;
        if !is_new_tree {
            self.note_written(changes.into_iter().map(|change| change.path).chain(missing));
        }
        self.recall_aside()?;
        self.follow_submodules()
    }

    /// Writes tracked files again that a sweep has moved away.
    pub(super) fn replace_missing(&mut self, missing: Vec<TreePath>) -> Result<()> {
        self.git.check_out_files(&missing)?;
        self.index = Stamp::of(&self.git.index_file());
        let mut verbatim = self.verbatim.clone();
        verbatim.retain(|(path, _)| missing.contains(path));
        self.note_written(missing);
        self.git.undo_filters(&verbatim)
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

    /// Points HEAD at the recorded commit, where it is expected to be at `previous`.
    pub(super) fn move_head(&self, previous: &CommitId) -> Result<()> {
        self.git
            .detach(&self.at.commit, Some(previous))
            .or_else(|_| self.reclaim_head())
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
        if !self.git.is_referenced(commit)? {
            // `git bisect reset` deletes every ref whose name begins with `refs/bisect`.
            let name = format!("refs/kept-by-bisect-driver/{}", commit.short());
            self.git.set_ref(&name, commit)?;
            self.kept.warnings.push(Warning::CommitKept { name });
        }
        Ok(())
    }

    fn make_room(&mut self, changes: &[Change]) -> Result<()> {
        for change in changes
            .iter()
            .filter(|change| change.old.as_ref().is_some_and(|old| !old.is_submodule()))
        {
            self.vacate(&change.path)?;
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

    /// Clears away a tracked file that the last sweep found unchanged.
    pub(super) fn vacate(&mut self, path: &TreePath) -> Result<()> {
        let is_original = self.replaced.insert(path.clone());
        self.clear_bytecode(path)?;
        if !files::is_present(self.root(), path) {
            Ok(())
        } else if is_original {
            self.originals.take(path)
        } else {
            files::remove(&path.under(self.root()))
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
        if inside.is_empty() {
            files::remove(&place)
        } else if is_users && self.originals.has_room_for(path) {
            self.aside.insert(path.clone());
            self.originals.take(path)
        } else if is_users && files::is_dir(&place) {
            inside.iter().try_for_each(|file| self.evict(file, shelf))?;
            files::remove(&place)
        } else {
            shelf.take(&place, path)
        }
    }

    /// The tests may need the user's ignored files, so each returns as soon as its place is free.
    fn recall_aside(&mut self) -> Result<()> {
        for path in self.aside.clone() {
            if files::is_vacant(self.root(), &path) {
                self.originals.give_back(&path)?;
                self.aside.remove(&path);
            }
        }
        Ok(())
    }
}
