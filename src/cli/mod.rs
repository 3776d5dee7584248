//! Turns what the user typed into one validated `Plan`.

mod chance;
mod exclusions;
mod layers;
mod method;
mod open_bisect;
mod options;
mod parser;
mod paths;
mod plan;
pub mod recipe;
mod steps;
mod time;
mod values;
mod words;

use clap::{ArgAction, Parser};

pub use layers::combine;
pub use open_bisect::take_over;
pub use options::Options;
use options::{COMMON, OTHER};
pub use paths::{Origin, portable};
pub use plan::plan;
pub use words::read_ends;

use crate::core::{Diagnostic, ErrorCode};

const EXAMPLES: &str = "\
Examples:
  Find what broke a test, with no good commit known:
    bisect-driver -- pytest tests/test_cookies.py
  Finish a `git bisect` that you began by hand:
    bisect-driver run ./repro.sh
  The test is not committed yet:
    bisect-driver --dirty v1.2.0 -- cargo test parser
  Search since a release or a date, skipping commits that do not build:
    bisect-driver v1.2.0 --build make --cmd ./repro.sh
    bisect-driver --good '2 weeks ago' --cmd 'cargo test parser' -- src/parser
  The test was added together with the fix:
    bisect-driver --carry main:tests/test_new.py --cmd 'pytest tests/test_new.py'
  Find a culprit for each failing test:
    bisect-driver v1.2.0 --cmd 'pytest --junitxml=report.xml' --junit report.xml
  Find the release of a dependency that broke the test:
    bisect-driver --values 9.0.2,9.1.0,9.2.0 --build 'pip install pytest==$BISECT_VALUE' --cmd pytest
  Judge each commit by hand:
    bisect-driver v1.2.0 --build make --cmd ./show.sh --ask
  The test fails only sometimes, or has become slower:
    bisect-driver --good v1.2.0 --flaky --cmd ./repro.sh
    bisect-driver --good v1.2.0 --metric 'took ([0-9.]+) ms' --cmd ./bench.sh
  Find the commit that fixed it:
    bisect-driver --find-fix --bad v1.2.0 --cmd ./repro.sh

Exit status: 0 found, 1 no answer, 2 refused, 130 interrupted.";

/// Finds the commit that broke something, and puts the repository back.
#[derive(Parser)]
#[command(
    version,
    args_override_self = true,
    arg_required_else_help = true,
    disable_help_flag = true,
    disable_version_flag = true,
    max_term_width = 100,
    override_usage = "bisect-driver [OPTIONS] [GOOD [BAD]] -- COMMAND...\n       \
        bisect-driver [OPTIONS] run COMMAND...",
    after_help = "Example: bisect-driver v1.2.0 --build make -- ./repro.sh",
    after_long_help = EXAMPLES
)]
pub struct Cli {
    #[command(flatten)]
    pub options: Options,

    /// Continue the last search, with new flags if you like
    #[arg(long, help_heading = COMMON)]
    pub resume: bool,
    /// Put the repository back after the driver was killed
    #[arg(long, help_heading = OTHER,  hide_short_help = true)]
    pub restore: bool,
    /// Check this binary and this machine's git on a throwaway repository
    #[arg(long, help_heading = OTHER, hide_short_help = true)]
    pub canary: bool,
    /// Print a script that completes the flags in this shell
    #[arg(long, value_name = "SHELL", help_heading = OTHER, hide_short_help = true)]
    pub completions: Option<clap_complete::Shell>,
    /// Print the common options (-h) or all of them (--help)
    #[arg(short, long, action = ArgAction::Help, help_heading = OTHER)]
    #[arg(long_help = "Print the common options (-h) or all of them (--help)")]
    help: (),
    /// Print the version
    #[arg(short = 'V', long, action = ArgAction::Version, help_heading = OTHER, hide_short_help = true)]
    version: (),
}

fn usage(message: impl Into<String>, hint: impl Into<String>) -> Diagnostic {
    ErrorCode::Usage.because(message, hint)
}
