//! Scrolls a pane to the selected line's rows when they change, and otherwise leaves it to the user.

use egui::{Rect, ScrollArea, Ui};

use crate::gui::widgets::scroll::Rows;

pub const ROW_HEIGHT: f32 = 18.0;

#[derive(Default)]
pub struct Scrolling {
    /// What was in sight in the last frame.
    sight: Option<Rect>,
    wanted: Option<usize>,
}

impl Scrolling {
    /// Brings the first of these rows into sight, unless one of them is.
    pub fn reveal(&mut self, mut rows: impl Iterator<Item = usize> + Clone) {
        let is_in_sight = |row: usize| {
            let top = row as f32 * ROW_HEIGHT;
            self.sight.is_some_and(|sight| sight.top() <= top && top + ROW_HEIGHT <= sight.bottom())
        };
        self.wanted = if rows.clone().any(is_in_sight) { None } else { rows.next() };
    }

    pub fn first_row(&self) -> usize {
        self.wanted.unwrap_or_else(|| self.sight.map_or(0, |sight| (sight.top() / ROW_HEIGHT) as usize))
    }

    pub fn show(
        &mut self,
        ui: &mut Ui,
        count: usize,
        overflow: f32,
        draw: impl FnMut(&mut Ui, usize, Rect, f32),
    ) {
        let area = ScrollArea::both().id_salt("rows");
        let area = match self.wanted.take() {
            Some(row) => {
                area.vertical_scroll_offset((row as f32 * ROW_HEIGHT - ui.available_height() / 3.0).max(0.0))
            }
            None => area,
        };
        self.sight =
            Some(Rows { count, height: ROW_HEIGHT, overflow: overflow.max(0.0) }.show(ui, area, draw));
    }
}
