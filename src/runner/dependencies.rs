//! Warns when the culprit was tested with another commit's dependencies.

use super::Repository;
use crate::core::{CommitId, Place, Plan, TreePath, Warning};
use crate::ecosystem::dependencies::{installs_dependencies, is_lock_file, project_of};

pub fn warning(plan: &Plan, repository: &Repository, culprit: &CommitId) -> Option<Warning> {
    let installs = plan.install.is_some() || matches!(plan.place, Place::NoCheckout { .. });
    let start = repository.start.as_ref().filter(|_| !installs)?;
    // In a partial clone the trees may be out of reach. The answer stands without them.
    let changes = repository
        .git
        .changes(&culprit.tree(), &start.tree())
        .ok()?;
    let paths = changes.into_iter().map(|change| change.path);
    let files: Vec<_> = paths
        .filter(|path| is_lock_file(path) && is_used(plan, path) && !plan.inputs.covers(path))
        .collect();
    (!files.is_empty() && !plan.steps.scripts().any(installs_dependencies))
        .then_some(Warning::DependenciesDiffer { files })
}

/// Whether it lies where the commands run, above that, or in a directory that they name.
fn is_used(plan: &Plan, file: &TreePath) -> bool {
    let dir = project_of(file);
    plan.directory.to_relative().starts_with(&dir)
        || plan
            .steps
            .scripts()
            .any(|script| script.contains(&*dir.to_string_lossy()))
}
