//! The one door to stdout and stderr. A closed pipe is never an error here: the restore must go on.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};

use anstyle::{AnsiColor, Style};
use indicatif::MultiProgress;

use crate::problem::{Caution, Outcome, Problem, Warning};
use crate::text;

pub const GREEN: Style = AnsiColor::Green.on_default();
pub const RED: Style = AnsiColor::Red.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

/// Draws only when stderr is a terminal.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
static QUIET: AtomicBool = AtomicBool::new(false);
static WARNINGS: Mutex<Vec<Warning>> = Mutex::new(Vec::new());

pub fn be_quiet() {
    QUIET.store(true, Ordering::Relaxed);
    BARS.set_draw_target(indicatif::ProgressDrawTarget::hidden());
}

/// Prints part of the result. The caller has made it inert.
pub fn result(text: &str) {
    let _ = writeln!(anstream::stdout(), "{text}");
}

fn stderr(text: &str) {
    BARS.suspend(|| {
        let _ = writeln!(anstream::stderr(), "{text}");
    });
}

/// Prints progress that the caller has made inert.
pub fn styled(text: &str) {
    if !QUIET.load(Ordering::Relaxed) {
        stderr(text);
    }
}

pub fn note(text: &str) {
    styled(&text::inert_lines(text));
}

/// Shows a warning once, and keeps it for the reports.
pub fn warn(code: Caution, message: impl Into<String>) {
    let warning = Warning { code, message: message.into() };
    let mut given = WARNINGS.lock().unwrap_or_else(PoisonError::into_inner);
    if !given.contains(&warning) {
        stderr(&format!("{YELLOW}warning:{YELLOW:#} {}", text::inert_lines(&warning.message)));
        given.push(warning);
    }
}

pub fn warnings() -> Vec<Warning> {
    WARNINGS.lock().unwrap_or_else(PoisonError::into_inner).clone()
}

pub fn problem(problem: &Problem) {
    let label = match problem.code.outcome() {
        Outcome::Refused | Outcome::Aborted => "error".to_owned(),
        outcome => text::name_of(outcome),
    };
    let (message, hint) = (text::inert_lines(&problem.message), text::inert_lines(&problem.hint));
    let alarm = RED.bold();
    stderr(&format!("{alarm}{label}:{alarm:#} {message}\n{BOLD}hint:{BOLD:#} {hint}"));
}
