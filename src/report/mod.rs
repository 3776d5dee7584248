//! Tells people and programs what a run found. Each format has a file.

mod charts;
mod command_line;
pub mod console;
mod culprit;
mod endpoints;
mod explanation;
mod failures;
mod findings;
pub mod format;
mod html;
mod json;
mod likely_causes;
mod markdown;
mod observations;
mod page;
mod probes;
mod progress;
mod question;
mod reasons;
mod replay;
mod reporter;
mod summary;
mod tallies;
mod terminal;
mod warnings;
mod written;

pub use progress::announce;
pub use question::ask;
pub use reporter::Reporter;
pub use written::Destination;

use crate::core::TreePath;
use crate::guard::tree::Unprotected;
use crate::sys::text;

/// Reports the result of `--restore`.
pub fn restored(was_needed: bool) {
    console::note(if was_needed {
        "The repository is restored."
    } else {
        "There is nothing to restore."
    });
}

pub fn building_again() {
    console::note(
        "Building your own commit again. Press Ctrl-C to skip this; you still get the result.",
    );
}

/// Names the ignored `paths` that the user's tree has and a worktree lacks.
pub fn missing_in_worktrees(paths: &[TreePath]) {
    if !paths.is_empty() {
        console::note(&format!(
            "The worktree will not have these ignored files. Use --carry PATH to copy one, or \
                --install CMD to install dependencies:{}",
            text::listing(paths)
        ));
    }
}

/// Before the first probe, names the ignored files that cannot be fully backed up.
pub fn unprotected(files: &Unprotected) {
    if !files.from_deletion.is_empty() {
        console::warning(&format!(
            "these ignored files can be neither linked nor copied, so they have no backup: {}. \
             Add --worktree to run the commands in another directory",
            format::few(&files.from_deletion)
        ));
    }
    if !files.from_overwriting.is_empty() {
        console::note(&format!(
            "These ignored files are too large or too many to copy, so they are safe from deletion \
             but not from being overwritten: {}",
            format::few(&files.from_overwriting)
        ));
    }
}
