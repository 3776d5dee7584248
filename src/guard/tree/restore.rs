//! Restores the user's tree from what is recorded on disk. Every step can be repeated after a
//! crash.

use std::collections::BTreeMap;
use std::time::SystemTime;

use anyhow::{Result, bail};

use super::backups::Backups;
use super::displaced::Displaced;
use super::guarded::{GuardedTree, INITIAL_STATE_FILE, MOVES_FILE, RETURNING_FILE};
use super::ignored_changes::IgnoredChanges;
use super::initial::{Owner, TreeStatus};
use super::leftovers::{self, Untracked};
use super::submodules::Submodules;
use super::{bytecode, ignore_rules, migration, output, tracked};
use crate::core::{PathSet, Position, TreePath, Warning};
use crate::git;
use crate::sys::files;
use crate::sys::stamp::{self, Stamp};
use crate::sys::text;

/// Restores `tree` and its submodules. Calls `reinstall` after the files are back and before the
/// last sweep, so that the sweep clears what it leaves. `reinstall` returns whether it has also
/// rebuilt the user's commit.
pub fn restore(mut tree: GuardedTree, reinstall: &dyn Fn() -> bool) -> Result<()> {
    tree.recorded_submodules()?
        .into_iter()
        .try_for_each(|submodule| restore(submodule, &|| false))?;
    files::remove(&tree.root().join(tracked::STAGING))?;
    if tree.initial.owner == Owner::Borrowed {
        return discard(tree);
    }
    if tree.store.join(MOVES_FILE).exists() {
        clear_own_files(&mut tree)?;
        std::fs::rename(tree.store.join(MOVES_FILE), tree.store.join(RETURNING_FILE))?;
    }
    tree.touch_originals(&TreePath::default());
    migration::output_set_aside(&tree.store, tree.root()).give_back_all(&mut tree.shelf())?;
    tree.originals.give_back_all(&mut tree.shelf())?;
    ignore_rules::unpin_rules(&tree.git)?;
    let mut swept_at = tree.store.join(INITIAL_STATE_FILE).metadata()?.modified()?;
    if tree.store.join(RETURNING_FILE).exists() {
        swept_at = settle(&mut tree, reinstall)?;
        if !return_head(&tree)? {
            return files::remove_at_once(&tree.store);
        }
    }
    verify(&tree, swept_at)?;
    files::remove_at_once(&tree.store)
}

fn discard(mut tree: GuardedTree) -> Result<()> {
    if tree.store.join(MOVES_FILE).exists() && tree.git.git_dir.is_dir() {
        tree.index = Stamp::of(&tree.git.index_file());
        leftovers::sweep(
            &mut tree,
            &Submodules::default(),
            &Default::default(),
            Untracked::Go,
        )?;
        files::remove(&tree.store.join(MOVES_FILE))?;
    }
    files::remove(tree.root())?;
    files::remove_at_once(&tree.store)
}

fn clear_own_files(tree: &mut GuardedTree) -> Result<()> {
    let changes = tree
        .git
        .changes(&tree.at.tree, &tree.initial.head.commit.tree())?;
    let mut ours: PathSet = changes.into_iter().map(|change| change.path).collect();
    ours.0.extend(tree.originals.stored.paths());
    ours.0.extend(tree.initial.dirty_at_start.0.clone());
    let stamp = |path: &TreePath| (path.clone(), Stamp::of(&path.under(tree.root())));
    let stamps: BTreeMap<_, _> = ours.0.iter().map(stamp).collect();
    leftovers::sweep(
        tree,
        &Submodules::default(),
        &Default::default(),
        Untracked::Stay,
    )?;
    for file in tree.git.tracked()? {
        if let Some(stamp) = stamps
            .get(&file.path)
            .filter(|_| !file.entry.is_submodule())
        {
            tracked::remove(tree, &file.path, *stamp)?;
        }
    }
    ours.0
        .iter()
        .try_for_each(|path| bytecode::clear(tree, path))
}

