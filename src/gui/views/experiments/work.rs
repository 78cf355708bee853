//! An experiment's work on another thread, and its progress or failure in a dialog.

use std::sync::{Arc, Mutex, PoisonError};
use std::task::Poll;

use anyhow::Result;
use egui::{Label, ProgressBar, RichText, Ui};

use crate::base::job::Job;
use crate::base::text::printable;
use crate::gui::state::jobs::Task;
use crate::gui::state::theme::Palette;
use crate::gui::state::wording::for_window;
use crate::gui::widgets;

#[derive(Default)]
pub enum Work<V> {
    #[default]
    Idle,
    Running(Running<V>),
    Done(V),
    Failed(String),
}

/// Dropping it kills the job's children.
pub struct Running<V> {
    job: Job,
    task: Task<Result<V>>,
    progress: Arc<Mutex<(String, Option<f32>)>>,
}

impl<V> Drop for Running<V> {
    fn drop(&mut self) {
        self.job.cancel();
    }
}

impl<V: Send + 'static> Work<V> {
    pub fn start(ctx: &egui::Context, work: impl FnOnce(&Job) -> Result<V> + Send + 'static) -> Self {
        let progress = Arc::new(Mutex::new(("Starting".to_owned(), None)));
        let (inbox, window) = (progress.clone(), ctx.clone());
        let job = Job::new(move |progress| {
            *inbox.lock().unwrap_or_else(PoisonError::into_inner) = (progress.stage, progress.fraction);
            window.request_repaint();
        });
        let worker = job.clone();
        Self::Running(Running { job, task: Task::spawn(ctx, move || work(&worker)), progress })
    }

    pub fn is_running(&self) -> bool {
        matches!(self, Self::Running(_))
    }

    /// Returns the value in the one frame in which it arrives.
    pub fn poll(&mut self) -> Option<&V> {
        let Self::Running(running) = self else { return None };
        let Poll::Ready(result) = running.task.result() else { return None };
        *self = result.map_or_else(|error| Self::Failed(format!("{error:#}")), Self::Done);
        if let Self::Done(value) = self { Some(value) } else { None }
    }

    /// Shows the progress, or the failure.
    pub fn status(&self, ui: &mut Ui) {
        match self {
            Self::Running(running) => {
                let (stage, fraction) =
                    running.progress.lock().unwrap_or_else(PoisonError::into_inner).clone();
                ui.horizontal(|ui| {
                    widgets::busy_dots(ui, 14.0);
                    ui.add(Label::new(RichText::new(printable(&stage)).weak()).truncate());
                });
                let bar = |done| ProgressBar::new(done).desired_height(6.0).fill(Palette::of(ui).accent);
                if let Some(bar) = fraction.map(bar) {
                    let bar = ui.add(bar);
                    widgets::name(ui, &bar, "Progress");
                }
            }
            Self::Failed(reason) => drop(ui.colored_label(Palette::of(ui).error, for_window(reason))),
            Self::Idle | Self::Done(_) => {}
        }
    }
}
