//! The one definition of every option, as typed.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};

const RANGE: &str = "Range";
const STEPS: &str = "Steps, in running order";
const VERDICT: &str = "Verdict";
const WHERE: &str = "Where";
const EFFORT: &str = "Effort";
const OUTPUT: &str = "Output";

#[derive(Debug, Clone, Default, Args, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Options {
    /// A commit where the test passes (repeatable)
    #[arg(long, value_name = "REV", help_heading = RANGE)]
    pub good: Vec<String>,
    /// A commit where the test fails [default: HEAD]
    #[arg(long, value_name = "REV", help_heading = RANGE)]
    pub bad: Option<String>,
    /// Work as if started in this directory
    #[arg(long, value_name = "DIR", help_heading = RANGE, hide_short_help = true)]
    pub dir: Option<PathBuf>,
    /// Follow only the first parent of each merge
    #[arg(long, help_heading = RANGE, hide_short_help = true)]
    pub first_parent: bool,
    /// Look first at the commits that touch these paths
    #[arg(last = true, value_name = "PATH", help_heading = RANGE, hide_short_help = true)]
    pub paths: Vec<String>,
    /// Find the first commit that passes; --good is then the newer end, by default HEAD
    #[arg(long, help_heading = RANGE, hide_short_help = true)]
    pub find_fix: bool,
    /// The bisect log's word for commits before the change
    #[arg(long, value_name = "WORD", help_heading = RANGE, hide_short_help = true)]
    pub term_old: Option<String>,
    /// The bisect log's word for commits from the change on
    #[arg(long, value_name = "WORD", help_heading = RANGE, hide_short_help = true)]
    pub term_new: Option<String>,

    /// Build step; if it fails the commit is skipped (repeatable)
    #[arg(long, value_name = "CMD", help_heading = STEPS)]
    pub build: Vec<String>,
    /// The test: exit 0 is good, 1-124 bad, 125-127 untestable
    #[arg(long, value_name = "CMD", help_heading = STEPS)]
    pub cmd: Option<String>,

    /// What a failed build means [default: skip]
    #[arg(long, value_name = "WHAT", help_heading = VERDICT, hide_short_help = true)]
    pub on_build_fail: Option<OnBuildFail>,

    /// Check nothing out; the commands read $BISECT_COMMIT. Implied in a bare repository
    #[arg(long, help_heading = WHERE, hide_short_help = true)]
    pub no_checkout: bool,

    /// Test the suspect and its parents again, this many times each [default: 2]
    #[arg(long, value_name = "N", help_heading = EFFORT, hide_short_help = true)]
    pub confirm: Option<usize>,
    /// Do not test the endpoints first
    #[arg(long, help_heading = EFFORT, hide_short_help = true)]
    pub trust_endpoints: bool,

    /// Print the result as one JSON object
    #[arg(long, help_heading = OUTPUT)]
    pub json: bool,
    /// Show the commands' output as it comes
    #[arg(short, long, help_heading = OUTPUT, overrides_with = "quiet")]
    pub verbose: bool,
    /// Print only the result, warnings and errors
    #[arg(short, long, help_heading = OUTPUT, hide_short_help = true)]
    pub quiet: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OnBuildFail {
    #[default]
    Skip,
    Abort,
}
