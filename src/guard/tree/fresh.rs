//! Fills the temporary worktree of a fresh build with what it needs of the usual tree.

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

/// Removes all that is not tracked from a temporary worktree. No link is followed.
pub fn empty(worktree: &Checkout) -> Result<()> {
    for path in worktree.git().beside_the_commit()? {
        files::remove(&path.under(worktree.root()))?;
    }
    worktree.submodules.iter().try_for_each(empty)
}

/// Makes the dependencies of the `home` tree, and the files that nothing wrote to there, appear in
/// the worktree at `root`.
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
    // A build that makes the file again would write through a link, so a small one is copied.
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

/// Copies the other ignored files of `checkout` into the worktree at `root`, as they were at the
/// start. `checkout` is the one at `home`, or a submodule of it.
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

/// A configured build directory names the tree by its full path, as CMake's does. Unless its text
/// files name the worktree, the build would fail or take place in the user's tree.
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
        // `/src/app-data` only begins like `/src/app`.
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
