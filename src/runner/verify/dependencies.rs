//! Warns when the culprit was tested with another commit's dependencies.

use anyhow::Result;

use super::Ruling;
use crate::core::{Commit, Place, Plan, TreePath, Warning};
use crate::ecosystem::dependencies::{installs_dependencies, is_lock_file};
use crate::runner::{Repository, Scheduler};

pub fn check(
    scheduler: &mut Scheduler,
    repository: &Repository,
    suspect: &Commit,
) -> Result<Option<Ruling>> {
    let plan = &scheduler.evidence().plan;
    let Some(start) = repository
        .start
        .filter(|_| plan.install.is_none() && !matches!(plan.place, Place::NoCheckout { .. }))
    else {
        return Ok(None);
    };
    // In a partial clone the trees may be out of reach; the answer stands without them.
    let changes = repository
        .git
        .changes(&suspect.sha.tree(), &start.tree())
        .unwrap_or_default();
    let paths = changes.into_iter().map(|change| change.path);
    let files: Vec<_> = paths
        .filter(|path| is_lock_file(path) && is_used(plan, path) && !plan.inputs.covers(path))
        .collect();
    if !files.is_empty() && !plan.steps.scripts().any(installs_dependencies) {
        scheduler.warn(Warning::DependenciesDiffer { files })?;
    }
    Ok(None)
}

/// Whether it lies where the commands run, above that, or in a directory that they name.
fn is_used(plan: &Plan, file: &TreePath) -> bool {
    let file = file.to_relative();
    let Some(dir) = file
        .ancestors()
        .skip(1)
        .find(|dir| !dir.ends_with("requirements"))
    else {
        return false;
    };
    plan.directory.to_relative().starts_with(dir)
        || plan
            .steps
            .scripts()
            .any(|script| script.contains(&*dir.to_string_lossy()))
}
