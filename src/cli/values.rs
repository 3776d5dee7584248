//! `--values`: reads and checks the list.

use std::collections::HashSet;
use std::path::Path;

use bstr::ByteSlice;
use jiff::{ToSpan, civil::Date};

use super::{Options, usage};
use crate::core::{CommitId, Diagnostic};
use crate::sys::files;
use crate::sys::text;

const MOST_VALUES: usize = 200_000;
const MOST_DIGITS: usize = 40;
const LARGEST_MIB: u64 = 16;
const LARGEST_SCRIPT_MIB: u64 = 1;
const FORMS: &str = "write a,b,c or 1..500 or 2026-01-01..2026-06-30, or @FILE with one on each \
    line; the good one comes first";

/// Returns no values if commits are to be searched. The commands run in `directory`.
pub fn values(options: &Options, directory: &Path) -> Result<Vec<CommitId>, Diagnostic> {
    if options.values.is_empty() {
        return Ok(Vec::new());
    }
    let is_apart = |command: &String| mentions_job(command, directory);
    if options.jobs.is_some_and(|jobs| jobs.get() > 1)
        && !options.build.is_empty()
        && !options.build.iter().any(is_apart)
    {
        return Err(usage(
            "all the jobs would build in this one directory",
            "give each job its own directory with $BISECT_JOB, or leave out --jobs",
        ));
    }
    let mut values = Vec::new();
    for list in &options.values {
        values.extend(expand(list)?);
    }
    check(&values)?;
    Ok(values.iter().map(CommitId::new).collect())
}

/// Whether `command`, or a script that it names, uses `$BISECT_JOB`.
fn mentions_job(command: &str, directory: &Path) -> bool {
    const VARIABLE: &str = "BISECT_JOB";
    let words = shlex::split(command).unwrap_or_default();
    let mut scripts = words
        .iter()
        .flat_map(|word| word.split([';', '&', '|', '(', ')']))
        .flat_map(|name| which::which(name).into_iter().chain([directory.join(name)]))
        .filter(|file| file.is_file())
        .flat_map(|file| files::read_at_most(&file, LARGEST_SCRIPT_MIB));
    command.contains(VARIABLE) || scripts.any(|script| script.contains_str(VARIABLE))
}

/// Expands one `--values` argument. It stops after `MOST_VALUES + 1` values, which is enough for
/// `check` to refuse the list.
fn expand(list: &str) -> Result<Vec<String>, Diagnostic> {
    if let Some(file) = list.strip_prefix('@') {
        let bytes = files::read_at_most(Path::new(file), LARGEST_MIB)
            .map_err(|error| usage(format!("cannot read {file}: {error}"), FORMS))?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        return Ok(limited(text.lines().filter(|line| !line.trim().is_empty())));
    }
    let Some((first, last)) = list.split_once("..").filter(|_| !list.contains(',')) else {
        return Ok(limited(list.split(',')));
    };
    if let (Ok(from), Ok(to)) = (first.parse::<i128>(), last.parse::<i128>()) {
        // As in the shell's `{01..12}`, a leading zero gives every number the same width.
        let has_zero = |end: &str| {
            end.trim_start_matches('-').starts_with('0') && end.trim_start_matches('-') != "0"
        };
        let width = if has_zero(first) || has_zero(last) {
            first.len().max(last.len()).min(MOST_DIGITS)
        } else {
            0
        };
        let padded = |number: i128| format!("{number:0width$}");
        return Ok(if from <= to {
            limited((from..=to).map(padded))
        } else {
            limited((to..=from).rev().map(padded))
        });
    }
    let [Ok(first), Ok(last)] = [first, last].map(|date| Date::strptime("%Y-%m-%d", date)) else {
        return Err(usage(
            format!("only whole numbers and dates make a range, and {list} is neither"),
            FORMS,
        ));
    };
    let days = first.series(if first <= last { 1.day() } else { (-1).day() });
    Ok(limited(days.take_while(|day| {
        (first.min(last)..=first.max(last)).contains(day)
    })))
}

fn limited(values: impl Iterator<Item = impl ToString>) -> Vec<String> {
    values
        .take(MOST_VALUES + 1)
        .map(|value| value.to_string().trim().to_owned())
        .collect()
}

fn check(values: &[String]) -> Result<(), Diagnostic> {
    if values.len() > MOST_VALUES {
        return Err(usage(
            format!("--values takes at most {MOST_VALUES}"),
            "search in larger steps first, as in --values 1..1000 with $((BISECT_VALUE * 1000000))",
        ));
    }
    let mut seen = HashSet::new();
    for value in values {
        if value.is_empty() || value.contains(text::is_unsafe) {
            return Err(usage(
                format!("the value {value:?} is empty, or has a control character"),
                FORMS,
            ));
        } else if !seen.insert(value) {
            return Err(usage(
                format!("the value {value:?} is given twice"),
                "list each value only once",
            ));
        }
    }
    if values.len() < 2 {
        return Err(usage("--values needs a good value and a bad one", FORMS));
    }
    Ok(())
}
