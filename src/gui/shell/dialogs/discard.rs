//! Asks before something else takes the place of a recording that is nowhere but in the window.

use egui::{Align, Layout, Ui};

use crate::gui::state::action::{Action, Purpose};
use crate::gui::widgets;
use crate::gui::widgets::modal::Reply;

pub(super) fn show(ui: &mut Ui, waiting: &Action) -> Reply {
    ui.label("You have not saved this recording. To get it back, you would have to run its command again.");
    ui.add_space(12.0);
    let size = egui::vec2(ui.available_width(), ui.spacing().interact_size.y);
    let row = ui.allocate_ui_with_layout(size, Layout::right_to_left(Align::Center), |ui| {
        [widgets::primary_button(ui, "Save…"), ui.button("Discard"), ui.button("Cancel")]
            .map(|button| button.clicked())
    });
    match row.inner {
        [true, ..] => Reply::Chose(Action::Ask(Purpose::SaveTrace)),
        [_, true, _] => Reply::Chose(Action::Discard(waiting.clone().into())),
        [.., true] => Reply::Closed,
        _ => Reply::Waiting,
    }
}
