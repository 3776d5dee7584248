//! What a run keeps on disk: the journal from which every result derives, and the logs.

mod fingerprint;
mod journal;
mod reread;
mod runs;
mod saved;
mod version1;

pub use fingerprint::Fingerprint;
pub use journal::{Journal, Start};
pub use saved::SavedRun;
