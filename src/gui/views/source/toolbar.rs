//! The Source tab's choices: file, function, what was missed, and which panes to show.

use std::sync::Arc;

use egui::{Align, Button, ComboBox, Layout, TextWrapMode, Ui};

use super::marks::mark;
use super::overview::place_of;
use super::{Sight, SourceView, change_beside};
use crate::analysis::source::Answer;
use crate::base::text::{number, printable};
use crate::gui::state::action::Action;
use crate::gui::widgets;
use crate::ir::demangle::brief_name;

/// A menu lists no more.
const MOST_ITEMS: usize = 200;
const PANES: [(&str, f32); 3] = [("Source", 1.15), ("IR", 1.1), ("Assembly", 0.8)];

#[derive(Default)]
pub struct Options {
    is_hidden: [bool; 3],
    pub has_records: bool,
    pub has_directives: bool,
}

impl Options {
    /// Each pane's share of the width.
    pub fn weights(&self) -> [f32; 3] {
        std::array::from_fn(|pane| if self.is_hidden[pane] { 0.0 } else { PANES[pane].1 })
    }

    /// Drawn from right to left.
    fn show(&mut self, ui: &mut Ui, can_have_assembly: bool) {
        let panes = &PANES[..PANES.len() - usize::from(!can_have_assembly)];
        ui.menu_button("Show ▾", |ui| {
            widgets::outline_checkboxes(ui);
            ui.checkbox(&mut self.has_records, "Debug records in the IR");
            ui.checkbox(&mut self.has_directives, "Directives in the assembly");
        });
        for (pane, (title, _)) in panes.iter().enumerate().rev() {
            let button = ui.selectable_label(!self.is_hidden[pane], *title);
            widgets::name(ui, &button, &format!("{title} pane"));
            let is_last = (0..panes.len()).all(|other| other == pane || self.is_hidden[other]);
            self.is_hidden[pane] ^= button.on_hover_text("Show or hide this pane").clicked() && !is_last;
        }
    }
}

impl SourceView {
    pub(super) fn toolbar(&mut self, ui: &mut Ui, sight: &Sight, story: Option<&Answer>) -> Option<Action> {
        let mut action = None;
        let left = |ui: &mut Ui, view: &mut Self, action: &mut Option<Action>| {
            view.misses(ui, sight);
            ui.separator();
            ui.weak("Changes of the line");
            for (is_onward, label, hint) in [
                (false, "◀", "Previous change of the line (Shift+N)"),
                (true, "▶", "Next change of the line (N)"),
            ] {
                let step = story.and_then(|story| change_beside(story, sight.shown, is_onward));
                let button = ui.add_enabled(step.is_some(), Button::new(label));
                widgets::name(ui, &button, hint);
                *action = step
                    .filter(|_| button.on_hover_text(hint).clicked())
                    .map(Action::SelectStep)
                    .or(action.take());
            }
            if sight.shown.selection.step.is_some()
                && ui.button("Final").on_hover_text("Show the optimised IR, and not that of a step").clicked()
            {
                *action = Some(Action::DropStep);
            }
            let width = (ui.available_width() / 2.0 - 8.0).clamp(40.0, 220.0);
            view.file_chooser(ui, sight, width);
            view.function_chooser(ui, sight, width);
        };
        ui.horizontal(|ui| {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                self.options.show(ui, !sight.shown.trace.is_only_mlir());
                let edit =
                    ui.add_enabled(!sight.shown.is_log(), Button::new("Edit").selected(self.is_editing));
                self.is_editing ^= edit
                    .on_hover_text("Edit a copy of the file, and see this function's assembly change")
                    .clicked();
                widgets::sized(ui, ui.available_width(), |ui| left(ui, self, &mut action));
            })
        });
        action
    }

    fn misses(&mut self, ui: &mut Ui, sight: &Sight) {
        let overview = &sight.overview;
        let list = |ui: &mut Ui| {
            ui.set_width(560.0);
            ui.style_mut().wrap_mode = Some(TextWrapMode::Truncate);
            let area = egui::ScrollArea::vertical().max_height(420.0);
            area.show_rows(ui, ui.spacing().interact_size.y, overview.misses.len(), |ui, rows| {
                for note in overview.misses[rows].iter().map(|&index| &overview.answer.notes[index]) {
                    let text = format!(
                        "{}:{}  {}",
                        note.path.rsplit('/').next().unwrap_or_default(),
                        note.line,
                        note.message
                    );
                    let row = ui.horizontal(|ui| {
                        mark(note.kind, sight.shown.palette).show(ui);
                        ui.selectable_label(place_of(note) == sight.place, printable(&text))
                    });
                    if row.inner.clicked() {
                        (self.selected, self.function) =
                            (Some(place_of(note)), Some(note.function.as_str().into()));
                    }
                }
            });
        };
        let title = format!("{} missed ▾", number(overview.misses.len()));
        let menu = ui.add_enabled_ui(!overview.misses.is_empty(), |ui| ui.menu_button(title, list)).inner;
        menu.response.on_hover_text("What LLVM left undone, with that in loops first. M goes to the next.");
    }

    fn file_chooser(&mut self, ui: &mut Ui, sight: &Sight, width: f32) {
        let files = &sight.overview.answer.files;
        let choices = files.iter().map(|(path, file)| (path, file.name.clone()));
        if let Some(path) = chooser(ui, "Shown file", choices, &sight.place.0, width) {
            self.selected = files[&path].lines.keys().next().map(|&line| (path, line));
        }
    }

    fn function_chooser(&mut self, ui: &mut Ui, sight: &Sight, width: f32) {
        let Some(current) = sight.functions.first() else { return };
        let choices = sight.functions.iter().map(|symbol| (symbol, format!("in {}", brief_name(symbol))));
        self.function = chooser(ui, "Shown function", choices, current, width).or(self.function.take());
    }
}

/// With one choice there is nothing to draw.
fn chooser<'a>(
    ui: &mut Ui,
    name: &str,
    choices: impl ExactSizeIterator<Item = (&'a Arc<str>, String)> + Clone,
    current: &Arc<str>,
    width: f32,
) -> Option<Arc<str>> {
    let (_, title) = choices.clone().find(|(value, _)| *value == current).filter(|_| choices.len() > 1)?;
    let list = |ui: &mut Ui| {
        ui.style_mut().wrap_mode = Some(TextWrapMode::Extend);
        let clicked = choices
            .take(MOST_ITEMS)
            .filter(|(value, title)| ui.selectable_label(*value == current, printable(title)).clicked());
        clicked.last().map(|(value, _)| Arc::clone(value))
    };
    let combo = ComboBox::from_id_salt(name).selected_text(printable(&title)).truncate().width(width);
    let response = widgets::sized(ui, width, |ui| combo.show_ui(ui, list));
    widgets::name(ui, &response.response, name);
    response.inner.flatten()
}
