//! Files, processes and signals.

pub mod files;
pub mod process;
pub mod signals;
