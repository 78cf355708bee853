//! The window's state, and the order of a frame: take in results, draw, apply actions.

use std::path::PathBuf;
use std::task::Poll;

use anyhow::Result;
use egui::Ui;

use super::commands;
use super::dialogs::Dialogs;
use super::replaying::Replaying;
use super::sidebar::Sidebar;
use super::tabs::{Group, Views};
use super::toolbar::Toolbar;
use crate::analysis::diagnose::fate::Tally;
use crate::base::place::file_name;
use crate::base::text;
use crate::experiment::trials::FileChange;
use crate::gui::state::action::{Action, Purpose};
use crate::gui::state::files::Handled;
use crate::gui::state::jobs::{Computed, Task};
use crate::gui::state::preferences::{Part, Preferences};
use crate::gui::state::session::{Session, Source, Watch};
use crate::gui::state::toolchains::{Installed, Toolchains};
use crate::gui::state::visits::Visits;
use crate::gui::state::{Tab, examples, theme};
use crate::gui::views::project::ProjectView;
use crate::gui::widgets::notices::Notices;
use crate::llvm::toolchain::{self, Toolchain};
use crate::model::recipe::Recipe;
use crate::model::trace::Trace;

/// What the window may use of the machine.
#[derive(Clone, Copy)]
pub struct Environment {
    pub discover: fn() -> Vec<Toolchain>,
    pub has_file_chooser: bool,
}

impl Environment {
    pub fn desktop() -> Self {
        Self { discover: toolchain::discover, has_file_chooser: true }
    }

    pub fn headless() -> Self {
        Self { has_file_chooser: false, ..Self::desktop() }
    }
}

pub struct App {
    pub ctx: egui::Context,
    pub environment: Environment,
    pub session: Session,
    pub project: Option<ProjectView>,
    pub tab: Tab,
    pub views: Views,
    pub visits: Visits,
    /// Code and objects need the width, so beside them the sidebar starts out folded away.
    pub has_sidebar_everywhere: bool,
    /// Whether the ways to begin stand above the first example.
    pub offers_start: bool,
    pub preferences: Preferences,
    pub toolbar: Toolbar,
    pub sidebar: Sidebar,
    pub dialogs: Dialogs,
    pub notices: Notices,
    /// What undoes the latest fix that was applied.
    pub undoing: Vec<FileChange>,
    /// The user's own inputs, plugins and placements, while a recorded build has their place.
    pub set_aside: Option<Recipe>,
    /// Absent until the search ends.
    pub toolchains: Option<Toolchains>,
    pub tally: Computed<(u64, u64), Tally>,
    pub file_tasks: Vec<Task<Result<Handled>>>,
    pub replaying: Replaying,
    search: Option<Task<Toolchains>>,
    watch: Watch,
    title: String,
}

impl App {
    pub fn new(creation: &eframe::CreationContext, environment: Environment) -> Self {
        let ctx = creation.egui_ctx.clone();
        theme::install(&ctx);
        let preferences = creation.storage.and_then(|storage| eframe::get_value(storage, eframe::APP_KEY));
        Self {
            session: Session::new(&ctx),
            ctx,
            environment,
            project: None,
            tab: Tab::default(),
            views: Views::default(),
            visits: Visits::default(),
            has_sidebar_everywhere: false,
            offers_start: false,
            preferences: preferences.unwrap_or_default(),
            toolbar: Toolbar::default(),
            sidebar: Sidebar::default(),
            dialogs: Dialogs::default(),
            notices: Notices::default(),
            undoing: Vec::new(),
            set_aside: None,
            toolchains: None,
            tally: Computed::default(),
            file_tasks: Vec::new(),
            replaying: Replaying::new(&creation.egui_ctx),
            search: None,
            watch: Watch::default(),
            title: String::new(),
        }
    }

    /// Acts on the command line.
    pub fn start(&mut self, mut files: Vec<PathBuf>, mut recipe: Recipe) {
        files.append(&mut recipe.inputs);
        if files.is_empty() && recipe == Recipe::default() {
            (files, recipe) = self.preferences.last_work().unwrap_or_default();
        }
        self.session.recipe = recipe;
        if files.is_empty() {
            self.offers_start = true;
            self.load_bundled_trace();
        } else {
            self.use_files(Purpose::Open, files);
        }
        self.find_toolchains();
    }

    pub fn find_toolchains(&mut self) {
        let discover = self.environment.discover;
        self.search = Some(Task::spawn(&self.ctx, move || {
            let describe = |toolchain: Toolchain| Installed { lacks: toolchain.lacks(), toolchain };
            let installed = discover().into_iter().map(describe).collect();
            Toolchains { installed, advice: toolchain::install_advice() }
        }));
    }

    /// The advice to show when there is no LLVM to run.
    pub fn missing_llvm(&self) -> Option<&str> {
        let is_named = self.session.source == Source::User && self.session.recipe.llvm.is_some();
        let none = self.toolchains.as_ref().filter(|found| found.installed.is_empty() && !is_named);
        none.map(|found| found.advice.as_str())
    }

    /// Whether a project's list fills the window, in place of a trace.
    pub fn shows_project(&self) -> bool {
        self.project.as_ref().is_some_and(|project| project.is_shown)
    }

    /// Whether there are inputs and options to choose: a build command brings its own.
    pub fn has_choices(&self) -> bool {
        !self.shows_project() && self.session.recipe.command.is_none()
    }

