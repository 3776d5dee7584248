//! What a run keeps on disk: the journal from which every result derives, and the logs.

mod file;
mod fingerprint;
mod reread;
mod runs;
mod saved;
mod stored;
mod version1;

pub use file::{Journal, Start};
pub use fingerprint::Fingerprint;
pub use saved::{SavedRun, replay};
