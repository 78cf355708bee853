//! The toolbar: LLVM, pipeline, LTO and target, then Run or Cancel with the progress.

pub mod lto;

use egui::{Align, Button, ComboBox, Label, Layout, RichText, Ui};

use super::sidebar::COMMON_TARGETS;
use crate::base::text;
use crate::gui::state::action::Action;
use crate::gui::state::edits::{pipeline_name, set_level, set_named};
use crate::gui::state::session::{Recording, Session};
use crate::gui::state::theme::{self, Palette};
use crate::gui::state::toolchains::{Installed, Toolchains};
use crate::gui::widgets;
use crate::model::recipe::{Level, NAMED_PIPELINES, Recipe, Target};

pub const COMMAND_DECIDES: &str =
    "A build command chooses its own LLVM, level, LTO, target, plugins and passes. Change them in the build.";

#[derive(Default)]
pub struct Toolbar {
    /// The pipeline text as typed so far.
    draft: String,
    /// The recipe's text when the draft was taken from it.
    drafted_from: Option<String>,
}

fn chooser(ui: &mut Ui, name: &str, selected: String, width: f32, items: impl FnOnce(&mut Ui)) {
    let combo = ComboBox::from_id_salt(name).selected_text(selected).width(width).truncate();
    let response = widgets::sized(ui, width, |ui| combo.show_ui(ui, items).response);
    widgets::name(ui, &response, name);
}

impl Toolbar {
    pub fn show(
        &mut self,
        ui: &mut Ui,
        session: &Session,
        found: Option<&Toolchains>,
        actions: &mut Vec<Action>,
    ) {
        if let Some(log) = session.log() {
            ui.label(RichText::new("Imported log").font(theme::bold(theme::BODY_SIZE)));
            ui.add(Label::new(RichText::new(text::printable(log)).weak()).truncate());
            return;
        }
        let recipe = &session.recipe;
        if recipe.command.is_some() {
            return command_facts(ui, session);
        }
        llvm_chooser(ui, session, found.map_or(&[], |found| &found.installed), actions);
        if recipe.has_mlir_input() {
            return actions.extend(self.pipeline_field(ui, recipe));
        }
        let current = recipe.effective_level();
        chooser(ui, "Level", format!("-{}", current.name()), 58.0, |ui| {
            for level in Level::ALL {
                if ui.selectable_label(level == current, format!("-{}", level.name())).clicked() {
                    actions.push(Action::edit(recipe, |recipe| set_level(recipe, level)));
                }
            }
        });
        let is_narrow = ui.available_width() < 620.0;
        if !is_narrow {
            // With LTO the phases choose the named pipelines.
            ui.add_enabled_ui(recipe.lto.is_empty(), |ui| named_chooser(ui, recipe, actions));
        }
        actions.extend(self.pipeline_field(ui, recipe));
        lto::menu(ui, recipe, actions);
        target_chooser(ui, session, actions);
    }

    fn pipeline_field(&mut self, ui: &mut Ui, recipe: &Recipe) -> Option<Action> {
        let (current, hint, help) = match recipe.lto.is_empty() {
            _ if recipe.has_mlir_input() => (
                recipe.pipeline_text(),
                "func.func(cse),inline",
                "Pipeline text, as for mlir-opt --pass-pipeline. Enter runs it.",
            ),
            true => (
                recipe.pipeline_text(),
                "function(sroa,gvn)",
                "Pipeline text, as for opt -passes. Enter runs it.",
            ),
            false => (
                recipe.link_passes().unwrap_or_default().into(),
                "the link's default pipeline",
                "Pipeline text for the link. The pre-link runs keep their default one.",
            ),
        };
        if self.drafted_from.as_ref() != Some(&current) {
            self.drafted_from = Some(current.clone());
            self.draft.clone_from(&current);
        }
        let width = match recipe.has_mlir_input() {
            true => (ui.available_width() - 320.0).max(110.0),
            false => (ui.available_width() - 570.0).clamp(110.0, 380.0),
        };
        let field =
            widgets::text_field(ui, &mut self.draft, "Pipeline text", hint, width).on_hover_text(help);
        if !field.lost_focus() {
            return None;
        }
        // The field always returns to the recipe's text, so it never shows what did not run.
        self.drafted_from = None;
        let text = self.draft.trim().to_owned();
        let is_new = text != current && !ui.input(|input| input.key_pressed(egui::Key::Escape));
        is_new.then(|| {
            Action::edit(recipe, |recipe| recipe.passes = Some(text).filter(|text| !text.is_empty()))
        })
    }
}

pub fn back_button(ui: &mut Ui) -> Option<Action> {
    ui.button("← Project")
        .on_hover_text("Back to the list of commands (Ctrl+W)")
        .clicked()
        .then_some(Action::ShowProject)
}

/// What a build command chose, where the choosers would be.
fn command_facts(ui: &mut Ui, session: &Session) {
    ui.label(RichText::new("Build command").font(theme::bold(theme::BODY_SIZE)))
        .on_hover_text(COMMAND_DECIDES);
    let llvm = session.trace.llvm.iter().map(|llvm| format!("LLVM {}", llvm.version));
    let run = session.trace.runs.get(session.selection.run);
    let facts: Vec<_> = llvm
        .chain(
            run.into_iter()
                .flat_map(|run| [run.pipeline_name(), &run.target])
                .filter(|it| !it.is_empty())
                .map(String::from),
        )
        .collect();
    let label = Label::new(RichText::new(text::printable(&facts.join("  ·  "))).weak());
    // Run or Cancel must stay in sight.
    let width = (ui.available_width() - 320.0).max(60.0);
    widgets::sized(ui, width, |ui| ui.add(label.truncate().show_tooltip_when_elided(false)))
        .on_hover_text(COMMAND_DECIDES);
}

