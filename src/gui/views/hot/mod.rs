//! Hot code, for a trace's file or a whole build: starts a profile or a measurement, and shows the short list.

mod answer;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use egui::{Button, Frame, Margin, Panel, Ui};

use super::experiments::Work;
use crate::experiment::hot::{self, Origin, Report, Request};
use crate::experiment::trials::can_try;
use crate::gui::state::Shown;
use crate::gui::state::action::{Action, Dialog, Purpose};
use crate::gui::state::files::expand;
use crate::gui::state::theme::Palette;
use crate::gui::widgets;

const HEADINGS_WIDTH: f32 = 80.0;
/// Each field's heading, its name and its hint.
const FIELDS: [[&str; 3]; 3] = [
    ["Program", "Program to sample", "./program input.txt, or a perf.data or .profdata"],
    ["In folder", "Folder of the program", ""],
    [
        "Build with",
        "Command that builds the program",
        "make -j8, to measure each fix in a copy of your folders",
    ],
];

#[derive(Default)]
pub struct HotView {
    /// The traces that all this is of.
    path: PathBuf,
    texts: [String; 3],
    work: Work<Arc<Report>>,
    /// It stays while the next one is made.
    report: Option<Arc<Report>>,
    /// Whether the work only reads the samples that are there.
    is_opening: bool,
    /// It ends the program or the measuring, and keeps what they have given.
    stop: Arc<AtomicBool>,
}

impl HotView {
    pub fn of_trace(&mut self, ui: &mut Ui, shown: &Shown) -> Option<Action> {
        let Some(path) = shown.file.filter(|_| !shown.is_in_project) else {
            let (advice, label, action) = match shown.is_in_project {
                true => (
                    "A profile is of the whole build. The project's page Hot code has it.",
                    "Back to the project",
                    Action::ShowProject,
                ),
                false => (
                    "A profile needs the recorded build of a program.",
                    "Record a build…",
                    Action::Dialog(Dialog::Build),
                ),
            };
            widgets::empty_state(ui, "Hot code", advice);
            return ui
                .vertical_centered(|ui| widgets::primary_button(ui, label))
                .inner
                .clicked()
                .then_some(action);
        };
        let (action, has_new_samples) = self.show(ui, path, &shown.trace.directory);
        action.or(has_new_samples.then(|| Action::UseFiles(Purpose::Open, vec![path.into()])))
    }

    /// Also returns whether the traces have just got new samples.
    pub fn show(&mut self, ui: &mut Ui, path: &Path, directory: &Path) -> (Option<Action>, bool) {
        if self.path != path {
            let texts = [String::new(), directory.display().to_string(), String::new()];
            *self = Self { path: path.into(), texts, ..Self::default() };
            self.start(ui, None);
        }
        let arrived = self.work.poll().cloned();
        let has_new_samples = arrived.is_some() && !self.is_opening;
        self.report = arrived.or(self.report.take());
        let bar = Frame::new().fill(Palette::of(ui).panel).inner_margin(Margin::symmetric(12, 8));
        Panel::top("hot form").frame(bar).resizable(false).show(ui, |ui| self.form(ui));
        let Some(report) = &self.report else {
            let advice = "Name your program as you would run it. passlens samples it, and lists what is most worth doing.";
            widgets::empty_state(ui, "No samples yet", advice);
            return (None, false);
        };
        (answer::show(ui, report), has_new_samples)
    }

    fn form(&mut self, ui: &mut Ui) {
        let (is_busy, mut is_entered) = (self.work.is_running() && !self.is_opening, false);
        let width = (ui.available_width() - 90.0).min(620.0);
        ui.add_enabled_ui(!is_busy, |ui| {
            for ([heading, name, hint], text) in FIELDS.into_iter().zip(&mut self.texts) {
                ui.horizontal(|ui| {
                    let start = ui.cursor().left();
                    ui.weak(heading);
                    ui.add_space(start + HEADINGS_WIDTH - ui.cursor().left());
                    let field = widgets::text_field(ui, text, name, hint, width);
                    is_entered |= widgets::submitted(ui, &field);
                });
            }
        });
        ui.add_space(2.0);
        ui.horizontal(|ui| {
            ui.add_space(HEADINGS_WIDTH);
            if is_busy {
                if ui.button("Stop").on_hover_text("Keeps the samples or the measurements so far").clicked() {
                    self.stop.store(true, Ordering::Relaxed);
                }
                return;
            }
            let [has_program, _, has_build] = self.texts.each_ref().map(|text| !text.trim().is_empty());
            let samples = match has_program {
                true => widgets::primary_button(ui, "Sample").clicked(),
                false => ui.add_enabled(false, Button::new("Sample")).clicked(),
            };
            let measures =
                ui.add_enabled(has_program && has_build, Button::new("Sample and measure")).clicked();
            let has_untried = |it: &Arc<Report>| {
                it.advice.entries.iter().any(|it| it.conclusion.is_none() && can_try(&it.note))
            };
            let is_untried = self.is_opening && self.report.as_ref().is_some_and(has_untried);
            let tries = is_untried && ui.button("Try fixes on these samples").clicked();
            if samples || measures || tries || is_entered && has_program {
                let [program, folder, build] = self.texts.clone();
                let build = Some(build).filter(|_| measures || is_entered && has_build);
                self.start(ui, Some((if tries { String::new() } else { program }, folder, build)));
            }
        });
        // Traces without samples are no failure.
        if !self.is_opening {
            egui::ScrollArea::vertical().max_height(120.0).show(ui, |ui| self.work.status(ui));
        }
    }

    /// With the program, its folder and the build, as they were typed. Without them it runs no command of the traces'.
    fn start(&mut self, ui: &Ui, typed: Option<(String, String, Option<String>)>) {
        (self.is_opening, self.stop) = (typed.is_none(), Arc::default());
        let (path, stop) = (self.path.clone(), Arc::clone(&self.stop));
        self.work = Work::start(ui.ctx(), move |job| {
            let mut request = Request { has_trials: typed.is_some(), ..Request::new(path) };
            if let Some((program, folder, build)) = typed {
                (request.origin, request.build) = (origin(&program, &folder)?, build);
            }
            let whole = job.clone();
            hot::run(
                &request,
                &job.clone().cancelled_by(stop).also_cancelled_if(move || whole.is_cancelled()),
            )
            .map(Arc::new)
        });
    }
}

fn origin(program: &str, folder: &str) -> Result<Origin> {
    let folder = expand(folder.trim())
        .filter(|it| it.is_dir())
        .with_context(|| format!("there is no folder '{folder}'"))?;
    Ok(match &shlex::split(program).context("a quotation mark is not closed")?[..] {
        [] => Origin::Kept,
        [file] if file.ends_with(".profdata") => Origin::Counts(folder.join(file)),
        [file] if file.ends_with(".data") => Origin::Perf(folder.join(file)),
        words => Origin::Program(hot::program(words, &folder)?),
    })
}