    pub fn shows(&self, part: Part) -> bool {
        match part {
            Part::Sidebar if self.folds_sidebar() => self.has_sidebar_everywhere,
            _ => self.preferences.shows(part),
        }
    }

    /// After a failure the recipe is what the user has to look at.
    pub fn folds_sidebar(&self) -> bool {
        self.tab.group() != Group::Pipeline && self.session.failure.is_none() && self.session.has_picture()
    }

    pub fn is_loading(&self) -> bool {
        self.search.is_some() || !self.file_tasks.is_empty()
    }

    fn load_bundled_trace(&mut self) {
        let load = || Ok(Handled::BundledTrace(examples::bundled_trace()?.into()));
        self.file_tasks.push(Task::spawn(&self.ctx, load));
    }

    /// With nothing else to show: the first example, live if there is an LLVM and recorded if not.
    pub fn show_something(&mut self) {
        let session = &self.session;
        let is_blank = !session.has_picture() || session.is_stand_in;
        let is_unused =
            is_blank && !session.is_stale && session.source == Source::User && self.project.is_none();
        let is_idle =
            is_unused && self.toolchains.is_some() && self.file_tasks.is_empty() && !self.notices.has_error();
        match self.missing_llvm() {
            Some(_) if is_idle && session.is_stand_in => {
                self.session.open(Trace::clone(&session.trace), Source::Bundled);
            }
            Some(_) if is_idle => self.load_bundled_trace(),
            None if is_idle || session.source == Source::Bundled => self.session.open_example(0),
            _ => {}
        }
    }

    fn take_in_results(&mut self) {
        // In the order of asking, so that the file opened last is the one that stays.
        while let Some(Poll::Ready(result)) = self.file_tasks.first().map(Task::result) {
            self.file_tasks.remove(0);
            match result {
                Ok(handled) => self.take_in(handled),
                Err(error) => self.notices.fail(format!("{error:#}")),
            }
        }
        if let Some(Poll::Ready(found)) = self.search.as_ref().map(Task::poll) {
            (self.search, self.toolchains) = (None, found);
            self.show_something();
        }
        if let Err(error) = self.watch.update(&mut self.session, self.preferences.shows(Part::Watch)) {
            self.notices.fail(format!("{error:#}"));
        }
        self.session.poll();
        match self.session.check_news.take() {
            Some(Ok(summary)) => self.notices.confirm(summary),
            Some(Err(error)) => self.notices.fail(format!("{error:#}")),
            None => {}
        }
        self.views.compare.other.update(&self.ctx, &self.session, self.tab == Tab::Compare);
        self.views.phases.folder = self.project.as_ref().and_then(ProjectView::runs);
        let lacks_llvm = self.missing_llvm().is_some();
        self.views.matrix.loader.update(&self.ctx, &self.session, self.tab == Tab::Matrix, lacks_llvm);
        let trace = self.session.trace.clone();
        self.tally
            .get(&self.ctx, (self.session.generation, self.session.revision), move || Tally::of(&trace));
    }

    fn dropped_files(&self) -> Option<Action> {
        let paths: Vec<_> = self
            .ctx
            .input(|input| input.raw.dropped_files.iter().map(|file| file.path().to_owned()).collect());
        (!paths.is_empty()).then_some(Action::UseFiles(Purpose::Open, paths))
    }

    fn update_title(&mut self) {
        let path = match &self.session.source {
            Source::File(path) => Some(path.as_path()),
            _ => self.session.recipe.inputs.first().map(PathBuf::as_path),
        };
        let path = path.or(self.project.as_ref().map(|project| project.build.path()));
        let title = path.map_or("passlens".into(), |path| format!("{} – passlens", file_name(path)));
        let title = text::printable(&title).into_owned();
        if self.title != title {
            self.title.clone_from(&title);
            self.ctx.send_viewport_cmd(egui::ViewportCommand::Title(title));
        }
    }
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut Ui, _frame: &mut eframe::Frame) {
        self.take_in_results();
        let mut actions = Vec::from_iter(self.dropped_files());
        if self.session.is_unsaved && ui.input(|input| input.viewport().close_requested()) {
            self.ctx.send_viewport_cmd(egui::ViewportCommand::CancelClose);
            actions.push(Action::Quit);
        }
        if !self.dialogs.is_open() {
            actions.extend(commands::pressed(ui, self));
        }
        // The letters that follow the palette's shortcut may be in this very frame.
        if actions.pop_if(|action| *action == Action::Palette).is_some() {
            self.apply(Action::Palette);
        }
        self.draw(ui, &mut actions);
        for action in actions {
            self.apply(action);
            ui.ctx().request_repaint();
        }
        self.visits.note(
            self.session.generation,
            (self.tab, self.session.selection),
            ui.input(|input| input.time),
        );
        self.update_title();
    }

    fn save(&mut self, storage: &mut dyn eframe::Storage) {
        self.preferences.keep_work(self.project.as_ref().map(|it| it.build.path()), &self.session);
        eframe::set_value(storage, eframe::APP_KEY, &self.preferences);
    }

    fn on_exit(&mut self) {
        if let Some(recording) = self.session.recording.take() {
            recording.shut_down();
        }
        self.views.matrix.loader.shut_down();
        self.views.compare.other.shut_down();
        self.replaying.job.cancel();
        // A trace that is being saved would be lost.
        for task in &self.file_tasks {
            task.wait(std::time::Duration::from_secs(30));
        }
    }
}
