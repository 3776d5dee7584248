//! Reasons to refuse that lie in the machine or the repository.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::cli::{Place, Plan};
use crate::git::{self, Git, PathSet, TreePath};
use crate::guard::Guard;
use crate::problem::Code;
use crate::workspace::Survey;
use crate::{files, process, text};

const OLDEST_GIT: (u32, u32) = (2, 30);

pub fn tools() -> Result<()> {
    for (tool, is_missing) in [("git", which::which("git").is_err()), ("sh", process::shell().is_err())] {
        if is_missing {
            return Err(Code::MissingTool
                .because(format!("{tool} is not on PATH"), format!("install {tool}, or add it to PATH"))
                .into());
        }
    }
    let (major, minor) = git::version()?;
    if (major, minor) < OLDEST_GIT {
        let hint = format!("install git {}.{} or later", OLDEST_GIT.0, OLDEST_GIT.1);
        return Err(Code::MissingTool.because(format!("git {major}.{minor} is too old"), hint).into());
    }
    Ok(())
}

/// The repository at `dir` or the current directory, and that directory's real path.
pub fn repository(dir: Option<&Path>) -> Result<(Git, PathBuf)> {
    let typed = dir.unwrap_or(Path::new("."));
    let find = || {
        let start = dunce::canonicalize(typed)?;
        anyhow::Ok((if dir.is_some() { Git::open(&start) } else { Git::discover(&start) }?, start))
    };
    find().map_err(|error| {
        let shown = std::path::absolute(typed).unwrap_or(typed.to_owned());
        let message = format!("{} is not in a git working tree or bare repository: {error:#}", shown.display());
        Code::NotARepository.because(message, "go to the repository first, or name it with --dir DIR").into()
    })
}

/// Clears what a killed run left, unless the user has yet to choose between restoring and resuming.
pub fn earlier_run(git: &Git, resume: bool) -> Result<()> {
    let Some(guard) = Guard::left_behind(git)? else { return Ok(()) };
    if !resume && guard.is_unrestored()? {
        let hint = "`bisect-driver --restore` puts it back, and `bisect-driver --resume` goes on with the search";
        return Err(Code::Unrestored.because("the last run was killed before it restored the repository", hint).into());
    }
    Ok(guard.restore()?)
}

/// Checks that the search may use the user's tree. Returns its state if commits will be put there.
pub fn working_tree(git: &Git, plan: &Plan) -> Result<Option<Survey>> {
    if matches!(plan.place, Place::Worktrees { .. }) {
        return Ok(None);
    }
    if git.is_bisecting() {
        let hint = "finish it, or end it with `git bisect reset`";
        return Err(Code::OperationInProgress.because("a git bisect is already open here", hint).into());
    }
    if plan.place != Place::UsersTree {
        return Ok(None);
    }
    if let Some(command) = git.operation_in_progress()? {
        let hint = format!("finish it with `git {command} --continue`, or give it up with `git {command} --abort`");
        return Err(Code::OperationInProgress.because(format!("a git {command} is in progress"), hint).into());
    }
    let (mut survey, inputs) = (Survey::of(git)?, plan.inputs(git));
    let reports = plan
        .options
        .report
        .iter()
        .map(|file| files::real_path(file))
        .flat_map(|file| [files::temporary_twin(&file), file]);
    let outputs: PathSet = reports.filter_map(|file| TreePath::within(&git.root, &file)).collect();
    survey.dirty.retain(|path| !inputs.covers(path) && !outputs.covers(path));
    survey.home.unsettled.0.retain(|path| !outputs.covers(path));
    survey.home.outputs = outputs;
    if !survey.dirty.is_empty() {
        let message =
            format!("the working tree has changes that a checkout could destroy:{}", text::listing(&survey.dirty));
        return Err(Code::DirtyTree
            .because(
                message,
                "add --carry PATH for those that the test needs, or --worktree to search\n      \
                     elsewhere, or put them away with `git stash --include-untracked`",
            )
            .into());
    }
    Ok(Some(survey))
}
