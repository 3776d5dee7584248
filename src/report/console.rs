//! The one door to stdout and stderr. A closed pipe is never an error here: the restore must go on.

use std::io::{ErrorKind, Write};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};
use indicatif::MultiProgress;

use super::format;
use crate::model::{Diagnostic, Message, Outcome, text};

pub const GREEN: Style = AnsiColor::Green.on_default();
pub const RED: Style = AnsiColor::Red.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

/// Draws only when stderr is a terminal.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
static QUIET: AtomicBool = AtomicBool::new(false);

pub fn be_quiet() {
    QUIET.store(true, Ordering::Relaxed);
    hide_bars();
}

pub fn hide_bars() {
    BARS.set_draw_target(indicatif::ProgressDrawTarget::hidden());
}

/// Prints part of the result. The caller has made it inert.
pub fn result(text: &str) -> Result<(), Diagnostic> {
    let mut stdout = anstream::stdout();
    match writeln!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Diagnostic::ResultLost {
            cause: error.to_string(),
        }),
        _ => Ok(()),
    }
}

fn stderr(text: &str) {
    BARS.suspend(|| {
        let _ = writeln!(anstream::stderr(), "{text}");
    });
}

/// Leaves the line open for the reply.
pub fn prompt(text: &str) {
    let _ = write!(anstream::stderr(), "{BOLD}{text}{BOLD:#}");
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

/// Shows a command's output.
pub fn echo(output: &[u8]) {
    let quoted = format::quoted_output(&text::visible(output));
    if !quoted.is_empty() {
        styled(&quoted);
    }
}

pub fn warning(message: &str) {
    stderr(&format!(
        "{YELLOW}warning:{YELLOW:#} {}",
        text::inert_lines(message)
    ));
}

pub fn error(error: &Message) {
    let label = match error.code.outcome() {
        Outcome::Refused | Outcome::Aborted => "error".to_owned(),
        outcome => format::name_of(outcome),
    };
    let message = text::inert_lines(&error.message);
    let hint = text::inert_lines(&error.hint);
    let alarm = RED.bold();
    stderr(&format!(
        "{alarm}{label}:{alarm:#} {message}\n{BOLD}hint:{BOLD:#} {hint}"
    ));
}
