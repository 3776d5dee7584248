//! Reads the messages of commits, the paths that they touch, and their diffs of source files.

use anyhow::Result;
use bstr::ByteSlice;

use super::{Git, records};
use crate::core::CommitId;
use crate::ecosystem::test_files::is_source;

pub struct CommitText {
    pub message: Vec<u8>,
    pub paths: Vec<Vec<u8>>,
}

/// Only the start of a long diff is matched against clues.
const MOST_DIFF_BYTES: usize = 16 << 10;

/// What a commit changes in source files.
#[derive(Default)]
pub struct SourceDiff {
    pub start: Vec<u8>,
    pub lines: usize,
    /// The headers of the diff's hunks, which name the functions that the commit changes.
    pub headers: Vec<u8>,
}

impl Git {
    /// Returns the diff of each commit. The diff of a merge is empty unless `first_parent` is set.
    pub fn source_diffs(
        &self,
        commits: &[CommitId],
        first_parent: bool,
    ) -> Result<Vec<SourceDiff>> {
        let mut input: Vec<u8> = commits
            .iter()
            .flat_map(|commit| format!("{commit}\n").into_bytes())
            .collect();
        if first_parent {
            input = first_parents(
                &self
                    .call(&["rev-list", "--no-walk=unsorted", "--stdin", "--parents"])
                    .input(input)
                    .bytes()?,
            );
        }
        let mut diffs: Vec<SourceDiff> = Vec::new();
        let lines: Vec<_> = input.lines_with_terminator().collect();
        // Diffing the commits in batches limits the memory use.
        for chunk in lines.chunks(256) {
            let settings = [
                "-c",
                "core.bigFileThreshold=1m",
                "-c",
                "core.quotePath=false",
            ];
            let options = [
                "diff-tree",
                "--stdin",
                "--always",
                "-r",
                "--patch",
                "--unified=0",
                "--no-renames",
                "--format=%x01",
            ];
            let output = self
                .call(&[&settings[..], &options].concat())
                .env("GIT_FLUSH", "0")
                .input(chunk.concat())
                .bytes()?;
            let [mut is_wanted, mut is_in_hunk] = [false; 2];
            for line in output.lines_with_terminator() {
                match (line[0], diffs.last_mut()) {
                    (1, _) => diffs.push(SourceDiff::default()),
                    (b'd', _) if line.starts_with(b"diff --git ") => {
                        is_wanted = line
                            .trim_end()
                            .rsplit_once_str(" b/")
                            .is_some_and(|(_, path)| is_source(path));
                        is_in_hunk = false;
                    }
                    (kind @ (b'@' | b'+' | b'-'), Some(diff))
                        if is_wanted && (is_in_hunk || kind == b'@') =>
                    {
                        is_in_hunk = true;
                        diff.lines += usize::from(kind != b'@');
                        if diff.start.len() < MOST_DIFF_BYTES {
                            diff.start.extend(line.iter().take(MOST_DIFF_BYTES));
                            diff.headers.extend(line.iter().filter(|_| kind == b'@'));
                        }
                    }
                    _ => {}
                }
            }
        }
        Ok(diffs)
    }

    /// Returns the message and the changed paths of each commit. A merge has no paths unless
    /// `first_parent` is set. No blob is read, so a partial clone fetches nothing.
    pub fn texts(&self, commits: &[CommitId], first_parent: bool) -> Result<Vec<CommitText>> {
        const FORMAT: &str = "--format=%x00%x01%B%x00";
        let filters = self
            .call(&[
                "config",
                "--get-regexp",
                r"^(remote\..*|core)\.partialclonefilter$",
            ])
            .optional()?;
        let has_trees = filters
            .unwrap_or_default()
            .lines()
            .all(|filter| filter.contains_str(" blob:"));
        let list = self.call(&["rev-list", "--no-walk=unsorted", "--stdin"]);
        let input: String = commits.iter().map(|commit| format!("{commit}\n")).collect();
        let output = if has_trees {
            let lines = if first_parent {
                first_parents(&list.arg("--parents").input(input).bytes()?)
            } else {
                input.into()
            };
            let call = self.call(&[
                "diff-tree",
                "--stdin",
                "--always",
                "-r",
                "-z",
                "--name-only",
                "--no-renames",
                FORMAT,
            ]);
            call.env("GIT_FLUSH", "0").input(lines).bytes()?
        } else {
            list.arg(FORMAT).input(input).bytes()?
        };
        let mut texts: Vec<CommitText> = Vec::new();
        for record in records(&output) {
            match (record.strip_prefix(b"\x01"), texts.last_mut()) {
                (Some(message), _) => texts.push(CommitText {
                    message: [message, b"\n"].concat(),
                    paths: Vec::new(),
                }),
                (None, Some(text)) if has_trees && !record.trim().is_empty() => {
                    text.paths.push(record.trim().to_vec())
                }
                (None, _) => {}
            }
        }
        Ok(texts)
    }
}

/// Shortens each line of `git rev-list --parents` to the commit and its first parent.
fn first_parents(lines: &[u8]) -> Vec<u8> {
    let pairs = lines
        .lines()
        .map(|line| bstr::join(" ", line.fields().take(2)));
    pairs
        .flat_map(|pair| pair.into_iter().chain([b'\n']))
        .collect()
}
