//! `--prefer`: the commits that are cheap to test.

use anyhow::{Result, ensure};

use crate::core::{CommitId, ErrorCode};
use crate::git::Git;
use crate::sys::files;

const LARGEST_MIB: u64 = 16;

pub fn preferred(git: &Git, lists: &[String]) -> Result<Vec<CommitId>> {
    let mut commits = Vec::new();
    for list in lists {
        let names = match list.strip_prefix('@') {
            Some(file) => {
                let bytes = files::read_at_most(file.as_ref(), LARGEST_MIB).map_err(|error| {
                    ErrorCode::Usage.because(
                        format!("cannot read {file}: {error}"),
                        "check the path after --prefer @",
                    )
                })?;
                encoding_rs::UTF_8.decode(&bytes).0.into_owned()
            }
            None => {
                git.call(&[
                    "for-each-ref",
                    "--format=%(refname)",
                    &format!("refs/tags/{list}"),
                ])
                .text()?
                    + "\n"
                    + list
            }
        };
        // A list of builds may have extra columns, and may name commits that this clone lacks. Both
        // are ignored.
        let names = names
            .lines()
            .filter_map(|line| line.split([' ', '\t', ',']).find(|word| !word.is_empty()));
        let input: String = names.map(|name| format!("{name}^{{commit}}\n")).collect();
        let answers = git
            .call(&["cat-file", "--batch-check=%(objectname)"])
            .env("GIT_NO_LAZY_FETCH", "1")
            .input(input)
            .text()?;
        let known = commits.len();
        commits.extend(
            answers
                .lines()
                .filter(|answer| !answer.contains(' '))
                .map(CommitId::new),
        );
        ensure!(
            commits.len() > known,
            ErrorCode::BadRevision.because(
                format!("--prefer {list} names no commit"),
                "give a glob in quotes that `git tag --list` matches, or @FILE with a commit on each line"
            )
        );
    }
    Ok(commits)
}
