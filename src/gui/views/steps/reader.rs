//! The user's place in a document: scrolling, open folds and selected lines.

use std::ops::RangeInclusive;
use std::sync::Arc;

use egui::{Key, ScrollArea, Ui};

use super::diff_rows::{DiffRows, Event, Folds, RowPainter};
use super::document::{Document, Request};
use super::marks::Marks;
use crate::gui::state::jobs::discard;
use crate::gui::widgets::ir_line::Pen;
use crate::gui::widgets::scroll::Rows;
use crate::ir::diff::Layout;
use crate::ir::side::Side;

const ROW_HEIGHT: f32 = 18.0;

#[derive(Default)]
pub struct Reader {
    pub request: Option<Request>,
    pub document: Arc<Document>,
    folds: Folds,
    pub diff_rows: DiffRows,
    /// The layout, whether functions are whole, and the number of open folds.
    sheet_key: Option<(Layout, bool, usize)>,
    selection: Option<Selection>,
    offset: f32,
    is_new: bool,
    marks: Marks,
    /// The rows that hold the text that is searched for.
    matches: Vec<usize>,
    reveals_match: bool,
}

#[derive(Clone, Copy)]
struct Selection {
    side: Side,
    anchor: usize,
    end: usize,
    is_dragged: bool,
}

impl Selection {
    fn rows(&self) -> RangeInclusive<usize> {
        self.anchor.min(self.end)..=self.anchor.max(self.end)
    }
}

impl Reader {
    pub fn open(&mut self, request: &Request, document: &Arc<Document>) {
        if self.request.as_ref() == Some(request) && Arc::ptr_eq(&self.document, document) {
            return;
        }
        let is_same_step = self.request.as_ref().is_some_and(|shown| shown.step == request.step);
        let is_same_listing = self.document.sections.is_empty()
            && document.sections.is_empty()
            && self.document.listed == document.listed;
        self.is_new = !is_same_step && !is_same_listing;
        if !is_same_step {
            self.folds.clear();
        }
        (self.marks.value, self.selection) = (None, None);
        (self.request, self.sheet_key) = (Some(request.clone()), None);
        discard(std::mem::replace(&mut self.document, Arc::clone(document)));
    }

    pub fn lay_out(&mut self, layout: Layout, whole: bool) {
        let whole = whole || !self.marks.search.is_empty();
        let key = (layout, whole, self.folds.len());
        if self.sheet_key.replace(key) != Some(key) {
            self.diff_rows = DiffRows::new(&self.document, layout, (!whole).then_some(&self.folds));
            self.selection = None;
            let Marks { search, .. } = &self.marks;
            self.matches =
                if search.is_empty() { Vec::new() } else { self.diff_rows.rows_with(&self.document, search) };
            (self.marks.current, self.reveals_match) = (self.matches.first().copied(), true);
        }
    }

    /// While there is text to search for, nothing is folded.
    pub fn search(&mut self, text: &str) {
        if self.marks.search != text {
            (self.marks.search, self.sheet_key) = (text.into(), None);
        }
    }

    /// The index of the current match, and how many there are.
    pub fn match_position(&self) -> (usize, usize) {
        (self.matches.partition_point(|&row| Some(row) < self.marks.current), self.matches.len())
    }

    pub fn go_to_match(&mut self, distance: isize) {
        let (at, count) = self.match_position();
        let to = (at as isize + distance).rem_euclid(count.max(1) as isize) as usize;
        (self.marks.current, self.reveals_match) = (self.matches.get(to).copied(), true);
    }

    /// The function, the side and the index of the line that was clicked.
    pub fn clicked_line(&self) -> Option<(String, Side, usize)> {
        let lines = self.selection?;
        self.diff_rows.line_of(&self.document, lines.anchor, lines.side)
    }

    /// Returns whether another page was asked for.
    pub fn show(&mut self, ui: &mut Ui, pen: Pen) -> bool {
        let is_split = self.diff_rows.layout == Layout::SideBySide && !self.document.sections.is_empty();
        let room = if is_split {
            ui.available_width() / 2.0 - pen.gutter(1)
        } else {
            ui.available_width() - pen.gutter(2)
        };
        let overflow = ((self.document.columns + 2) as f32 * pen.advance - room).max(0.0);
        let rows = Rows { count: self.diff_rows.row_count(), height: ROW_HEIGHT, overflow };
        let (area, mut event) = (self.scroll_area(ui), None);
        let sight = rows.show(ui, area, |ui, index, place, offset| {
            let selected =
                self.selection.filter(|lines| lines.rows().contains(&index)).map(|lines| lines.side);
            let row = RowPainter { ui, pen, marks: &self.marks, index, place, offset, selected };
            if let Some(happened) = self.diff_rows.draw(&self.document, &row) {
                event = Some((index, happened));
            }
        });
        self.offset = sight.top();
        match event {
            Some((_, Event::NextPage)) => return true,
            Some((_, Event::OpenFold(section, pair))) => _ = self.folds.insert((section, pair)),
            Some((row, Event::Press(side, name))) => {
                self.marks.value = name.map(|name| self.diff_rows.value(&self.document, row, side, name));
                let extended = self.selection.filter(|_| ui.input(|input| input.modifiers.shift));
                let (side, anchor) = extended.map_or((side, row), |lines| (lines.side, lines.anchor));
                self.selection = Some(Selection { side, anchor, end: row, is_dragged: true });
            }
            Some((row, Event::Sweep)) => {
                self.selection.iter_mut().filter(|lines| lines.is_dragged).for_each(|lines| lines.end = row)
            }
            None => {}
        }
        if let Some(lines) = &mut self.selection {
            lines.is_dragged &= ui.input(|input| input.pointer.primary_down());
        }
        false
    }

    fn scroll_area(&mut self, ui: &Ui) -> ScrollArea {
        let area = ScrollArea::both().id_salt("diff");
        if let (true, Some(row)) = (std::mem::take(&mut self.reveals_match), self.marks.current) {
            self.is_new = false;
            return area
                .vertical_scroll_offset((row as f32 * ROW_HEIGHT - ui.available_height() / 3.0).max(0.0));
        }
        if std::mem::take(&mut self.is_new) {
            return area.scroll_offset(egui::Vec2::ZERO);
        }
        let pages =
            ui.input(|input| input.num_presses(Key::PageDown) as f32 - input.num_presses(Key::PageUp) as f32);
        let offset = self.offset + pages * (ui.available_height() - 2.0 * ROW_HEIGHT);
        if pages == 0.0 { area } else { area.vertical_scroll_offset(offset.max(0.0)) }
    }

    /// The selected lines, if the user has just pressed the keys that copy.
    pub fn copied(&self, ui: &Ui) -> Option<String> {
        let is_asked = !ui.ctx().egui_wants_keyboard_input()
            && ui.input(|input| input.events.contains(&egui::Event::Copy));
        self.selection
            .filter(|_| is_asked)
            .map(|lines| self.diff_rows.text(&self.document, lines.rows(), lines.side))
    }
}
