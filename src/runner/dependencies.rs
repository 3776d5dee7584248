//! Warns when the culprit was tested with another commit's dependencies, and that may matter.

use bstr::ByteSlice;

use super::Repository;
use crate::core::{
    Case, Commit, Place, Plan, TreePath, Warning, bad_end_failures, failures_of, symptom,
};
use crate::ecosystem::dependencies::{installs_dependencies, is_lock_file, project_of};
use crate::ecosystem::frames::is_in_installed_package;
use crate::ecosystem::lockfile::{self, Packages, is_named_in};
use crate::git::{Change, Entry, Git};
use crate::probe;

const LINES_OF_OUTPUT: usize = 200;

pub fn warning(case: &Case, repository: &Repository, culprit: &Commit) -> Option<Warning> {
    let plan = case.plan;
    let installs = plan.install.is_some()
        || matches!(plan.place, Place::NoCheckout { .. })
        || plan.steps.scripts().any(installs_dependencies);
    let start = repository.start.as_ref().filter(|_| !installs)?;
    let git = &repository.git;
    // In a partial clone the trees may be unavailable. The culprit is then reported without this
    // check.
    let mut changes = git.changes(&culprit.sha.tree(), &start.tree()).ok()?;
    changes.retain(|Change { path, .. }| {
        is_lock_file(path) && is_used(plan, path) && !plan.inputs.covers(path)
    });
    if changes.is_empty() {
        return None;
    }
    let failure = failure_text(case, culprit);
    let diff = changed_lines(git, culprit)?;
    let may_matter = |change: &Change| {
        let Some(both) = packages(git, change) else {
            return true;
        };
        lockfile::differing(&both).any(|name| {
            // A name in the diff is weak evidence unless the package is a direct dependency.
            is_named_in(name, &failure)
                || is_named_in(name, &diff) && lockfile::is_direct(name, &both)
        })
    };
    let files: Vec<_> = changes
        .into_iter()
        .filter(may_matter)
        .map(|change| change.path)
        .collect();
    (!files.is_empty()).then_some(Warning::DependenciesDiffer { files })
}

/// Whether the lock file is in the directory where the commands run, in one above it, or in a
/// directory that the commands name.
fn is_used(plan: &Plan, file: &TreePath) -> bool {
    let dir = project_of(file);
    plan.directory.to_relative().starts_with(&dir)
        || plan
            .steps
            .scripts()
            .any(|script| script.contains(&*dir.to_string_lossy()))
}

/// The packages on both sides of the change. Returns `None` if a side cannot be parsed.
fn packages(git: &Git, change: &Change) -> Option<[Packages; 2]> {
    let format = lockfile::format_of(&change.path)?;
    let read = |entry: &Option<Entry>| match entry {
        Some(entry) => (format.packages)(
            &encoding_rs::UTF_8
                .decode(&git.read_blob(&entry.file()?.id).ok()?)
                .0,
        ),
        None => Some(Packages::new()),
    };
    Some([read(&change.old)?, read(&change.new)?])
}

/// The error messages of the culprit and the bad end, and their stack frames in installed packages.
fn failure_text(case: &Case, culprit: &Commit) -> String {
    let mut lines = Vec::new();
    for run in [
        failures_of(case, &culprit.sha).pop(),
        bad_end_failures(case).pop(),
    ]
    .into_iter()
    .flatten()
    {
        let messages = symptom(case, run);
        lines.extend(
            messages
                .iter()
                .flat_map(|found| found.telling_texts())
                .map(str::to_owned),
        );
        let output = probe::excerpt(&run.log, LINES_OF_OUTPUT);
        lines.extend(
            output
                .lines()
                .filter(|line| is_in_installed_package(line))
                .map(str::to_owned),
        );
    }
    lines.join("\n")
}

fn changed_lines(git: &Git, culprit: &Commit) -> Option<String> {
    let patch = git
        .patch(&culprit.parents.first()?.tree(), &culprit.sha.tree())
        .ok()?;
    let is_header = |line: &[u8]| line.starts_with(b"+++ ") || line.starts_with(b"--- ");
    let lines = patch.lines().filter(|line| !is_header(line));
    let changed = lines.filter_map(|line| line.strip_prefix(b"+").or(line.strip_prefix(b"-")));
    Some(bstr::join("\n", changed).to_str_lossy().into_owned())
}
