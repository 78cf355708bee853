//! A build command, which stands in the sidebar in place of inputs, options and targets.

use egui::Ui;

use super::rows::{self, Row};
use crate::diagnose::Place;
use crate::diagnose::fate::Tally;
use crate::gui::action::Action;
use crate::gui::plugins::colour_of;
use crate::gui::session::Session;
use crate::gui::theme::Palette;
use crate::gui::widgets;
use crate::recipe::BuildCommand;
use crate::text::printable;
use crate::trace::Linkage;

/// The whole command and its folder.
pub fn text(ui: &mut Ui, command: &BuildCommand) -> Option<Action> {
    let copied = rows::heading(ui, "Command", |ui| widgets::copy_button(ui, "Copy", || command.line()));
    widgets::code(ui, &printable(&command.line()));
    folder(ui, command);
    copied
}

fn folder(ui: &mut Ui, command: &BuildCommand) {
    rows::heading(ui, "Folder", |_| ());
    widgets::code(ui, &printable(&command.directory.to_string_lossy()));
}

pub(super) fn show(
    ui: &mut Ui,
    command: &BuildCommand,
    session: &Session,
    tally: Option<&Tally>,
    actions: &mut Vec<Action>,
) {
    actions.extend(rows::heading(ui, "Command", |ui| widgets::copy_button(ui, "Copy", || command.line())));
    // A link's command can be pages long, and the findings are to stay in sight.
    let area = egui::ScrollArea::vertical().id_salt("command").min_scrolled_height(190.0).max_height(190.0);
    area.show(ui, |ui| widgets::code(ui, &printable(&command.line())));
    folder(ui, command);
    rows::heading(ui, "Plugins", |_| ());
    let palette = Palette::of(ui);
    for (index, plugin) in session.trace.plugins.iter().enumerate() {
        let fate = tally.and_then(|tally| tally.plugins.get(index));
        let row = Row::new(&plugin.name)
            .tooltip(plugin.path.display().to_string())
            .mark(if plugin.linkage == Linkage::Static { palette.static_plugin } else { palette.plugin })
            .badge(fate.map(|fate| (fate.label.clone(), colour_of(fate, palette))))
            .selected(session.selection.plugin == Some(index));
        if row.show(ui).clicked {
            actions.push(Action::GoTo(Place::Plugin(index)));
        }
    }
    if session.trace.plugins.is_empty() && session.has_picture() {
        rows::hint(ui, "The command loads none.");
    }
}
