//! Tells that a light trace is getting its steps, as it opens or goes into a report.

use std::sync::{Arc, Mutex, PoisonError};

use egui::{Label, Panel, RichText, Sides, Ui};

use crate::base::job::Job;
use crate::base::text::printable;
use crate::gui::widgets::{busy_dots, panel_frame};

pub struct Replaying {
    pub job: Job,
    stage: Arc<Mutex<String>>,
}

impl Replaying {
    pub fn new(ctx: &egui::Context) -> Self {
        let stage = Arc::<Mutex<String>>::default();
        let (inbox, window) = (stage.clone(), ctx.clone());
        let job = Job::new(move |progress| {
            *inbox.lock().unwrap_or_else(PoisonError::into_inner) = progress.stage;
            window.request_repaint();
        });
        Self { job, stage }
    }

    pub fn show(&mut self, ui: &mut Ui, is_busy: bool) {
        let mut stage = self.stage.lock().unwrap_or_else(PoisonError::into_inner);
        if !is_busy || stage.is_empty() {
            return stage.clear();
        }
        let text = RichText::new(printable(&stage));
        drop(stage);
        let status = |ui: &mut Ui| {
            busy_dots(ui, 14.0);
            ui.add(Label::new(text).truncate());
        };
        let row =
            |ui: &mut Ui| Sides::new().shrink_left().show(ui, status, |ui| ui.button("Cancel").clicked()).1;
        if Panel::bottom("replaying").frame(panel_frame(ui, 10, 6)).show(ui, row).inner {
            std::mem::replace(self, Self::new(ui.ctx())).job.cancel();
        }
    }
}
