//! Carries out actions.

use std::path::PathBuf;

use anyhow::Context;

use super::app::App;
use super::toolbar::COMMAND_DECIDES;
use crate::analysis::functions::line::source_line;
use crate::base::job::Job;
use crate::base::place::file_name;
use crate::experiment;
use crate::experiment::trials::FileChange;
use crate::gui::state::Tab;
use crate::gui::state::action::{Action, Dialog, Purpose};
use crate::gui::state::examples::{EXAMPLES, Subject};
use crate::gui::state::files::{self, Files, Handled};
use crate::gui::state::jobs::Task;
use crate::gui::state::preferences::Part;
use crate::gui::state::session::{Focus, Source};
use crate::gui::views::project::ProjectView;
use crate::model::recipe::Recipe;
use crate::project::Runs;
use crate::report::Request;

const NAMED_VALUES: &str = "-fno-discard-value-names";
const NO_LINE: &str =
    "This function has no line in your files. It comes from a library, or was recorded without locations.";

impl App {
    pub fn apply(&mut self, action: Action) {
        let (shows_project, folds_sidebar) = (self.shows_project(), self.folds_sidebar());
        let session = &mut self.session;
        match action {
            action if session.is_unsaved && action.leaves_trace() => {
                self.dialogs.ask_before_discarding(action)
            }
            Action::Discard(action) => {
                session.is_unsaved = false;
                self.apply(*action);
            }
            Action::Run if shows_project => {
                self.project.iter_mut().for_each(|project| project.reload(&self.ctx))
            }
            Action::ShowProject => {
                session.close();
                self.project.iter_mut().for_each(ProjectView::come_back);
            }
            Action::RecordCommand(command) => {
                self.project.iter_mut().for_each(|project| project.is_shown = false);
                session.set_recipe(Recipe { command: Some(command), ..Recipe::default() });
            }
            Action::Run if session.log().is_some() => {}
            Action::Run if session.source == Source::Bundled => session.open_example(0),
            Action::Run if !session.unaccepted_risks().is_empty() => {
                self.dialogs.open(Dialog::Consent);
            }
            Action::Run | Action::RunTrusted => session.run(),
            Action::Cancel => session.recording.iter_mut().for_each(|recording| recording.cancel()),
            Action::Check(suspects) => session.check(suspects),
            Action::SetRecipe(recipe) if *recipe == session.recipe => {}
            Action::SetRecipe(recipe) if !session.allows(&recipe) => {
                self.notices.fail(COMMAND_DECIDES.into())
            }
            Action::SetRecipe(recipe) => session.set_recipe(*recipe),
            Action::Ask(purpose) => {
                self.dialogs.ask(&self.ctx, purpose, session, self.environment.has_file_chooser)
            }
            Action::UseFiles(purpose, paths) => self.use_files(purpose, paths),
            Action::OpenExample(index) => {
                self.project = None;
                session.drop_stand_in();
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
            Action::Toggle(Part::Sidebar) if folds_sidebar => self.has_sidebar_everywhere ^= true,
            Action::Toggle(part) => self.preferences.toggle(part),
            Action::Palette => self.dialogs.palette = Some(super::palette::CommandPalette::new(self)),
            Action::ShowFunction(symbol) => {
                self.tab = if self.tab == Tab::Cfg { Tab::Cfg } else { Tab::Steps };
                self.views.steps.show_steps_of_function(&symbol);
                self.views.cfg.chosen = Some(symbol);
            }
            Action::ShowLine(path, line) => {
                self.tab = Tab::Source;
                self.views.source.select(&path, line);
            }
            Action::ShowSourceOf(stage) => {
                session.select_run(stage.module.run);
                let trace = session.trace.clone();
                self.file_tasks.push(Task::spawn(&self.ctx, move || {
                    let (path, line) = source_line(&trace, &stage)?.context(NO_LINE)?;
                    Ok(Handled::Act(Action::ShowLine(path, line)))
                }));
            }
            Action::InTrace(path, action) => {
                self.use_files(Purpose::Open, vec![path]);
                self.file_tasks.push(Task::spawn(&self.ctx, move || Ok(Handled::Act(*action))));
            }
            Action::RunWith(recipe) => {
                (session.recipe, session.is_stale) = (*recipe, true);
                self.apply(Action::Run);
            }
            Action::SetTheme(theme) => self.ctx.set_theme(theme),
            Action::Quit => self.ctx.send_viewport_cmd(egui::ViewportCommand::Close),
            Action::OpenSite { recipe, run, extension_point } => {
                session.select_site(run, extension_point);
                self.tab = Tab::Pipeline;
                self.apply(Action::SetRecipe(recipe));
            }
            Action::Place { extension_point, text } => {
                let mut recipe = session.recipe.clone();
                recipe.add_at(&extension_point, text);
                session.select_site(session.selection.run, extension_point);
                self.apply(Action::RunWith(recipe.into()));
                self.apply(Action::CompareWithoutAdded);
            }
            Action::Hold(pass) => {
                self.tab = Tab::Pipeline;
                self.views.pipeline.placing.hold(pass);
            }
            Action::CompareWithoutAdded => {
                self.tab = Tab::Compare;
                self.views.compare.other.leave_out_added_passes();
            }
            Action::ReturnToRecipe => {
                let Some(recipe) = self.set_aside.take() else { return };
                session.clear_inputs();
                self.project = None;
                self.apply(Action::RunWith(recipe.into()));
            }
            Action::OpenBuilt(path, trouble) => {
                if session.source == Source::User
                    && !session.is_example()
                    && !session.recipe.inputs.is_empty()
                {
                    self.set_aside = Some(session.recipe.clone());
                }
                self.use_files(Purpose::Open, vec![path]);
                trouble.into_iter().for_each(|trouble| self.notices.fail(trouble));
            }
            Action::AskToEdit(changes, patch) => self.dialogs.editing = Some((Action::Edit(changes), patch)),
            Action::Edit(changes) => self
                .file_tasks
                .push(Task::spawn(&self.ctx, move || FileChange::apply(&changes).map(Handled::Edited))),
            Action::UndoEdit => {
                let changes = std::mem::take(&mut self.undoing);
                let undo = move || FileChange::apply(&changes).map(|_| Handled::Edited(Vec::new()));
                self.file_tasks.push(Task::spawn(&self.ctx, undo));
            }
            Action::CloseStart => self.offers_start = false,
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
            Action::DropStep => session.select(|selection, _| selection.step = None),
            Action::GoBack(is_back) => {
                if let Some((tab, place)) = self.visits.go(is_back) {
                    self.tab = tab;
                    session.select(|selection, _| *selection = place);
                }
            }
            Action::CopyModule(number) => {
                let trace = session.trace.clone();
                let module =
                    move || experiment::unit_before(&trace, trace.numbered_step(number)?, &Job::silent());
                self.file_tasks
                    .push(Task::spawn(&self.ctx, move || Ok(Handled::Act(Action::Copy(module()?)))));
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
        let (report, job) = (self.report(), self.replaying.job.clone());
        self.file_tasks
            .push(Task::spawn(&self.ctx, move || files::handle(purpose, &paths, &trace, run, &report, &job)));
    }

    /// Of what is on screen.
    fn report(&self) -> Request {
        if let Some(report) =
            self.project.as_ref().filter(|project| project.is_shown).and_then(ProjectView::report)
        {
            return report;
        }
        let (runs, shown) = (Runs::Trace(self.session.trace.clone()), self.session.shown(self.tab));
        let plain =
            Request { runs, function: None, step: None, baseline: None, shows_source: true, trusted: false };
        match self.tab {
            Tab::Functions => Request { function: self.views.functions.selected(), ..plain },
            Tab::Compare => Request {
                baseline: self.views.compare.other.side(&shown).map(|(trace, _)| Runs::Trace(trace)),
                ..plain
            },
            _ => Request { step: shown.selection.step, ..plain },
        }
    }

    pub fn take_in(&mut self, handled: Handled) {
        match handled {
            Handled::Trace { trace, path, is_own } => {
                self.show_tab_for(!trace.runs.is_empty());
                self.project.take_if(|project| path.parent() != Some(project.build.path()));
                match &mut self.project {
                    Some(project) => project.is_shown = false,
                    None => self.preferences.remember(path.clone()),
                }
                self.session.open(*trace, Source::File(path));
                self.session.is_in_project = self.project.is_some();
                if is_own {
                    self.session.brought_risks.clear();
                }
            }
            Handled::Build(build) => {
                self.session.close();
                self.preferences.remember(build.path().into());
                self.project = Some(ProjectView::open(&self.ctx, build));
            }
            Handled::Log(path) => {
                self.preferences.remember(path.clone());
                self.project = None;
                self.session.import(path);
            }
            Handled::BundledTrace(trace) => {
                self.session.show_meanwhile(*trace);
                self.show_something();
            }
            Handled::TraceToCompare(trace, path) => self.views.compare.other.open(*trace, file_name(&path)),
            Handled::FolderToCompare(folder) => {
                self.project.iter_mut().for_each(|project| project.compare_with(folder.clone()))
            }
            Handled::Act(_) if self.shows_project() => {}
            Handled::Act(action) => self.apply(action),
            Handled::Edited(undoing) => {
                self.undoing = undoing;
                match self.session.source {
                    _ if self.shows_project() => {}
                    Source::User => self.apply(Action::Run),
                    _ => self.session.is_stale = true,
                }
            }
            Handled::Files(files) => self.add_to_recipe(files),
            Handled::Saved(purpose, path, warning) => {
                self.session.is_unsaved &= purpose != Purpose::SaveTrace;
                match warning {
                    None => self.notices.confirm(format!("Saved {}", path.display())),
                    Some(warning) => self.notices.fail(format!("Saved, but {warning}")),
                }
            }
        }
    }

    fn add_to_recipe(&mut self, files: Files) {
        if files.replace && !files.inputs.is_empty() {
            self.show_tab_for(files.has_ir);
            self.session.clear_inputs();
            self.session.drop_stand_in();
            // Values are then called after the variables, and the code stays the same.
            let (flags, is_clangs) = (
                &mut self.session.recipe.cflags,
                files.inputs.iter().all(|it| it.extension().is_none_or(|it| it != "rs")),
            );
            flags.retain(|flag| flag != NAMED_VALUES);
            flags.extend((files.has_source && is_clangs).then(|| NAMED_VALUES.into()));
            // Whoever opens source code without a plugin wants to know what became of it.
            if files.has_source
                && files.plugins.is_empty()
                && self.session.recipe.libraries().next().is_none()
            {
                (self.tab, self.session.recipe.codegen) = (Tab::Source, true);
            }
        } else if self.session.recipe.command.is_some() || self.session.log().is_some() {
            self.session.close();
        }
        self.project = None;
        let mut recipe = self.session.recipe.clone();
        for (list, paths) in [
            (&mut recipe.inputs, files.inputs),
            (&mut recipe.plugins, files.plugins),
            (&mut recipe.legacy_plugins, files.legacy_plugins),
        ] {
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
        } else if self.tab == Tab::Source {
            self.tab = Tab::Pipeline;
        }
    }
}
