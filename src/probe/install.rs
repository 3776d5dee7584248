//! Implements `--install`, which runs when a tree's dependency files have changed since the last
//! install in that tree.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::steps::Round;
use super::{Activity, Feedback};
use crate::core::{
    CommitId, Install, StepOutcome, Steps, Termination, TreeId, TreePath, Warning, named_paths,
};
use crate::ecosystem::dependencies::{calls_for_install, included_by, may_include_others};
use crate::git::{Entry, Git};
use crate::sys::WarningQueue;
use crate::sys::files::{self, Survives};
use crate::sys::signals;

pub struct Installer {
    install: Install,
    /// The files that the install command names. This is empty if the user has listed the files
    /// with `--install-when`.
    named: Vec<TreePath>,
    /// The tree whose dependencies are installed, or `None` if that is unknown.
    installed: Option<TreeId>,
    /// This is set only in the user's tree. It holds the starting tree, and the path of the note
    /// that exists while another tree's dependencies are installed.
    start: Option<(TreeId, PathBuf)>,
}

impl Installer {
    /// The commands run in `directory`.
    pub fn new(install: Install, directory: &TreePath, start: Option<(TreeId, PathBuf)>) -> Self {
        let mut named = named_paths(&install.script, directory);
        named.retain(|_| install.when.0.is_empty());
        Self {
            install,
            named,
            installed: None,
            start,
        }
    }

    fn differ(&self, git: &Git, one: &TreeId, other: &TreeId) -> Result<bool> {
        let changes = git.changes(one, other)?;
        let mut changed = changes.iter().map(|change| &change.path);
        if changed.clone().any(|path| self.reads(path)) {
            return Ok(true);
        }
        let included = self.included(git, other)?;
        Ok(changed.any(|path| included.contains(path)))
    }

    /// Whether the install step is assumed to read the file at `path`.
    fn reads(&self, path: &TreePath) -> bool {
        calls_for_install(&self.install, path) || self.named.contains(path)
    }

    /// Returns the files that the dependency files of `tree` include, directly or indirectly.
    fn included(&self, git: &Git, tree: &TreeId) -> Result<HashSet<TreePath>> {
        let entries = git.entries(tree)?;
        let is_start = |path: &&TreePath| self.reads(path) && may_include_others(path);
        let mut unread: Vec<_> = entries.keys().filter(is_start).cloned().collect();
        let mut included = HashSet::new();
        while let Some(path) = unread.pop() {
            if let Some(file) = entries.get(&path).and_then(Entry::file) {
                let named = included_by(&path, &git.read_blob(&file.id)?);
                unread.extend(
                    named
                        .into_iter()
                        .filter(|path| included.insert(path.clone())),
                );
            }
        }
        Ok(included)
    }

    /// Forgets what is installed. Call this after the tree has been emptied.
    pub fn forget(&mut self) {
        self.installed = None;
    }

    /// Returns a round that installs the dependencies of `tree`, or `None` if they are already
    /// installed. The round copies its settings from `usual`, which builds and tests the commit.
    pub fn begin(&mut self, git: &Git, tree: &TreeId, usual: &Round) -> Result<Option<Round>> {
        if let Some(installed) = &self.installed
            && !self.differ(git, installed, tree)?
        {
            return Ok(None);
        }
        let steps = Steps {
            timeout: usual.steps.build_timeout,
            ..Steps::new(self.install.script.clone())
        };
        let round = Round {
            steps,
            activity: Some(Activity::Install),
            needs_build: false,
            reports: None,
            ..usual.clone()
        };
        if let Some((_, note)) = &self.start {
            files::write_json(note, &round, Survives::PowerLoss)?;
        }
        self.installed = None;
        Ok(Some(round))
    }

    pub fn succeeded(&mut self, git: &Git, tree: &TreeId) -> Result<()> {
        self.installed = Some(tree.clone());
        match &self.start {
            Some((start, note)) if !self.differ(git, start, tree)? => files::remove(note),
            _ => Ok(()),
        }
    }
}

/// Installs the user's own dependencies again, if `note` records that another commit's are
/// installed. A second signal stops the install.
pub fn make_up_install(note: &Path, commit: &CommitId, warnings: &WarningQueue) {
    let Ok(Some(mut round)) = files::read_json::<Round>(note) else {
        return;
    };
    round.commit = commit.clone();
    round.log.set_file_name("install.log");
    let feedback = Feedback::silent(warnings.clone());
    let outcome = round
        .run(&feedback, &signals::insisted, &mut || Ok(()))
        .map(|result| result.outcome);
    if !matches!(
        outcome,
        Ok(Some(StepOutcome::Tested {
            termination: Termination::Exit(0),
            ..
        }))
    ) {
        warnings.push(Warning::InstallFailed {
            script: round.steps.test,
            log: round.log,
        });
    }
    let _ = files::remove(note);
}
