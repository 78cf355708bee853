//! The frame and the buttons that all dialogs share.

use egui::{Align, Id, Layout, Modal, Ui};

use crate::gui::state::action::Action;
use crate::gui::widgets;

/// What a dialog did in this frame.
pub enum Reply {
    Waiting,
    Closed,
    Chose(Action),
    /// It stays open.
    Did(Action),
}

pub fn modal(ui: &Ui, title: &str, contents: impl FnOnce(&mut Ui) -> Reply) -> Reply {
    let frame = egui::Frame::popup(ui.style()).inner_margin(20).corner_radius(8);
    let response = Modal::new(Id::unique(title)).frame(frame).show(ui.ctx(), |ui| {
        ui.set_width(560.0);
        ui.heading(title);
        ui.add_space(6.0);
        contents(ui)
    });
    if response.should_close() { Reply::Closed } else { response.inner }
}

/// A dialog's last row. `accept` is the label and the action of the button that goes ahead.
pub fn buttons(ui: &mut Ui, close: &str, accept: Option<(&str, Action)>) -> Reply {
    match (button_row(ui, close, accept.as_ref().map(|(label, _)| *label)), accept) {
        ((true, _), Some((_, action))) => Reply::Chose(action),
        ((_, true), _) => Reply::Closed,
        _ => Reply::Waiting,
    }
}

/// Returns whether `accept` was pressed, and whether `close` was.
pub fn button_row(ui: &mut Ui, close: &str, accept: Option<&str>) -> (bool, bool) {
    ui.add_space(12.0);
    let size = egui::vec2(ui.available_width(), ui.spacing().interact_size.y);
    let row = ui.allocate_ui_with_layout(size, Layout::right_to_left(Align::Center), |ui| {
        (accept.is_some_and(|label| widgets::primary_button(ui, label).clicked()), ui.button(close).clicked())
    });
    row.inner
}
