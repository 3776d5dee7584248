//! Files, processes and signals.

pub mod disguise;
pub mod files;
pub mod process;
pub mod signals;
