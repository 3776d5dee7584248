//! The message and the paths of each commit, for matching clues against.

use std::collections::BTreeSet;
use std::thread::JoinHandle;

use anyhow::{Result, anyhow};
use bstr::ByteSlice;

use crate::core::search::{Node, Nodes, clues};
use crate::core::{Clues, CommitId, Range};
use crate::git::{CommitText, Git};

/// More commits than this are halved without clues.
pub const MOST_WEIGHED: usize = 4096;

/// They are read on a thread of their own, while the ends are tested.
pub struct Texts {
    nodes: Vec<Node>,
    reading: Option<JoinHandle<Result<Vec<CommitText>>>>,
    texts: Vec<CommitText>,
}

impl Texts {
    pub fn read(git: &Git, range: &Range, nodes: &Nodes, first_parent: bool) -> Self {
        let git = git.clone();
        let commits: Vec<CommitId> = range.ids_of(nodes);
        let reading = std::thread::spawn(move || git.texts(&commits, first_parent));
        Self {
            nodes: nodes.ones().collect(),
            reading: Some(reading),
            texts: Vec::new(),
        }
    }

    fn finish(&mut self) -> Result<()> {
        if let Some(reading) = self.reading.take() {
            self.texts = reading
                .join()
                .map_err(|_| anyhow!("reading the commits panicked"))??;
        }
        Ok(())
    }

    /// `None` if no word tells the commits apart, or they cannot be read. The search does without,
    /// then.
    pub fn weigh(&mut self, range: &Range, words: &BTreeSet<Vec<u8>>) -> Option<Clues> {
        self.finish()
            .ok()
            .filter(|()| self.texts.len() == self.nodes.len())?;
        let joined: Vec<_> = self
            .texts
            .iter()
            .map(|text| [&text.message[..], &text.paths.join(&b' ')].concat())
            .collect();
        let matches = clues::matches(words, joined.iter().map(Vec::as_slice));
        if matches.telling.is_empty() {
            return None;
        }
        let sources = self
            .texts
            .iter()
            .map(|text| text.paths.iter().filter(|path| is_source(path)).count());
        let mut weights = vec![1.0; range.ids.len()];
        for (&node, weight) in self
            .nodes
            .iter()
            .zip(clues::weights(&matches.scores, sources))
        {
            weights[node] = weight;
        }
        Some(Clues {
            words: matches.telling,
            weights,
        })
    }
}

/// No git may outlive the search.
impl Drop for Texts {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}

/// Tests and documents seldom break anything.
fn is_source(path: &[u8]) -> bool {
    const DIRECTORIES: [&str; 9] = [
        "t",
        "test",
        "tests",
        "testes",
        "spec",
        "doc",
        "docs",
        "documentation",
        "examples",
    ];
    const ENDINGS: [&str; 5] = [".md", ".rst", ".txt", ".adoc", ".po"];
    let path = path.to_ascii_lowercase();
    let mut directories = path.rsplit_str("/").skip(1);
    path.contains(&b'.')
        && !ENDINGS.iter().any(|ending| path.ends_with_str(ending))
        && !directories.any(|directory| DIRECTORIES.iter().any(|name| directory == name.as_bytes()))
}
