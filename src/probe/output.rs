//! Streams a command's output to its log, and looks for patterns in it, in bounded memory.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::scan::Scan;
use crate::core::{OutputSummary, Patterns, Termination};
use crate::sys::process::INSTANCE;
use crate::sys::text;

/// A log keeps the first `LOG_HEAD` bytes of the output and the last `LOG_TAIL` bytes.
const LOG_HEAD: usize = 4 << 20;
const LOG_TAIL: usize = 1 << 20;
/// A longer line is searched in pieces, which overlap so that a match cannot fall between two.
const PIECE: usize = 1 << 20;
const OVERLAP: usize = 16 << 10;

struct LogFile {
    file: File,
    written: usize,
    tail: VecDeque<u8>,
    dropped: usize,
}

/// One probe's log. Write errors are ignored, so a full disk loses the log but not the verdict.
#[derive(Clone)]
pub struct Log {
    file: Arc<Mutex<LogFile>>,
    echo: Option<fn(&[u8])>,
}

impl Log {
    pub fn open(path: &Path, echo: Option<fn(&[u8])>) -> Result<Self> {
        let file = File::options().create(true).append(true).open(path);
        let file = file.with_context(|| format!("cannot write {}", path.display()))?;
        let written = file.metadata()?.len() as usize;
        Ok(Self {
            file: Arc::new(Mutex::new(LogFile {
                file,
                written,
                tail: VecDeque::new(),
                dropped: 0,
            })),
            echo,
        })
    }

    /// Returns a handle to the same log that also passes everything written to `echo`.
    pub fn echoing(&self, echo: Option<fn(&[u8])>) -> Self {
        Self {
            file: Arc::clone(&self.file),
            echo: echo.or(self.echo),
        }
    }

    /// Appends `bytes` to the log, and returns their length.
    pub fn write(&self, bytes: &[u8]) -> usize {
        if let Some(echo) = self.echo.filter(|_| !bytes.is_empty()) {
            echo(bytes);
        }
        let mut log = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let (head, rest) = bytes.split_at(bytes.len().min(LOG_HEAD.saturating_sub(log.written)));
        log.written += head.len();
        let _ = log.file.write_all(head);
        log.tail.extend(rest);
        let excess = log.tail.len().saturating_sub(LOG_TAIL);
        log.tail.drain(..excess);
        log.dropped += excess;
        bytes.len()
    }

    /// Returns the length of the log, or `None` once it has reached `LOG_HEAD` and may omit output.
    fn length(&self) -> Option<usize> {
        let written = self
            .file
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .written;
        (written < LOG_HEAD).then_some(written)
    }

    pub fn close(&self) {
        let mut log = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let LogFile {
            file,
            tail,
            dropped,
            written,
        } = &mut *log;
        if *written >= LOG_HEAD {
            // This round's tail replaces that of an earlier round.
            let _ = file.set_len(LOG_HEAD as u64);
        }
        if *dropped > 0 {
            let _ = writeln!(file, "\n[{dropped} bytes left out]");
        }
        let _ = io::copy(tail, file);
    }
}

/// Returns the last `lines` of the log at `path`, shortened and made safe to print.
pub fn excerpt(path: &Path, lines: usize) -> String {
    let mut end = Vec::new();
    let _ = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::Start(
            file.metadata()?.len().saturating_sub(16 << 10),
        ))?;
        file.read_to_end(&mut end)
    });
    let end = text::visible(&end);
    let all: Vec<_> = end
        .trim_end()
        .lines()
        .map(|line| text::inert(text::shortened(line, 300)))
        .collect();
    all[all.len().saturating_sub(lines)..].join("\n")
}

/// Returns one command's output from the log at `path`, as a terminal would show it.
pub fn logged_output(path: &Path, output: &OutputSummary) -> Option<String> {
    Some(text::visible(
        std::fs::read(path).ok()?.get(output.logged.clone()?)?,
    ))
}

/// Reads one command's stdout and stderr.
///
/// A background child may hold the pipes open for ever, so the driver cannot wait for end of file.
/// Instead it writes a marker into each pipe once the command has exited, and reads up to that.
pub struct Listener {
    /// Each reader thread has its own channel, so that `finish` does not wait for a thread that has
    /// died.
    streams: [(PipeWriter, Receiver<Scan>); 2],
    log: Log,
    /// Where the output begins in the log.
    start: Option<usize>,
}

