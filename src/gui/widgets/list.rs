//! What the lists of commands and of functions share: a filter, a cursor, and rows drawn only while in sight.

use std::path::Path;

use egui::{Align, Frame, Key, Layout, Margin, Modifiers, Rect, ScrollArea, Sense, Ui};

use crate::base::place::file_name;
use crate::base::text::{count, number};
use crate::gui::state::jobs::Computed;
use crate::gui::state::theme::Palette;
use crate::gui::widgets;
use crate::gui::widgets::rows::{cell, list_row};
use crate::gui::widgets::scroll::Rows;
use crate::gui::widgets::table::{Cell, ROW_HEIGHT};

/// The lists' keys and what they do, for the list under Help.
pub const KEYS: &[(&str, &str)] =
    &[("↑ ↓ PgUp PgDn", "Choose a command or a function"), ("Enter", "Open it, or record a command")];

/// `K` is what else decides the rows.
pub struct List<K> {
    pub query: String,
    /// An index into the items, not into the rows.
    pub selected: Option<usize>,
    pub wants_keyboard: bool,
    /// What an item is.
    noun: &'static str,
    rows: Computed<(String, K), Vec<usize>>,
    sight: Option<Rect>,
    scroll_to: Option<f32>,
}

impl<K> Default for List<K> {
    fn default() -> Self {
        Self::of("command")
    }
}

impl<K> List<K> {
    pub fn of(noun: &'static str) -> Self {
        let (query, rows) = Default::default();
        Self { noun, query, selected: None, wants_keyboard: true, rows, sight: None, scroll_to: None }
    }
}

/// The words of a filter, all of which an item must have.
pub struct Words(Vec<String>);

impl Words {
    pub fn are_in(&self, text: impl FnOnce() -> String) -> bool {
        self.0.is_empty() || {
            let text = text().to_lowercase();
            self.0.iter().all(|word| text.contains(word))
        }
    }
}

impl<K: Clone + PartialEq> List<K> {
    /// Call it in every frame. `find` gives the items to list, off the window's thread.
    pub fn update(&mut self, ui: &Ui, key: K, find: impl FnOnce(Words) -> Vec<usize> + Send + 'static) {
        let words = Words(self.query.to_lowercase().split_whitespace().map(String::from).collect());
        let listed = self.rows.latest().map(|(key, _)| key.clone());
        let found = self.rows.get(ui.ctx(), (self.query.clone(), key), move || find(words));
        if let Some((_, rows)) = found.filter(|(key, _)| Some(*key) != listed.as_ref()) {
            self.selected.take_if(|selected| !rows.contains(selected));
            self.scroll_to = Some(0.0);
            ui.ctx().request_repaint();
        }
    }

    /// The filter, with `more` beside it. Returns the selected item if Enter was pressed.
    pub fn bar(
        &mut self,
        ui: &mut Ui,
        hint: &str,
        total: usize,
        more: impl FnOnce(&mut Ui),
    ) -> Option<usize> {
        let is_free = ui.memory(|memory| memory.focused().is_none()) || ui.ctx().text_edit_focused();
        let entered =
            (is_free && ui.is_enabled() && !ui.ctx().any_popup_open()).then(|| self.keys(ui)).flatten();
        Frame::new().inner_margin(Margin::symmetric(10, 7)).show(ui, |ui| {
            ui.horizontal(|ui| {
                let width = (ui.available_width() * 0.4).min(360.0);
                let field = widgets::text_field(ui, &mut self.query, "Filter", hint, width);
                if ui.is_enabled() && !ui.is_sizing_pass() && std::mem::take(&mut self.wants_keyboard) {
                    widgets::focus_at_end(ui, &field, &self.query);
                }
                if field.changed() {
                    ui.ctx().request_repaint();
                }
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    let listed = self.rows.latest().map_or(total, |(_, rows)| rows.len());
                    let part = if listed < total { format!("{} of ", number(listed)) } else { String::new() };
                    ui.weak(part + &count(total, self.noun));
                    more(ui);
                });
            });
        });
        entered
    }

    /// The items that pass the filter, in order.
    pub fn listed(&self) -> &[usize] {
        self.rows.latest().map_or(&[], |(_, rows)| rows)
    }

    /// Selects an item, and brings its row into sight.
    pub fn reveal(&mut self, item: usize) {
        if let Some((row, sight)) = self.listed().iter().position(|&listed| listed == item).zip(self.sight) {
            let top = row as f32 * ROW_HEIGHT;
            self.selected = Some(item);
            self.scroll_to = Some(sight.top().max(top + ROW_HEIGHT - sight.height()).min(top));
        }
    }

    fn keys(&mut self, ui: &Ui) -> Option<usize> {
        let ((listed_for, _), rows) = self.rows.latest()?;
        let presses = |key| ui.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key)) as isize;
        let sight = self.sight?;
        let page = (sight.height() / ROW_HEIGHT) as isize - 1;
        let moved = presses(Key::ArrowDown) - presses(Key::ArrowUp)
            + page * (presses(Key::PageDown) - presses(Key::PageUp));
        // An item is seen before Enter acts on it, so the first Enter may only select.
        let is_entered = presses(Key::Enter) > 0 && *listed_for == self.query;
        if is_entered && moved == 0 && self.selected.is_some() {
            return self.selected;
        }
        if moved != 0 || is_entered {
            let current = rows.iter().position(|&item| Some(item) == self.selected);
            let row =
                current.map_or(0, |row| row.saturating_add_signed(moved)).min(rows.len().checked_sub(1)?);
            self.reveal(rows[row]);
            ui.ctx().request_repaint();
        }
        None
    }

    /// Returns the item that was double-clicked.
    pub fn rows(
        &mut self,
        ui: &mut Ui,
        name: impl Fn(usize) -> String,
        draw: impl Fn(&Ui, usize, Rect),
    ) -> Option<usize> {
        let (_, rows) = self.rows.latest()?;
        if rows.is_empty() {
            widgets::empty_state(ui, &format!("No {} matches", self.noun), "Try fewer words.");
            return None;
        }
        let mut area = ScrollArea::vertical().id_salt(self.noun);
        if let Some(offset) = self.scroll_to.take() {
            area = area.vertical_scroll_offset(offset);
        }
        let mut opened = None;
        let layout = Rows { count: rows.len(), height: ROW_HEIGHT, overflow: 0.0 };
        self.sight = Some(layout.show(ui, area, |ui, row, place, _| {
            let item = rows[row];
            let response =
                list_row(ui, place, item, Sense::CLICK, self.selected == Some(item), || name(item));
            draw(ui, item, place);
            if response.clicked() {
                opened = (response.double_clicked() && self.selected == Some(item)).then_some(item);
                (self.selected, self.wants_keyboard) = (Some(item), true);
                ui.ctx().request_repaint();
            }
        }));
        opened
    }
}

/// The file's name first, as it is the folder that may be cut off.
pub fn path_cell(ui: &Ui, place: Cell, path: &Path) {
    let (palette, font) = (Palette::of(ui), egui::FontId::proportional(12.0));
    let name = file_name(path);
    let used = cell(ui, place.rect, Align::Min, &name, font.clone(), palette.text);
    let rest = place.rect.with_min_x(used.right() + 8.0);
    if let Some(folder) = path.parent().filter(|_| rest.width() > 24.0) {
        cell(ui, rest, Align::Min, &folder.to_string_lossy(), font, palette.faint);
    }
}
