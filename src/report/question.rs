//! `--ask`: puts the question to a person, and reads the reply.

use std::io::BufRead;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use super::console;
use crate::core::{CommitId, Termination};
use crate::probe::Reply;

const REPLIES: [(&str, Reply); 6] = [
    ("good", Reply::Good),
    ("bad", Reply::Bad),
    ("skip", Reply::Skip),
    ("retry", Reply::Retry),
    ("undo", Reply::Undo),
    ("quit", Reply::Quit),
];

/// The lines of stdin. A separate thread reads them, because a blocking read cannot be interrupted.
static LINES: LazyLock<Mutex<Receiver<Vec<u8>>>> = LazyLock::new(|| {
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        std::io::stdin()
            .lock()
            .split(b'\n')
            .map_while(Result::ok)
            .try_for_each(|line| sender.send(line))
    });
    Mutex::new(lines)
});

/// Asks for a verdict on `commit`. `ended` is how the test command ended, if there is one. Returns
/// `None` if the run is `cancelled`.
pub fn ask(
    commit: &CommitId,
    ended: Option<Termination>,
    cancelled: &dyn Fn() -> bool,
) -> Option<Reply> {
    let lines = LINES.lock().unwrap_or_else(PoisonError::into_inner);
    let failure = ended.filter(|&ended| ended != Termination::Exit(0));
    let failure = failure
        .map(|ended| format!("The command ended with {ended}. "))
        .unwrap_or_default();
    let question = format!(
        "{failure}Is {} [g]ood or [b]ad? Or [s]kip, [r]etry, [u]ndo, [q]uit: ",
        commit.short()
    );
    console::prompt(&question);
    while !cancelled() {
        let line = match lines.recv_timeout(Duration::from_millis(25)) {
            Ok(line) => line.trim_ascii().to_ascii_lowercase(),
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => break,
        };
        // A terminal echoes the newline of the reply. With any other input, print one.
        if !std::io::IsTerminal::is_terminal(&std::io::stdin()) {
            console::prompt("\n");
        }
        match REPLIES
            .iter()
            .find(|(word, _)| !line.is_empty() && word.as_bytes().starts_with(&line))
        {
            Some((_, reply)) => return Some(*reply),
            None => console::prompt(&question),
        }
    }
    console::prompt("\n");
    (!cancelled()).then_some(Reply::Quit)
}
