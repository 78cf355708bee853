//! The menu that adds columns: other LLVMs, other targets, and files.

use egui::containers::menu::{MenuButton, MenuConfig};
use egui::{PopupCloseBehavior, Ui};

use super::targets::{self, TargetPicker};
use crate::gui::state::Shown;
use crate::gui::state::action::{Action, Purpose};
use crate::gui::state::toolchains::Installed;
use crate::gui::widgets;

pub fn menu(ui: &mut Ui, shown: &Shown, picker: &mut TargetPicker) -> Option<Action> {
    let config = MenuConfig::new().close_behavior(PopupCloseBehavior::CloseOnClickOutside);
    let contents = |ui: &mut Ui| {
        let mut action = None;
        if targets::can_compile(shown) {
            action = ui.scope(|ui| versions(ui, shown)).inner;
            ui.label(widgets::section_text(ui, "Another target"));
            action = picker.choices(ui, shown).inspect(|_| ui.close()).or(action);
            ui.separator();
        }
        if ui.button("An object, a library or a trace…").clicked() {
            ui.close();
            return Some(Action::Ask(Purpose::AddInput));
        }
        action
    };
    let (button, inner) = MenuButton::new("Compare with ▾").config(config).ui(ui, contents);
    widgets::name(ui, &button, "Compare with");
    inner?.inner
}

fn versions(ui: &mut Ui, shown: &Shown) -> Option<Action> {
    let mut action = None;
    let own = shown.trace.llvm.as_ref().map(|llvm| &llvm.prefix);
    if shown.installed.len() < 2 {
        return None;
    }
    ui.label(widgets::section_text(ui, "Another LLVM"));
    widgets::outline_checkboxes(ui);
    for (index, Installed { toolchain, .. }) in shown.installed.iter().enumerate() {
        let name = Installed::choice(shown.installed, index);
        let is_it = |choice: &String| *choice == name || toolchain.prefix.to_str() == Some(choice);
        let was_ticked = shown.recipe.compared_llvms.iter().any(is_it);
        if own == Some(&toolchain.prefix) && !was_ticked {
            continue;
        }
        if ui.checkbox(&mut was_ticked.clone(), format!("LLVM {}", toolchain.version)).clicked() {
            action = Some(Action::edit(shown.recipe, |recipe| {
                recipe.compared_llvms.retain(|choice| !is_it(choice));
                recipe.compared_llvms.extend((!was_ticked).then(|| name.clone()));
            }));
        }
    }
    ui.separator();
    action
}
