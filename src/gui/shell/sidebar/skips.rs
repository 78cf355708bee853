//! The passes and steps that are switched off.

use egui::Ui;

use crate::base::text::{number, printable};
use crate::gui::state::action::Action;
use crate::gui::state::session::Session;
use crate::gui::state::theme::Palette;
use crate::gui::widgets;
use crate::gui::widgets::sidebar_rows::{self, Row};

pub fn show(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    let recipe = &session.recipe;
    if recipe.skip_passes.is_empty() && recipe.skip_steps.is_empty() {
        return;
    }
    if sidebar_rows::heading(ui, "Switched off", |ui| {
        widgets::icon_button(ui, "↺", "Switch all on").clicked()
    }) {
        actions.push(Action::edit(recipe, |recipe| {
            (recipe.skip_passes, recipe.skip_steps) = Default::default()
        }));
    }
    let colour = Palette::of(ui).warning;
    let mut is_removed = |title: &str| Row::new(title).mark(colour).removable().show(ui).removed;
    for (index, name) in recipe.skip_passes.iter().enumerate() {
        if is_removed(&printable(name)) {
            actions.push(Action::edit(recipe, |recipe| drop(recipe.skip_passes.remove(index))));
        }
    }
    for &step in &recipe.skip_steps {
        // A number means another step in another pipeline, so the row says which it is now.
        let title = session.trace.step(step).map(|step| format!(": {}", step.title())).unwrap_or_default();
        if is_removed(&printable(&format!("step {}{title}", number(step)))) {
            actions.push(Action::edit(recipe, |recipe| recipe.skip_steps.retain(|&other| other != step)));
        }
    }
}
