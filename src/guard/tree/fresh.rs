//! Fills the temporary worktree of a fresh build with the files that it needs from the worker's
//! usual tree.

use std::fs;
use std::io;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use super::backups::{Backups, LARGEST_COPY};
use super::checkout::Checkout;
use super::output::Survey;
use crate::core::TreePath;
use crate::sys::{files, moves};

/// Removes all untracked and ignored files from a temporary worktree, without following symlinks.
pub fn empty(worktree: &Checkout) -> Result<()> {
    for path in worktree.git().beside_the_commit()? {
        files::remove(&path.under(worktree.root()))?;
    }
    worktree.submodules.iter().try_for_each(empty)
}

/// Links or copies into the worktree at `root` the dependencies of the `home` tree, and those of
/// its untracked or ignored files that no command has written to.
pub fn link_inputs(home: &Path, survey: &Survey, root: &Path) -> Result<()> {
    survey
        .inputs
        .iter()
        .try_for_each(|path| link(home, path, root))
}

fn link(home: &Path, path: &TreePath, root: &Path) -> Result<()> {
    let [from, to] = [home, root].map(|root| path.under(root));
    if !files::is_vacant(root, path) || !files::exists(&from) {
        return Ok(());
    }
    fs::create_dir_all(to.parent().unwrap_or(root))?;
    // Small files are copied, because a build that regenerates one would write through a symlink to
    // the original.
    let is_small = files::is_file(&from) && from.metadata()?.len() <= LARGEST_COPY;
    if is_small && moves::copy(&from, &to).is_ok() {
        return Ok(());
    }
    Ok(symlink(&from, &to)?)
}

#[cfg(unix)]
fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(windows)]
fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    if target.is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        fs::copy(target, link).map(drop)
    }
}

/// Copies the ignored files that `link_inputs` leaves out into the worktree at `root`, with the
/// content that they had at the start. `checkout` is the tree at `home`, or a submodule of it.
pub fn lay_in_backups(
    home: &Path,
    checkout: &Checkout,
    survey: &Survey,
    root: &Path,
) -> Result<()> {
    let backups = Backups::open(&checkout.tree.store)?;
    for (path, backup) in &backups.files {
        let path = checkout.tree.kept.prefix.join(path);
        if !survey.written.covers(&path)
            || survey.created.covers(&path)
            || !files::is_vacant(root, &path)
        {
            continue;
        }
        let current = path.under(home);
        let source = backup.old_content().unwrap_or(&current);
        if files::exists(source) {
            let place = path.under(root);
            fs::create_dir_all(place.parent().unwrap_or(root))?;
            moves::copy(source, &place)?;
            repoint(&place, home, root)?;
        }
    }
    for dir in &backups.dependencies {
        link(home, &checkout.tree.kept.prefix.join(dir), root)?;
    }
    checkout
        .submodules
        .iter()
        .try_for_each(|submodule| lay_in_backups(home, submodule, survey, root))
}

/// Replaces the path `home` with `root` in a small text file. A configured build directory, such as
/// CMake's, holds the absolute path of its tree. With the old path, the build would fail or run in
/// the user's tree.
fn repoint(file: &Path, home: &Path, root: &Path) -> Result<()> {
    let facts = file.symlink_metadata()?;
    if !facts.is_file() || facts.len() > LARGEST_COPY {
        return Ok(());
    }
    let text = fs::read(file)?;
    let [home, root] = [home, root].map(|dir| dir.as_os_str().as_encoded_bytes());
    if text.contains(&0) || !text.contains_str(home) {
        return Ok(());
    }
    let mut pieces = text.split_str(home);
    let mut repointed = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        // `/src/app-data` starts with `/src/app`, but is a different directory.
        let is_other_name = piece
            .first()
            .is_some_and(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte));
        repointed.extend([if is_other_name { home } else { root }, piece].concat());
    }
    fs::remove_file(file)?;
    let mut written = fs::File::create_new(file)?;
    io::Write::write_all(&mut written, &repointed)?;
    written.set_permissions(facts.permissions())?;
    Ok(written.set_modified(facts.modified()?)?)
}
