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

const RANGE: &str = "Range";
const STEPS: &str = "Steps, in running order";
const VERDICT: &str = "Verdict";
const OLD: &str = "Old commits";
const WHERE: &str = "Where";
const NOISE: &str = "Noise";
const EFFORT: &str = "Effort";
const OUTPUT: &str = "Output";
pub(super) const OTHER: &str = "Other jobs";

#[derive(Debug, Clone, Default, Args, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Options {
    /// The ends [default: HEAD is bad; a good one is sought]
    #[arg(value_name = "GOOD [BAD]", index = 1, help_heading = None)]
    #[serde(skip)]
    pub ends: Vec<String>,
    /// A commit or date where the test passes (repeatable)
    #[arg(long, value_name = "REV", help_heading = RANGE, hide_short_help = true)]
    #[serde(deserialize_with = "one_or_more")]
    pub good: Vec<String>,
    /// A commit or date where the test fails [default: HEAD]
    #[arg(long, value_name = "REV", help_heading = RANGE, hide_short_help = true)]
    pub bad: Option<String>,
    /// Search these values instead of commits: a,b,c or @FILE or 1..500 or DATE..DATE (repeatable)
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
    /// The test, each word one argument. With --cmd: look first at the commits that touch these paths
    #[arg(last = true, index = 2, value_name = "COMMAND|PATH", help_heading = RANGE, hide_short_help = true)]
    #[serde(deserialize_with = "one_or_more")]
    pub paths: Vec<String>,
    /// Look first at the commits whose paths or message have these words (repeatable)
    #[arg(long, value_name = "TEXT", help_heading = RANGE, hide_short_help = true, allow_hyphen_values = true)]
    #[serde(deserialize_with = "one_or_more")]
    pub clue: Vec<String>,
    /// Follow no words, not even those of the command and its failure
    #[arg(long, help_heading = RANGE, hide_short_help = true)]
    pub no_clues: bool,
    /// Test these tags, or the commits in @FILE, first, because they are cheap (repeatable)
    #[arg(long, value_name = "GLOB|@FILE", help_heading = RANGE, hide_short_help = true)]
    #[serde(deserialize_with = "one_or_more")]
    pub prefer: Vec<String>,
    /// Never test this commit, or these (repeatable)
    #[arg(long, value_name = "REV|A..B", help_heading = RANGE, hide_short_help = true)]
    #[serde(deserialize_with = "one_or_more")]
    pub skip: Vec<String>,
    /// Search back until a commit passes [default: if no good commit is given]
    #[arg(long, help_heading = RANGE, hide_short_help = true)]
    pub find_good: bool,
    /// Find the first commit that passes; --good is then the newer end, by default HEAD
    #[arg(long, help_heading = RANGE, hide_short_help = true)]
    pub find_fix: bool,
    /// The bisect log's word for commits before the change
    #[arg(long, value_name = "WORD", help_heading = RANGE, hide_short_help = true)]
    pub term_old: Option<String>,
    /// The bisect log's word for commits from the change on
    #[arg(long, value_name = "WORD", help_heading = RANGE, hide_short_help = true)]
    pub term_new: Option<String>,

    /// Installs the dependencies, whenever their files change
    #[arg(long, value_name = "CMD", help_heading = STEPS, hide_short_help = true)]
    pub install: Option<String>,
    /// Those files [default: the usual lock files and manifests] (repeatable)
    #[arg(long, value_name = "PATH", help_heading = STEPS, hide_short_help = true)]
    #[serde(
        serialize_with = "any_path::list::serialize",
        deserialize_with = "paths"
    )]
    pub install_when: Vec<PathBuf>,
    /// If this fails the commit is skipped (repeatable)
    #[arg(long, value_name = "CMD", help_heading = STEPS)]
    #[serde(deserialize_with = "one_or_more")]
    pub build: Vec<String>,
    /// Runs before each test; what it starts lives until the teardown has run
    #[arg(long, value_name = "CMD", help_heading = STEPS, hide_short_help = true)]
    pub setup: Option<String>,
    /// The test: exit 0 is good, 1-124 bad, 125-127 untestable
    #[arg(long, value_name = "CMD", help_heading = STEPS)]
    pub cmd: Option<String>,
    /// Runs after each test, even after a timeout or Ctrl-C
    #[arg(long, value_name = "CMD", help_heading = STEPS, hide_short_help = true)]
    pub teardown: Option<String>,

    /// Find a culprit for each failing test of this JUnit report
    #[arg(long, value_name = "PATH", help_heading = VERDICT, long_help = "Find a culprit for each \
        failing test of this JUnit report, which may be a glob (repeatable)")]
    #[serde(
        serialize_with = "any_path::list::serialize",
        deserialize_with = "paths"
    )]
    pub junit: Vec<PathBuf>,
    /// Let a person say whether each commit is good or bad
    #[arg(long, help_heading = VERDICT)]
    pub ask: bool,
    /// Bad if a line of the test's output matches
    #[arg(long, value_name = "REGEX", help_heading = VERDICT, allow_hyphen_values = true, hide_short_help = true)]
    pub bad_if: Option<String>,
    /// Good if a line of the test's output matches
    #[arg(long, value_name = "REGEX", help_heading = VERDICT, allow_hyphen_values = true, hide_short_help = true)]
    pub good_if: Option<String>,
    /// Untestable if a line of the test's output matches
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
    /// What a signal, or exit 128 and above, means [default: abort, but the bad commit's own crash
    /// is bad]
    #[arg(long, value_name = "WHAT", help_heading = VERDICT, hide_short_help = true)]
    pub on_crash: Option<Treatment>,
    /// Exits 1-124 are all bad, whatever the output says and however the bad commit fails
    #[arg(long, help_heading = VERDICT, hide_short_help = true)]
    pub any_failure: bool,

    /// Lay today's copy, or REV:PATH, over every commit
    #[arg(long, value_name = "PATH", help_heading = OLD, hide_short_help = true)]
    #[serde(
        serialize_with = "any_path::list::serialize",
        deserialize_with = "paths"
    )]
    pub carry: Vec<PathBuf>,
    /// Apply this commit wherever it is missing and applies cleanly (repeatable)
    #[arg(long, value_name = "REV", help_heading = OLD, hide_short_help = true)]
    #[serde(deserialize_with = "one_or_more")]
    pub pick: Vec<String>,
    /// Apply this patch wherever it applies cleanly (repeatable)
    #[arg(long, value_name = "FILE", help_heading = OLD, hide_short_help = true)]
    #[serde(
        serialize_with = "any_path::list::serialize",
        deserialize_with = "paths"
    )]
    pub patch: Vec<PathBuf>,
    /// Do not try the commit that ends a broken stretch as a fixup
    #[arg(long, help_heading = OLD, hide_short_help = true)]
    pub no_repair: bool,
    #[arg(skip)]
    pub fixup: Vec<FixupSpec>,

    /// Take the uncommitted changes along to every commit
    #[arg(long, help_heading = WHERE)]
    pub dirty: bool,
    /// Do not run the post-checkout hook
    #[arg(long, help_heading = WHERE, hide_short_help = true)]
    pub no_hooks: bool,
    /// Search in a temporary worktree, not in your own tree
    #[arg(long, help_heading = WHERE)]
    pub worktree: bool,
    /// Make the worktrees in this directory; implies --worktree
    #[arg(long, value_name = "PARENT", help_heading = WHERE, hide_short_help = true)]
    #[serde(with = "any_path::optional")]
    pub worktree_dir: Option<PathBuf>,
    /// Start every probe from a pristine tree; implies --worktree
    #[arg(long, help_heading = WHERE, hide_short_help = true)]
    pub clean: bool,
    /// Check nothing out; the commands read $BISECT_COMMIT. Implied in a bare repository
    #[arg(long, help_heading = WHERE, hide_short_help = true)]
    pub no_checkout: bool,
    /// Test this many commits at once, each in a worktree
    #[arg(short, long, value_name = "N", help_heading = WHERE)]
    pub jobs: Option<NonZeroUsize>,
    /// Run each probe behind this prefix, such as 'srun -n1 -c16'
    #[arg(long, value_name = "CMD", help_heading = WHERE, hide_short_help = true)]
    pub launcher: Option<String>,

    /// Find where the test began to fail more often
    #[arg(long, help_heading = NOISE)]
    pub flaky: bool,
    /// Find where a number changed: the first group of the last match in the test's output
    #[arg(long, value_name = "REGEX", help_heading = NOISE, allow_hyphen_values = true, hide_short_help = true)]
    pub metric: Option<String>,
    /// Find where the test's running time changed
    #[arg(long, help_heading = NOISE, hide_short_help = true)]
    pub metric_time: bool,
    /// How sure a noisy search must be [default: 99%]
    #[arg(long, value_name = "P", help_heading = NOISE, hide_short_help = true)]
    pub confidence: Option<Chance>,
    /// Run the test up to this many times on each commit
    #[arg(long, value_name = "N", help_heading = NOISE, hide_short_help = true)]
    pub attempts: Option<NonZeroUsize>,
    /// Good if this many of the attempts pass [default: all]
    #[arg(long, value_name = "K", help_heading = NOISE, hide_short_help = true)]
    pub min_passes: Option<NonZeroUsize>,

    /// Test the suspect and its parents again, this many times each [default: 2, and up to 8
    /// while that is cheap]
    #[arg(long, value_name = "N", help_heading = EFFORT, hide_short_help = true)]
    pub confirm: Option<usize>,
    /// Never build from nothing, not even to confirm
    #[arg(long, help_heading = EFFORT, hide_short_help = true)]
    pub incremental: bool,
    /// Do not test the endpoints first
    #[arg(long, help_heading = EFFORT, hide_short_help = true)]
    pub trust_endpoints: bool,
    /// Try every commit of a broken stretch
    #[arg(long, help_heading = EFFORT, hide_short_help = true)]
    pub exhaustive: bool,
    /// Stop after this many test runs [default: 2000 with --flaky, 400 with a metric, else none]
    #[arg(long, value_name = "N", help_heading = EFFORT, hide_short_help = true)]
    pub max_runs: Option<NonZeroUsize>,
    /// Stop after this long, even in the middle of a probe
    #[arg(long, value_name = "TIME", help_heading = EFFORT, hide_short_help = true)]
    pub max_time: Option<Time>,
    /// Go on from the culprit to the lines or package at fault
    #[arg(long, help_heading = EFFORT)]
    pub explain: bool,

    /// Print the result as one JSON object
    #[arg(long, help_heading = OUTPUT, hide_short_help = true)]
    pub json: bool,
    /// Keep a report in this .md or .html file, rewritten after every probe (repeatable)
    #[arg(long, value_name = "FILE", help_heading = OUTPUT, hide_short_help = true)]
    #[serde(
        serialize_with = "any_path::list::serialize",
        deserialize_with = "paths"
    )]
    pub report: Vec<PathBuf>,
    /// Show the commands' output as it comes
    #[arg(short, long, help_heading = OUTPUT)]
    pub verbose: bool,
    /// Print only the result, warnings and errors
    #[arg(short, long, help_heading = OUTPUT, hide_short_help = true)]
    pub quiet: bool,

    /// Read options from this TOML file; flags replace its keys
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
