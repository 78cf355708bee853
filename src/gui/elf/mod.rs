//! The ELF tab: the headers of the objects, side by side.

use egui::Ui;

use super::action::Action;
use super::state::Shown;

#[derive(Default)]
pub struct ElfView {}

impl ElfView {
    /// Fills the tab, which has no margin.
    pub fn show(&mut self, _ui: &mut Ui, _shown: &Shown) -> Option<Action> {
        None
    }

    /// Describes the selected object, inside the scroll area of the Details panel.
    pub fn details(&mut self, _ui: &mut Ui, _shown: &Shown) -> Option<Action> {
        None
    }
}
