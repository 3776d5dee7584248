//! Cuts a file's change into single lines that are added, removed or replaced.

use anyhow::Result;
use bstr::ByteSlice;

use super::FileChange;
use crate::git::{Git, Hunk};

/// Returns each changed line as a hunk, with its old text followed by its new text. The list is
/// empty unless the new version is a text file.
pub fn of(git: &Git, change: &FileChange) -> Result<Vec<(Hunk, Vec<u8>)>> {
    let Some(new) = change.new.as_ref().and_then(|(_, entry)| entry.file()) else {
        return Ok(Vec::new());
    };
    let old = match change.versions() {
        Some([old, _]) => old.id.clone(),
        None => git.write_blob(Vec::new())?,
    };
    let texts = [git.read_blob(&old)?, git.read_blob(&new.id)?];
    let [old_lines, new_lines] = texts
        .each_ref()
        .map(|text| text.lines_with_terminator().collect::<Vec<_>>());
    let lines = git
        .hunks(&old, &new.id, 0)?
        .into_iter()
        .flat_map(|block| pair_up(block, &old_lines, &new_lines));
    let with_text = |line: Hunk| {
        let text = [
            old_lines[line.old.clone()].concat(),
            new_lines[line.new.clone()].concat(),
        ]
        .concat();
        (line, text)
    };
    Ok(lines.map(with_text).collect())
}

pub fn is_within(line: &Hunk, hunk: &Hunk) -> bool {
    hunk.old.start <= line.old.start && line.old.end <= hunk.old.end
}

/// Splits `block` into one hunk for each line. If the block has as many old lines as new ones, they
/// are paired in order. Otherwise an old line is paired with the next new line that begins with the
/// same word.
fn pair_up(block: Hunk, old_lines: &[&[u8]], new_lines: &[&[u8]]) -> Vec<Hunk> {
    let is_even = block.old.len() == block.new.len();
    let mut lines = Vec::new();
    let mut next = block.new.start;
    let additions = |at: usize, added: std::ops::Range<usize>| {
        added.map(move |line| Hunk {
            old: at..at,
            new: line..line + 1,
        })
    };
    for old in block.old.clone() {
        let twin = (next..block.new.end)
            .find(|&new| is_even || first_word(old_lines[old]) == first_word(new_lines[new]));
        lines.extend(additions(old, next..twin.unwrap_or(next)));
        let new = twin.map_or(next..next, |twin| twin..twin + 1);
        next = new.end;
        lines.push(Hunk {
            old: old..old + 1,
            new,
        });
    }
    lines.extend(additions(block.old.end, next..block.new.end));
    lines
}

fn first_word(line: &[u8]) -> Option<&[u8]> {
    words(line).next()
}

/// Splits `line` into words. A word may contain the punctuation of package names, as in
/// `@types/node`.
pub fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|byte| !byte.is_ascii_alphanumeric() && !b"_-.@/".contains(byte))
        .filter(|word| !word.is_empty())
}
