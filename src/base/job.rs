//! The link between long work and whoever waits for it: progress one way, cancelling the other.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Clone, Default)]
pub struct Progress {
    pub stage: String,
    pub fraction: Option<f32>,
    /// Whether it is slow work that later runs will not repeat.
    pub is_first_use: bool,
}

#[derive(Clone)]
pub struct Job {
    report: Arc<dyn Fn(Progress) + Send + Sync>,
    cancelled: Arc<AtomicBool>,
    is_needless: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
}

/// The error of work that was cancelled before it had anything to show.
#[derive(Debug)]
pub struct Cancelled;

impl fmt::Display for Cancelled {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("cancelled")
    }
}

impl std::error::Error for Cancelled {}

impl Job {
    pub fn new(report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { report: Arc::new(report), cancelled: Arc::default(), is_needless: None }
    }

    pub fn silent() -> Self {
        Self::new(|_| ())
    }

    /// The job's children are killed within milliseconds.
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// The same job, cancelled once `flag` is set.
    pub fn cancelled_by(self, flag: Arc<AtomicBool>) -> Self {
        Self { cancelled: flag, ..self }
    }

    /// For a part of the work whose own progress would mislead.
    pub fn without_progress(&self) -> Self {
        Self { report: Arc::new(|_| ()), ..self.clone() }
    }

    /// For a part of the work that may become needless.
    pub fn also_cancelled_if(&self, is_needless: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        let whole = self.clone();
        Self { is_needless: Some(Arc::new(move || whole.is_cancelled() || is_needless())), ..self.clone() }
    }

    /// For work of which cancelling ends only one part. Returns whether it had been cancelled.
    pub fn resume(&self) -> bool {
        self.cancelled.swap(false, Ordering::Relaxed)
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed) || self.is_needless.as_ref().is_some_and(|ask| ask())
    }

    pub fn progress(&self, stage: impl Into<String>, fraction: Option<f32>) {
        (self.report)(Progress { stage: stage.into(), fraction, is_first_use: false });
    }

    pub fn first_use(&self, stage: String) {
        (self.report)(Progress { stage, fraction: None, is_first_use: true });
    }
}
