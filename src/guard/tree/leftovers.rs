//! Finds what builds and tests left in a tree, and moves it to the kept files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::checkout::Checkout;
use crate::core::{TreePath, Warning};
use crate::git::{self, Listing};
use crate::sys::files;
use crate::sys::stamp::Stamp;

/// What a build changed that git does not ignore. `None` is a file that it removed.
#[derive(Default)]
pub struct BuildOutput(HashMap<PathBuf, Option<Stamp>>);

impl BuildOutput {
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
    /// They may be build output.
    Stay,
    Go,
}

impl Checkout {
    fn is_exempt(&self, path: &TreePath) -> bool {
        self.initial.outputs.covers(path) || self.initial.ignored.covers(path)
    }

    pub(super) fn between_probes(&self) -> Untracked {
        if self.initial.pristine {
            Untracked::Go
        } else {
            Untracked::Stay
        }
    }

    fn leftovers(&self, untracked: Untracked) -> Result<Listing> {
        let mut found = match untracked {
            Untracked::Stay => Listing {
                edited: self.git.edited()?,
                ..Listing::default()
            },
            Untracked::Go => self.git.listing(self.initial.pristine)?,
        };
        found.directories.retain(|dir| !self.is_exempt(dir));
        if !found.directories.is_empty() {
            found.untracked = self.git.untracked_files(self.initial.pristine)?;
        }
        found.untracked.retain(|path| !self.is_exempt(path));
        found.edited.retain(|path| {
            !self.initial.outputs.covers(path)
                && !self.initial.submodules.0.contains(path)
                && !self.submodules.contains_key(path)
        });
        Ok(found)
    }

    pub fn note_build_output(&self, output: &mut BuildOutput) -> Result<()> {
        let Listing {
            edited,
            untracked,
            directories,
        } = match self.between_probes() {
            Untracked::Stay => self.git.listing(false)?,
            // A sweep will ask about each file.
            Untracked::Go => self.leftovers(Untracked::Go)?,
        };
        let paths = [edited, untracked, directories].into_iter().flatten();
        let places = paths
            .filter(|path| !self.is_exempt(path))
            .map(|path| path.under(self.root()));
        output
            .0
            .extend(places.map(|place| (place.clone(), Stamp::of(&place))));
        self.submodules
            .values()
            .try_for_each(|submodule| submodule.note_build_output(output))
    }

    /// Undoes the edits of a round of the test, and leaves what the build did.
    pub fn tidy(&mut self, built: &BuildOutput, untracked: Untracked) -> Result<()> {
        let missing = self.sweep(built, untracked)?;
        if !missing.is_empty() {
            self.replace_missing(missing)?;
        }
        self.submodules
            .values_mut()
            .try_for_each(|submodule| submodule.tidy(built, untracked))
    }

    /// Moves away every edit but the `spared`. Returns the tracked files that
    /// are now missing.
    pub(super) fn sweep(
        &mut self,
        spared: &BuildOutput,
        untracked: Untracked,
    ) -> Result<Vec<TreePath>> {
        let mut shelf = self.shelf();
        if Stamp::of(&self.git.index_file()) != self.index {
            let git = &self.git;
            let tree = &self.at.tree;
            let (staged, rescued) = git::both(|| git.staged_patch(tree), || self.reclaim_head());
            let staged = rescued.and(staged)?;
            if !staged.is_empty() {
                shelf.write_patch("staged.patch", &staged)?;
                git.reset_index(tree)?;
            }
            self.index = Stamp::of(&self.git.index_file());
        }
        let root = self.root().to_owned();
        let mut found = self.leftovers(untracked)?;
        for list in [
            &mut found.edited,
            &mut found.untracked,
            &mut found.directories,
        ] {
            list.retain(|path| !spared.0.contains_key(&path.under(&root)));
        }
        found.edited = self.really_edited(found.edited);
        let rewritten: Vec<_> = found
            .edited
            .iter()
            .filter(|path| files::is_present(&root, path))
            .collect();
        if !rewritten.is_empty() {
            // The files themselves are kept, so a patch that cannot be made or written loses
            // nothing.
            let _ = self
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
                // A build that runs as root in a container leaves such files. They harm no commit.
                Err(_) if !self.initial.pristine => left.push(self.kept.prefix.join(path)),
                other => other?,
            }
        }
        if !left.is_empty() && self.kept.run_dir.is_some() {
            self.kept.warnings.push(Warning::FilesLeft { paths: left });
        }
        found
            .edited
            .iter()
            .chain(&found.untracked)
            .try_for_each(|path| self.clear_bytecode(path))?;
        for dir in &found.directories {
            let place = dir.under(&root);
            if !self.must_stay(&place) && files::below(&place).next().is_none() {
                files::remove_empty(&place);
            }
        }
        Ok(found.edited)
    }

    /// Git also reports a file as edited when its line endings disagree with the commit's
    /// attributes. This leaves those out.
    pub(super) fn really_edited(&self, mut edited: Vec<TreePath>) -> Vec<TreePath> {
        // Git fails on a file that is being written, which is an edit too.
        let untouched = self
            .git
            .exact_copies(&self.at.tree, &edited, |path| path.under(self.root()))
            .unwrap_or_default();
        edited.retain(|path| !untouched.covers(path));
        edited
    }

    /// Whether `dir` has to exist even when it is empty.
    pub(super) fn must_stay(&self, dir: &Path) -> bool {
        self.initial.start_dir.starts_with(dir)
            || TreePath::within(self.root(), dir)
                .is_none_or(|dir| dir.is_root() || self.initial.directories.covers(&dir))
    }
}
