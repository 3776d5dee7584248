//! The workers, each on a thread of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

use super::Executor;
use crate::core::Output;
use crate::probe::{Finished, Job, Worker};
use crate::sys::signals;

fn lock(worker: &Mutex<Worker>) -> MutexGuard<'_, Worker> {
    worker.lock().unwrap_or_else(PoisonError::into_inner)
}

struct WorkerThread {
    worker: Arc<Mutex<Worker>>,
    jobs: Sender<Job>,
    cancelled: Arc<AtomicBool>,
    handle: JoinHandle<()>,
}

impl WorkerThread {
    fn spawn(slot: usize, worker: Worker, results: Sender<(usize, Result<Finished>)>) -> Self {
        let (jobs, inbox) = mpsc::channel();
        let cancelled = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&cancelled);
        let worker = Arc::new(Mutex::new(worker));
        let own = Arc::clone(&worker);
        let handle = std::thread::spawn(move || {
            let is_cancelled = || flag.load(Ordering::SeqCst) || signals::received();
            for job in inbox {
                let result =
                    catch_unwind(AssertUnwindSafe(|| lock(&own).probe(&job, &is_cancelled)));
                let result = result.unwrap_or_else(|_| Err(anyhow!("a worker panicked")));
                let _ = results.send((slot, result));
            }
        });
        Self {
            worker,
            jobs,
            cancelled,
            handle,
        }
    }
}

pub struct WorkerPool {
    threads: Vec<WorkerThread>,
    results: Receiver<(usize, Result<Finished>)>,
}

impl WorkerPool {
    pub fn new(workers: Vec<Worker>) -> Self {
        let (sender, results) = mpsc::channel();
        let spawn = |(slot, worker)| WorkerThread::spawn(slot, worker, sender.clone());
        Self {
            threads: workers.into_iter().enumerate().map(spawn).collect(),
            results,
        }
    }
}

impl Executor for WorkerPool {
    fn start(&mut self, slot: usize, job: Job) -> Result<()> {
        let thread = &self.threads[slot];
        thread.cancelled.store(false, Ordering::SeqCst);
        thread.jobs.send(job).ok().context("a worker has ended")
    }

    fn cancel(&mut self, slot: usize) {
        self.threads[slot].cancelled.store(true, Ordering::SeqCst);
    }

    fn output(&self, slot: usize) -> Result<Output> {
        lock(&self.threads[slot].worker).output()
    }

    fn wait(&mut self, patience: Duration) -> Option<(usize, Result<Finished>)> {
        self.results.recv_timeout(patience).ok()
    }
}

/// Waits for every worker, because the guard must not start restoring while one can touch a tree.
impl Drop for WorkerPool {
    fn drop(&mut self) {
        (0..self.threads.len()).for_each(|slot| self.cancel(slot));
        for WorkerThread { jobs, handle, .. } in self.threads.drain(..) {
            drop(jobs);
            let _ = handle.join();
        }
    }
}