/// Once the originals are back, this restores the index and the files that commands removed, and
/// clears away what only old commits ignored. Returns the time at which the last sweep began.
fn settle(tree: &mut GuardedTree, reinstall: &dyn Fn() -> bool) -> Result<SystemTime> {
    tree.git.restore_index(&tree.store)?;
    tree.git.refresh_index()?;
    tree.index = Stamp::of(&tree.git.index_file());
    tree.at = Position::plain(&tree.initial.head.commit);
    tree.git.detach(&tree.at.commit, None)?;
    tree.initial
        .outputs
        .0
        .extend(tree.initial.dirty_at_start.0.clone());
    ignored_files(tree, reinstall)?;
    let swept_at = tree.now()?;
    let missing = leftovers::sweep(
        tree,
        &Submodules::default(),
        &Default::default(),
        Untracked::Go,
    )?;
    if !missing.is_empty() {
        tracked::write(tree, &mut Displaced::default(), &missing, &[])?;
    }
    for dir in &tree.initial.directories.0 {
        std::fs::create_dir_all(dir.under(tree.root()))?;
    }
    tree.initial.modes.restore(tree.root());
    Ok(swept_at)
}

pub fn ignored_files(tree: &GuardedTree, reinstall: &dyn Fn() -> bool) -> Result<()> {
    let mut backups = Backups::open(&tree.store)?;
    output::record(tree, &backups)?;
    migration::add_copies(&mut backups, &tree.store);
    let mut changes = IgnoredChanges {
        is_rebuilt: false,
        root: tree.root(),
        backups,
        ignored: &tree.initial.ignored,
        kept: &tree.kept,
    };
    changes.put_back_deleted();
    changes.is_rebuilt = reinstall();
    // A build may begin with `git clean`.
    changes.put_back_deleted();
    changes.keep_old_content(&output::installed(tree))
}

/// Puts HEAD back on its starting branch, if it had one. Returns whether HEAD is at its starting
/// commit, which is not so if the branch has moved.
fn return_head(tree: &GuardedTree) -> Result<bool> {
    let start = &tree.initial.head;

    let Some(branch) = &start.branch else {
        return Ok(true);
    };
    match tree.git.tip(branch)? {
        Some(tip) if tip == start.commit => tree.git.attach(branch).map(|()| true),
        Some(tip) => {
            tree.git.switch(start.name())?;
            tree.kept.warnings.push(Warning::BranchMoved {
                branch: start.name().to_string(),
                tip,
            });
            Ok(false)
        }
        None => bail!(
            "the branch {0} was deleted during the run; `git branch {0} {1}` creates it again",
            start.name(),
            start.commit
        ),
    }
}

/// Fails if HEAD or the files are not as they were at the start. A file that was saved after
/// `swept_at` is the user's new work, so it does not count as a difference.
fn verify(tree: &GuardedTree, swept_at: SystemTime) -> Result<()> {
    let git = &tree.git;
    let (head, status) = git::both(|| git.head(), || git.status());
    if head?.as_ref() != Some(&tree.initial.head) {
        bail!("HEAD is not back on {}", tree.initial.head.name());
    }
    let is_expected = |path: &TreePath| {
        tree.initial.outputs.covers(path)
            || tree.initial.dirty_at_start.covers(path)
            || stamp::last_change(&path.under(tree.root())) >= Some(swept_at)
    };
    if status?.0.iter().all(is_expected) {
        return Ok(());
    }
    // The sweep has warned of each untracked file that it could not move.
    let untracked = PathSet::from_iter(git.untracked_files(false)?);
    let mut strange = TreeStatus::of(git)?.dirty;
    strange.retain(|path| !is_expected(path) && !untracked.covers(path));
    if !strange.is_empty() {
        bail!(
            "these files are not as they were before the run:{}",
            text::listing(&strange)
        );
    }
    Ok(())
}
