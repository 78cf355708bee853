//! The link between long work and whoever waits for it: progress one way, cancelling the other.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::model::trace::Trace;

pub enum Update {
    Progress {
        stage: String,
        fraction: Option<f32>,
    },
    /// The trace so far.
    Snapshot(Box<Trace>),
}

#[derive(Clone)]
pub struct Job {
    report: Arc<dyn Fn(Update) + Send + Sync>,
    cancelled: Arc<AtomicBool>,
    snapshots: bool,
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
    pub fn new(report: impl Fn(Update) + Send + Sync + 'static) -> Self {
        Self { report: Arc::new(report), cancelled: Arc::default(), snapshots: false }
    }

    pub fn silent() -> Self {
        Self::new(|_| ())
    }

    /// Asks for the growing trace a few times a second.
    #[cfg(feature = "gui")]
    pub fn with_snapshots(self) -> Self {
        Self { snapshots: true, ..self }
    }

    /// The same job, for work whose trace is not to be shown as it grows.
    pub fn without_snapshots(&self) -> Self {
        Self { snapshots: false, ..self.clone() }
    }

    /// The job's children are killed within milliseconds.
    #[cfg(feature = "gui")]
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// The same job, cancelled once `flag` is set.
    pub fn cancelled_by(self, flag: Arc<AtomicBool>) -> Self {
        Self { cancelled: flag, ..self }
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    pub fn wants_snapshots(&self) -> bool {
        self.snapshots
    }

    pub fn progress(&self, stage: impl Into<String>, fraction: Option<f32>) {
        self.send(Update::Progress { stage: stage.into(), fraction });
    }

    pub fn send(&self, update: Update) {
        (self.report)(update);
    }
}
