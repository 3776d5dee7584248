//! Checks the machine and the repository for reasons to refuse a search.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::core::{
    Carry, Diagnostic, ErrorCode, PathSet, Place, Plan, Range, TreePath, Uncommitted, named_paths,
};
use crate::git::{self, Git};
use crate::guard::tree::TreeStatus;
use crate::sys::{files, process, text};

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

/// Returns the repository that contains `dir`, or else the current directory, along with that
/// directory's real path.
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

/// Checks that the search may use the user's tree. Returns the tree's status if commits will be
/// checked out there.
pub fn working_tree(git: &Git, plan: &Plan) -> Result<Option<TreeStatus>> {
    if matches!(plan.place, Place::Worktrees { .. }) {
        return Ok(None);
    }
    if git.is_bisecting() && plan.marks.is_empty() {
        bail!(ErrorCode::OperationInProgress.because(
            "a git bisect is already open here",
            "continue from its marks with `bisect-driver run COMMAND`, or end it with `git bisect \
                reset`"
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
    let untracked = plan
        .uncommitted
        .as_ref()
        .map(|uncommitted| uncommitted.untracked.clone())
        .unwrap_or_default();
    let edited = PathSet::from_iter(plan.edited_paths().iter().cloned());
    let is_expected = |path: &TreePath| {
        [&plan.inputs, &plan.outputs, &untracked, &edited]
            .iter()
            .any(|paths| paths.covers(path))
    };
    status.dirty.retain(|path| !is_expected(path));
    status
        .initial
        .dirty_at_start
        .0
        .retain(|path| !plan.outputs.covers(path) && !untracked.covers(path));
    // Under `--dirty`, untracked files belong to the user just as ignored files do, and get the
    // same protection.
    status.initial.ignored.0.extend(untracked.0);
    status.initial.outputs = plan.outputs.clone();
    if !status.dirty.is_empty() {
        bail!(ErrorCode::DirtyTree.because(
            format!(
                "the working tree has uncommitted changes or untracked files:{}",
                text::listing(&status.dirty)
            ),
            match plan.uncommitted {
                None => "to apply them to every tested commit, begin the line with `bisect-driver --dirty`; \
                to search without them, add --worktree",
                Some(_) => "--dirty cannot apply changes inside a submodule; commit or stash them there",
            }
        ));
    }
    Ok(Some(status))
}

/// Adds to the plan the uncommitted files that the tested commits need: all changes under
/// `--dirty`, and otherwise the untracked files that the commands name.
pub fn add_uncommitted(git: &Git, plan: &mut Plan) -> Result<()> {
    if git.bare || !plan.checks_out() {
        return Ok(());
    }
    let is_free = |path: &TreePath| !plan.inputs.covers(path) && !plan.outputs.covers(path);
    let is_file = |path: &TreePath| {
        files::is_present(&git.root, path) && !files::is_dir(&path.under(&git.root))
    };
    let mut carried = Vec::new();
    if plan.uncommitted.is_some() {
        let status = TreeStatus::of(git)?;
        let staged = PathSet::from_iter(git.staged()?);
        let mut untracked = PathSet::from_iter(git.untracked_files(false)?);
        untracked
            .0
            .retain(|path| is_free(path) && !staged.0.contains(path));
        let mut edited = status.dirty;
        edited.retain(|path| {
            is_free(path) && !untracked.covers(path) && !status.initial.submodules.covers(path)
        });
        if plan.place != Place::UsersTree {
            let listing = git.listing(false)?;
            let tops = listing.untracked.into_iter().chain(listing.directories);
            carried.extend(tops.filter(|top| {
                untracked
                    .0
                    .iter()
                    .any(|path| path.starts_with(top) && is_file(path))
            }));
        }
        plan.uncommitted = Some(Uncommitted { edited, untracked });
    } else {
        let mut named: Vec<_> = plan
            .steps
            .scripts()
            .flat_map(|script| named_paths(script, &plan.directory))
            .collect();
        // Only text files are carried into a worktree. It builds its own binaries, and must not get
        // the user's.
        let is_text = |path: &TreePath| {
            files::read_at_most(&path.under(&git.root), 1).is_ok_and(|text| !text.contains(&0))
        };
        named.retain(|path| {
            is_free(path) && is_file(path) && (plan.place == Place::UsersTree || is_text(path))
        });
        carried = git.untracked_among(&named)?;
    }
    plan.inputs.0.extend(carried.iter().cloned());
    plan.carried.extend(carried.into_iter().map(|path| Carry {
        revision: None,
        path,
    }));
    Ok(())
}

/// Checks that each `--install-when` path is an input of the plan or exists at an end of the range.
/// A mistyped path would never trigger an install.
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
