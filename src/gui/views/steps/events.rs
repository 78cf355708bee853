//! A row of the history or of a search: who, and what happened.

use egui::{Align, Color32, FontId, Rect, Sense, Ui, vec2};

use crate::analysis::author::Author;
use crate::base::text::number;
use crate::gui::state::{Shown, theme};
use crate::gui::widgets::rows::{cell, list_row};

pub const ROW_HEIGHT: f32 = 22.0;

pub struct EventRow {
    pub author: Author,
    pub run: usize,
    pub text: String,
    pub colour: Color32,
    /// Stands at the right.
    pub figure: String,
}

impl EventRow {
    /// The step that it leads to: for the input, the run's first.
    pub fn step(shown: &Shown, author: Author, run: usize) -> u32 {
        author.step().unwrap_or_else(|| shown.trace.first_step_of(run))
    }

    /// Returns the step to select if it was clicked.
    pub fn show(&self, ui: &Ui, shown: &Shown, index: usize, place: Rect) -> Option<u32> {
        let (palette, author) = (shown.palette, self.author);
        let is_selected = author.step().is_some() && author.step() == shown.selection.step;
        let label = || format!("{}: {}", author.describe(shown.trace), self.text);
        let response = list_row(ui, place, index, Sense::click(), is_selected, label);
        let (font, row) = (FontId::proportional(12.0), place.shrink2(vec2(10.0, 0.0)));
        let pass_end = row.left() + 58.0 + (row.width() * 0.24).min(190.0);
        let step = author.step().map(number).unwrap_or_default();
        cell(ui, row.with_max_x(row.left() + 48.0), Align::Max, &step, font.clone(), palette.faint);
        let pass = row.with_min_x(row.left() + 58.0).with_max_x(pass_end);
        cell(ui, pass, Align::Min, author.name(shown.trace), theme::bold(12.0), palette.text);
        let figure = cell(ui, row, Align::Max, &self.figure, font.clone(), palette.weak);
        let text = row.with_min_x(pass_end + 10.0).with_max_x(figure.left() - 10.0);
        cell(ui, text, Align::Min, &self.text, font, self.colour);
        response.clicked().then(|| Self::step(shown, author, self.run))
    }
}
