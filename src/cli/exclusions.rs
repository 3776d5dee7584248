//! The options that do not go together.
//!
//! Clap's `conflicts_with` would see only the command line. This table is applied once the recipe
//! and a resumed run have been added, and its refusals can be printed as JSON.

use super::{Options, usage};
use crate::core::Diagnostic;

/// Each of these options selects a different way to reach a verdict.
pub const METHODS: [&str; 4] = ["flaky", "metric", "metric-time", "attempts"];
/// These options judge the test's exit status and output, which do not count if a JUnit report or a
/// person decides.
const OF_THE_STATUS: [&str; 4] = ["bad-if", "good-if", "on-timeout", "on-crash"];
const NEED_A_CHECKOUT: [&str; 10] = [
    "dirty",
    "worktree",
    "worktree-dir",
    "clean",
    "install",
    "carry",
    "pick",
    "patch",
    "fixup",
    "explain",
];
const ABOUT_COMMITS: [&str; 26] = [
    "prefer",
    "dirty",
    "good",
    "bad",
    "find-good",
    "find-fix",
    "first-parent",
    "paths",
    "clue",
    "skip",
    "term-old",
    "term-new",
    "install",
    "install-when",
    "junit",
    "carry",
    "pick",
    "patch",
    "fixup",
    "no-repair",
    "worktree",
    "worktree-dir",
    "clean",
    "no-checkout",
    "incremental",
    "explain",
];

/// Builds the error for two conflicting options, given their names.
type Refusal = fn(&str, &str) -> Diagnostic;

/// In each row, no option of the first list may be combined with a different option of the second.
const EXCLUSIONS: &[(&[&str], &[&str], Refusal)] = &[
    (&["values"], &ABOUT_COMMITS, about_commits),
    (&["no-checkout"], &NEED_A_CHECKOUT, needs_checkout),
    (&["ask"], &["junit", "jobs", "launcher", "skip-if"], clash),
    (&["junit", "ask"], &METHODS, clash),
    (&["junit", "ask"], &OF_THE_STATUS, clash),
    (&METHODS, &METHODS, clash),
    // A number is neither good nor bad until it is compared with both ends.
    (&["metric", "metric-time"], &["bad-if", "good-if"], clash),
    (&["incremental"], &["clean"], clash),
];

pub fn check(options: &Options) -> Result<(), Diagnostic> {
    let given = options.given();
    let is_given = |name: &&&str| given.contains_key(**name);
    for (names, rivals, refuse) in EXCLUSIONS {
        for name in names.iter().filter(is_given) {
            if let Some(rival) = rivals.iter().filter(is_given).find(|rival| *rival != name) {
                return Err(refuse(name, rival));
            }
        }
    }
    Ok(())
}

/// Whether any of the `options` works only on files that are checked out.
pub fn need_a_checkout(options: &Options) -> bool {
    let given = options.given();
    NEED_A_CHECKOUT.iter().any(|name| given.contains_key(*name))
}

fn as_typed(name: &str) -> String {
    match name {
        "paths" => "a path after `--`".to_owned(),
        "fixup" => "a [[fixup]]".to_owned(),
        _ => format!("--{name}"),
    }
}

fn clash(one: &str, other: &str) -> Diagnostic {
    usage(
        format!("--{one} and --{other} cannot be used together"),
        "leave out one of them",
    )
}

fn about_commits(_: &str, name: &str) -> Diagnostic {
    usage(
        format!(
            "{} applies only to commits, so it cannot be used with --values",
            as_typed(name)
        ),
        "leave it out",
    )
}

fn needs_checkout(_: &str, name: &str) -> Diagnostic {
    usage(
        format!("{} cannot be used with --no-checkout", as_typed(name)),
        "leave out one of them",
    )
}
