//! After a crash: tells a tree that still waits for its restore from one that the user has taken
//! back.

use anyhow::{Context, Result};

use super::guarded::{GuardedTree, MOVES_FILE, RETURNING_FILE, positions};
use super::initial::Owner;
use super::{ignore_rules, migration, restore};
use crate::core::{Position, TreePath};
use crate::git::Locks;
use crate::sys::files;

/// Whether HEAD is where the driver left it, or on commits made on top of that.
fn is_away(tree: &GuardedTree) -> Result<bool> {
    if !tree.root().is_dir() {
        return Ok(false);
    }
    let Some(head) = tree.git.head()?.filter(|head| head.branch.is_none()) else {
        return Ok(false);
    };
    if tree.git.operation_in_progress()?.is_some()
        || tree.git.is_users_bisect() && !tree.initial.was_bisecting
    {
        return Ok(false);
    }
    // Without the list, any detached HEAD may be the driver's doing.
    let Some(moves) = positions(&tree.store) else {
        return Ok(true);
    };
    // A crash can fall between recording a move and making it.
    let is_recent = moves
        .iter()
        .rev()
        .take(2)
        .any(|position| position.commit == head.commit);
    let is_nearly_back =
        head.commit == tree.initial.head.commit && tree.store.join(RETURNING_FILE).exists();
    Ok(is_recent
        || is_nearly_back
        || tree.git.is_ancestor(&tree.at.commit, &head.commit)?
            && !tree.git.is_referenced(&head.commit)?)
}

pub fn is_unrestored(tree: &GuardedTree) -> Result<bool> {
    tree.recorded_submodules()?
        .iter()
        .try_fold(is_away(tree)?, |any, own| Ok(any || is_unrestored(own)?))
}

/// Restores the tree, unless the user has moved on.
pub fn recover(mut tree: GuardedTree, reinstall: &dyn Fn() -> bool) -> Result<()> {
    tree.recorded_submodules()?
        .into_iter()
        .try_for_each(|submodule| recover(submodule, &|| false))?;
    if tree.initial.owner == Owner::Borrowed || is_away(&tree)? {
        tree.git.clear_stale_locks(Locks::All)?;
        replace_lost_moves(&mut tree)?;
        return restore::restore(tree, reinstall);
    }
    // The crash may have cut off the first move of HEAD.
    tree.git.clear_stale_locks(Locks::Brief)?;
    files::remove(&tree.root().join(super::tracked::STAGING))?;
    hand_back_originals(&tree)?;
    let output = migration::output_set_aside(&tree.store, tree.root());
    let mut shelf = tree.shelf();
    for path in output.stored.paths() {
        output.give_back_or_keep(&path, &mut shelf)?;
    }
    if tree.root().is_dir() {
        ignore_rules::unpin_rules(&tree.git)?;
        restore::ignored_files(&tree, &|| false)?;
    }
    files::remove_at_once(&tree.store)
}

/// Takes the tree to be HEAD's. Files that differ from that are then kept, not dropped.
fn replace_lost_moves(tree: &mut GuardedTree) -> Result<()> {
    let is_returning = tree.store.join(RETURNING_FILE).exists();
    if tree.initial.owner == Owner::Borrowed || is_returning || positions(&tree.store).is_some() {
        return Ok(());
    }
    let head = tree.git.head()?.context("HEAD has no commit")?;
    // A commit that the user has made since must not pass for one that the driver visited.
    tree.keep_if_unreferenced(&head.commit)?;
    files::remove(&tree.store.join(MOVES_FILE))?;
    tree.record(Position::plain(&head.commit))
}

/// Removes the locks that a killed git has left in this tree and its submodules.
pub fn clear_stale_locks(tree: &GuardedTree) -> Result<()> {
    tree.recorded_submodules()?
        .iter()
        .try_for_each(clear_stale_locks)?;
    tree.git.clear_stale_locks(Locks::All)
}

/// Overwrites nothing, and drops only what git can make again.
fn hand_back_originals(tree: &GuardedTree) -> Result<()> {
    tree.touch_originals(&TreePath::default());
    let paths = tree.originals.stored.paths();
    let start = &tree.initial.head.commit;
    let mut shelf = tree.shelf();
    let committed = tree.git.exact_copies(&start.tree(), &paths, |path| {
        tree.originals.stored.place_of(path)
    })?;
    let is_at_start = tree.git.head()?.is_some_and(|head| head.commit == *start);
    for path in &paths {
        if !committed.covers(path) || is_at_start && files::is_vacant(tree.root(), path) {
            tree.originals.give_back_or_keep(path, &mut shelf)?;
        }
    }
    Ok(())
}
