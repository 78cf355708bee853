//! The dialog that writes the module before a step, and gives the command that runs its pass.

use std::sync::Arc;

use anyhow::Context;
use egui::{RichText, ScrollArea, Ui};

use super::work::Work;
use crate::base::text::{number, printable};
use crate::experiment::{self, Extracted};
use crate::gui::state::action::Action;
use crate::gui::state::files::expand;
use crate::gui::state::session::{Session, Source};
use crate::gui::widgets;
use crate::gui::widgets::modal::{Reply, button_row, modal};
use crate::llvm::trust;
use crate::model::trace::Trace;

pub struct ExtractDialog {
    /// The window's own trace may be replaced while the dialog is open.
    trace: Arc<Trace>,
    step: u32,
    path: String,
    /// What a replay would use that the user has yet to agree to.
    risks: Vec<trust::Risk>,
    work: Work<Extracted>,
    is_new: bool,
}

impl ExtractDialog {
    pub fn new(session: &Session, step: u32) -> Self {
        let trace = session.trace.clone();
        let mut risks = if trace.recipe.keeps_all_ir() { Vec::new() } else { trust::replay_risks(&trace) };
        // After a run that failed, the trace on screen is still the one that was opened.
        if session.source == Source::User && trust::is_trusted(&risks) {
            risks.clear();
        }
        Self { trace, step, path: format!("before-step-{step}.ll"), risks, work: Work::Idle, is_new: true }
    }

    pub fn show(&mut self, ui: &Ui) -> Reply {
        self.work.poll();
        modal(ui, &format!("Extract the module before step {}", number(self.step)), |ui| match &self.work {
            Work::Done(extracted) => result(ui, &self.path, extracted),
            _ => self.form(ui),
        })
    }

    fn form(&mut self, ui: &mut Ui) -> Reply {
        let title = self.trace.step(self.step).map(|step| step.title()).unwrap_or_default();
        ui.label(format!("Writes the whole module as it was before {}.", printable(&title)));
        let field =
            widgets::text_field(ui, &mut self.path, "Path", "A .ll file to write", ui.available_width());
        if !ui.is_sizing_pass() && std::mem::take(&mut self.is_new) {
            widgets::focus_at_end(ui, &field, &self.path);
        }
        let path = expand(self.path.trim());
        if let Some(path) = &path {
            ui.label(
                RichText::new(format!("{} (replaces other IR of that name)", path.display())).small().weak(),
            );
        }
        self.list_risks(ui);
        self.work.status(ui);
        let verb = if self.risks.is_empty() { "Extract" } else { "Trust and extract" };
        let (accepted, closed) = button_row(ui, "Cancel", (!self.work.is_running()).then_some(verb));
        // Consent takes the button.
        if accepted || (self.risks.is_empty() && !self.work.is_running() && widgets::submitted(ui, &field)) {
            let (trace, step, agrees) = (self.trace.clone(), self.step, !self.risks.is_empty());
            self.work = Work::start(ui.ctx(), move |job| {
                experiment::extract(&trace, step, None, &path.context("name a file to write")?, agrees, job)
            });
        }
        if closed { Reply::Closed } else { Reply::Waiting }
    }

    fn list_risks(&self, ui: &mut Ui) {
        if self.risks.is_empty() {
            return;
        }
        ui.add_space(6.0);
        ui.label(
            "This trace lacks some IR, so it has to be replayed with these, which can run any code with your \
             rights. Go on only if you trust whoever made the trace.",
        );
        let lines: Vec<_> = self.risks.iter().flat_map(trust::Risk::lines).collect();
        ScrollArea::vertical().max_height(200.0).show(ui, |ui| widgets::code(ui, &lines.join("\n")));
    }
}

fn result(ui: &mut Ui, path: &str, extracted: &Extracted) -> Reply {
    ui.label(format!("Wrote {}. This runs the step's pass on it:", path.trim()));
    widgets::code(ui, &printable(&extracted.command));
    if let Some(note) = &extracted.note {
        ui.weak(printable(note));
    }
    match button_row(ui, "Close", Some("Copy the command")) {
        (true, _) => Reply::Chose(Action::Copy(extracted.command.clone())),
        (_, true) => Reply::Closed,
        _ => Reply::Waiting,
    }
}
