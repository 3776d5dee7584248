//! Sets clap up to read the command line.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, FromArgMatches};

use super::{Cli, Options, words};

impl Cli {
    /// Reads this process's arguments. Exits after a mistake, or after printing the help.
    pub fn read() -> Self {
        let mut args: Vec<_> = std::env::args_os().collect();
        let run = place_of_run(&args);
        if let Some((place, command)) = run {
            if args[command] != "--" {
                args.insert(command, "--".into());
            }
            args.remove(place);
        }
        let matches = parse(&args)
            .or_else(|error| with_command_as_ends(&args).ok_or(error))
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
        let options = &mut cli.options;
        options.is_run = run.is_some();
        if options.is_run || !words::names_a_test(options, cli.resume) && !options.paths.is_empty()
        {
            options.cmd = Some(words::as_script(&std::mem::take(&mut options.paths)));
        }
        cli
    }
}

fn parse(args: &[OsString]) -> Result<ArgMatches, clap::Error> {
    Cli::command()
        .mut_args(accept_true_or_false)
        .try_get_matches_from(args)
}

/// Returns the index of the word `run`, and the index at which its command begins. The driver's own
/// flags may come between them. With `--cmd`, the word `run` is a revision instead.
fn place_of_run(args: &[OsString]) -> Option<(usize, usize)> {
    let is_cmd =
        |word: &OsString| word == "--cmd" || word.as_encoded_bytes().starts_with(b"--cmd=");
    let own = args.iter().take_while(|word| *word != "--");
    if own.clone().any(is_cmd) {
        return None;
    }
    // Either word could be the value of a flag, as in `--good run`. In that case the arguments
    // before the word do not parse, because the flag lacks its value.
    let is_whole = |words: &[OsString]| words.len() == 1 || parse(words).is_ok();
    let (place, _) = own
        .enumerate()
        .skip(1)
        .find(|(place, word)| *word == "run" && is_whole(&args[..*place]))?;
    let begins_command = |&start: &usize| {
        let is_word = !args[start].as_encoded_bytes().starts_with(b"-")
            || args[start] == "--" && start + 1 < args.len();
        is_word && is_whole(&[&args[..place], &args[place + 1..start]].concat())
    };
    Some((place, (place + 1..args.len()).find(begins_command)?))
}

/// Handles a line such as `v1.0 cargo test --lib`, where the unknown flag belongs to a command that
/// lacks its `--`. The whole command is parsed as one more end, so that the later error can show
/// the corrected line.
fn with_command_as_ends(args: &[OsString]) -> Option<ArgMatches> {
    let has_test = |word: &OsString| {
        ["--", "--cmd", "--ask", "--recipe", "--resume"]
            .iter()
            .any(|flag| word == flag)
    };
    let is_program = |&place: &usize| {
        let is_last_end = |matches: ArgMatches| {
            matches.get_raw("ends").and_then(Iterator::last) == Some(&*args[place])
        };
        which::which(&args[place]).is_ok() && parse(&args[..=place]).is_ok_and(is_last_end)
    };
    let place = (1..args.len())
        .find(is_program)
        .filter(|_| !args.iter().any(has_test))?;
    let words: Vec<_> = args[place..]
        .iter()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    parse(&[&args[..place], &[words::as_script(&words).into()]].concat()).ok()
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

/// Of two competing flags, such as `--good` and `--find-good`, keeps the later one. Clap's
/// `overrides_with` cannot do this, because it would let `--find-good=false` discard `--good`.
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

/// Suggests `--cmd` for flags such as `--test` and `--exec`, which other tools use. Clap would not,
/// because it only suggests flags with a similar spelling.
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
