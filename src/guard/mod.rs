//! Records the repository's starting state on disk. However the run ends, this module restores that
//! state and verifies it.

mod lock;
mod project;
mod refs;
pub mod tree;
mod worktrees;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

pub use lock::Lock;
pub use project::Project;
use refs::Refs;
use worktrees::Worktrees;

use crate::core::{CommitId, Diagnostic, ErrorCode, PathSet, Place, Plan, Warning, any_path};
use crate::ecosystem::python::Environments;
use crate::git::{Git, Locks};
use crate::guard::tree::{
    Backups, Checkout, GuardedTree, IgnoredChanges, Isolation, Kept, TreeStatus, Unprotected,
    Workspace,
};
use crate::sys::WarningQueue;
use crate::sys::files::{self, Survives};
use crate::sys::process::{self, INSTANCE};
use crate::sys::signals;
use crate::sys::text::shell_word;

/// This directory holds one record for each worktree that was made for fresh builds or for the
/// state of `git bisect`.
const FRESH_WORKTREES: &str = "fresh";

/// The size of a file that reserves disk space. The restore deletes the file first, so that it can
/// work even on a full disk.
const BALLAST_BYTES: usize = 256 * 1024;

/// Makes a temporary worktree for fresh builds. If the argument is true, the worktree gets every
/// file. Otherwise a search in the user's tree gives it the same sparse-checkout patterns.
pub type MakeWorktree = Box<dyn Fn(bool) -> Result<Workspace> + Send>;

/// The functions that run the user's commands during a restore, such as a teardown that a crash
/// prevented. Each gets the path of a note, which is a file that describes the pending command.
#[derive(Clone, Copy)]
pub struct OwedCommands {
    pub teardown: fn(&Path, &WarningQueue),
    pub hook: fn(&Path, &CommitId),
    pub install: fn(&Path, &CommitId, &WarningQueue),
    pub build: fn(&Path) -> bool,
}

/// Cleans up after a run that was killed. If that run left the repository unrestored and `resume`
/// is false, this fails, so that the user can choose between `--restore` and `--resume`.
pub fn clear_earlier_run(
    project: &Project,
    resume: bool,
    owed: OwedCommands,
    warnings: &WarningQueue,
) -> Result<()> {
    let Some(guard) = Guard::left_behind(project, warnings)? else {
        return Ok(());
    };
    ensure!(
        resume || !guard.is_unrestored()?,
        ErrorCode::Unrestored.because(
            "the last run was killed before it restored the repository",
            "`bisect-driver --restore` puts it back, and `bisect-driver --resume` continues the search"
        )
    );
    Ok(guard.restore(owed)?)
}

#[derive(Serialize, Deserialize)]
struct Record {
    instance: String,
    #[serde(with = "any_path")]
    run_dir: PathBuf,
    #[serde(with = "any_path")]
    temp_dir: PathBuf,
    worktrees: Option<Worktrees>,
    /// Whether the run searches values. Such a run does not touch the repository, if there is one.
    #[serde(default)]
    is_of_values: bool,
    #[serde(default)]
    refs: Refs,
    /// The ignored paths of the user's tree. This is set only under `--no-checkout`, where the
    /// commands run in that tree although the driver checks nothing out.
    #[serde(default)]
    unchecked_tree: Option<PathSet>,
}

/// Records what a run changes, so that it can be undone. The guard's directory exists for as long
/// as there is something to restore.
pub struct Guard {
    /// `None` if the run does not touch a repository.
    git: Option<Git>,
    dir: PathBuf,
    record: Record,
    /// Whether the run that created this guard has died. If so, the user may have worked in the
    /// repository since.
    is_orphan: bool,
    warnings: WarningQueue,
}

