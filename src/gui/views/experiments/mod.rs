//! Experiments: switching passes and steps off, extracting a module, bisecting and checking.

mod bisect;
mod check;
mod editing;
mod save;
mod work;

use egui::Ui;

use crate::gui::state::Shown;
use crate::gui::state::action::{Action, Dialog, Saved};
use crate::gui::widgets;
use crate::model::pipeline::NodeKind;
use crate::model::trace::{Outcome, StepRef};
pub use bisect::{BisectDialog, answer as bisection};
pub use check::{check_button, check_section};
pub use editing::EditingPage;
pub use save::SaveDialog;
pub use work::Work;

/// The next thing to do about a fault, for the top of a step's details.
pub fn reduce_button(ui: &mut Ui, shown: &Shown, step: StepRef) -> Option<Action> {
    let has_fault = step.outcome == Outcome::Crashed && !shown.is_growing()
        || shown.is_wrong(step.number)
        || step.run.notes.broken.iter().any(|it| it.step == step.index);
    (has_fault && !step.run.is_mlir() && !shown.is_log() && widgets::primary_button(ui, "Reduce…").clicked())
        .then_some(Action::Dialog(Dialog::Save(Saved::Reduction, step.number)))
}

pub fn step_section(ui: &mut Ui, shown: &Shown, step: StepRef) -> Option<Action> {
    widgets::section(ui, "Experiments");
    let can_debug = step.run.is_optimiser() && !step.run.is_legacy() && step.outcome != Outcome::Skipped;
    let buttons = ui.horizontal_wrapped(|ui| {
        let switched = shown.can_edit(step.run).then(|| switches(ui, shown, step)).flatten();
        let all = [
            ("Extract the module…", Saved::Module, true),
            ("Save as a test…", Saved::Test, !shown.is_log() && !step.run.is_mlir()),
            ("Debug…", Saved::ForDebugger, can_debug && !shown.is_log()),
        ];
        let clicked = all
            .into_iter()
            .filter(|(label, _, is_offered)| *is_offered && ui.button(*label).clicked())
            .fold(None, |_, it| Some(it.1));
        clicked.map(|saved| Action::Dialog(Dialog::Save(saved, step.number))).or(switched)
    });
    buttons.inner
}

fn switches(ui: &mut Ui, shown: &Shown, step: StepRef) -> Option<Action> {
    let tip = "Run again without this one run of the pass";
    let skips = switch(ui, "step", tip, &shown.recipe.skip_steps, step.number);
    let action = skips.map(|skips| Action::edit(shown.recipe, |recipe| recipe.skip_steps = skips));
    // A loop adaptor's own passes are not in the pipeline, so they cannot be named.
    let is_listed = step.run.pipeline.node(step.node).kind == NodeKind::Pass;
    is_listed.then(|| pass_switch(ui, shown, &step.pass().name)).flatten().or(action)
}

pub fn pass_switch(ui: &mut Ui, shown: &Shown, name: &str) -> Option<Action> {
    let tip = "Run again without this pass, wherever it stands";
    let skips = switch(ui, "pass", tip, &shown.recipe.skip_passes, name.to_owned())?;
    Some(Action::edit(shown.recipe, |recipe| recipe.skip_passes = skips))
}

/// A button that takes `item` into or out of the list of what is off. Returns the new list.
fn switch<T: Clone + PartialEq>(ui: &mut Ui, noun: &str, tip: &str, off: &[T], item: T) -> Option<Vec<T>> {
    if off.contains(&item) {
        let others = off.iter().filter(|other| **other != item).cloned();
        return ui.button(format!("Switch {noun} on")).clicked().then(|| others.collect());
    }
    ui.button(format!("Switch {noun} off")).on_hover_text(tip).clicked().then(|| [off, &[item]].concat())
}
