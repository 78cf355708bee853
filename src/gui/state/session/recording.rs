//! A cancellable job on another thread, and what it has reported so far.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::check::Checked;
use crate::base::job::{Job, Progress};
use crate::gui::state::jobs::Task;
use crate::model::recipe::Recipe;
use crate::model::trace::Trace;
use crate::record::Snapshots;

pub enum Product {
    Trace(Box<Trace>),
    /// An example's recipe, with its plugin built.
    Example(Box<Recipe>),
    Checked(Result<Checked>),
}

/// Only the newest of each is kept, so a hidden window holds no queue of snapshots.
#[derive(Default)]
struct Reports {
    progress: Progress,
    snapshot: Option<Box<Trace>>,
}

/// Dropping it kills the job's children.
pub struct Recording {
    job: Job,
    task: Task<Result<Product>>,
    reports: Arc<Mutex<Reports>>,
    started: Instant,
    /// Whether one of its snapshots is on screen.
    pub is_shown: bool,
    pub is_cancelled: bool,
    /// The old picture stays to the end, since a snapshot may lack the user's place.
    pub is_quiet: bool,
}

fn lock(reports: &Mutex<Reports>) -> MutexGuard<'_, Reports> {
    reports.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Recording {
    pub fn start(
        ctx: &egui::Context,
        work: impl FnOnce(&Job, Snapshots) -> Result<Product> + Send + 'static,
    ) -> Self {
        let reports = Arc::new(Mutex::new(Reports::default()));
        lock(&reports).progress.stage = "starting".into();
        let (inbox, window) = (reports.clone(), ctx.clone());
        let report = move |progress| {
            lock(&inbox).progress = progress;
            window.request_repaint();
        };
        let (inbox, window) = (reports.clone(), ctx.clone());
        let snapshots: Snapshots = Arc::new(move |trace| {
            lock(&inbox).snapshot = Some(Box::new(trace));
            window.request_repaint();
        });
        let job = Job::new(report);
        let worker = job.clone();
        let task = Task::spawn(ctx, move || work(&worker, snapshots));
        Self {
            job,
            task,
            reports,
            started: Instant::now(),
            is_shown: false,
            is_cancelled: false,
            is_quiet: false,
        }
    }

    pub fn progress(&self) -> Progress {
        lock(&self.reports).progress.clone()
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn take_snapshot(&self) -> Option<Box<Trace>> {
        lock(&self.reports).snapshot.take()
    }

    pub fn poll(&self) -> Poll<Result<Product>> {
        self.task.result()
    }

    pub fn cancel(&mut self) {
        self.is_cancelled = true;
        self.job.cancel();
    }

    /// Cancels, and gives the job a moment to remove its temporary files.
    pub fn shut_down(mut self) {
        self.cancel();
        self.task.wait(Duration::from_secs(2));
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.job.cancel();
    }
}
