//! The workers, each on a thread of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

use crate::git::Oid;
use crate::probe::{Finished, Purpose, Request, Worker};
use crate::process::signals;

struct Bench {
    requests: Sender<Request>,
    called_off: Arc<AtomicBool>,
    thread: JoinHandle<()>,
    /// The commit that it is testing, or tested last.
    commit: Option<Oid>,
    /// `None` while it is idle.
    purpose: Option<Purpose>,
}

impl Bench {
    fn is_idle(&self) -> bool {
        self.purpose.is_none()
    }
}

pub struct Lab {
    benches: Vec<Bench>,
    results: Receiver<(usize, Result<Finished>)>,
}

impl Lab {
    pub fn new(workers: Vec<Worker>) -> Self {
        let (report, results) = mpsc::channel();
        let start = |(index, mut worker): (usize, Worker)| {
            let (requests, inbox) = mpsc::channel();
            let called_off = Arc::new(AtomicBool::new(false));
            let (report, flag) = (report.clone(), Arc::clone(&called_off));
            let thread = std::thread::spawn(move || {
                for request in inbox {
                    let probe = || worker.probe(request, &|| flag.load(Ordering::SeqCst) || signals::received());
                    let result =
                        catch_unwind(AssertUnwindSafe(probe)).unwrap_or_else(|_| Err(anyhow!("a worker panicked")));
                    let _ = report.send((index, result));
                }
            });
            Bench { requests, called_off, thread, commit: None, purpose: None }
        };
        Self { benches: workers.into_iter().enumerate().map(start).collect(), results }
    }

    pub fn idle(&self) -> usize {
        self.benches.iter().filter(|bench| bench.is_idle()).count()
    }

    pub fn is_busy(&self) -> bool {
        self.idle() < self.benches.len()
    }

    /// Whether an idle worker has `commit` in place.
    pub fn holds(&self, commit: &Oid) -> bool {
        self.built().any(|own| own == commit)
    }

    pub fn built(&self) -> impl Iterator<Item = &Oid> {
        self.benches.iter().filter(|bench| bench.is_idle()).filter_map(|bench| bench.commit.as_ref())
    }

    /// Hands `request` to an idle worker, if possible one that has built its commit. Returns the worker's index.
    pub fn submit(&mut self, request: Request) -> Result<usize> {
        let (commit, purpose) = (Some(request.target.position.commit.clone()), request.purpose);
        let idle = self.benches.iter_mut().enumerate().filter(|(_, bench)| bench.is_idle());
        let (index, bench) = idle.min_by_key(|(_, bench)| bench.commit != commit).context("no worker is idle")?;
        bench.called_off.store(false, Ordering::SeqCst);
        bench.requests.send(request).ok().context("a worker has ended")?;
        (bench.commit, bench.purpose) = (commit, Some(purpose));
        Ok(index)
    }

    /// The next worker to finish within `patience`, and its result.
    pub fn poll(&mut self, patience: Duration) -> Option<(usize, Result<Finished>)> {
        let (index, result) = self.results.recv_timeout(patience).ok()?;
        self.benches[index].purpose = None;
        Some((index, result))
    }

    /// The commits that are being tested.
    pub fn pending(&self) -> impl Iterator<Item = &Oid> {
        self.benches.iter().filter(|bench| !bench.is_idle()).filter_map(|bench| bench.commit.as_ref())
    }

    pub fn call_off(&self, is_useless: impl Fn(&Oid, Purpose) -> bool) {
        let is_useless = |bench: &&Bench| {
            bench.commit.as_ref().zip(bench.purpose).is_some_and(|(commit, why)| is_useless(commit, why))
        };
        for bench in self.benches.iter().filter(is_useless) {
            bench.called_off.store(true, Ordering::SeqCst);
        }
    }
}

/// The guard must not start while a worker can still touch a tree.
impl Drop for Lab {
    fn drop(&mut self) {
        self.call_off(|_, _| true);
        for Bench { requests, thread, .. } in self.benches.drain(..) {
            drop(requests);
            let _ = thread.join();
        }
    }
}
