//! Reasons to refuse that lie in the machine or the repository.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::core::{Diagnostic, ErrorCode, Place, Plan, Range};
use crate::git::{self, Git};
use crate::guard::tree::TreeStatus;
use crate::sys::{process, text};

const OLDEST_GIT: (u32, u32) = (2, 30);

pub fn tools() -> Result<()> {
    let missing = |tool: &str| {
        ErrorCode::MissingTool.because(
            format!("{tool} is not on PATH"),
            format!("install {tool}, or add it to PATH"),
        )
    };
    ensure!(which::which("git").is_ok(), missing("git"));
    ensure!(process::script::shell().is_ok(), missing("sh"));
    let found = git::version()?;
    if found < OLDEST_GIT {
        bail!(ErrorCode::MissingTool.because(
            format!("git {}.{} is too old", found.0, found.1),
            format!("install git {}.{} or later", OLDEST_GIT.0, OLDEST_GIT.1)
        ));
    }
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
        not_a_repository(&dir, &format!("{error:#}")).into()
    })
}

pub fn not_a_repository(dir: &Path, cause: &str) -> Diagnostic {
    ErrorCode::NotARepository.because(
        format!(
            "{} is not in a git working tree or bare repository: {cause}",
            dir.display()
        ),
        "go to the repository first, or name it with --dir DIR",
    )
}

/// Checks that the search may use the user's tree. Returns its status if commits will be put there.
pub fn working_tree(git: &Git, plan: &Plan) -> Result<Option<TreeStatus>> {
    if matches!(plan.place, Place::Worktrees { .. }) {
        return Ok(None);
    }
    if git.is_bisecting() {
        bail!(ErrorCode::OperationInProgress.because(
            "a git bisect is already open here",
            "finish it, or end it with `git bisect reset`"
        ));
    }
    if plan.place != Place::UsersTree {
        return Ok(None);
    }
    if let Some(command) = git.operation_in_progress()? {
        bail!(ErrorCode::OperationInProgress.because(
            format!("a git {command} is in progress"),
            format!(
                "finish it with `git {command} --continue`, or give it up with \
                 `git {command} --abort`"
            )
        ));
    }
    let mut status = TreeStatus::of(git)?;
    status
        .dirty
        .retain(|path| !plan.inputs.covers(path) && !plan.outputs.covers(path));
    status
        .initial
        .dirty_at_start
        .0
        .retain(|path| !plan.outputs.covers(path));
    status.initial.outputs = plan.outputs.clone();
    if !status.dirty.is_empty() {
        bail!(ErrorCode::DirtyTree.because(
            format!(
                "the working tree has changes that a checkout could destroy:{}",
                text::listing(&status.dirty)
            ),
            "add --carry PATH for those that the test needs, or --worktree to search\n      \
             elsewhere, or put them away with `git stash --include-untracked`"
        ));
    }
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
        if !is_known {
            bail!(ErrorCode::Usage.because(
                format!("neither end of the range has ./{path}"),
                "check the path after --install-when"
            ));
        }
    }
    Ok(())
}
