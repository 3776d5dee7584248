//! What commits say, and which paths they touch.

use anyhow::Result;
use bstr::ByteSlice;

use super::{Git, records};
use crate::core::CommitId;

pub struct CommitText {
    pub message: Vec<u8>,
    pub paths: Vec<Vec<u8>>,
}

impl Git {
    /// A merge has paths only with `first_parent`. No file is read, so a partial clone fetches
    /// nothing.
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

/// Each commit with its first parent alone.
fn first_parents(lines: &[u8]) -> Vec<u8> {
    let pairs = lines
        .lines()
        .map(|line| bstr::join(" ", line.fields().take(2)));
    pairs
        .flat_map(|pair| pair.into_iter().chain([b'\n']))
        .collect()
}
