//! The text inside the table's cells.

use egui::text::{LayoutJob, TextFormat};
use egui::{Color32, FontId, Painter, Rect, vec2};

use crate::base::text;
use crate::elf::table::Cell;
use crate::gui::state::theme::{self, Palette};

pub const PADDING: f32 = 9.0;
pub const LINE_HEIGHT: f32 = 16.0;

/// About how many characters fit in a line of a column, with room for ragged ends.
pub fn characters_in(column_width: f32) -> usize {
    (((column_width - 2.0 * PADDING) / 6.4) as usize).max(1)
}

/// Runs of text in different fonts and colours.
#[derive(Default)]
pub struct Text(LayoutJob);

impl Text {
    pub fn with(mut self, words: &str, font: FontId, color: Color32) -> Self {
        if !words.is_empty() {
            let gap = if self.0.is_empty() { 0.0 } else { 6.0 };
            let format = TextFormat { font_id: font, color, ..TextFormat::default() };
            self.0.append(&text::printable(words), gap, TextFormat { valign: egui::Align::Center, ..format });
        }
        self
    }

    pub fn body(self, words: &str, colour: Color32) -> Self {
        self.with(words, FontId::proportional(theme::BODY_SIZE), colour)
    }

    pub fn small(self, words: &str, colour: Color32) -> Self {
        self.with(words, FontId::proportional(theme::SMALL_SIZE), colour)
    }

    /// Paints as many lines as fit, from the top of `rect`. Returns whether some text was cut.
    pub fn paint(mut self, painter: &Painter, rect: Rect) -> bool {
        self.0.wrap.max_width = rect.width() - 2.0 * PADDING;
        self.0.wrap.max_rows = ((rect.height() / LINE_HEIGHT) as usize).max(1);
        self.0.wrap.break_anywhere = self.0.wrap.max_rows == 1;
        let galley = painter.layout_job(self.0);
        let is_cut = galley.elided;
        painter.galley(rect.min + vec2(PADDING, 3.5), galley, Color32::PLACEHOLDER);
        is_cut
    }
}

/// `label_colour` ties a field to its bits. `recedes` is for a cell that only says "absent".
pub fn text_of(cell: &Cell, label_colour: Color32, recedes: bool, palette: &Palette) -> Text {
    let colour = if recedes { palette.faint } else { palette.text };
    let note = if cell.note.is_empty() { String::new() } else { format!("({})", cell.note) };
    Text::default().small(&cell.label, label_colour).body(&cell.text, colour).small(&note, palette.weak)
}