impl Guard {
    pub fn arm(
        project: &Project,
        run_dir: &Path,
        plan: &Plan,
        python: Environments,
        warnings: &WarningQueue,
    ) -> Result<Self> {
        let worktrees = if let Place::Worktrees { parent, .. } = &plan.place {
            Some(Worktrees::new(parent, "trees", python))
        } else {
            None
        };
        let dir = project.state_dir().join("guard");
        let git = project.git().filter(|_| !plan.searches_values());
        let unchecked_tree = git
            .filter(|git| !git.bare && matches!(plan.place, Place::NoCheckout { .. }))
            .map(|git| git.ignored_paths().map(PathSet::from_iter));
        let record = Record {
            refs: git
                .map(|git| Refs::read(git, plan))
                .transpose()?
                .unwrap_or_default(),
            unchecked_tree: unchecked_tree.transpose()?,
            instance: INSTANCE.clone(),
            run_dir: run_dir.to_owned(),
            temp_dir: std::env::temp_dir(),
            worktrees,
            is_of_values: plan.searches_values(),
        };
        fs::create_dir_all(dir.join("teardowns"))?;
        fs::write(dir.join("ballast"), vec![1; BALLAST_BYTES])
            .context("cannot write in the git directory")?;
        files::write_json(&dir.join("record.json"), &record, Survives::PowerLoss)?;
        Ok(Self {
            git: git.cloned(),
            dir,
            record,
            is_orphan: false,
            warnings: warnings.clone(),
        })
    }

    /// Opens the guard of an earlier run that ended without restoring, if there is one.
    pub fn left_behind(project: &Project, warnings: &WarningQueue) -> Result<Option<Self>> {
        let dir = project.state_dir().join("guard");
        let record = match files::read_json::<Record>(&dir.join("record.json")) {
            Ok(Some(record)) => record,
            Ok(None) if !dir.join("tree").exists() => return Ok(None),
            Ok(None) => {
                return Err(not_restored(&anyhow!("record.json is missing"), None, &dir).into());
            }
            Err(error) => return Err(not_restored(&error, None, &dir).into()),
        };
        // The repository may have been moved or copied since.
        let run_dir = project
            .state_dir()
            .join("runs")
            .join(record.run_dir.file_name().unwrap_or_default());
        Ok(Some(Self {
            git: project.git().filter(|_| !record.is_of_values).cloned(),
            dir,
            record: Record { run_dir, ..record },
            is_orphan: true,
            warnings: warnings.clone(),
        }))
    }

    fn is_unrestored(&self) -> Result<bool> {
        let Some(git) = &self.git else {
            return Ok(false);
        };
        match (self.users_tree(git)?, &self.record.worktrees) {
            (Some(users_tree), _) => tree::is_unrestored(&users_tree),
            (_, Some(worktrees)) => Ok(worktrees.exist()),
            _ if git.is_users_bisect() => Ok(false),
            _ => Ok(git.is_bisecting()
                || self.record.refs.bisect.is_some() && git.bisect_head().is_some()),
        }
    }

    fn users_tree(&self, git: &Git) -> Result<Option<GuardedTree>> {
        GuardedTree::reopen(&self.dir.join("tree"), self.kept(), git)
    }

    /// Returns the directory through which the local and remote sides of a launcher exchange files.
    pub fn shared_dir(&self) -> PathBuf {
        self.dir.join("launcher")
    }

    /// Returns the file in which worker `job` records that a teardown still has to run.
    pub fn teardown_note(&self, job: usize) -> PathBuf {
        self.dir.join("teardowns").join(format!("{job}.json"))
    }

    /// Returns the file that exists while another commit's dependencies are installed in the user's
    /// tree.
    pub fn install_note(&self) -> PathBuf {
        self.dir.join("install.json")
    }

    /// Returns the file that exists once the `post-checkout` hook has run for another commit in the
    /// user's tree.
    pub fn hook_note(&self) -> PathBuf {
        self.dir.join("hook.json")
    }

    /// Returns the file that exists if the restore has to rebuild the user's commit.
    pub fn build_note(&self) -> PathBuf {
        self.dir.join("build.json")
    }

    /// Makes a worktree without files, in which `git bisect` keeps its state apart from the user's.
    pub fn bisect_worktree(&self, git: &Git, newest: &CommitId) -> Result<Git> {
        let worktrees = Worktrees::new(
            &files::real_path(&std::env::temp_dir()),
            "bisect",
            Environments::default(),
        );
        let notes = self.dir.join(FRESH_WORKTREES);
        fs::create_dir_all(&notes)?;
        files::write_json(&notes.join("bisect.json"), &worktrees, Survives::PowerLoss)?;
        let checkout =
            worktrees.add(git, 1, newest, false, Kept::nothing(self.warnings.clone()))?;
        Ok(checkout.git().clone())
    }

