//! Gathers what the command and its failure say about the bug.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use crate::core::{Case, TreePath, bad_end_failures, clue_words, script_words};
use crate::ecosystem::TOOL_NAMES;
use crate::ecosystem::frames::{Frame, frames};
use crate::ecosystem::test_files::holds_only_tests;
use crate::git::Git;
use crate::probe;
use crate::sys::files;

/// A script longer than this is not read for clues. It is a whole suite or a program, whose words
/// say little about one failure.
const MOST_SCRIPT_BYTES: usize = 4096;
const LINES_BEFORE_FAILURE: usize = 8;
const LINES_OF_OUTPUT: usize = 200;

pub struct Failure {
    pub words: BTreeSet<Vec<u8>>,
    /// The frames of its stack trace that lie outside the tests.
    pub frames: Vec<Frame>,
}

pub fn read(case: &Case, git: &Git) -> Failure {
    let output = bad_end_failures(case)
        .first()
        .map(|run| probe::excerpt(&run.log, LINES_OF_OUTPUT));
    let output = output.unwrap_or_default();
    // The log also holds each command, after a dollar sign.
    let output = Vec::from_iter(output.lines().filter(|line| !line.starts_with("$ "))).join("\n");
    let (in_tests, frames): (Vec<_>, Vec<_>) =
        frames(&output).into_iter().partition(|frame| {
            holds_only_tests(&in_tree(case, git, &frame.file).unwrap_or_else(|| {
                TreePath::new(frame.file.rsplit('/').next().unwrap_or_default())
            }))
        });
    let mut texts: Vec<Vec<u8>> = Vec::new();
    for frame in &frames {
        texts.extend(
            frame
                .function
                .iter()
                .map(String::as_str)
                .chain(frame.file.rsplit('/').next())
                .map(Vec::from),
        );
    }
    match in_tests
        .last()
        .and_then(|frame| Some((frame.line, text_of(case, git, &frame.file)?)))
    {
        Some((line, text)) => {
            let lines = text
                .lines()
                .take(line)
                .skip(line.saturating_sub(LINES_BEFORE_FAILURE));
            texts.extend(lines.map(Vec::from));
        }
        None => {
            let scripts = script_words(&case.plan.steps.test)
                .into_iter()
                .filter(|word| word.contains(['/', '.']));
            let scripts = scripts.filter_map(|word| text_of(case, git, &word));
            texts.extend(
                scripts.filter(|text| text.len() <= MOST_SCRIPT_BYTES && !text.contains(&0)),
            );
        }
    }
    Failure {
        words: clue_words(case, TOOL_NAMES, &texts),
        frames,
    }
}

fn in_tree(case: &Case, git: &Git, name: &str) -> Option<TreePath> {
    TreePath::within(
        &git.root,
        &path_clean::clean(case.plan.directory.under(&git.root).join(name)),
    )
}

/// The content of the file as it was when the bad end ran. The working tree may be at another
/// commit by now.
fn text_of(case: &Case, git: &Git, name: &str) -> Option<Vec<u8>> {
    let is_laid = |path: &TreePath| {
        case.plan
            .carried
            .iter()
            .any(|carry| path.starts_with(&carry.path))
            || case.plan.edited_paths().contains(path)
    };
    let committed = in_tree(case, git, name)
        .filter(|path| !is_laid(path) && !path.is_root())
        .and_then(|path| {
            let entry = git
                .entries_at(&case.range.ends.new.tree(), std::slice::from_ref(&path))
                .ok()?
                .remove(&path)?;
            git.read_blob(&entry.file()?.id).ok()
        });
    let file = case.plan.directory.under(&git.root).join(name);
    committed.or_else(|| file.is_file().then(|| files::read_at_most(&file, 1).ok())?)
}
