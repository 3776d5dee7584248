//! Recovers from a crash. A tree that is still as the driver left it is restored, but not a tree in
//! which the user has gone back to work.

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
    // Without the list of moves, assume that the driver detached HEAD.
    let Some(moves) = positions(&tree.store) else {
        return Ok(true);
    };
    // The driver may have crashed between recording a move and making it, so check the last two.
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

/// Restores the tree. If the user has gone back to work in it, this leaves HEAD alone and returns
/// the user's files without overwriting any.
pub fn recover(mut tree: GuardedTree, reinstall: &dyn Fn() -> bool) -> Result<()> {
    tree.recorded_submodules()?
        .into_iter()
        .try_for_each(|submodule| recover(submodule, &|| false))?;
    if tree.initial.owner == Owner::Borrowed || is_away(&tree)? {
        tree.git.clear_stale_locks(Locks::All)?;
        replace_lost_moves(&mut tree)?;
        return restore::restore(tree, reinstall);
    }
    // The crash may have interrupted the first move of HEAD, and left its lock file.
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

/// If the list of moves is lost, records HEAD as the current position. The restore then keeps the
/// files that differ from HEAD instead of deleting them.
fn replace_lost_moves(tree: &mut GuardedTree) -> Result<()> {
    let is_returning = tree.store.join(RETURNING_FILE).exists();
    if tree.initial.owner == Owner::Borrowed || is_returning || positions(&tree.store).is_some() {
        return Ok(());
    }
    let head = tree.git.head()?.context("HEAD has no commit")?;
    // HEAD may be a commit that the user has made since the crash. Give it a ref now, because once
    // it is recorded it looks like a commit that the driver checked out.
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

/// Returns the originals to the tree without overwriting anything. An original whose path is taken
/// goes to the `kept` directory. Only exact copies of committed files may be discarded.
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
