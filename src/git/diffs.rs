//! Differences as patches, hunks and statistics.

use std::ops::Range;

use anyhow::Result;
use bstr::ByteSlice;

use super::{Call, Git, records};
use crate::core::{BlobId, TreeId, TreePath};

/// Lines of the old text, and those of the new text that replace them, counted from 0.
#[derive(Clone, PartialEq)]
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl Hunk {
    fn parse(line: &[u8]) -> Option<Self> {
        let range = |word: &[u8]| {
            let word = word.get(1..)?.to_str().ok()?;
            let (first, count) = word.split_once(',').unwrap_or((word, "1"));
            let (first, count): (usize, usize) = (first.parse().ok()?, count.parse().ok()?);
            // Git numbers lines from 1, but gives an empty range the number of the line before it.
            let start = first - usize::from(count > 0);
            Some(start..start + count)
        };
        let mut words = line.strip_prefix(b"@@ ")?.split_str(" ");
        Some(Self {
            old: range(words.next()?)?,
            new: range(words.next()?)?,
        })
    }
}

/// How big a change is.
#[derive(Default)]
pub struct Extent {
    pub files: usize,
    pub lines: usize,
    pub moves_submodule: bool,
}

impl Git {
    fn diff_trees(&self, from: &TreeId, to: &TreeId, options: &[&str]) -> Call {
        let call = self.call(&[
            "-c",
            "core.quotePath=false",
            "diff-tree",
            "-r",
            "-M",
            "--ignore-submodules=none",
        ]);
        call.args(options).args([from, to])
    }

    pub fn diffstat(&self, from: &TreeId, to: &TreeId) -> Result<String> {
        self.diff_trees(from, to, &["--stat=78", "--stat-count=20"])
            .text()
    }

    pub fn extent(&self, from: &TreeId, to: &TreeId) -> Result<Extent> {
        let mut extent = Extent::default();
        for line in self
            .diff_trees(from, to, &["--raw", "--numstat"])
            .text()?
            .lines()
        {
            extent.files += usize::from(line.starts_with(':'));
            extent.moves_submodule |= line.starts_with(":160000 160000");
            extent.lines += line
                .split('\t')
                .take(2)
                .filter_map(|count| count.parse::<usize>().ok())
                .sum::<usize>();
        }
        Ok(extent)
    }

    pub fn patch(&self, from: &TreeId, to: &TreeId) -> Result<Vec<u8>> {
        self.diff_trees(from, to, &["--patch", "--binary"]).bytes()
    }

    /// Each hunk as a patch of its own, with its file's header.
    pub fn patches_by_hunk(&self, from: &TreeId, to: &TreeId) -> Result<Vec<(TreePath, Vec<u8>)>> {
        let names = self.diff_trees(from, to, &["--name-only", "-z"]).bytes()?;
        let patch = self.patch(from, to)?;
        let lines: Vec<_> = patch.lines_with_terminator().collect();
        let sections: Vec<_> = lines
            .chunk_by(|_, next| !next.starts_with(b"diff --git "))
            .collect();
        let mut patches = Vec::new();
        // A file that becomes a link has two sections with the same first line.
        for (name, sections) in records(&names).zip(sections.chunk_by(|a, b| a[0] == b[0])) {
            let pieces: Vec<_> = sections[0]
                .chunk_by(|_, next| !next.starts_with(b"@@ "))
                .collect();
            match (sections, &pieces[..]) {
                ([_], [header, hunks @ ..]) if !hunks.is_empty() => {
                    patches.extend(hunks.iter().map(|hunk| {
                        (
                            TreePath::new(name),
                            [header.concat(), hunk.concat()].concat(),
                        )
                    }));
                }
                _ => patches.push((TreePath::new(name), sections.concat().concat())),
            }
        }
        Ok(patches)
    }

    /// The hunks between two blobs; none if they are binary.
    pub fn hunks(&self, old: &BlobId, new: &BlobId, context: usize) -> Result<Vec<Hunk>> {
        let call = self.call(&[
            "diff",
            "--no-ext-diff",
            "--no-textconv",
            "--no-color",
            &format!("--unified={context}"),
            "--inter-hunk-context=0",
        ]);
        Ok(call
            .args([old, new])
            .arg("--")
            .bytes()?
            .lines()
            .filter_map(Hunk::parse)
            .collect())
    }
}
