//! The message, the paths and the diff of each commit, and the weights that clues give them.

use std::thread::JoinHandle;

use anyhow::Result;
use bstr::ByteSlice;

use super::failure::Failure;
use crate::core::search::clues::{self, Signs};
use crate::core::search::{Node, Nodes};
use crate::core::{Case, Clues, CommitId, Range, TreePath};
use crate::ecosystem::test_files::is_source;
use crate::git::{CommitText, Git, SourceDiff};

/// A commit's weight is multiplied by this if it touches a file in the stack trace, and again if it
/// touches a function in the stack trace.
const FRAME_BOOST: f64 = 10.0;

/// The messages and paths are read on a thread of their own, while the ends are tested.
pub struct Texts {
    nodes: Vec<Node>,
    reading: Option<JoinHandle<Result<Vec<CommitText>>>>,
    texts: Vec<CommitText>,
    /// The diffs. `None` before they are first read, and empty if they could not be read.
    diffs: Option<Vec<SourceDiff>>,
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
            diffs: None,
        }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Reads the diffs once, and returns whether this call got any. They are not read in a partial
    /// clone, which would have to fetch every file.
    pub fn read_diffs(&mut self, git: &Git, case: &Case) -> bool {
        if self.diffs.is_some() {
            return false;
        }
        let commits: Vec<_> = self
            .nodes
            .iter()
            .map(|&node| case.range.ids[node].clone())
            .collect();
        let diffs = git
            .is_partial()
            .is_ok_and(|is_partial| !is_partial)
            .then(|| git.source_diffs(&commits, case.plan.first_parent));
        let diffs = diffs
            .and_then(Result::ok)
            .filter(|diffs| diffs.len() == commits.len());
        !self.diffs.insert(diffs.unwrap_or_default()).is_empty()
    }

    /// Waits for the reading thread. If it failed, the search continues without the texts.
    fn finish(&mut self) {
        if let Some(reading) = self.reading.take() {
            self.texts = reading.join().ok().and_then(Result::ok).unwrap_or_default();
        }
    }

    /// Returns `None` if nothing tells the commits apart.
    pub fn weigh(&mut self, case: &Case, failure: &Failure) -> Option<Clues> {
        self.finish();
        let diffs = self.diffs.as_deref().unwrap_or_default();
        let joined: Vec<_> = self
            .texts
            .iter()
            .map(|text| [&text.message[..], &text.paths.join(&b' ')].concat())
            .collect();
        let by_text = clues::matches(&failure.words, joined.iter().map(Vec::as_slice));
        let by_diff = clues::matches(&failure.words, diffs.iter().map(|diff| &diff.start[..]));
        let directory = &case.plan.directory;
        let signs = |(index, text): (usize, &CommitText)| {
            let sources: Vec<_> = text
                .paths
                .iter()
                .filter(|path| is_source(path))
                .map(|path| path.to_str_lossy())
                .collect();
            let diff = diffs.get(index);
            let frames = || failure.frames.iter();
            let mut functions = frames().filter_map(|frame| frame.function.as_ref());
            let hits = [
                frames().any(|frame| sources.iter().any(|path| frame.is_in(path))),
                diff.is_some_and(|diff| {
                    functions.any(|name| diff.headers.contains_str(format!("{name}(")))
                }),
            ];
            Signs {
                text_score: by_text.scores[index],
                source_files: sources.len(),
                diff: diff.map(|diff| (by_diff.scores[index], diff.lines)),
                boost: hits
                    .into_iter()
                    .filter(|hit| *hit)
                    .map(|_| FRAME_BOOST)
                    .product(),
                is_nearby: !directory.is_root()
                    && text
                        .paths
                        .iter()
                        .any(|path| TreePath::new(path).starts_with(directory)),
            }
        };
        let signs: Vec<_> = self.texts.iter().enumerate().map(signs).collect();
        let mut words = by_text.telling;
        words.extend(
            by_diff
                .telling
                .into_iter()
                .filter(|word| !words.contains(word))
                .collect::<Vec<_>>(),
        );
        let differ = |one: &Signs| {
            (one.is_nearby, one.boost, one.diff)
                != (signs[0].is_nearby, signs[0].boost, signs[0].diff)
        };
        if signs.len() != self.nodes.len() || words.is_empty() && !signs.iter().any(differ) {
            return None;
        }
        let mut weights = vec![1.0; case.range.ids.len()];
        for (&node, weight) in self.nodes.iter().zip(clues::weights(&signs)) {
            weights[node] = weight;
        }
        Some(Clues { words, weights })
    }
}

/// Waits for the reading thread, so that no git process outlives the search.
impl Drop for Texts {
    fn drop(&mut self) {
        self.finish();
    }
}
