//! The one definition of every option, as typed.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::chance::Chance;
use super::recipe::{one_or_more, paths};
use super::time::Time;
use crate::core::search::Side;
use crate::core::{CommitId, FixupSpec, OnBuildFail, Treatment, any_path};

/// Only the flags under this heading appear in `-h`.
pub(super) const COMMON: &str = "Common options";
const RANGE: &str = "Which commits to search";
const STEPS: &str = "Commands around the test";
const VERDICT: &str = "What counts as good or bad";
const OLD: &str = "Making old commits testable";
const WHERE: &str = "Where the commands run";
const NOISE: &str = "Flaky tests and measurements";
const EFFORT: &str = "Checks and limits";
const OUTPUT: &str = "Output";
pub(super) const OTHER: &str = "Other";

#[derive(Debug, Clone, Default, Args, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Options {
    /// The good and the bad commit [default: find one, and HEAD]
    #[arg(value_name = "GOOD [BAD]", index = 1, help_heading = None)]
    #[serde(skip)]
    pub ends: Vec<String>,
    /// The test, one argument per word. With --cmd, these are paths: the commits that touch them are
    /// tested first
    #[arg(last = true, index = 2, value_name = "COMMAND|PATH", help_heading = None, hide_short_help = true)]
    #[serde(deserialize_with = "one_or_more")]
    pub paths: Vec<String>,

    /// The test, for sh: exit 0 is good, 1-124 bad, 125 skip
    #[arg(long, value_name = "CMD", help_heading = COMMON)]
    pub cmd: Option<String>,
    /// Run this first, and skip any commit where it fails
    #[arg(long, value_name = "CMD", help_heading = COMMON)]
    #[serde(deserialize_with = "one_or_more")]
    pub build: Vec<String>,
    /// Apply your uncommitted changes to every tested commit
    #[arg(long, help_heading = COMMON)]
    pub dirty: bool,
    /// Find a culprit for each failing test of this JUnit report
    #[arg(long, value_name = "PATH", help_heading = COMMON, long_help = "Find a culprit for each \
        failing test of this JUnit report, which may be a glob (repeatable)")]
    #[serde(
        serialize_with = "any_path::list::serialize",
        deserialize_with = "paths"
    )]
    pub junit: Vec<PathBuf>,
    /// Ask you whether each commit is good or bad
    #[arg(long, help_heading = COMMON)]
    pub ask: bool,
    /// Find the commit where the test began to fail more often
    #[arg(long, help_heading = COMMON)]
    pub flaky: bool,
    /// Narrow the culprit down to the lines or package at fault
    #[arg(long, help_heading = COMMON)]
    pub explain: bool,
    /// Search in a temporary worktree, not in your own tree
    #[arg(long, help_heading = COMMON)]
    pub worktree: bool,
    /// Test this many commits at once, each in its own worktree
    #[arg(short, long, value_name = "N", help_heading = COMMON)]
    pub jobs: Option<NonZeroUsize>,
    /// Show the output of the commands while they run
    #[arg(short, long, help_heading = COMMON)]
    pub verbose: bool,

    /// A commit or date at which the test passes (repeatable)
    #[arg(long, value_name = "REV", help_heading = RANGE, hide_short_help = true)]
    #[serde(deserialize_with = "one_or_more")]
    pub good: Vec<String>,
    /// A commit or date at which the test fails [default: HEAD]
    #[arg(long, value_name = "REV", help_heading = RANGE, hide_short_help = true)]
    pub bad: Option<String>,
    /// Search a list of values instead of commits: a,b,c or @FILE or 1..500 or DATE..DATE
    /// (repeatable)
    #[arg(long, value_name = "LIST", help_heading = RANGE, hide_short_help = true, allow_hyphen_values = true)]
    #[serde(deserialize_with = "one_or_more")]
    pub values: Vec<String>,
    /// Work as if started in this directory
    #[arg(long, value_name = "DIR", help_heading = RANGE, hide_short_help = true)]
    #[serde(with = "any_path::optional")]
    pub dir: Option<PathBuf>,
    /// Follow only the first parent of each merge
    #[arg(long, help_heading = RANGE, hide_short_help = true)]
    pub first_parent: bool,
    /// Test commits that mention these words first (repeatable)
    #[arg(long, value_name = "TEXT", help_heading = RANGE, hide_short_help = true, allow_hyphen_values = true)]
    #[serde(deserialize_with = "one_or_more")]
    pub clue: Vec<String>,
    /// Do not use words from the command, its failure or --clue to choose which commits to test first
    #[arg(long, help_heading = RANGE, hide_short_help = true)]
    pub no_clues: bool,
    /// Test these tags, or the commits listed in FILE, first, for example because they have ready
    /// builds (repeatable)
    #[arg(long, value_name = "GLOB|@FILE", help_heading = RANGE, hide_short_help = true)]
    #[serde(deserialize_with = "one_or_more")]
    pub prefer: Vec<String>,
    /// Never test this commit, or the commits in this range (repeatable)
    #[arg(long, value_name = "REV|A..B", help_heading = RANGE, hide_short_help = true)]
    #[serde(deserialize_with = "one_or_more")]
    pub skip: Vec<String>,
    /// Search back for a commit that passes [default: if no good commit is given]
    #[arg(long, help_heading = RANGE, hide_short_help = true)]
    pub find_good: bool,
    /// Find the commit that fixed the test; --bad is then the older commit, and --good defaults to
    /// HEAD
    #[arg(long, help_heading = RANGE, hide_short_help = true)]
    pub find_fix: bool,
    /// The word that the bisect log uses for commits before the change
    #[arg(long, value_name = "WORD", help_heading = RANGE, hide_short_help = true)]
    pub term_old: Option<String>,
    /// The word that the bisect log uses for commits that have the change
    #[arg(long, value_name = "WORD", help_heading = RANGE, hide_short_help = true)]
    pub term_new: Option<String>,

    /// Run this before the build, whenever the dependency files have changed
    #[arg(long, value_name = "CMD", help_heading = STEPS, hide_short_help = true)]
    pub install: Option<String>,
    /// A file whose change makes --install run [default: the usual lock files and manifests]
    /// (repeatable)
    #[arg(long, value_name = "PATH", help_heading = STEPS, hide_short_help = true)]
    #[serde(
        serialize_with = "any_path::list::serialize",
        deserialize_with = "paths"
    )]
    pub install_when: Vec<PathBuf>,
    /// Run this before each test; a server that it starts keeps running until after --teardown
    #[arg(long, value_name = "CMD", help_heading = STEPS, hide_short_help = true)]
    pub setup: Option<String>,
    /// Run this after each test, even after a timeout or Ctrl-C
    #[arg(long, value_name = "CMD", help_heading = STEPS, hide_short_help = true)]
    pub teardown: Option<String>,

    /// A commit is bad if a line of the test's output matches
    #[arg(long, value_name = "REGEX", help_heading = VERDICT, allow_hyphen_values = true, hide_short_help = true)]
    pub bad_if: Option<String>,
    /// A commit is good if a line of the test's output matches
    #[arg(long, value_name = "REGEX", help_heading = VERDICT, allow_hyphen_values = true, hide_short_help = true)]
    pub good_if: Option<String>,
    /// A commit is skipped if a line of the test's output matches
    #[arg(long, value_name = "REGEX", help_heading = VERDICT, allow_hyphen_values = true, hide_short_help = true)]
    pub skip_if: Option<String>,
    /// Stop a test after this long: 300ms, 90s, 5m, 1h30m
    #[arg(long, value_name = "TIME", help_heading = VERDICT, hide_short_help = true)]
    pub timeout: Option<Time>,
    /// Stop an install, build step, setup or teardown after this long
    #[arg(long, value_name = "TIME", help_heading = VERDICT, hide_short_help = true)]
    pub build_timeout: Option<Time>,
    /// What a failed build means [default: skip]
    #[arg(long, value_name = "WHAT", help_heading = VERDICT, hide_short_help = true)]
    pub on_build_fail: Option<OnBuildFail>,
    /// What a timeout of the test means [default: bad]
    #[arg(long, value_name = "WHAT", help_heading = VERDICT, hide_short_help = true)]
    pub on_timeout: Option<Treatment>,
    /// What it means if the test dies of a signal, or exits 128 or more [default: abort, unless the
    /// bad commit crashes too]
    #[arg(long, value_name = "WHAT", help_heading = VERDICT, hide_short_help = true)]
    pub on_crash: Option<Treatment>,
    /// Count every exit status from 1 to 124 as bad, as git does, even if the failure differs from
    /// the bad commit's
    #[arg(long, help_heading = VERDICT, hide_short_help = true)]
    pub any_failure: bool,

    /// Copy today's version of this file or directory into every commit; REV:PATH takes it from REV
    /// (repeatable)
    #[arg(long, value_name = "PATH", help_heading = OLD, hide_short_help = true)]
    #[serde(
        serialize_with = "any_path::list::serialize",
        deserialize_with = "paths"
    )]
    pub carry: Vec<PathBuf>,
    /// Cherry-pick this commit onto each tested commit that lacks it, where it applies cleanly
    /// (repeatable)
    #[arg(long, value_name = "REV", help_heading = OLD, hide_short_help = true)]
    #[serde(deserialize_with = "one_or_more")]
    pub pick: Vec<String>,
    /// Apply this patch to each tested commit where it applies cleanly (repeatable)
    #[arg(long, value_name = "FILE", help_heading = OLD, hide_short_help = true)]
    #[serde(
        serialize_with = "any_path::list::serialize",
        deserialize_with = "paths"
    )]
    pub patch: Vec<PathBuf>,
    /// Do not try to fix commits that fail to build by cherry-picking the commit that fixed the build
    #[arg(long, help_heading = OLD, hide_short_help = true)]
    pub no_repair: bool,
    #[arg(skip)]
    pub fixup: Vec<FixupSpec>,

    /// Do not run the post-checkout hook
    #[arg(long, help_heading = WHERE, hide_short_help = true)]
    pub no_hooks: bool,
    /// Make the worktrees in this directory; implies --worktree
    #[arg(long, value_name = "PARENT", help_heading = WHERE, hide_short_help = true)]
    #[serde(with = "any_path::optional")]
    pub worktree_dir: Option<PathBuf>,
    /// Delete all untracked and ignored files before each commit is tested; implies --worktree
    #[arg(long, help_heading = WHERE, hide_short_help = true)]
    pub clean: bool,
    /// Do not check commits out; the commands read $BISECT_COMMIT instead [default: in a bare
    /// repository]
    #[arg(long, help_heading = WHERE, hide_short_help = true)]
    pub no_checkout: bool,
    /// Run each commit's build and test through this command, such as 'srun -n1 -c16'
    #[arg(long, value_name = "CMD", help_heading = WHERE, hide_short_help = true)]
    pub launcher: Option<String>,

    /// Find the commit where a number in the test's output changed; the first group of the last match
    /// is that number
    #[arg(long, value_name = "REGEX", help_heading = NOISE, allow_hyphen_values = true, hide_short_help = true)]
    pub metric: Option<String>,
    /// Find the commit where the test's running time changed
    #[arg(long, help_heading = NOISE, hide_short_help = true)]
    pub metric_time: bool,
    /// How sure --flaky and --metric must be before they name a commit [default: 99%]
    #[arg(long, value_name = "P", help_heading = NOISE, hide_short_help = true)]
    pub confidence: Option<Chance>,
    /// Run the test up to this many times on each commit
    #[arg(long, value_name = "N", help_heading = NOISE, hide_short_help = true)]
    pub attempts: Option<NonZeroUsize>,
    /// A commit is good if this many of the attempts pass [default: all]
    #[arg(long, value_name = "K", help_heading = NOISE, hide_short_help = true)]
    pub min_passes: Option<NonZeroUsize>,

    /// Test the suspect and its parents again, this many times each [default: 2, and up to 8
    /// while that is cheap]
    #[arg(long, value_name = "N", help_heading = EFFORT, hide_short_help = true)]
    pub confirm: Option<usize>,
    /// Trust incremental builds: do not check the answer with a clean build
    #[arg(long, help_heading = EFFORT, hide_short_help = true)]
    pub incremental: bool,
    /// Do not test the good and the bad commit before the search
    #[arg(long, help_heading = EFFORT, hide_short_help = true)]
    pub trust_endpoints: bool,
    /// Test every commit in a stretch that does not build, instead of a sample
    #[arg(long, help_heading = EFFORT, hide_short_help = true)]
    pub exhaustive: bool,
    /// Stop after this many test runs [default: 2000 with --flaky, 400 with a metric, else none]
    #[arg(long, value_name = "N", help_heading = EFFORT, hide_short_help = true)]
    pub max_runs: Option<NonZeroUsize>,
    /// Stop after this long, even in the middle of a test
    #[arg(long, value_name = "TIME", help_heading = EFFORT, hide_short_help = true)]
    pub max_time: Option<Time>,

    /// Print the result as one JSON object
    #[arg(long, help_heading = OUTPUT, hide_short_help = true)]
    pub json: bool,
    /// Write a report to this .md or .html file, and update it after every test (repeatable)
    #[arg(long, value_name = "FILE", help_heading = OUTPUT, hide_short_help = true)]
    #[serde(
        serialize_with = "any_path::list::serialize",
        deserialize_with = "paths"
    )]
    pub report: Vec<PathBuf>,
    /// Print only the result, warnings and errors
    #[arg(short, long, help_heading = OUTPUT, hide_short_help = true)]
    pub quiet: bool,

    /// Read options from this TOML file; flags on the command line override it
    #[arg(long, value_name = "FILE", help_heading = OTHER, hide_short_help = true)]
    #[serde(with = "any_path::optional")]
    pub recipe: Option<PathBuf>,
    /// The switches that were given as `--SWITCH=false`.
    #[arg(skip)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub off: Vec<String>,
    /// The marks of the `git bisect` that was taken over, in the order in which they were made.
    #[arg(skip)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<(CommitId, Side)>,
    /// Whether the command came after the word `run`.
    #[arg(skip)]
    #[serde(skip)]
    pub is_run: bool,
}

impl Options {
    /// The options that were given, by their long names.
    pub fn given(&self) -> Map<String, Value> {
        let Ok(Value::Object(mut all)) = serde_json::to_value(self) else {
            return Map::new();
        };
        all.retain(|_, value| {
            !value.is_null() && *value != false && *value != Value::Array(Vec::new())
        });
        all
    }
}