    fn kept(&self) -> Kept {
        Kept::in_run(&self.record.run_dir, self.warnings.clone())
    }

    /// Returns the checkout for worker `job`. That is the user's tree if its `status` is given, and
    /// otherwise a new worktree if the run uses worktrees. In any other case there is no checkout.
    pub fn provide(
        &self,
        place: &Place,
        job: usize,
        status: Option<TreeStatus>,
        newest: &CommitId,
    ) -> Result<Option<Checkout>> {
        let Some(git) = &self.git else {
            return Ok(None);
        };
        match (status, &self.record.worktrees) {
            (Some(status), _) => {
                Checkout::occupy(status, &self.dir.join("tree"), self.kept()).map(Some)
            }
            (_, Some(worktrees)) => {
                let pristine = matches!(place, Place::Worktrees { pristine: true, .. });
                worktrees
                    .add(
                        git,
                        job,
                        newest,
                        pristine,
                        Kept::nothing(self.warnings.clone()),
                    )
                    .map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Backs up the ignored files under `--no-checkout`. When the driver checks out in the user's
    /// tree, `Checkout::occupy` does that instead.
    pub fn back_up_unchecked_tree(&self, plan: &Plan) -> Result<Unprotected> {
        match self.git.as_ref().zip(self.record.unchecked_tree.as_ref()) {
            Some((git, ignored)) => Backups::make(&git.root, ignored, &plan.outputs, &self.dir),
            None => Ok(Unprotected::default()),
        }
    }

    /// Returns a function that makes a temporary worktree. Worker `job` calls it when it first
    /// needs a fresh build, which is a build without any earlier output.
    pub fn fresh_worktree(&self, plan: &Plan, job: usize, newest: &CommitId) -> MakeWorktree {
        let git = self.git.clone();
        let notes = self.dir.join(FRESH_WORKTREES);
        let kept = Kept::nothing(self.warnings.clone());
        let plan = plan.clone();
        let newest = newest.clone();
        Box::new(move |is_full| {
            let git = git.as_ref().context("there is no repository")?;
            let parent = match &plan.place {
                Place::Worktrees { parent, .. } => parent.clone(),
                _ => files::real_path(&std::env::temp_dir()),
            };
            ensure!(
                !parent.starts_with(&git.root),
                "{} is inside the repository",
                parent.display()
            );
            // An error is ignored here. Paths that are not redirected to the new worktree then
            // point into the user's tree, which is at the same commit.
            let isolation = Isolation::new(git, &plan).ok().map(Arc::new);
            let python = match &isolation {
                Some(isolation) => isolation.python.clone(),
                None => Environments::find(&git.root, &plan.steps),
            };
            let name = format!("{}{job}", if is_full { "full" } else { "fresh" });
            let worktrees = Worktrees::new(&parent, &name, python);
            fs::create_dir_all(&notes)?;
            files::write_json(&notes.join(name + ".json"), &worktrees, Survives::PowerLoss)?;
            let checkout = worktrees.add(git, job, &newest, false, kept.clone())?;
            if plan.place == Place::UsersTree && !is_full {
                checkout.git().copy_sparse_patterns(git)?;
            }
            Ok(Workspace::new(&git.root, Some(checkout), &plan, isolation))
        })
    }

    pub fn restore(self, owed: OwedCommands) -> Result<(), Diagnostic> {
        let mut start = None;
        self.undo(owed, &mut start)
            .map_err(|error| not_restored(&error, start, &self.dir))
    }

    fn undo(&self, owed: OwedCommands, start: &mut Option<String>) -> Result<()> {
        let _shield = signals::Shield::raise();
        files::remove(&self.dir.join("ballast"))?;
        process::stop_strays(&self.record.instance);
        files::children(&self.dir.join("teardowns"))
            .iter()
            .for_each(|note| (owed.teardown)(note, &self.warnings));
        let left = self
            .git
            .as_ref()
            .map_or(Ok(()), |git| self.leave_repository(git, owed, start));
        let prefix = files::temporary_prefix(&self.record.instance);
        for dir in files::children(&self.record.temp_dir) {
            if dir
                .file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
            {
                let _ = files::remove(&dir);
            }
        }
        left?;
        files::remove(&self.dir)
    }

    /// Restores the repository. Each step is tried even if an earlier step has failed.
    fn leave_repository(
        &self,
        git: &Git,
        owed: OwedCommands,
        start: &mut Option<String>,
    ) -> Result<()> {
        let mut results = Vec::new();
        let notes = files::children(&self.dir.join(FRESH_WORKTREES));
        let fresh: Vec<Worktrees> = notes
            .iter()
            .filter_map(|note| files::read_json(note).ok()?)
            .collect();
        for worktrees in fresh.iter().chain(&self.record.worktrees) {
            // A search in the user's tree needs no warning if the environment points at that tree
            // again, because the commands would have installed that tree anyway.
            if let Some((site, is_repointed)) = worktrees.repoint_python(git)
                && (!is_repointed || self.record.worktrees.is_some())
            {
                self.warnings.push(Warning::SharedEnvironment { site });
            }
            results.push(worktrees.remove(git, &self.warnings));
        }
        results.extend(self.record.refs.bisect.iter().map(|head| head.restore(git)));
        if self.record.worktrees.is_none() {
            results.push(self.leave_users_tree(git, owed, start));
        }
        if let Some(ignored) = &self.record.unchecked_tree {
            results.push(
                self.record
                    .refs
                    .return_head(git, self.is_orphan, &self.warnings),
            );
            let changes = IgnoredChanges {
                is_rebuilt: false,
                root: &git.root,
                backups: Backups::open(&self.dir)?,
                ignored,
                kept: &self.kept(),
            };
            changes.put_back_deleted();
            results.push(changes.keep_old_content(&PathSet::default()));
        }
        results.push(self.record.refs.keep_dropped_stashes(git, &self.warnings));
        results.into_iter().collect()
    }

    fn leave_users_tree(
        &self,
        git: &Git,
        owed: OwedCommands,
        start: &mut Option<String>,
    ) -> Result<()> {
        if self.is_orphan {
            git.clear_stale_locks(if self.is_unrestored()? {
                Locks::All
            } else {
                Locks::Brief
            })?;
        } else if process::any_was_killed() {
            match self.users_tree(git)? {
                Some(users_tree) => tree::clear_stale_locks(&users_tree)?,
                None => git.clear_stale_locks(Locks::Brief)?,
            }
        }
        let ended = if git.is_users_bisect() {
            Ok(())
        } else {
            git.end_bisect()
        };
        if let Some(users_tree) = self.users_tree(git)? {
            *start = Some(users_tree.initial.head.name().to_string());
            let commit = users_tree.initial.head.commit.clone();
            let reinstall = || {
                (owed.hook)(&self.hook_note(), &commit);
                (owed.install)(&self.install_note(), &commit, &self.warnings);
                !self.is_orphan && (owed.build)(&self.build_note())
            };
            if self.is_orphan {
                tree::recover(users_tree, &reinstall)
            } else {
                tree::restore(users_tree, &reinstall)
            }?;
            // `recover` skips this if the user has moved on to other work, but the hook and the
            // install still have to run. Commands that have already run are not repeated.
            reinstall();
        }
        ended
    }
}

fn not_restored(error: &anyhow::Error, start: Option<String>, dir: &Path) -> Diagnostic {
    let hint = format!(
        "fix the problem and type `bisect-driver --restore`. To go back by hand:\n  \
         git bisect reset HEAD\n  git checkout {}\n\
         Then take any files of yours out of {}, and remove it",
        start.map_or("BRANCH".into(), shell_word),
        dir.display()
    );
    ErrorCode::NotRestored.because(format!("THE REPOSITORY WAS NOT RESTORED: {error:#}"), hint)
}
