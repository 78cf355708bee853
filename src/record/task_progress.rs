//! Runs tasks on all cores, and joins their traces in the order of the tasks.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use super::Snapshots;
use crate::base::cores;
use crate::base::job::{Cancelled, Job};
use crate::model::trace::{Status, Trace};

#[derive(Default)]
struct Part {
    trace: Trace,
    fraction: f32,
}

pub struct TaskProgress<'a> {
    base: Trace,
    job: &'a Job,
    snapshots: Option<&'a Snapshots>,
    /// The task that these tasks are parts of.
    parent: Option<TaskHandle<'a>>,
    parts: Mutex<Vec<Part>>,
}

/// What one task reports through.
#[derive(Clone, Copy)]
pub struct TaskHandle<'a> {
    all: &'a TaskProgress<'a>,
    index: usize,
    /// Where the stage that is going on starts and ends, as shares of the task.
    stage: (f32, f32),
}

impl<'a> TaskProgress<'a> {
    pub fn new(base: Trace, job: &'a Job, snapshots: Option<&'a Snapshots>) -> Self {
        Self { base, job, snapshots, parent: None, parts: Mutex::default() }
    }

    /// After an error no further task starts, and the first task's error is the result.
    pub fn run<T: Sync>(
        self,
        tasks: &[T],
        work: impl Fn(&T, TaskHandle<'_>) -> Result<Trace> + Sync,
    ) -> Result<Trace> {
        let (trace, outcome) = self.join(tasks, |task, handle| match work(task, handle) {
            Ok(part) => (part, Ok(())),
            Err(error) => (Trace::default(), Err(error)),
        });
        match outcome {
            Err(error) if error.is::<Cancelled>() => Ok(Trace { status: Status::Cancelled, ..trace }),
            outcome => outcome.map(|_| trace),
        }
    }

    /// The trace ends with the part of the first task that fails, however far later ones have come.
    fn join<T: Sync, R: Send>(
        self,
        tasks: &[T],
        work: impl Fn(&T, TaskHandle<'_>) -> (Trace, Result<R>) + Sync,
    ) -> (Trace, Result<Vec<R>>) {
        self.parts().resize_with(tasks.len(), Part::default);
        let results = cores::map(tasks, Result::is_err, |index, task| {
            let handle = TaskHandle { all: &self, index, stage: (0.0, 1.0) };
            let (part, result) = work(task, handle);
            handle.publish(part, 1.0);
            result
        });
        let parts = self.parts.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut trace = self.base;
        parts.into_iter().take(results.len()).for_each(|part| trace.append(part.trace));
        (trace, results.into_iter().collect())
    }

    fn parts(&self) -> MutexGuard<'_, Vec<Part>> {
        self.parts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl TaskHandle<'_> {
    /// Makes later progress count between these two shares of the task.
    pub fn focus(&mut self, start: f32, end: f32) {
        self.stage = (start, end);
    }

    /// Runs parts of this task in parallel, and adds their traces to `base`.
    pub fn divide<T: Sync, R: Send>(
        self,
        base: Trace,
        parts: &[T],
        work: impl Fn(&T, TaskHandle<'_>) -> (Trace, Result<R>) + Sync,
    ) -> (Trace, Result<Vec<R>>) {
        let TaskProgress { job, snapshots, .. } = *self.all;
        TaskProgress { parent: Some(self), ..TaskProgress::new(base, job, snapshots) }.join(parts, work)
    }

    /// Reports the share of this task that is done, as a share of all tasks.
    pub fn progress(&self, stage: &str, fraction: f32) {
        let fraction = self.stage.0 + fraction.min(0.99) * (self.stage.1 - self.stage.0);
        let mut parts = self.all.parts();
        parts[self.index].fraction = fraction.max(parts[self.index].fraction);
        let done = parts.iter().map(|part| part.fraction).sum::<f32>() / parts.len() as f32;
        match self.all.parent {
            Some(parent) => parent.progress(stage, done),
            None => self.all.job.progress(stage, Some(done)),
        }
    }

    /// Shows the task's trace so far to whoever wants snapshots.
    pub fn show(&self, trace: Trace) {
        self.publish(trace, 0.0);
    }

    fn publish(&self, trace: Trace, fraction: f32) {
        let mut parts = self.all.parts();
        let part = &mut parts[self.index];
        (part.trace, part.fraction) = (trace, fraction.max(part.fraction));
        if let Some(take) = self.all.snapshots {
            // A run keeps its index only if every task before it has shown its own.
            let shown = parts.iter().take_while(|part| part.fraction >= 1.0 || !part.trace.runs.is_empty());
            let mut snapshot = self.all.base.clone();
            shown.for_each(|part| snapshot.append(part.trace.clone()));
            snapshot.status = Status::Running;
            if let Some(parent) = self.all.parent {
                parent.show(snapshot);
            } else if !snapshot.runs.is_empty() {
                take(snapshot);
            }
        }
    }
}
