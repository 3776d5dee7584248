//! Files, processes and signals.

pub mod files;
pub mod moves;
pub mod process;
pub mod signals;
pub mod stamp;
pub mod text;
mod warning_queue;

pub use warning_queue::WarningQueue;
