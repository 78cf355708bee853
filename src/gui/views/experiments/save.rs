//! The dialog that writes a file for a step, and gives the command that goes with it.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use egui::{RichText, ScrollArea, Ui};

use super::work::Work;
use crate::base::draft::write_atomically;
use crate::base::job::Job;
use crate::base::text::{count, number, printable, shell_line};
use crate::experiment::{self, Extracted, reduce};
use crate::gui::state::action::{Action, Saved};
use crate::gui::state::files::expand;
use crate::gui::state::session::{Session, Source};
use crate::gui::widgets;
use crate::gui::widgets::modal::{Reply, button_row, modal};
use crate::llvm::trust;
use crate::model::file::{self, Contents, Form};
use crate::model::trace::{Phase, Trace};

/// A longer file is not shown.
const SHOWN_LINES: usize = 200;

pub struct SaveDialog {
    saved: Saved,
    /// The window's own trace may be replaced while the dialog is open.
    trace: Arc<Trace>,
    step: u32,
    path: String,
    /// Whether a reduced module is to be a test.
    as_test: bool,
    /// What running its passes would use that the user has yet to agree to.
    risks: Vec<trust::Risk>,
    /// With the file's text, if that is worth showing.
    work: Work<(Extracted, String)>,
    is_new: bool,
}

impl SaveDialog {
    pub fn new(session: &Session, saved: Saved, step: u32) -> Self {
        let trace = session.trace.clone();
        let runs_nothing =
            saved == Saved::ForDebugger || saved == Saved::Module && trace.recipe.keeps_all_ir();
        let mut risks = if runs_nothing { Vec::new() } else { trust::replay_risks(&trace) };
        // After a run that failed, the trace on screen is still the one that was opened.
        if session.source == Source::User && trust::is_trusted(&risks) {
            risks.clear();
        }
        let is_machine_ir = trace
            .step(step)
            .is_some_and(|it| it.run.phase == Phase::Codegen && (it.index > 0 || saved == Saved::Test));
        let extension =
            if is_machine_ir { "mir" } else { trace.step(step).map_or("ll", |step| step.run.extension()) };
        let path = match saved {
            Saved::Module => format!("before-step-{step}.{extension}"),
            Saved::Test => format!("step-{step}.{extension}"),
            Saved::Reduction => "reduced.ll".into(),
            Saved::ForDebugger => "debugged.passlens".into(),
        };
        Self { saved, trace, step, path, as_test: true, risks, work: Work::Idle, is_new: true }
    }

    pub fn show(&mut self, ui: &Ui) -> Reply {
        self.work.poll();
        let title = match self.saved {
            Saved::Module => "Extract the module before step",
            Saved::Test => "Save a test of step",
            Saved::Reduction => "Reduce the fault of step",
            Saved::ForDebugger => "Debug step",
        };
        modal(ui, &format!("{title} {}", number(self.step)), |ui| match &self.work {
            Work::Done((extracted, text)) => self.result(ui, extracted, text),
            _ => self.form(ui),
        })
    }

    fn form(&mut self, ui: &mut Ui) -> Reply {
        let step = self.trace.step(self.step).map(|step| step.title()).unwrap_or_default();
        let (sentence, verb) = match self.saved {
            Saved::Module => (format!("Writes the whole module as it was before {step}."), "Extract"),
            Saved::Test => (format!("Writes a test for lit, with RUN and CHECK lines for {step}."), "Save"),
            Saved::Reduction => {
                (format!("Writes a small module that still shows the fault of {step}."), "Reduce")
            }
            Saved::ForDebugger => {
                (format!("Saves the trace, and gives the command that stops a debugger in {step}."), "Save")
            }
        };
        ui.label(printable(&sentence));
        let field = widgets::text_field(ui, &mut self.path, "Path", "A file to write", ui.available_width());
        if !ui.is_sizing_pass() && std::mem::take(&mut self.is_new) {
            widgets::focus_on_name(ui, &field, &self.path);
        }
        let path = expand(self.path.trim());
        if let Some(path) = &path {
            let fate = if path.exists() { " exists, and will be replaced" } else { "" };
            ui.label(RichText::new(format!("{}{fate}", path.display())).small().weak());
        }
        if self.saved == Saved::Reduction {
            widgets::outline_checkboxes(ui);
            ui.checkbox(&mut self.as_test, "As a test for lit, which fails until the pass is mended");
        }
        self.list_risks(ui);
        self.work.status(ui);
        let verb =
            if self.risks.is_empty() { verb.into() } else { format!("Trust and {}", verb.to_lowercase()) };
        let (accepted, closed) = button_row(ui, "Cancel", (!self.work.is_running()).then_some(&verb));
        // Consent takes the button.
        if accepted || (self.risks.is_empty() && !self.work.is_running() && widgets::submitted(ui, &field)) {
            let (trace, saved) = (self.trace.clone(), self.saved);
            let (step, trusted, as_test) = (Some(self.step), !self.risks.is_empty(), self.as_test);
            self.work = Work::start(ui.ctx(), move |job| {
                let path = path.context("name a file to write")?;
                let extracted =
                    write(&trace, saved, &reduce::Request { step, trusted, as_test, test: &[] }, &path, job)?;
                let text = matches!(saved, Saved::Test | Saved::Reduction)
                    .then(|| std::fs::read_to_string(&path))
                    .transpose()?;
                Ok((extracted, text.filter(|it| it.lines().count() <= SHOWN_LINES).unwrap_or_default()))
            });
        }
        if closed { Reply::Closed } else { Reply::Waiting }
    }

