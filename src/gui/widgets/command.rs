//! A build command's line and folder.

use egui::Ui;

use super::sidebar_rows;
use crate::base::text::printable;
use crate::gui::state::action::Action;
use crate::gui::widgets;
use crate::model::recipe::BuildCommand;

/// The whole command and its folder.
pub fn text(ui: &mut Ui, command: &BuildCommand) -> Option<Action> {
    let copied =
        sidebar_rows::heading(ui, "Command", |ui| widgets::copy_button(ui, "Copy", || command.line()));
    widgets::code(ui, &printable(&command.line()));
    folder(ui, command);
    copied
}

pub fn folder(ui: &mut Ui, command: &BuildCommand) {
    sidebar_rows::heading(ui, "Folder", |_| ());
    widgets::code(ui, &printable(&command.directory.to_string_lossy()));
}
