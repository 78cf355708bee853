//! A build command, which stands in the sidebar in place of inputs, options and targets.

use egui::Ui;

use crate::analysis::diagnose::fate::Tally;
use crate::base::text::printable;
use crate::gui::state::action::Action;
use crate::gui::state::session::Session;
use crate::gui::state::theme::Palette;
use crate::gui::views::plugins::colour_of;
use crate::gui::widgets;
use crate::gui::widgets::command::folder;
use crate::gui::widgets::sidebar_rows::{self, Row};
use crate::model::finding::Place;
use crate::model::recipe::BuildCommand;
use crate::model::trace::Linkage;

pub(super) fn show(
    ui: &mut Ui,
    command: &BuildCommand,
    session: &Session,
    tally: Option<&Tally>,
    actions: &mut Vec<Action>,
) {
    actions.extend(sidebar_rows::heading(ui, "Command", |ui| {
        widgets::copy_button(ui, "Copy", || command.line())
    }));
    // A link's command can be pages long, and the findings are to stay in sight.
    let area = egui::ScrollArea::vertical().id_salt("command").min_scrolled_height(190.0).max_height(190.0);
    area.show(ui, |ui| widgets::code(ui, &printable(&command.line())));
    folder(ui, command);
    super::back_end::show(ui, session, actions);
    sidebar_rows::heading(ui, "Plugins", |_| ());
    let palette = Palette::of(ui);
    for (index, plugin) in session.trace.plugins_of_note() {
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
    if session.trace.plugins_of_note().next().is_none() && session.has_picture() {
        sidebar_rows::hint(ui, "The command loads none.");
    }
}
