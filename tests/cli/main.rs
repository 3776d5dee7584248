//! The binary, tested against real git in throwaway repositories.

mod canary;
mod examples;
mod explain;
#[cfg(unix)]
mod faults;
mod find_good;
mod fixups;
#[cfg(unix)]
mod launcher;
mod no_wrong_blame;
mod noisy;
mod nothing_lost;
mod output;
mod planner;
mod refusals;
mod reports;
mod resume;
mod runners;
mod searching;
#[cfg(unix)]
mod shells;
#[cfg(unix)]
mod signals;
mod support;
#[cfg(unix)]
mod verdicts;
mod worktrees;
