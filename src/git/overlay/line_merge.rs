//! Copies changed lines into another version of their file, without the lines around them.
//!
//! Git's merge reports a conflict when the two sides change adjacent lines, which happens when each
//! commit adds a test at the end of a module. The merge in this module reports a conflict only when
//! both sides change the same line.

use std::ops::Range;

use anyhow::Result;
use bstr::ByteSlice;

use crate::core::BlobId;
use crate::git::{Git, Hunk};

/// Puts the `added` lines of `source` at the corresponding places of `target`.
pub fn insert(
    git: &Git,
    source: &BlobId,
    added: &[Range<usize>],
    target: &BlobId,
) -> Result<Option<BlobId>> {
    let text = git.read_blob(source)?;
    let is_old = |(number, _): &(usize, &[u8])| !added.iter().any(|lines| lines.contains(number));
    let base = text
        .lines_with_terminator()
        .enumerate()
        .filter(is_old)
        .flat_map(|(_, line)| line.iter().copied());
    merge(git, target, &git.write_blob(base.collect())?, source)
}

/// Applies the change from `base` to `source` to `target`. Returns `None` on a conflict, for binary
/// files, and if `source` does not differ from `base`.
pub fn merge(git: &Git, target: &BlobId, base: &BlobId, source: &BlobId) -> Result<Option<BlobId>> {
    let [wanted, others] = [source, target].map(|blob| git.hunks(base, blob, 0));
    let [wanted, others] = [wanted?, others?];
    let [new_text, text] = [git.read_blob(source)?, git.read_blob(target)?];
    let new_lines: Vec<_> = new_text.lines_with_terminator().collect();
    let mut lines: Vec<_> = text.lines_with_terminator().map(<[u8]>::to_vec).collect();
    if wanted.is_empty() || others.is_empty() && target != base {
        return Ok(None);
    }
    for hunk in wanted.iter().rev() {
        let new = new_lines[hunk.new.clone()].concat();
        let is_there = |other: &Hunk| {
            text.lines_with_terminator()
                .skip(other.new.start)
                .take(other.new.len())
                .collect::<Vec<_>>()
                .concat()
                .contains_str(&new)
        };
        let touches =
            |other: &&Hunk| other.old.start <= hunk.old.start && hunk.old.start <= other.old.end;
        if hunk.old.is_empty() && others.iter().filter(touches).any(is_there) {
            continue;
        }
        let overlaps =
            |other: &Hunk| other.old.start < hunk.old.end && hunk.old.start < other.old.end;
        if !hunk.old.is_empty() && others.iter().any(overlaps) {
            return Ok(None);
        }
        let end = follow(hunk.old.end, &others).min(lines.len());
        let start = end.saturating_sub(hunk.old.len());
        if let Some(last) = lines[..start]
            .last_mut()
            .filter(|last| !last.ends_with(b"\n"))
        {
            last.push(b'\n');
        }
        lines.splice(start..end, [new]);
    }
    git.write_blob(lines.concat()).map(Some)
}

/// Maps the position just before `line` in the old text to a position in the new text. A position
/// inside a hunk maps to the end of that hunk.
fn follow(line: usize, hunks: &[Hunk]) -> usize {
    match hunks.iter().rfind(|hunk| hunk.old.start < line) {
        Some(hunk) => hunk.new.end + line.saturating_sub(hunk.old.end),
        None => line,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_follows_the_edits_before_it() {
        let hunks = [
            Hunk {
                old: 2..2,
                new: 2..5,
            },
            Hunk {
                old: 6..9,
                new: 9..10,
            },
        ];
        assert_eq!(
            [1, 2, 3, 6, 7, 9, 11].map(|line| follow(line, &hunks)),
            [1, 2, 6, 9, 10, 10, 12]
        );
    }
}
