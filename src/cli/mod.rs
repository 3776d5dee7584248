//! Turns what the user typed into one validated `Plan`.

mod method;
mod options;
mod paths;
mod plan;
pub mod recipe;
mod steps;
mod time;

use clap::{ArgAction, CommandFactory, FromArgMatches, Parser};

use options::OTHER;
pub use options::Options;
pub use paths::Origin;
pub use plan::plan;

use crate::model::{Diagnostic, ErrorCode};

const EXAMPLES: &str = "\
Examples:
  Find what broke a script, skipping commits that do not build:
    bisect-driver --good v1.2.0 --build make --cmd ./repro.sh
  Look first at the commits that touch src/parser:
    bisect-driver --good v1.2.0 --cmd 'cargo test parser' -- src/parser
  The test is new, and nobody knows a good commit:
    bisect-driver --find-good --carry tests/test_new.py --cmd 'pytest tests/test_new.py'
  It fails only sometimes, or it got slower:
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
    override_usage = "bisect-driver --good REV --cmd CMD [OPTIONS] [-- PATH...]",
    after_help = "Example: bisect-driver --good v1.2.0 --build make --cmd ./repro.sh",
    after_long_help = EXAMPLES
)]
pub struct Cli {
    #[command(flatten)]
    pub options: Options,
    /// Continue the last run; new flags override its own
    #[arg(long, help_heading = OTHER)]
    pub resume: bool,
    /// Put the repository back after the driver was killed
    #[arg(long, help_heading = OTHER, conflicts_with = "resume", hide_short_help = true)]
    pub restore: bool,
    /// Check this binary and this machine's git on a throwaway repository
    #[arg(long, help_heading = OTHER, hide_short_help = true)]
    pub canary: bool,
    /// Print a script that completes the flags in this shell
    #[arg(long, value_name = "SHELL", help_heading = OTHER, hide_short_help = true)]
    pub completions: Option<clap_complete::Shell>,
    /// Print help: -h the main flags, --help all
    #[arg(short, long, action = ArgAction::Help, help_heading = OTHER)]
    #[arg(long_help = "Print help: -h the main flags, --help all")]
    help: (),
    /// Print the version
    #[arg(short = 'V', long, action = ArgAction::Version, help_heading = OTHER, hide_short_help = true)]
    version: (),
}

impl Cli {
    pub fn read() -> Self {
        let mut command = Self::command();
        // Without its headings, the short help fits on a screen.
        if std::env::args_os().len() == 1 || std::env::args_os().any(|word| word == "-h") {
            command = command.mut_args(|flag| flag.help_heading(None));
        }
        Self::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit())
    }
}

fn usage(message: impl Into<String>, hint: impl Into<String>) -> Diagnostic {
    ErrorCode::Usage.because(message, hint)
}
