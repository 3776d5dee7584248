//! The forms of the command line that clap does not know by itself.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue};
use clap::{Arg, Command};

use super::Options;

/// Takes each `--SWITCH=false` out of `words`, and returns the switches that end up off.
pub fn take_switches_off(command: &Command, words: &mut Vec<OsString>) -> Vec<String> {
    let is_switch = |name: &str| {
        command
            .get_arguments()
            .any(|flag: &Arg| flag.get_long() == Some(name) && !flag.get_action().takes_values())
    };
    let mut off: Vec<String> = Vec::new();
    let mut is_path = false;
    words.retain_mut(|word| {
        is_path |= word == "--";
        let Some(flag) = word
            .to_str()
            .and_then(|word| word.strip_prefix("--"))
            .filter(|_| !is_path)
        else {
            return true;
        };
        let (name, value) = flag.split_once('=').unwrap_or((flag, "true"));
        if !is_switch(name) || !["true", "false"].contains(&value) {
            return true;
        }
        off.retain(|earlier| earlier != name);
        if value == "false" {
            off.push(name.to_owned());
            return false;
        }
        *word = format!("--{name}").into();
        true
    });
    off
}

/// Puts the ends of `GOOD`, `GOOD..` or `GOOD..BAD` among the `options`. For a fix the older end is
/// the bad one.
pub fn add_ends(options: &mut Options, range: &str) {
    let (old, new) = match range.split_once("..").filter(|_| !range.starts_with(":/")) {
        Some((old, new)) => (old, new.strip_prefix('.').unwrap_or(new)),
        None => (range, ""),
    };
    let named = |end: &str| Some(end.to_owned()).filter(|end| !end.is_empty());
    let (good, bad) = if options.find_fix {
        (new, old)
    } else {
        (old, new)
    };
    options.find_good &= good.is_empty();
    options.good.extend(named(good));
    options.bad = named(bad).or(options.bad.take());
}

/// Clap suggests by spelling, which does not lead from other tools' names for the test to ours.
pub fn with_suggestion(mut error: clap::Error) -> clap::Error {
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
