//! All output to stdout and stderr goes through this module. A closed pipe or terminal is never an
//! error here, because the repository must still be restored.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use anstyle::{AnsiColor, Style};
use indicatif::{MultiProgress, ProgressDrawTarget, TermLike};
use terminal_size::{Height, Width};

use super::format;
use crate::core::{Diagnostic, ErrorCode, Outcome};
use crate::sys::text;

pub const GREEN: Style = AnsiColor::Green.on_default();
pub const RED: Style = AnsiColor::Red.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

/// The progress bars. They are drawn only when stderr is a terminal.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(|| {
    const FRAMES_PER_SECOND: u8 = 20;
    let is_dumb = std::env::var_os("TERM").map_or(cfg!(unix), |name| name == "dumb");
    MultiProgress::with_draw_target(if io::stderr().is_terminal() && !is_dumb {
        ProgressDrawTarget::term_like_with_hz(Box::<Terminal>::default(), FRAMES_PER_SECOND)
    } else {
        ProgressDrawTarget::hidden()
    })
});
static QUIET: AtomicBool = AtomicBool::new(false);

/// Draws the bars on stderr, and never reports an error.
///
/// Indicatif panics if a write fails, as it does once the terminal is closed. That would poison its
/// lock, and so make every later message panic too.
#[derive(Debug, Default)]
struct Terminal {
    /// A frame is written in one piece, so that it does not flicker.
    frame: Mutex<String>,
}

impl Terminal {
    fn frame(&self) -> MutexGuard<'_, String> {
        self.frame.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn size() -> (Width, Height) {
        terminal_size::terminal_size_of(io::stderr()).unwrap_or((Width(80), Height(24)))
    }

    fn move_cursor(&self, cells: usize, direction: char) -> io::Result<()> {
        // A terminal would treat a count of 0 as 1.
        if cells == 0 {
            return Ok(());
        }
        self.write_str(&format!("\x1b[{cells}{direction}"))
    }
}

impl TermLike for Terminal {
    fn width(&self) -> u16 {
        Self::size().0.0
    }

    fn height(&self) -> u16 {
        Self::size().1.0
    }

    fn move_cursor_up(&self, cells: usize) -> io::Result<()> {
        self.move_cursor(cells, 'A')
    }

    fn move_cursor_down(&self, cells: usize) -> io::Result<()> {
        self.move_cursor(cells, 'B')
    }

    fn move_cursor_right(&self, cells: usize) -> io::Result<()> {
        self.move_cursor(cells, 'C')
    }

    fn move_cursor_left(&self, cells: usize) -> io::Result<()> {
        self.move_cursor(cells, 'D')
    }

    fn write_line(&self, line: &str) -> io::Result<()> {
        self.write_str(&format!("{line}\n"))
    }

    fn write_str(&self, text: &str) -> io::Result<()> {
        self.frame().push_str(text);
        Ok(())
    }

    fn clear_line(&self) -> io::Result<()> {
        self.write_str("\r\x1b[2K")
    }

    fn flush(&self) -> io::Result<()> {
        let frame = std::mem::take(&mut *self.frame());
        // On Windows this also tells the console to obey escape sequences.
        let _ = anstream::AutoStream::always_ansi(io::stderr()).write_all(frame.as_bytes());
        Ok(())
    }
}

pub fn be_quiet() {
    QUIET.store(true, Ordering::Relaxed);
    hide_bars();
}

pub fn hide_bars() {
    BARS.set_draw_target(ProgressDrawTarget::hidden());
}

/// Prints part of the result. The caller must have escaped untrusted text with `text::inert`.
pub fn result(text: &str) -> Result<(), Diagnostic> {
    let mut stdout = anstream::stdout();
    match writeln!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(ErrorCode::Failed.because(
            format!("cannot write the result to stdout: {error}"),
            "send it elsewhere; after a search, `bisect-driver --resume` prints it again",
        )),
        _ => Ok(()),
    }
}

fn stderr(text: &str) {
    BARS.suspend(|| {
        let _ = writeln!(anstream::stderr(), "{text}");
    });
}

/// Prints a prompt without a newline, so that the reply follows on the same line.
pub fn prompt(text: &str) {
    let _ = write!(anstream::stderr(), "{BOLD}{text}{BOLD:#}");
}

/// Prints a progress message. The caller must have escaped untrusted text with `text::inert`.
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

pub fn error(error: &Diagnostic) {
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
