//! The binary, tested against real git in throwaway repositories.

mod asking;
#[cfg(unix)]
mod backups;
mod blame_matrix;
mod canary;
mod clues;
#[cfg(unix)]
mod compatibility;
mod cost;
mod dependencies;
mod dirty;
mod evidence;
mod examples;
mod explain;
#[cfg(unix)]
mod faults;
mod find_good;
mod fixups;
mod frameworks;
#[cfg(unix)]
mod fresh_builds;
#[cfg(unix)]
mod github;
mod habits;
#[cfg(unix)]
mod isolation;
#[cfg(unix)]
mod launcher;
mod leftovers;
#[cfg(unix)]
mod narrowing;
mod no_wrong_blame;
mod noisy;
mod nothing_lost;
mod output;
mod packages;
mod planner;
#[cfg(unix)]
mod random_moments;
mod refusals;
mod reports;
mod resume;
mod scheduling;
mod searching;
#[cfg(unix)]
mod settings;
#[cfg(unix)]
mod shells;
mod short_forms;
#[cfg(unix)]
mod signals;
#[cfg(unix)]
mod snapshots;
mod suites;
mod support;
mod symptoms;
mod values;
#[cfg(unix)]
mod verdicts;
mod worktrees;
