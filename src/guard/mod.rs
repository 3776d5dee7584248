//! Records the starting state on disk, and restores and verifies it on every path out.

mod lock;
mod worktrees;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

pub use lock::Lock;
use worktrees::Worktrees;

use crate::cli::{Place, Plan};
use crate::files::{self, Survives};
use crate::git::{Git, Locks, Oid};
use crate::probe;
use crate::problem::{Code, Problem};
use crate::process::{self, INSTANCE, signals};
use crate::text;
use crate::workspace::{Checkout, Kept, Survey};

/// Freed before the restore, which must work on a full disk.
const BALLAST_BYTES: usize = 256 * 1024;

/// The driver's directory for this working tree.
pub fn state_dir(git: &Git) -> PathBuf {
    git.git_dir.join("bisect-driver")
}

#[derive(Serialize, Deserialize)]
struct Record {
    instance: String,
    run_dir: PathBuf,
    temp_dir: PathBuf,
    worktrees: Option<Worktrees>,
}

/// Its directory exists for as long as there is something to put back.
pub struct Guard {
    git: Git,
    dir: PathBuf,
    record: Record,
    /// The run that armed it is dead, and the user may have moved on since.
    is_orphan: bool,
}

impl Guard {
    pub fn arm(git: &Git, run_dir: &Path, place: &Place) -> Result<Self> {
        let worktrees =
            if let Place::Worktrees { parent } = place { Some(Worktrees::new(parent, &INSTANCE)) } else { None };
        let dir = state_dir(git).join("guard");
        let record = Record {
            instance: INSTANCE.clone(),
            run_dir: run_dir.to_owned(),
            temp_dir: std::env::temp_dir(),
            worktrees,
        };
        fs::create_dir_all(dir.join("teardowns"))?;
        fs::write(dir.join("ballast"), vec![1; BALLAST_BYTES]).context("cannot write in the git directory")?;
        files::write_json(&dir.join("record.json"), &record, Survives::PowerLoss)?;
        Ok(Self { git: git.clone(), dir, record, is_orphan: false })
    }

    /// The guard of a run that did not get to restore.
    pub fn left_behind(git: &Git) -> Result<Option<Self>> {
        let dir = state_dir(git).join("guard");
        let record = match files::read_json::<Record>(&dir.join("record.json")) {
            Ok(Some(record)) => record,
            Ok(None) if !dir.join("tree").exists() => return Ok(None),
            Ok(None) => return Err(not_restored(&anyhow!("record.json is missing"), None, &dir).into()),
            Err(error) => return Err(not_restored(&error, None, &dir).into()),
        };
        // The repository may have been moved or copied since.
        let run_dir = state_dir(git).join("runs").join(record.run_dir.file_name().unwrap_or_default());
        Ok(Some(Self { git: git.clone(), dir, record: Record { run_dir, ..record }, is_orphan: true }))
    }

    pub fn is_unrestored(&self) -> Result<bool> {
        match (self.users_tree()?, &self.record.worktrees) {
            (Some(checkout), _) => checkout.is_unrestored(),
            (_, Some(worktrees)) => Ok(worktrees.exist()),
            _ => Ok(self.git.is_bisecting() && !self.git.is_users_bisect()),
        }
    }

    fn users_tree(&self) -> Result<Option<Checkout>> {
        Checkout::reopen(&self.dir.join("tree"), self.kept(), &self.git)
    }

    /// For what a launcher's two sides exchange.
    pub fn shared_dir(&self) -> PathBuf {
        self.dir.join("launcher")
    }

    /// Where a worker notes the teardown that it owes.
    pub fn teardown_note(&self, job: usize) -> PathBuf {
        self.dir.join("teardowns").join(format!("{job}.json"))
    }

    fn kept(&self) -> Kept {
        Kept::in_run(&self.record.run_dir)
    }

    /// A tree for worker `job`: the user's if there is a `survey` of it, or a worktree, or none.
    pub fn provide(&self, plan: &Plan, job: usize, survey: Option<Survey>, newest: &Oid) -> Result<Option<Checkout>> {
        match (survey, &self.record.worktrees) {
            (Some(survey), _) => Checkout::occupy(survey, &self.dir.join("tree"), self.kept()).map(Some),
            (_, Some(worktrees)) => worktrees.add(&self.git, job, newest, plan.options.clean).map(Some),
            _ => Ok(None),
        }
    }

    pub fn restore(self) -> Result<(), Problem> {
        let mut way_home = None;
        self.undo(&mut way_home).map_err(|error| not_restored(&error, way_home, &self.dir))
    }

    fn undo(&self, way_home: &mut Option<String>) -> Result<()> {
        let _shield = signals::Shield::raise();
        files::remove(&self.dir.join("ballast"))?;
        process::stop_strays(&self.record.instance);
        files::children(&self.dir.join("teardowns")).iter().for_each(|note| probe::make_up_teardown(note));
        let prefix = files::temporary_prefix(&self.record.instance);
        for dir in files::children(&self.record.temp_dir) {
            if dir.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(prefix.as_bytes())) {
                let _ = files::remove(&dir);
            }
        }
        match &self.record.worktrees {
            Some(worktrees) => worktrees.remove(&self.git)?,
            None => self.leave_users_tree(way_home)?,
        }
        files::remove(&self.dir)
    }

    fn leave_users_tree(&self, way_home: &mut Option<String>) -> Result<()> {
        if self.is_orphan {
            self.git.clear_stale_locks(if self.is_unrestored()? { Locks::All } else { Locks::Brief })?;
        } else if process::any_was_killed() {
            match self.users_tree()? {
                Some(checkout) => checkout.clear_stale_locks()?,
                None => self.git.clear_stale_locks(Locks::Brief)?,
            }
        }
        let ended = if self.git.is_users_bisect() { Ok(()) } else { self.git.end_bisect() };
        if let Some(checkout) = self.users_tree()? {
            *way_home = Some(checkout.home().head.name().to_owned());
            if self.is_orphan { checkout.recover() } else { checkout.go_home() }?;
        }
        ended
    }
}

fn not_restored(error: &anyhow::Error, way_home: Option<String>, dir: &Path) -> Problem {
    let checkout = way_home.map_or("BRANCH".into(), text::shell_word);
    let hint = format!(
        "mend the cause and type `bisect-driver --restore`. To go back by hand:\n  \
         git bisect reset HEAD\n  git checkout {checkout}\n\
         Then take any files of yours out of {}, and remove it",
        dir.display()
    );
    Code::NotRestored.because(format!("THE REPOSITORY WAS NOT RESTORED: {error:#}"), hint)
}
