//! Runs tasks on all cores, and joins their traces in the order of the tasks.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use crate::job::{Cancelled, Job, Update};
use crate::trace::{Status, Trace};

#[derive(Default)]
struct Part {
    trace: Trace,
    fraction: f32,
    error: Option<anyhow::Error>,
}

pub struct Board<'a> {
    base: Trace,
    job: &'a Job,
    parts: Mutex<Vec<Part>>,
}

/// A task's place on the board.
#[derive(Clone, Copy)]
pub struct Slot<'a> {
    board: &'a Board<'a>,
    index: usize,
    /// Which of how many equal parts of the task is going on.
    stage: (usize, usize),
}

impl<'a> Board<'a> {
    pub fn new(base: Trace, job: &'a Job) -> Self {
        Self { base, job, parts: Mutex::default() }
    }

    /// After an error no further task starts, and the first task's error is the result.
    pub fn run<T: Sync>(
        self,
        tasks: &[T],
        work: impl Fn(&T, Slot<'_>) -> Result<Trace> + Sync,
    ) -> Result<Trace> {
        self.parts().resize_with(tasks.len(), Part::default);
        let next = AtomicUsize::new(0);
        let worker = || {
            while let index = next.fetch_add(1, Ordering::Relaxed)
                && let Some(task) = tasks.get(index)
            {
                let slot = Slot { board: &self, index, stage: (0, 1) };
                match work(task, slot) {
                    Ok(trace) => slot.publish(trace, 1.0),
                    Err(error) => {
                        next.store(tasks.len(), Ordering::Relaxed);
                        self.parts()[index].error = Some(error);
                    }
                }
            }
        };
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        std::thread::scope(|scope| (0..cores.min(tasks.len())).for_each(|_| drop(scope.spawn(worker))));

        let mut trace = self.base;
        for part in self.parts.into_inner().unwrap_or_else(PoisonError::into_inner) {
            match part.error {
                Some(error) if error.is::<Cancelled>() => trace.status = Status::Cancelled,
                Some(error) => return Err(error),
                None => trace.append(part.trace),
            }
        }
        Ok(trace)
    }

    fn parts(&self) -> MutexGuard<'_, Vec<Part>> {
        self.parts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Slot<'_> {
    /// Makes later progress count within one of `count` equal parts of the task.
    pub fn focus(&mut self, index: usize, count: usize) {
        self.stage = (index, count);
    }

    /// Reports the share of this task that is done, as a share of all tasks.
    pub fn progress(&self, stage: &str, fraction: f32) {
        let fraction = (self.stage.0 as f32 + fraction.min(0.99)) / self.stage.1 as f32;
        let mut parts = self.board.parts();
        parts[self.index].fraction = fraction.max(parts[self.index].fraction);
        let done: f32 = parts.iter().map(|part| part.fraction).sum();
        self.board.job.progress(stage, Some(done / parts.len() as f32));
    }

    /// Shows the task's trace so far to whoever wants snapshots.
    pub fn show(&self, trace: Trace) {
        self.publish(trace, 0.0);
    }

    fn publish(&self, trace: Trace, fraction: f32) {
        let mut parts = self.board.parts();
        let part = &mut parts[self.index];
        (part.trace, part.fraction) = (trace, fraction.max(part.fraction));
        if self.board.job.wants_snapshots() {
            // A run keeps its index only if every task before it has shown its own.
            let shown = parts.iter().take_while(|part| part.fraction >= 1.0 || !part.trace.runs.is_empty());
            let mut snapshot = self.board.base.clone();
            shown.for_each(|part| snapshot.append(part.trace.clone()));
            snapshot.status = Status::Running;
            if !snapshot.runs.is_empty() {
                self.board.job.send(Update::Snapshot(Box::new(snapshot)));
            }
        }
    }
}
