//! Sets clap up to read the command line.

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, FromArgMatches};

use super::{Cli, Options};

impl Cli {
    /// Reads this process's arguments. Exits after a mistake, or after printing the help.
    pub fn read() -> Self {
        let matches = Self::command()
            .mut_args(accept_true_or_false)
            .try_get_matches()
            .unwrap_or_else(|error| with_suggestion(with_plain_help(error)).exit());
        let mut cli = Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        if cli.restore && cli.resume {
            // Clap's `conflicts_with` would refuse `--restore=false --resume` too.
            let message = "the argument '--restore' cannot be used with '--resume'";
            Self::command()
                .error(ErrorKind::ArgumentConflict, message)
                .exit();
        }
        cli.options.off = switches_turned_off(&matches);
        let_later_rival_win(&mut cli.options, &matches);
        cli
    }
}

/// Lets a switch be written as `--flaky=false` or `--flaky=true` too.
fn accept_true_or_false(flag: Arg) -> Arg {
    match flag.get_action() {
        ArgAction::SetTrue => flag.num_args(0..=1).require_equals(true).value_name("BOOL"),
        _ => flag,
    }
}

fn switches_turned_off(matches: &ArgMatches) -> Vec<String> {
    matches
        .ids()
        .map(|id| id.as_str())
        .filter(|id| matches.value_source(id) == Some(ValueSource::CommandLine))
        .filter(|id| matches!(matches.try_get_one(id), Ok(Some(&false))))
        .map(|id| id.replace('_', "-"))
        .collect()
}

/// Clap's `overrides_with` cannot do this, because it would let `--find-good=false` discard
/// `--good`.
fn let_later_rival_win(options: &mut Options, matches: &ArgMatches) {
    let count_before = |id, rival| {
        let indices = matches.indices_of(id).into_iter().flatten();
        indices
            .filter(|&index| Some(index) < matches.index_of(rival))
            .count()
    };
    if options.find_good {
        options.good.drain(..count_before("good", "find_good"));
        options.find_good = options.good.is_empty();
    }
    if options.no_clues {
        options.clue.drain(..count_before("clue", "no_clues"));
        options.no_clues = options.clue.is_empty();
    }
    if options.verbose && options.quiet {
        options.quiet = count_before("verbose", "quiet") > 0;
        options.verbose = !options.quiet;
    }
}

/// Renders the help again without a `[=<BOOL>]` after every switch.
fn with_plain_help(error: clap::Error) -> clap::Error {
    let wants_all = std::env::args_os().any(|word| word == "--help");
    // Without its headings, the short help fits on a screen.
    let short = || Cli::command().mut_args(|flag| flag.help_heading(None));
    let (command, flag) = match error.kind() {
        ErrorKind::DisplayHelp if wants_all => (Cli::command(), Some("--help")),
        ErrorKind::DisplayHelp => (short(), Some("-h")),
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => (short(), None),
        _ => return error,
    };
    command
        .no_binary_name(true)
        .try_get_matches_from(flag)
        .err()
        .unwrap_or(error)
}

/// Clap suggests by spelling, which does not lead from other tools' names for the test to ours.
fn with_suggestion(mut error: clap::Error) -> clap::Error {
    if let Some(ContextValue::String(typed)) = error.get(ContextKind::InvalidArg)
        && ["--test", "--run", "--command", "--script", "--exec"].contains(&typed.as_str())
    {
        error.insert(
            ContextKind::SuggestedArg,
            ContextValue::String("--cmd".into()),
        );
        error.remove(ContextKind::Suggested);
    }
    error
}
