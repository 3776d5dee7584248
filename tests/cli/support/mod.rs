//! Throwaway repositories, and runs of the binary that check the repository afterwards.

mod history;
mod repo;
mod run;

pub use history::{History, Tree};
pub use repo::Repo;
pub use run::Run;
#[cfg(unix)]
pub use run::{eventually, is_alive};

/// The usual test: it passes until the planted change. It gives no clue to where that is.
pub const TEST: &str = "grep -q works st?tus";
/// Notes the commit's number in the `runs` tally.
pub const TALLY: &str = r#"cat number >> "$OUTSIDE/runs""#;

/// `TEST`, unless the commit's number matches the `sh` pattern, in which case `instead` runs first.
pub fn except(pattern: &str, instead: &str) -> String {
    format!("case $(cat number) in {pattern}) {instead};; esac; {TEST}")
}

/// Says that the test is skipped if not. `.ci/run` installs every tool, and sets `ALL_TOOLS` to
/// insist on them.
pub fn has_tool(name: &str) -> bool {
    let found = which::which(name).is_ok();
    if !found {
        assert!(
            std::env::var_os("ALL_TOOLS").is_none(),
            "{name} is not installed"
        );
        // The test harness would swallow `eprintln!`.
        std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("skipped: {name} is not installed\n").as_bytes(),
        )
        .unwrap();
    }
    found
}

/// A line of commits that can all be picked. In each stretch a file `stale<N>` breaks the build,
/// until its end.
pub fn stretches(commits: usize, culprit: usize, stretches: &[(usize, usize)]) -> History {
    History::line(commits)
        .broken_at(culprit)
        .with(|number, tree| {
            tree.put("number", "");
            (0..=number).for_each(|earlier| tree.put(&format!("changes/{earlier}"), earlier));
            for (index, &(start, end)) in stretches.iter().enumerate() {
                tree.put_if(
                    (start..end).contains(&number),
                    &format!("stale{index}"),
                    index,
                );
            }
        })
}

/// `PATH`, with the binary's directory first.
#[cfg(unix)]
pub fn path_with_driver() -> std::ffi::OsString {
    let binary = std::path::Path::new(env!("CARGO_BIN_EXE_bisect-driver"));
    let others = std::env::var_os("PATH").unwrap();
    let dirs = binary
        .parent()
        .map(Into::into)
        .into_iter()
        .chain(std::env::split_paths(&others));
    std::env::join_paths(dirs).unwrap()
}
