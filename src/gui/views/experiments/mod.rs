//! Experiments: switching passes and steps off, extracting a module, bisecting and checking.

mod bisect;
mod check;
mod extract;
mod work;

use egui::Ui;

use crate::gui::state::Shown;
use crate::gui::state::action::{Action, Dialog};
use crate::gui::widgets;
use crate::model::pipeline::NodeKind;
use crate::model::trace::{Outcome, Phase, StepRef};
pub use bisect::BisectDialog;
pub use check::{check_button, check_section};
pub use extract::ExtractDialog;
pub use work::Work;

/// The next thing to do about a crash, for the top of a step's details.
pub fn crash_button(ui: &mut Ui, step: StepRef) -> Option<Action> {
    (step.outcome == Outcome::Crashed
        && widgets::primary_button(ui, "Extract the module before it").clicked())
    .then_some(Action::Dialog(Dialog::Extract(step.number)))
}

pub fn step_section(ui: &mut Ui, shown: &Shown, step: StepRef) -> Option<Action> {
    let can_switch = shown.can_edit(step.run);
    // Of a back end's steps, only the first starts from a module that a tool can take.
    let can_extract =
        step.outcome != Outcome::Crashed && (step.run.phase != Phase::Codegen || step.index == 0);
    if can_switch || can_extract {
        widgets::section(ui, "Experiments");
    }
    let switched = can_switch.then(|| ui.horizontal_wrapped(|ui| switches(ui, shown, step)).inner).flatten();
    let extracts = can_extract && ui.button("Extract the module before this step").clicked();
    switched.or(extracts.then_some(Action::Dialog(Dialog::Extract(step.number))))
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
