//! The switch that adds the back end's run to a recording.

use egui::Ui;

use crate::gui::action::Action;
use crate::recipe::Recipe;

pub fn show(ui: &mut Ui, recipe: &Recipe, actions: &mut Vec<Action>) {
    let mut codegen = recipe.codegen;
    ui.add_space(4.0);
    let switch = ui.checkbox(&mut codegen, "Record the back end");
    if switch.on_hover_text("Adds its passes, machine IR and assembly as a run (--codegen)").changed() {
        actions.push(Action::edit(recipe, |recipe| recipe.codegen = codegen));
    }
}
