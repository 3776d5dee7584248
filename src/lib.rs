//! Finds the commit that broke something, and puts the repository back.
//!
//! This library serves the binary, its tests and its benchmarks, and is no public API.
//! `docs/architecture.md` is the map.

mod app;
mod cli;
mod core;
mod ecosystem;
mod git;
mod guard;
mod journal;
mod preflight;
mod probe;
mod report;
mod runner;
mod sys;

pub use app::{main, simulation};

/// What `tests/reference.rs` needs to write the man page and the tables of the reference.
#[doc(hidden)]
pub mod reference {
    pub use super::cli::Cli;
    pub use super::core::{ErrorCode, WarningCode};
    pub use super::report::format::name_of;
}