fn marker() -> String {
    format!("\0end of output {}\n", *INSTANCE)
}

impl Listener {
    pub fn attach(command: &mut Command, log: &Log, patterns: &Arc<Patterns>) -> io::Result<Self> {
        let listen = || {
            let (reader, writer) = io::pipe()?;
            let log = log.clone();
            let patterns = Arc::clone(patterns);
            let (report, heard) = mpsc::channel();
            std::thread::Builder::new().spawn(move || read(reader, &log, &patterns, &report))?;
            io::Result::Ok((writer, heard))
        };
        let stdout = listen()?;
        let stderr = listen()?;
        command
            .stdout(stdout.0.try_clone()?)
            .stderr(stderr.0.try_clone()?);
        Ok(Self {
            streams: [stdout, stderr],
            log: log.clone(),
            start: log.length(),
        })
    }

    pub fn finish(self, termination: Option<Termination>) -> io::Result<OutputSummary> {
        let [stdout, stderr] = self.streams.map(|(mut pipe, heard)| {
            pipe.write_all(marker().as_bytes())?;
            heard
                .recv()
                .map_err(|_| io::Error::other("the output of a command could not be read"))
        });
        let stdout = stdout?;
        let stderr = stderr?;
        let own = stdout.logged + stderr.logged;
        let logged = self
            .start
            .zip(self.log.length())
            .map(|(start, end)| start..end)
            .filter(|logged| logged.len() == own);
        let summary = Scan::summarise(stdout, stderr, termination == Some(Termination::Exit(0)));
        Ok(OutputSummary { logged, ..summary })
    }
}

fn read(mut pipe: PipeReader, log: &Log, patterns: &Patterns, report: &Sender<Scan>) {
    let marker = marker();
    let mut chunk = vec![0; 64 << 10];
    let mut scan = Scan::default();
    // The start of `pending` may be the overlap with the previous piece, which is already logged.
    let mut pending = Vec::new();
    let mut logged = 0;
    let mut fill = |pending: &mut Vec<u8>| loop {
        match pipe.read(&mut chunk) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return 0,
            Ok(size) => {
                pending.extend_from_slice(&chunk[..size]);
                return size;
            }
        }
    };
    loop {
        let fresh = fill(&mut pending);
        if fresh == 0 {
            return;
        }
        let old = pending.len() - fresh;
        if let Some(last) = pending[old..].rfind_byte(b'\n') {
            let lines = &pending[..=old + last];
            let end = lines.find(&marker);
            let lines = &lines[..end.unwrap_or(lines.len())];
            scan.read(patterns, lines, logged > 0, false);
            scan.logged += log.write(&lines[logged..]);
            let used = end.map_or(lines.len(), |end| end + marker.len());
            if end.is_some() && !lines.is_empty() && !lines.ends_with(b"\n") {
                scan.logged += log.write(b"\n");
            }
            pending.drain(..used);
            logged = 0;
            if end.is_some() {
                break;
            }
        } else if pending.len() > PIECE {
            // The last bytes might be the start of the marker.
            let piece = pending.len() - marker.len();
            scan.read(patterns, &pending[..piece], logged > 0, true);
            scan.logged += log.write(&pending[logged..piece]);
            pending.drain(..piece - OVERLAP);
            logged = OVERLAP;
        }
    }
    let _ = report.send(scan);
    // What a background process prints after the marker is logged, but does not affect the verdict.
    while {
        log.write(&std::mem::take(&mut pending));
        fill(&mut pending) > 0
    } {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_that_panics_is_not_waited_for() {
        let dir = tempfile::tempdir().unwrap();
        let echo = |bytes: &[u8]| assert!(!bytes.contains_str("fatal"));
        let log = Log::open(&dir.path().join("log"), Some(echo)).unwrap();
        let mut command = Command::new("unused");
        let mut listener = Listener::attach(&mut command, &log, &Arc::default()).unwrap();
        // The line has no newline, so the reader does not panic until it gets the marker.
        listener.streams[0].0.write_all(b"fatal").unwrap();
        assert!(listener.finish(None).is_err());
    }
}
