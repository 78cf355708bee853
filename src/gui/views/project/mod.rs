//! A whole build in the window: a folder of traces, or the compile commands to record from.

mod commands;
mod overview;
mod pages;
mod search;
mod traces;

use std::sync::Arc;

use egui::{Align, CentralPanel, Frame, Label, Layout, Panel, RichText, Ui};

use super::experiments::Work;
use crate::base::text::printable;
use crate::gui::state::action::Action;
use crate::gui::state::theme::{self, Palette};
pub use crate::gui::widgets::list::KEYS;
use crate::gui::widgets::notices::Notices;
use crate::gui::widgets::{self, panel_frame, scrolling};
use crate::project::Project;
use crate::project::Runs;
use crate::project::build::Build;
use crate::project::database::Database;
use crate::report::Request;
use commands::CommandList;
use pages::{Page, Pages};
use traces::TraceList;

enum Contents {
    Traces(Arc<Project>),
    Commands(Arc<Database>),
}

pub struct ProjectView {
    pub build: Build,
    /// False while one of its commands is on screen in its place.
    pub is_shown: bool,
    contents: Work<Contents>,
    traces: TraceList,
    commands: CommandList,
    pages: Pages,
}

impl ProjectView {
    pub fn open(ctx: &egui::Context, build: Build) -> Self {
        let source = build.clone();
        let contents = Work::start(ctx, move |job| match source {
            Build::Traces(folder) => Ok(Contents::Traces(Project::read(&folder, job)?.into())),
            Build::Database(file) => {
                job.progress("Reading the compile commands", None);
                Ok(Contents::Commands(Database::read(&file)?.into()))
            }
        });
        Self {
            build,
            is_shown: true,
            contents,
            traces: TraceList::default(),
            commands: CommandList::default(),
            pages: Pages::default(),
        }
    }

    /// Reads it anew. Of the user's place, only the filter still means the same.
    pub fn reload(&mut self, ctx: &egui::Context) {
        let old = std::mem::replace(self, Self::open(ctx, self.build.clone()));
        self.traces.list.query = old.traces.list.query;
        self.commands.list.query = old.commands.list.query;
        (self.pages.page, self.pages.baseline) = (old.pages.page, old.pages.baseline);
    }

    /// Absent for compile commands.
    pub fn runs(&self) -> Option<Runs> {
        matches!(self.build, Build::Traces(_)).then(|| Runs::Folder(self.build.path().into()))
    }

    pub fn compare_with(&mut self, folder: std::path::PathBuf) {
        self.pages.compare_with(folder);
    }

    pub fn report(&self) -> Option<Request> {
        Some(self.pages.report(self.runs()?))
    }

    pub fn come_back(&mut self) {
        self.is_shown = true;
        self.traces.list.wants_keyboard = true;
        self.commands.list.wants_keyboard = true;
    }

    /// What the toolbar has in place of the recipe's choices.
    pub fn toolbar(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if ui.button("Read again").on_hover_text("Takes in what the build has written since").clicked() {
                actions.push(Action::Run);
            }
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                let kind =
                    if matches!(self.build, Build::Traces(_)) { "Project" } else { "Compile commands" };
                ui.label(RichText::new(kind).font(theme::bold(theme::BODY_SIZE)));
                if self.runs().is_some() {
                    self.pages.chooser(ui);
                }
                let path = self.build.path().display().to_string();
                ui.add(Label::new(RichText::new(printable(&path)).weak()).truncate());
            });
        });
    }

    /// Fills the window below the toolbar.
    pub fn show(&mut self, ui: &mut Ui, notices: &mut Notices, is_opening: bool, actions: &mut Vec<Action>) {
        self.contents.poll();
        let Self { contents, traces, commands, pages, .. } = self;
        let width = if ui.available_width() >= 1400.0 { 340.0 } else { 280.0 };
        let side = |panel: Panel, ui: &Ui, width: f32| {
            panel.frame(panel_frame(ui, 0, 0)).size_range(200.0..=640.0).default_size(width)
        };
        match &*contents {
            Work::Done(Contents::Traces(_)) if pages.page == Page::Functions => {
                side(Panel::right("function"), ui, width)
                    .show(ui, |ui| scrolling(ui, |ui| actions.extend(pages.functions.details(ui))));
            }
            Work::Done(Contents::Traces(_)) if pages.page != Page::Commands => {}
            Work::Done(Contents::Traces(project)) => {
                side(Panel::left("project"), ui, width - 30.0)
                    .show(ui, |ui| scrolling(ui, |ui| overview::show(ui, project, &mut traces.narrowing)));
                side(Panel::right("trace"), ui, width)
                    .show(ui, |ui| scrolling(ui, |ui| actions.extend(traces.details(ui, project))));
            }
            Work::Done(Contents::Commands(database)) => {
                side(Panel::right("entry"), ui, width + 120.0)
                    .show(ui, |ui| scrolling(ui, |ui| actions.extend(commands.details(ui, database))));
            }
            _ => {}
        }
        CentralPanel::default().frame(Frame::new().fill(Palette::of(ui).canvas)).show(ui, |ui| {
            notices.show_error(ui);
            let place = egui::UiBuilder::new().id_salt("list").max_rect(ui.available_rect_before_wrap());
            ui.scope_builder(place, |ui| match &*contents {
                Work::Done(Contents::Traces(project)) if pages.page != Page::Commands => {
                    actions.extend(pages.show(ui, project))
                }
                Work::Done(Contents::Traces(project)) => actions.extend(traces.show(ui, project, is_opening)),
                Work::Done(Contents::Commands(database)) => actions.extend(commands.show(ui, database)),
                unread => waiting(ui, unread),
            });
        });
    }
}

fn waiting(ui: &mut Ui, contents: &Work<Contents>) {
    widgets::empty_state(
        ui,
        if contents.is_running() { "Opening the project" } else { "That did not work" },
        "",
    );
    ui.vertical_centered(|ui| {
        ui.set_max_width(ui.available_width().min(520.0));
        contents.status(ui);
    });
}
