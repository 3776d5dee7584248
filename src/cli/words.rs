//! The positional arguments: the ends of the range, and the subcommands that people type out of
//! habit from `git bisect`.

use super::{Options, usage};
use crate::core::Diagnostic;
use crate::git::{Git, range};
use crate::sys::text::shell_word;

/// Whether the options already supply a test, in which case the words after `--` are paths.
pub fn names_a_test(options: &Options, resume: bool) -> bool {
    options.cmd.is_some() || options.ask || options.recipe.is_some() || resume
}

/// Joins `words` into a command line for `sh`, quoted so that each word stays one argument.
pub fn as_script(words: &[String]) -> String {
    Vec::from_iter(words.iter().map(shell_word)).join(" ")
}

/// Checks the positional arguments, and puts the older of two ends first. If the arguments are not
/// ends, the error suggests the command line that the user probably meant.
pub fn read_ends(typed: &mut Options, resume: bool, git: &Git) -> Result<(), Diagnostic> {
    let has_test = names_a_test(typed, resume);
    let words = &mut typed.ends;
    let is_end = |word: &String| {
        word.contains("..") && !word.starts_with(['.', '/']) || range::names_an_end(git, word)
    };
    if let Some((first, rest)) = words.split_first().filter(|_| !has_test) {
        if first == "run" && !is_end(first) {
            return Err(usage(
                "`run` needs the test after it",
                "type: bisect-driver run COMMAND",
            ));
        } else if let Some(hint) = instead_of_subcommand(first, rest).filter(|_| !is_end(first)) {
            return Err(usage(format!("there is no `bisect-driver {first}`"), hint));
        }
        // A mistyped end must not be taken for a command, so the first word counts as a command
        // only if it names a program.
        let is_program = |word: &String| {
            word.split(' ')
                .next()
                .is_some_and(|name| which::which(name).is_ok())
        };
        let place = words.iter().position(|word| !is_end(word));
        if let Some(place) = place.filter(|&place| place > 0 || is_program(first)) {
            let (ends, command) = words.split_at(place);
            let command = match command {
                [script] if script.contains(' ') => format!("--cmd {}", shell_word(script)),
                _ => format!("-- {}", as_script(command)),
            };
            let line = Vec::from_iter(ends.iter().map(shell_word).chain([command])).join(" ");
            return Err(usage(
                "the test has to come after `--` or --cmd",
                format!("type: bisect-driver {line}"),
            ));
        }
    }
    match &mut words[..] {
        [] | [_] => {}
        [one, other] if range::is_newer(git, one, other) => std::mem::swap(one, other),
        [_, _] => {}
        [_, _, more @ ..] => {
            return Err(usage(
                format!(
                    "give at most two commits, the good one and the bad one; {} is a third",
                    shell_word(&more[0])
                ),
                "give each further good commit with --good REV, and put paths after `--`",
            ));
        }
    }
    Ok(())
}

fn instead_of_subcommand(word: &str, rest: &[String]) -> Option<String> {
    Some(match word {
        "start" => {
            let ends = if rest.is_empty() { "GOOD BAD".to_owned() } else { as_script(rest) };
            format!("one line does the whole search: bisect-driver {ends} -- COMMAND; to answer by hand: bisect-driver {ends} --ask")
        }
        "reset" => "every run puts the repository back by itself. After a crash type `bisect-driver --restore`, and \
            to end a bisect of your own, `git bisect reset`"
            .into(),
        "log" => "each search prints the path of its log; `cat \"$(git rev-parse --git-dir)\"/bisect-driver/runs/*/bisect.log` \
            shows those of the last ten"
            .into(),
        "status" => "each search prints the path of its status.md, which it keeps current, in \
            `$(git rev-parse --git-dir)/bisect-driver/runs`; `bisect-driver --resume` continues a stopped search"
            .into(),
        "good" | "bad" | "skip" | "old" | "new" => format!(
            "to judge each commit by hand, type `bisect-driver GOOD --ask`; in a bisect of your own, `git bisect {word}`"
        ),
        "help" => "type `bisect-driver --help`".into(),
        _ => return None,
    })
}
