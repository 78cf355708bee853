//! The toolbar's LTO menu: kinds and drivers, of which several can be ticked to compare them.

use egui::containers::menu::{MenuButton, MenuConfig};
use egui::{Button, PopupCloseBehavior, RichText, Ui};

use crate::gui::state::action::Action;
use crate::gui::state::edits::set_modes;
use crate::gui::state::theme::Palette;
use crate::gui::widgets;
use crate::model::recipe::{Driver, LtoMode, Recipe};

/// `chosen` with `item` ticked or unticked, in the order of `all`.
fn toggled<T: Copy + PartialEq>(all: &[T], chosen: &[T], item: T) -> Vec<T> {
    all.iter().copied().filter(|one| chosen.contains(one) != (*one == item)).collect()
}

pub fn menu(ui: &mut Ui, recipe: &Recipe, actions: &mut Vec<Action>) {
    let title = match &recipe.lto[..] {
        [] => "LTO off ▾".into(),
        modes => format!("LTO {} ▾", modes.iter().map(|mode| mode.name()).collect::<Vec<_>>().join(", ")),
    };
    let config = MenuConfig::new().close_behavior(PopupCloseBehavior::CloseOnClickOutside);
    let button = MenuButton::from_button(Button::new(title).selected(!recipe.lto.is_empty()));
    let (response, _) = button.config(config).ui(ui, |ui| {
        ui.set_width(330.0);
        widgets::outline_checkboxes(ui);
        modes(ui, recipe, actions);
        ui.add_enabled_ui(!recipe.lto.is_empty(), |ui| drivers(ui, recipe, actions));
        ui.separator();
        ui.label(
            RichText::new("Tick several to compare. The sidebar has the link's options.").small().weak(),
        );
    });
    widgets::name(ui, &response, "LTO");
}

fn modes(ui: &mut Ui, recipe: &Recipe, actions: &mut Vec<Action>) {
    ui.label(widgets::section_text(ui, "Kind"));
    for mode in LtoMode::ALL {
        let note = match mode {
            LtoMode::Full => "all modules merged into one",
            LtoMode::Thin => "each module apart, with imports",
            LtoMode::Mixed => "the first input full, the others thin",
        };
        if tick(ui, recipe.lto.contains(&mode), mode.name(), note) {
            actions.push(Action::edit(recipe, |recipe| {
                set_modes(recipe, toggled(&LtoMode::ALL, &recipe.lto, mode))
            }));
        }
    }
}

fn drivers(ui: &mut Ui, recipe: &Recipe, actions: &mut Vec<Action>) {
    widgets::section(ui, "Driver");
    let chosen = recipe.drivers();
    for driver in Driver::ALL {
        let note = match driver {
            Driver::LlvmLto2 => "the resolution-based API",
            Driver::LlvmLto => "the old API; objects only",
            Driver::Lld => "LLVM's linker",
            Driver::Rustc | Driver::Clang => continue,
            Driver::Gold => "GNU ld with LLVMgold; objects only",
        };
        if tick(ui, chosen.contains(&driver), driver.name(), note) {
            actions.push(Action::edit(recipe, |recipe| {
                recipe.lto_drivers = toggled(&Driver::ALL, &chosen, driver)
            }));
        }
    }
}

/// Returns whether it was clicked.
fn tick(ui: &mut Ui, mut is_ticked: bool, name: &str, note: &str) -> bool {
    let note = RichText::new(note).small().color(Palette::of(ui).weak);
    egui::Sides::new().show(ui, |ui| ui.checkbox(&mut is_ticked, name).clicked(), |ui| ui.label(note)).0
}
