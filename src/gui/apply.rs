//! Carries out actions.

use std::path::PathBuf;

use super::action::Action;
use super::app::App;
use super::dialogs::{self, Dialog, Purpose};
use super::files::{self, Files, Handled};
use super::jobs::Task;
use super::session::{Focus, Source};
use super::state::Tab;
use crate::examples::{EXAMPLES, Subject};

impl App {
    pub fn apply(&mut self, action: Action) {
        let session = &mut self.session;
        match action {
            Action::Run if session.source == Source::Bundled => session.open_example(0),
            Action::Run if session.source != Source::User && dialogs::needs_consent(&session.recipe) => {
                self.dialogs.open(Dialog::Consent);
            }
            Action::Run | Action::RunTrusted => session.run(),
            Action::Cancel => session.recording.iter_mut().for_each(|recording| recording.cancel()),
            Action::SetRecipe(recipe) if *recipe == session.recipe => {}
            Action::SetRecipe(recipe) => session.set_recipe(*recipe),
            Action::Ask(purpose) => self.dialogs.ask(&self.ctx, purpose, session, self.host.has_file_chooser),
            Action::UseFiles(purpose, paths) => self.use_files(purpose, paths),
            Action::OpenExample(index) => {
                session.open_example(index);
                self.tab = match EXAMPLES[index].subject {
                    Subject::Pipeline => Tab::Pipeline,
                    Subject::Phases => Tab::Phases,
                    Subject::Objects => Tab::Elf,
                };
            }
            Action::CloseHint => session.hint = None,
            Action::FindToolchains => self.find_toolchains(),
            Action::Dialog(dialog) => self.dialogs.open(dialog),
            Action::Toggle(part) => self.preferences.toggle(part),
            Action::Palette => self.dialogs.palette = Some(super::palette::CommandPalette::new(self)),
            Action::ShowFunction(symbol) => {
                self.tab = if self.tab == Tab::Cfg { Tab::Cfg } else { Tab::Steps };
                let step = self.views.steps.show_steps_of_function(&symbol, &session.shown(self.tab));
                self.views.cfg.chosen = Some(symbol);
                step.into_iter().for_each(|step| self.apply(Action::SelectStep(step)));
            }
            Action::Quit => self.ctx.send_viewport_cmd(egui::ViewportCommand::Close),
            Action::OpenSite { recipe, run, extension_point } => {
                session.select_site(run, extension_point);
                self.tab = Tab::Pipeline;
                self.apply(Action::SetRecipe(recipe));
            }
            Action::OpenTab(tab) => self.tab = tab,
            Action::Focus(focus) => self.focus(focus),
            Action::GoTo(place) => self.tab = session.go_to(place).unwrap_or(self.tab),
            Action::SelectRun(run) => session.select_run(run),
            Action::OpenRun(run) => {
                session.select_run(run);
                self.tab = Tab::Pipeline;
            }
            Action::SelectNode(node) => session.select(|selection, _| selection.node = node),
            Action::SelectStep(step) => session.select(|selection, trace| selection.select_step(trace, step)),
            Action::SelectObject(object) => session.select(|selection, _| selection.object = object),
            Action::ShowStepsOf(node) => {
                self.tab = Tab::Steps;
                let shown = session.shown(self.tab);
                if let Some(action) = self.views.steps.show_steps_of(node, &shown) {
                    self.apply(action);
                }
            }
            Action::ShowRemarksOf(step) => {
                self.tab = Tab::Profile;
                self.views.profile.show_remarks_of(step, &session.shown(self.tab));
            }
            Action::Copy(text) => {
                self.ctx.copy_text(text);
                self.notices.confirm("Copied".into());
            }
        }
    }

    fn focus(&mut self, focus: Option<Focus>) {
        if let Some(Focus::Finding(index)) = focus
            && let Some(place) = self.session.trace.findings.get(index).and_then(|finding| finding.place)
        {
            self.apply(Action::GoTo(place));
        }
        self.session.focus = focus;
    }

    pub fn use_files(&mut self, purpose: Purpose, paths: Vec<PathBuf>) {
        self.notices.clear();
        let (trace, run) = (self.session.trace.clone(), self.session.selection.run);
        self.file_tasks.push(Task::spawn(&self.ctx, move || files::handle(purpose, &paths, &trace, run)));
    }

    pub fn take_in(&mut self, handled: Handled) {
        match handled {
            Handled::Trace(trace, path) => {
                self.show_tab_for(!trace.runs.is_empty());
                self.preferences.remember(path.clone());
                self.session.open(*trace, Source::File(path));
            }
            Handled::BundledTrace(trace) => self.session.open(*trace, Source::Bundled),
            Handled::TraceToCompare(trace, path) => {
                self.views.compare.other.open(*trace, files::file_name(&path))
            }
            Handled::Files(files) => self.add_to_recipe(files),
            Handled::Saved(path) => self.notices.confirm(format!("Saved {}", path.display())),
        }
    }

    fn add_to_recipe(&mut self, files: Files) {
        if files.replace && !files.inputs.is_empty() {
            self.show_tab_for(files.has_ir);
            self.session.clear_inputs();
        }
        let mut recipe = self.session.recipe.clone();
        for (list, paths) in [(&mut recipe.inputs, files.inputs), (&mut recipe.plugins, files.plugins)] {
            for path in paths {
                self.preferences.remember(path.clone());
                if !list.contains(&path) {
                    list.push(path);
                }
            }
        }
        self.session.set_recipe(recipe);
    }

    /// Objects alone have no pipeline and no steps.
    fn show_tab_for(&mut self, has_ir: bool) {
        if !has_ir {
            self.tab = Tab::Elf;
        }
    }
}
