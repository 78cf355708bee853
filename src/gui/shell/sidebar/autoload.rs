//! The switch for plugins that load without being named.

use egui::Ui;

use crate::gui::state::action::Action;
use crate::gui::state::session::Session;
use crate::gui::widgets::sidebar_rows;
use crate::model::trace::Linkage;

pub fn show(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    let autoloaded = session.trace.plugins.iter().filter(|plugin| plugin.linkage == Linkage::Autoload);
    let names: Vec<&str> =
        autoloaded.clone().filter(|plugin| plugin.loaded).map(|plugin| plugin.name.as_str()).collect();
    let mut is_on = !session.recipe.no_autoload;
    // The switch stays while a run that it started is under way.
    if is_on && autoloaded.count() == 0 && !session.trace.recipe.no_autoload {
        return;
    }
    let switch = ui.checkbox(&mut is_on, "Autoload plugins");
    if switch.on_hover_text("Those in PASSLENS_AUTOLOAD and in passlens/config.toml").changed() {
        actions.push(Action::edit(&session.recipe, |recipe| recipe.no_autoload = !is_on));
    }
    if !names.is_empty() {
        sidebar_rows::hint(ui, &format!("Autoloaded: {}", names.join(", ")));
    }
}
