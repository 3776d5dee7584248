//! Finds the commit that adds the failing test, and the part of its change that is that test.
//!
//! All of this is guessed from names. It only decides which experiment the proof makes.

use anyhow::Result;
use bstr::ByteSlice;

use super::Space;
use crate::core::choose::{Chooser, Lead, Slots, Step};
use crate::core::{
    Case, ChangedTests, Commit, CommitId, Direction, Event, Finding, NewTest, Observation,
    ObservationId, Obstacle, TestFile, TreePath, bad_end_failures, named_paths, script_words,
    symptom,
};
use crate::ecosystem::TOOL_NAMES;
use crate::ecosystem::test_files::{holds_only_tests, short_name};
use crate::git::{Change, Entry, Git, Walk};

/// Each name costs a search of a whole tree.
const MOST_NAMES: usize = 3;
/// A commit with more files than this is not searched for test names, because its paths would not
/// fit on a command line.
const MOST_FILES: usize = 300;

/// Interrupts a search as soon as a commit turns out to lack the failing test.
pub struct WithNewTests<'a, S> {
    search: S,
    space: &'a dyn Space,
    /// The observations before this one have been looked at.
    next: ObservationId,
}

impl<'a, S> WithNewTests<'a, S> {
    pub fn new(search: S, space: &'a dyn Space) -> Self {
        Self {
            search,
            space,
            next: ObservationId::default(),
        }
    }
}

impl<S: Chooser<Output = Lead>> Chooser for WithNewTests<'_, S> {
    type Output = Result<Lead, Event>;

    fn next(&mut self, case: &Case, slots: &Slots) -> Result<Step<Self::Output>> {
        let has_tried = case
            .log
            .notes(case.test)
            .is_some_and(|notes| !notes.laid_tests.is_empty() || !notes.withdrawn_tests.is_empty());
        let has_failed = || case.plan.trusts_ends || !bad_end_failures(case).is_empty();
        if !has_tried
            && case.plan.checks_out()
            && case.plan.direction == Direction::Breakage
            && has_failed()
        {
            let since = std::mem::replace(&mut self.next, case.log.next_id());
            let recent = case.marks().rev().take_while(|mark| mark.id >= since);
            for mark in recent.filter(|mark| case.may_lack_the_test(mark)) {
                if let Some(test) = self.space.test_missing_from(case, mark) {
                    return Ok(Step::Done(Err(Event::LayTest(test))));
                }
            }
        }
        Ok(self.search.next(case, slots)?.map(Ok))
    }
}

/// The names of the tests that fail at the bad end, if the driver recognises the test runner.
fn failing_names(case: &Case) -> Vec<String> {
    let printed = bad_end_failures(case)
        .pop()
        .and_then(|run| symptom(case, run))
        .map(|symptom| symptom.failed_tests);
    let names = case
        .test
        .into_iter()
        .chain(printed.into_iter().flatten().map(String::as_str));
    names
        .map(|name| short_name(name).to_owned())
        .filter(|name| !name.is_empty())
        .collect()
}

fn is_carried(case: &Case, path: &TreePath) -> bool {
    case.plan
        .carried
        .iter()
        .any(|carry| path.starts_with(&carry.path))
}

/// The test that the commit of `run` lacks, if some later commit of the range adds it.
pub fn missing_from(case: &Case, git: &Git, run: &Observation) -> Result<Option<NewTest>> {
    let new = &case.range.ends.new;
    let walk = Walk {
        tip: new,
        hidden: std::slice::from_ref(run.commit()),
        first_parent: case.plan.first_parent || case.range.seeks_old_end(),
    };
    let part_of = |commit: Option<&CommitId>, named: &[TreePath], names: &[String]| {
        let Some(commit) = commit.filter(|commit| case.range.node(commit).is_some()) else {
            return Ok(None);
        };
        let changed = test_part(case, git, &git.describe(commit)?, named, names)?;
        anyhow::Ok(
            changed
                .filter(|changed| changed.adds_failing_test)
                .map(|changed| changed.test),
        )
    };

    let mut named = named_paths(&case.plan.steps.test, &case.plan.directory);
    named.retain(|path| !is_carried(case, path));
    if !named.is_empty() {
        let [then, now] = [run.commit(), new].map(|commit| git.entries_at(&commit.tree(), &named));
        let (then, now) = (then?, now?);
        named.retain(|path| now.contains_key(path) && !then.contains_key(path));
    }
    // A file that exists at the good end is not a new test, even if other commits lack it.
    for end in case
        .range
        .ends
        .old
        .known()
        .iter()
        .filter(|_| !named.is_empty())
        .collect::<Vec<_>>()
    {
        let had = git.entries_at(&end.tree(), &named)?;
        named.retain(|path| !had.contains_key(path));
    }
    if !named.is_empty() {
        return part_of(git.adding(walk, &named, None)?.first(), &named, &[]);
    } else if git.is_partial()? {
        return Ok(None);
    }

    let mut names = failing_names(case);
    let is_name = |word: &String| {
        word.len() > 2 && !TOOL_NAMES.contains(&word.as_str()) && !word.contains(['/', '.'])
    };
    if names.is_empty() {
        names.extend(
            script_words(&case.plan.steps.test)
                .into_iter()
                .rev()
                .filter(is_name),
        );
    }
    let ran_no_test = case.finding(run) == Finding::Untestable(Obstacle::NoTests);
    for name in names.iter().take(MOST_NAMES) {
        let mut files = git.files_with(&new.tree(), name, &[])?;
        files.retain(|path| (ran_no_test || holds_only_tests(path)) && !is_carried(case, path));
        if !files.is_empty()
            && git
                .files_with(&run.commit().tree(), name, &files)?
                .is_empty()
        {
            return part_of(
                git.adding(walk, &files, Some(name))?.last(),
                &[],
                std::slice::from_ref(name),
            );
        }
    }
    Ok(None)
}

