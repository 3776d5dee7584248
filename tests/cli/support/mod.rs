//! Throwaway repositories, and runs of the binary that check the repository afterwards.

mod history;
mod repo;
mod run;

pub use history::History;
pub use repo::Repo;
#[cfg(unix)]
pub use run::is_alive;

/// The usual test: it passes until the planted change.
pub const TEST: &str = "grep -q works status";
/// Notes the commit's number in the `runs` tally.
pub const TALLY: &str = r#"cat number >> "$OUTSIDE/runs""#;

/// `TEST`, unless the commit's number matches the `sh` pattern, in which case `instead` runs first.
pub fn except(pattern: &str, instead: &str) -> String {
    format!("case $(cat number) in {pattern}) {instead};; esac; {TEST}")
}
