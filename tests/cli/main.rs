//! The binary, tested against real git in throwaway repositories.

mod canary;
#[cfg(unix)]
mod faults;
mod no_wrong_blame;
mod nothing_lost;
mod output;
mod refusals;
mod resume;
mod runners;
mod searching;
#[cfg(unix)]
mod signals;
mod support;
#[cfg(unix)]
mod verdicts;
