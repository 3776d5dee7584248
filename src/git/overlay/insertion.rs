//! Copies added lines into another version of their file, and nothing else with them.
//!
//! A merge would conflict wherever the neighbouring lines differ, as they do when each commit adds
//! a test at the end of a module.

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
) -> Result<BlobId> {
    let source = git.read_blob(source)?;
    let source: Vec<_> = source.lines_with_terminator().collect();
    let is_old = |(number, _): &(usize, &&[u8])| !added.iter().any(|lines| lines.contains(number));
    let base = source
        .iter()
        .enumerate()
        .filter(is_old)
        .flat_map(|(_, line)| line.iter().copied());
    let hunks = git.hunks(&git.write_blob(base.collect())?, target, 0)?;

    let text = git.read_blob(target)?;
    let mut lines: Vec<_> = text.lines_with_terminator().map(<[u8]>::to_vec).collect();
    for (index, range) in added.iter().enumerate().rev() {
        let new = source[range.clone()].concat();
        if text.contains_str(&new) {
            continue;
        }
        let in_base = range.start - added[..index].iter().map(Range::len).sum::<usize>();
        let place = follow(in_base, &hunks).min(lines.len());
        if let Some(last) = lines[..place]
            .last_mut()
            .filter(|last| !last.ends_with(b"\n"))
        {
            last.push(b'\n');
        }
        lines.insert(place, new);
    }
    git.write_blob(lines.concat())
}

/// Where the gap before the old text's `line` is in the new text. A gap inside a hunk moves to that
/// hunk's end.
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
