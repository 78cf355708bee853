//! The Steps tab: the list of steps, the diff and the timeline.

use egui::Ui;

use super::action::Action;
use super::state::Shown;
use crate::pipeline::NodeId;

#[derive(Default)]
pub struct StepsView {}

impl StepsView {
    /// Fills the tab, which has no margin.
    pub fn show(&mut self, _ui: &mut Ui, _shown: &Shown) -> Option<Action> {
        None
    }

    /// Describes the selected step, inside the scroll area of the Details panel.
    pub fn details(&mut self, _ui: &mut Ui, _shown: &Shown) -> Option<Action> {
        None
    }

    /// The bar at the bottom of the window, under the Pipeline and Steps tabs. It sets its own height.
    pub fn timeline(&mut self, _ui: &mut Ui, _shown: &Shown) -> Option<Action> {
        None
    }

    /// Handles the stepping keys. Called in each frame with a timeline, unless a text field or dialog has the keyboard.
    pub fn keys(&mut self, _ui: &mut Ui, _shown: &Shown) -> Option<Action> {
        None
    }

    /// Narrows the list to the steps at or below `node`, and says which of them to select.
    pub fn show_steps_of(&mut self, _node: NodeId, _shown: &Shown) -> Option<Action> {
        None
    }
}

/// The stepping keys and what they do, for the list under Help.
pub const KEYS: &[(&str, &str)] = &[];