/// The tests that a suspect changes, unless the failing test is surely not among them.
pub fn changed_by(case: &Case, git: &Git, suspect: &Commit) -> Result<Option<ChangedTests>> {
    test_part(case, git, suspect, &[], &failing_names(case))
}

/// Finds the part of `commit` that is tests. `named` lists files that count as tests if they are
/// new, and `names` lists the names of the failing tests.
fn test_part(
    case: &Case,
    git: &Git,
    commit: &Commit,
    named: &[TreePath],
    names: &[String],
) -> Result<Option<ChangedTests>> {
    let Some(parent) = commit.parents.first().map(CommitId::tree) else {
        return Ok(None);
    };
    let tree = commit.sha.tree();
    let mut changes = git.changes(&parent, &tree)?;
    changes.retain(|change| {
        change.new.as_ref().is_some_and(|new| !new.is_submodule())
            && !is_carried(case, &change.path)
    });
    // A renamed file is not a new test.
    let has_new_file = changes.iter().any(|change| change.old.is_none());
    let renames = if has_new_file {
        git.renames(&parent, &tree)?
    } else {
        Default::default()
    };
    changes.retain(|change| !renames.values().any(|path| *path == change.path));

    let paths: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();
    let mut mentions = Vec::new();
    let mut additions = Vec::new();
    for name in names
        .iter()
        .take(MOST_NAMES)
        .filter(|_| (1..=MOST_FILES).contains(&paths.len()))
    {
        let now = git.files_with(&tree, name, &paths)?;
        let before = if now.is_empty() {
            Vec::new()
        } else {
            git.files_with(&parent, name, &now)?
        };
        additions.extend(
            now.iter()
                .filter(|path| !before.contains(path))
                .map(|path| (path.clone(), name)),
        );
        mentions.extend(now);
    }

    let mut files = Vec::new();
    let mut may_hold_it = names.is_empty();
    let mut adds_failing_test = false;
    for change @ Change { path, old, .. } in &changes {
        let added_name = additions
            .iter()
            .find(|(own, _)| own == path)
            .map(|(_, name)| name.as_str());
        let is_named = old.is_none() && named.contains(path);
        let lines = match added_name {
            _ if is_named || holds_only_tests(path) => Some(Vec::new()),
            Some(name) => test_in_source(git, change, name)?,
            None => None,
        };
        let Some(lines) = lines else { continue };
        // When a test reads a directory of cases, each case is named after its file.
        let stem = path
            .to_relative()
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let is_data = old.is_none() && failing_tests_mention(case, &stem);
        may_hold_it |= is_named || is_data || mentions.contains(path);
        adds_failing_test |= is_named || added_name.is_some();
        files.push(TestFile {
            path: path.clone(),
            lines,
        });
    }
    let test = NewTest {
        commit: commit.sha.clone(),
        files,
    };
    Ok(
        (may_hold_it && !test.files.is_empty()).then_some(ChangedTests {
            test,
            adds_failing_test,
        }),
    )
}

fn failing_tests_mention(case: &Case, word: &str) -> bool {
    let printed = bad_end_failures(case)
        .pop()
        .and_then(|run| symptom(case, run));
    printed
        .iter()
        .flat_map(|symptom| symptom.telling_texts())
        .chain(case.test)
        .any(|text| text.contains(word))
}

/// The lines that `change` adds to a source file for the test of this `name`. A new file is taken
/// whole.
fn test_in_source(
    git: &Git,
    change: &Change,
    name: &str,
) -> Result<Option<Vec<std::ops::Range<usize>>>> {
    let Some(new) = change.new.as_ref().and_then(Entry::file) else {
        return Ok(None);
    };
    let text = git.read_blob(&new.id)?;
    let is_test =
        |text: &[u8]| text.contains_str(name) && text.to_ascii_lowercase().contains_str("test");
    let Some(old) = change.old.as_ref().and_then(Entry::file) else {
        return Ok(is_test(&text).then(Vec::new));
    };
    let lines: Vec<_> = text.lines_with_terminator().collect();
    let hunks = git.hunks(&old.id, &new.id, 0)?.into_iter();
    let added =
        hunks.filter(|hunk| hunk.old.is_empty() && is_test(&lines[hunk.new.clone()].concat()));
    Ok(Some(Vec::from_iter(added.map(|hunk| hunk.new))).filter(|added| !added.is_empty()))
}
