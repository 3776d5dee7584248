//! Finds the lines that commits add and remove, ignoring where in the file they are.

use std::collections::HashMap;

use anyhow::Result;
use bstr::ByteSlice;

use super::Git;
use crate::core::{CommitId, TreePath};

/// The edits of one commit. The key is the `diff --git` line of each file's patch.
#[derive(Default)]
pub struct LineEdits(HashMap<Vec<u8>, FileEdit>);

#[derive(Default)]
struct FileEdit {
    /// The ids of the file before and after.
    blobs: [Vec<u8>; 2],
    /// For each line's text, the number of times that it is added minus the times that it is
    /// removed.
    lines: HashMap<Vec<u8>, i64>,
}

impl LineEdits {
    /// Returns a key for each file that the commit changes. The keys are not plain paths.
    pub fn files(&self) -> impl Iterator<Item = &[u8]> {
        self.0.keys().map(Vec::as_slice)
    }

    pub fn undoes(&self, earlier: &Self) -> bool {
        earlier
            .0
            .iter()
            .all(|(name, file)| self.0.get(name).is_some_and(|own| own.undoes(file)))
    }
}

impl FileEdit {
    fn undoes(&self, earlier: &Self) -> bool {
        let mut changed = earlier
            .lines
            .iter()
            .filter(|(_, count)| **count != 0)
            .peekable();
        let is_reversed = |(line, count): (&Vec<u8>, &i64)| {
            self.lines.get(line).is_some_and(|own| own / count <= -1)
        };
        self.blobs.iter().eq(earlier.blobs.iter().rev())
            || changed.peek().is_some() && changed.all(is_reversed)
    }

    fn parse(patch: &[&[u8]]) -> Self {
        let mut edit = Self::default();
        let ids = patch.iter().find_map(|line| {
            line.strip_prefix(b"index ")?
                .fields()
                .next()?
                .split_once_str("..")
        });
        edit.blobs = ids
            .map(|(old, new)| [old.to_vec(), new.to_vec()])
            .unwrap_or_default();
        for line in patch.iter().skip_while(|line| !line.starts_with(b"@@")) {
            if let [sign @ (b'+' | b'-'), text @ ..] = line {
                *edit.lines.entry(text.to_vec()).or_default() += if *sign == b'+' { 1 } else { -1 };
            }
        }
        edit
    }
}

impl Git {
    /// Returns what each commit changes in `paths`, compared with the parent that it is paired
    /// with. Commits that change nothing there are left out.
    pub fn line_edits(
        &self,
        pairs: &[[&CommitId; 2]],
        paths: &[TreePath],
    ) -> Result<Vec<(CommitId, LineEdits)>> {
        let call = self.call(&[
            "--literal-pathspecs",
            "diff-tree",
            "--stdin",
            "-r",
            "--patch",
            "--unified=0",
        ]);
        let call = call.args(["--no-renames", "--full-index", "--format=%x01%H", "--"]);
        let input: String = pairs
            .iter()
            .map(|[commit, parent]| format!("{commit} {parent}\n"))
            .collect();
        let output = call
            .args(paths.iter().map(TreePath::to_relative))
            .input(input)
            .bytes()?;
        let lines: Vec<_> = output.lines().collect();
        let parse = |commit: &[&[u8]]| {
            let files = commit
                .chunk_by(|_, next| !next.starts_with(b"diff --git "))
                .skip(1);
            let edits = files.map(|patch| (patch[0].to_vec(), FileEdit::parse(patch)));
            (CommitId::new(&commit[0][1..]), LineEdits(edits.collect()))
        };
        Ok(lines
            .chunk_by(|_, next| !next.starts_with(b"\x01"))
            .map(parse)
            .collect())
    }

    /// Whether this is a partial clone, in which git fetches missing objects on demand.
    pub fn is_partial(&self) -> Result<bool> {
        let keys = r"^(extensions\.partialclone|remote\..*\.promisor)$";
        Ok(self
            .call(&["config", "--get-regexp", keys])
            .optional()?
            .is_some())
    }
}