    fn result(&self, ui: &mut Ui, extracted: &Extracted, text: &str) -> Reply {
        let purpose = if self.saved == Saved::ForDebugger {
            "Run this in a terminal:"
        } else {
            "This runs the step's pass on it:"
        };
        ui.label(format!("Wrote {}. {purpose}", self.path.trim()));
        widgets::code(ui, &printable(&extracted.command));
        extracted.note.iter().for_each(|note| _ = ui.weak(printable(note)));
        if !text.is_empty() {
            let height = (ui.ctx().content_rect().height() - 330.0).max(60.0);
            ScrollArea::vertical()
                .max_height(height)
                .min_scrolled_height(height)
                .show(ui, |ui| widgets::unwrapped_code(ui, &printable(text.trim_end())));
        }
        match button_row(ui, "Close", Some("Copy the command")) {
            (true, _) => Reply::Chose(Action::Copy(extracted.command.clone())),
            (_, true) => Reply::Closed,
            _ => Reply::Waiting,
        }
    }

    fn list_risks(&self, ui: &mut Ui) {
        if self.risks.is_empty() {
            return;
        }
        ui.add_space(6.0);
        ui.label(
            "That runs these parts of the trace again, which can run any code with your \
             rights. Go on only if you trust whoever made the trace.",
        );
        let lines: Vec<_> = self.risks.iter().flat_map(trust::Risk::lines).collect();
        ScrollArea::vertical().max_height(200.0).show(ui, |ui| widgets::code(ui, &lines.join("\n")));
    }
}

fn write(
    trace: &Trace,
    saved: Saved,
    request: &reduce::Request,
    path: &Path,
    job: &Job,
) -> Result<Extracted> {
    let step = request.step.unwrap_or_default();
    match saved {
        Saved::Module | Saved::Test => {
            experiment::extract(trace, step, None, path, saved == Saved::Test, request.trusted, job)
        }
        Saved::Reduction => {
            Contents::Ir.check_replaceable(path).and_then(|()| file::check_not_input(path, trace))?;
            let reduction = reduce::reduce(trace, request, path, job)?;
            // Closing the dialog cancels, and leaves no file.
            anyhow::ensure!(reduction.complete, "cancelled");
            write_atomically(path, |out| Ok(out.write_all(reduction.module.as_bytes())?))?;
            let summary = format!(
                "{}, from {}: {}.",
                count(reduction.lines, "line"),
                number(reduction.lines_before),
                reduction.description.trim_end_matches('.')
            );
            let note = [summary]
                .into_iter()
                .chain(reduction.test)
                .chain(reduction.not_covered)
                .collect::<Vec<_>>()
                .join(" ");
            Ok(Extracted { command: reduction.command, note: Some(note) })
        }
        Saved::ForDebugger => {
            Contents::Trace(Form::of_name(path)).check_replaceable(path)?;
            file::save(trace, path, Form::of_name(path))?;
            let words =
                ["passlens", "debug", &path.to_string_lossy(), "--step", &step.to_string()].map(String::from);
            Ok(Extracted {
                command: shell_line(&words),
                note: Some("In the debugger, the command ir prints what the pass runs on.".into()),
            })
        }
    }
}
