//! Distinguishes the files that the commands have written in a tree from those that they have only
//! read.
//!
//! The result decides whether a fresh build is made, and which files that build gets. It never
//! causes a file to be moved or deleted.

use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::backups::Backups;
use super::checkout::Checkout;
use super::guarded::GuardedTree;
use crate::core::{Output, PathSet, TreePath};
use crate::ecosystem::cargo;
use crate::ecosystem::inventory::{self, Found, Managed};
use crate::sys::files::{self, Survives};
use crate::sys::stamp::Stamp;

/// This file in a run's directory lists the output that each invocation found. Without it, a
/// resumed run would mistake that output for the user's own files.
const EARLIER_OUTPUT: &str = "output.jsonl";
/// This file in a tree's store lists the paths that `--install` has written.
const INSTALLED: &str = "installed";

/// Classifies the untracked and ignored paths of a tree. A directory without tracked files is
/// listed as one path, such as `target`.
#[derive(Default, Serialize, Deserialize)]
pub struct Survey {
    pub written: PathSet,
    /// The files below `written` that were not there at the start.
    pub created: PathSet,
    /// Dependencies, and the paths that no command has written to.
    #[serde(skip)]
    pub inputs: Vec<TreePath>,
    /// Whether the user had files in a written path.
    #[serde(skip)]
    had_files: bool,
    /// Whether the user had a directory in which cargo builds.
    #[serde(skip)]
    had_target: bool,
}

impl Survey {
    /// Surveys `checkout` and its submodules. Paths start at the top of the outermost tree.
    pub(super) fn of(checkout: &Checkout) -> Result<Self> {
        let own = survey_of(&checkout.tree, &Backups::open(&checkout.tree.store)?)?;
        checkout
            .submodules
            .iter()
            .try_fold(own, |all, submodule| Ok(all.and(Self::of(submodule)?)))
    }

    /// Call this before a new run's first probe.
    pub fn begin_run(run_dir: &Path) -> Result<()> {
        files::append_json(
            &run_dir.join(EARLIER_OUTPUT),
            &Self::default(),
            Survives::Readers,
        )
    }

    /// Merges the surveys of the run's earlier invocations. Returns `None` if the run has no such
    /// record, as when it is stored in an older format.
    fn earlier(run_dir: &Path) -> Option<Self> {
        let surveys = files::read_json_lines::<Self>(&run_dir.join(EARLIER_OUTPUT));
        surveys.into_iter().reduce(Self::and)
    }

    fn and(mut self, mut other: Self) -> Self {
        self.written.0.append(&mut other.written.0);
        self.created.0.append(&mut other.created.0);
        self.inputs.append(&mut other.inputs);
        self.had_files |= other.had_files;
        self.had_target |= other.had_target;
        self
    }

    pub fn output(self) -> Output {
        let mut paths = Vec::from_iter(self.written.0);
        paths.sort_by_cached_key(|path| inventory::is_object_file(&path.to_relative()));
        Output {
            paths,
            has_backups: self.had_files,
            had_build: self.had_files || self.had_target,
        }
    }
}

fn survey_of(tree: &GuardedTree, backups: &Backups) -> Result<Survey> {
    let earlier = match &tree.kept.run_dir {
        Some(run_dir) => Survey::earlier(run_dir),
        None => Some(Survey::default()),
    };
    let installed = installed(tree);
    let mut survey = Survey::default();
    for top in tree.git.beside_the_commit()? {
        let name = tree.kept.prefix.join(&top);
        let managed = Managed::of(&top.under(tree.root()));
        survey.had_target |=
            tree.initial.ignored.0.contains(&top) && cargo::is_target_dir(&top.under(tree.root()));
        if managed == Some(Managed::Cache) || inventory::version_control_dir(&top).is_some() {
            continue;
        } else if managed == Some(Managed::Dependencies) || installed.covers(&top) {
            survey.inputs.push(name);
            continue;
        }
        let had_files = backups.below(&top).next().is_some();
        let mut is_written = had_files
            && earlier.as_ref().is_none_or(|earlier| {
                let mut written = earlier.written.0.iter();
                earlier.written.covers(&name) || written.any(|path| path.starts_with(&name))
            });
        for (path, found) in inventory::walk(tree.root(), &top) {
            match (found, backups.files.get(&path)) {
                (Found::File(facts), Some(backup)) => {
                    is_written |= Stamp::from(&facts) != backup.stamp
                }
                (Found::File(_), None) if !tree.initial.outputs.covers(&path) => {
                    is_written = true;
                    survey
                        .created
                        .0
                        .extend(had_files.then(|| tree.kept.prefix.join(&path)));
                }
                _ => {}
            }
        }
        if is_written {
            survey.written.0.insert(name);
            survey.had_files |= had_files;
        } else if had_files || tree.initial.directories.0.contains(&top) {
            survey.inputs.push(name);
        }
    }
    survey
        .created
        .0
        .extend(earlier.into_iter().flat_map(|earlier| earlier.created.0));
    Ok(survey)
}

/// Notes for `--resume` what the commands have written.
pub fn record(tree: &GuardedTree, backups: &Backups) -> Result<()> {
    let file = tree
        .kept
        .run_dir
        .as_ref()
        .map(|dir| dir.join(EARLIER_OUTPUT));
    let Some(file) = file.filter(|file| file.exists()) else {
        return Ok(());
    };
    // If the record cannot be updated, delete it. All ignored files then count as output, which is
    // the safe assumption.
    survey_of(tree, backups)
        .and_then(|survey| files::append_json(&file, &survey, Survives::Readers))
        .or_else(|_| files::remove(&file))
}

/// Records the paths that an install step has written `since` it began. They are dependencies, and
/// do not count as build output.
pub fn note_installed(tree: &GuardedTree, since: SystemTime) -> Result<()> {
    let known = installed(tree);
    let is_new = |(_, found)| matches!(found, Found::File(facts) if facts.modified().is_ok_and(|time| time >= since));
    for top in tree.git.beside_the_commit()? {
        if !known.covers(&top) && inventory::walk(tree.root(), &top).any(is_new) {
            files::append_json(&tree.store.join(INSTALLED), &top, Survives::Readers)?;
        }
    }
    Ok(())
}

pub fn installed(tree: &GuardedTree) -> PathSet {
    files::read_json_lines(&tree.store.join(INSTALLED))
        .into_iter()
        .collect()
}