fn named_chooser(ui: &mut Ui, recipe: &Recipe, actions: &mut Vec<Action>) {
    let (named, level) = (pipeline_name(recipe), recipe.effective_level());
    let title = if recipe.lto.is_empty() { named.unwrap_or("custom") } else { "by phase" };
    chooser(ui, "Named pipeline", title.into(), 122.0, |ui| {
        for name in NAMED_PIPELINES {
            if ui.selectable_label(Some(name) == named, name).clicked() {
                actions.push(Action::edit(recipe, |recipe| set_named(recipe, name, level)));
            }
        }
    });
}

fn llvm_chooser(ui: &mut Ui, session: &Session, installed: &[Installed], actions: &mut Vec<Action>) {
    let recipe = &session.recipe;
    let used =
        session.trace.llvm.as_ref().filter(|_| !session.is_stale || session.trace.recipe.llvm == recipe.llvm);
    let named = installed.iter().find(|entry| recipe.llvm.as_deref() == entry.toolchain.prefix.to_str());
    let version = used.map(|llvm| &llvm.version).or(named.map(|entry| &entry.toolchain.version));
    let title = version.or(recipe.llvm.as_ref()).map_or("LLVM".into(), |version| format!("LLVM {version}"));
    chooser(ui, "LLVM version", title, 116.0, |ui| {
        if ui.selectable_label(recipe.llvm.is_none(), "The newest that suits").clicked() {
            actions.push(Action::edit(recipe, |recipe| recipe.llvm = None));
        }
        for (index, Installed { toolchain, lacks }) in installed.iter().enumerate() {
            let (name, prefix) =
                (Installed::choice(installed, index), toolchain.prefix.display().to_string());
            let is_chosen = recipe.llvm.as_ref().is_some_and(|llvm| *llvm == name || *llvm == prefix);
            let button =
                Button::selectable(is_chosen, format!("LLVM {}", toolchain.version)).shortcut_text(prefix);
            let mut response = ui.add(button);
            for lack in lacks {
                response = response.on_hover_text(format!("Lacks {}: install {}", lack.what, lack.package));
            }
            if response.clicked() {
                actions.push(Action::edit(recipe, |recipe| recipe.llvm = Some(name)));
            }
        }
    });
}

/// Changes the target of the run on screen. The sidebar adds and removes targets.
fn target_chooser(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    let (recipe, runs) = (&session.recipe, &session.trace.runs);
    let shown = runs.get(session.selection.run).map(|run| &run.target);
    let index = recipe.targets.iter().position(|target| Some(&target.to_string()) == shown).unwrap_or(0);
    let current = recipe.targets.get(index).map(Target::to_string);
    // Run or Cancel must stay in sight.
    let width = (ui.available_width() - 90.0).clamp(60.0, 180.0);
    chooser(ui, "Target", current.clone().unwrap_or("the module's target".into()), width, |ui| {
        if ui.selectable_label(current.is_none(), "the module's target").clicked() {
            actions.push(Action::edit(recipe, |recipe| recipe.targets.clear()));
        }
        let common = COMMON_TARGETS.iter().filter_map(|text| text.parse::<Target>().ok());
        let others: Vec<_> = common.filter(|target| !recipe.targets.contains(target)).collect();
        for target in recipe.targets.iter().map(Target::to_string) {
            if ui.selectable_label(Some(&target) == current.as_ref(), &target).clicked() {
                actions.extend(runs.iter().position(|run| run.target == target).map(Action::SelectRun));
            }
        }
        ui.separator();
        ui.weak("Change to");
        for target in others {
            if ui.selectable_label(false, target.to_string()).clicked() {
                actions.push(Action::edit(recipe, |recipe| match recipe.targets.get_mut(index) {
                    Some(old) => *old = target,
                    None => recipe.targets.push(target),
                }));
            }
        }
    });
}

pub fn run_controls(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| match &session.recording {
        Some(recording) => {
            let cancel = Button::new("Cancel").min_size(egui::vec2(64.0, 0.0));
            if ui.add_enabled(!recording.is_cancelled, cancel).clicked() {
                actions.push(Action::Cancel);
            }
            progress(ui, recording);
        }
        None if session.log().is_some() => {}
        None => {
            let button = widgets::primary_button(ui, "▶ Run");
            let tip = match session.recipe.command {
                Some(_) => "Runs the command again, with its outputs in a temporary folder",
                None => "Reads the inputs and plugins anew, and runs LLVM",
            };
            if button.on_hover_text(tip).clicked() {
                actions.push(Action::Run);
            }
        }
    });
}

fn progress(ui: &mut Ui, recording: &Recording) {
    let (palette, progress) = (Palette::of(ui), recording.progress());
    match progress.fraction {
        Some(done) => {
            ui.add(egui::ProgressBar::new(done).desired_width(80.0).desired_height(6.0).fill(palette.accent))
        }
        None => widgets::busy_dots(ui, 14.0),
    };
    let stage = if recording.is_cancelled { "cancelling" } else { &progress.stage };
    ui.add(Label::new(RichText::new(stage).weak()).truncate());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_level_changes_within_pipeline_text() {
        let mut recipe = Recipe { passes: Some("mine<O1>,thinlto-pre-link<O1>".into()), ..Recipe::default() };
        set_level(&mut recipe, Level::Oz);
        assert_eq!(recipe.pipeline_text(), "mine<O1>,thinlto-pre-link<Oz>");
        assert_eq!(pipeline_name(&recipe), None);
    }
}
