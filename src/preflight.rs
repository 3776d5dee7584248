//! Reasons to refuse that lie in the machine or the repository.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::core::{Diagnostic, Place, Plan, Range};
use crate::git::{self, Git};
use crate::guard::tree::TreeStatus;
use crate::sys::process;

const OLDEST_GIT: (u32, u32) = (2, 30);

pub fn tools() -> Result<()> {
    ensure!(which::which("git").is_ok(), Diagnostic::MissingTool("git"));
    ensure!(
        process::script::shell().is_ok(),
        Diagnostic::MissingTool("sh")
    );
    let found = git::version()?;
    ensure!(
        found >= OLDEST_GIT,
        Diagnostic::OldGit {
            found,
            needed: OLDEST_GIT
        }
    );
    Ok(())
}

/// The repository at `dir` or the current directory, and that directory's real path.
pub fn repository(dir: Option<&Path>) -> Result<(Git, PathBuf)> {
    let typed = dir.unwrap_or(Path::new("."));
    let find = || {
        let start = dunce::canonicalize(typed)?;
        let git = if dir.is_some() {
            Git::open(&start)?
        } else {
            Git::discover(&start)?
        };
        anyhow::Ok((git, start))
    };
    find().map_err(|error| {
        let dir = std::path::absolute(typed).unwrap_or(typed.to_owned());
        Diagnostic::NotARepository {
            dir,
            cause: format!("{error:#}"),
        }
        .into()
    })
}

/// Checks that the search may use the user's tree. Returns its status if commits will be put there.
pub fn working_tree(git: &Git, plan: &Plan) -> Result<Option<TreeStatus>> {
    if matches!(plan.place, Place::Worktrees { .. }) {
        return Ok(None);
    }
    ensure!(!git.is_bisecting(), Diagnostic::OpenBisect);
    if plan.place != Place::UsersTree {
        return Ok(None);
    }
    if let Some(command) = git.operation_in_progress()? {
        bail!(Diagnostic::OperationInProgress { command });
    }
    let mut status = TreeStatus::of(git)?;
    status
        .dirty
        .retain(|path| !plan.inputs.covers(path) && !plan.outputs.covers(path));
    status
        .initial
        .unsettled
        .0
        .retain(|path| !plan.outputs.covers(path));
    status.initial.outputs = plan.outputs.clone();
    ensure!(
        status.dirty.is_empty(),
        Diagnostic::DirtyTree {
            paths: status.dirty
        }
    );
    Ok(Some(status))
}

/// A mistyped name would never call for an install.
pub fn install_files(git: &Git, plan: &Plan, range: &Range) -> Result<()> {
    for path in plan.install.iter().flat_map(|install| &install.when.0) {
        let mut is_known = plan.inputs.covers(path);
        for end in range.ends.old.known().iter().chain([&range.ends.new]) {
            is_known = is_known
                || !git
                    .entries_at(&end.tree(), std::slice::from_ref(path))?
                    .is_empty();
        }
        ensure!(is_known, Diagnostic::UnknownInstallFile(path.clone()));
    }
    Ok(())
}
