//! Finds what builds and tests left in a tree, and moves it to the run's `kept` directory. This is
//! called a sweep.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;

use super::checkout::Checkout;
use super::guarded::GuardedTree;
use super::submodules::Submodules;
use super::{bytecode, tracked};
use crate::core::{TreePath, Warning};
use crate::git::{self, Listing};
use crate::sys::files;
use crate::sys::stamp::Stamp;

/// The files that a build changed, with their stamps. Ignored files are included only in a pristine
/// tree. The stamp is `None` for a file that the build removed.
#[derive(Default)]
pub struct BuildOutput(HashMap<PathBuf, Option<Stamp>>);

impl BuildOutput {
    /// Adds what the build has changed in `checkout` and its submodules.
    pub fn note(&mut self, checkout: &Checkout) -> Result<()> {
        let Checkout {
            tree, submodules, ..
        } = checkout;
        let Listing {
            edited,
            untracked,
            directories,
        } = match tree.initial.between_probes() {
            Untracked::Stay => tree.git.listing(false)?,
            // A sweep looks up each file separately, so list the files inside untracked directories
            // too.
            Untracked::Go => leftovers(tree, submodules, Untracked::Go)?,
        };
        let paths = [edited, untracked, directories].into_iter().flatten();
        let places = paths
            .filter(|path| !tree.initial.is_exempt(path))
            .map(|path| path.under(tree.root()));
        self.0
            .extend(places.map(|place| (place.clone(), Stamp::of(&place))));
        submodules
            .iter()
            .try_for_each(|submodule| self.note(submodule))
    }

    pub fn predates(&self, time: SystemTime) -> bool {
        self.0.keys().all(|path| {
            path.symlink_metadata()
                .and_then(|facts| facts.modified())
                .is_ok_and(|own| own < time)
        })
    }

    pub fn is_intact(&self) -> bool {
        self.0.iter().all(|(path, stamp)| Stamp::of(path) == *stamp)
    }
}

/// What a sweep does with the files that are neither tracked nor ignored.
#[derive(Clone, Copy)]
pub enum Untracked {
    /// The files stay, because they may be build output.
    Stay,
    Go,
}

fn leftovers(tree: &GuardedTree, submodules: &Submodules, untracked: Untracked) -> Result<Listing> {
    let mut found = match untracked {
        Untracked::Stay => Listing {
            edited: tree.git.edited()?,
            ..Listing::default()
        },
        Untracked::Go => tree.git.listing(tree.initial.pristine)?,
    };
    found.directories.retain(|dir| !tree.initial.is_exempt(dir));
    if !found.directories.is_empty() {
        found.untracked = tree.git.untracked_files(tree.initial.pristine)?;
    }
    found.untracked.retain(|path| !tree.initial.is_exempt(path));
    found.edited.retain(|path| {
        !tree.initial.outputs.covers(path)
            && !tree.initial.submodules.0.contains(path)
            && !submodules.is_open(path)
    });
    Ok(found)
}

/// Moves edited files out of the tree, and untracked files too if `untracked` says so. The `spared`
/// files stay. Returns the tracked files that are now missing.
pub fn sweep(
    tree: &mut GuardedTree,
    submodules: &Submodules,
    spared: &BuildOutput,
    untracked: Untracked,
) -> Result<Vec<TreePath>> {
    let mut shelf = tree.shelf();
    if Stamp::of(&tree.git.index_file()) != tree.index {
        let git = &tree.git;
        let wanted = &tree.at.tree;
        let (staged, rescued) = git::both(|| git.staged_patch(wanted), || tree.reclaim_head());
        let staged = rescued.and(staged)?;
        if !staged.is_empty() {
            shelf.write_patch("staged.patch", &staged)?;
            git.reset_index(wanted)?;
        }
        tree.index = Stamp::of(&tree.git.index_file());
    }
    let root = tree.root().to_owned();
    let mut found = leftovers(tree, submodules, untracked)?;
    for list in [
        &mut found.edited,
        &mut found.untracked,
        &mut found.directories,
    ] {
        list.retain(|path| !spared.0.contains_key(&path.under(&root)));
    }
    found.edited = tracked::really_edited(tree, found.edited);
    let rewritten: Vec<_> = found
        .edited
        .iter()
        .filter(|path| files::is_present(&root, path))
        .collect();
    if !rewritten.is_empty() {
        // The files themselves are kept, so a patch that cannot be made or written loses
        // nothing.
        let _ = tree
            .git
            .unstaged_patch()
            .and_then(|patch| shelf.write_patch("edits.patch", &patch));
    }
    for path in rewritten {
        shelf.take(&path.under(&root), path)?;
    }
    let mut left = Vec::new();
    for path in found
        .untracked
        .iter()
        .filter(|path| files::is_present(&root, path))
    {
        match shelf.take(&path.under(&root), path) {
            // A build that runs as root in a container leaves files that cannot be moved. They are
            // not in any commit's way, so they are not an error.
            Err(_) if !tree.initial.pristine => left.push(tree.kept.prefix.join(path)),
            other => other?,
        }
    }
    if !left.is_empty() && tree.kept.run_dir.is_some() {
        tree.kept.warnings.push(Warning::FilesLeft { paths: left });
    }
    found
        .edited
        .iter()
        .chain(&found.untracked)
        .try_for_each(|path| bytecode::clear(tree, path))?;
    for dir in &found.directories {
        let place = dir.under(&root);
        if !tree.initial.must_stay(&place) && files::below(&place).next().is_none() {
            files::remove_empty(&place);
        }
    }
    Ok(found.edited)
}
