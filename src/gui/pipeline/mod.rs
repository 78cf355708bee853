//! The Pipeline tab: the graph of passes and sites.

use egui::Ui;

use super::action::Action;
use super::state::Shown;

#[derive(Default)]
pub struct PipelineView {}

impl PipelineView {
    /// Fills the tab, which has no margin.
    pub fn show(&mut self, _ui: &mut Ui, _shown: &Shown) -> Option<Action> {
        None
    }

    /// Fills a narrow, tall panel beside the diff, and keeps the selected node in sight.
    pub fn compact(&mut self, _ui: &mut Ui, _shown: &Shown) -> Option<Action> {
        None
    }

    /// Describes the selected node, inside the scroll area of the Details panel.
    pub fn details(&mut self, _ui: &mut Ui, _shown: &Shown) -> Option<Action> {
        None
    }
}
