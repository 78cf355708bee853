//! `e_flags` drawn bit by bit, each field in its own colour.

use egui::{Align2, Color32, FontId, Painter, Pos2, Rect, Response, Stroke, pos2, vec2};

use crate::elf::flags::Field;
use crate::gui::state::theme::Palette;

const BITS_IN_ROW: u32 = 16;
const BOX_HEIGHT: f32 = 17.0;
const RULER_HEIGHT: f32 = 11.0;
const ROW_HEIGHT: f32 = RULER_HEIGHT + BOX_HEIGHT + 4.0;
pub const HEIGHT: f32 = 2.0 * ROW_HEIGHT;

/// The colour of the field with this index. Neighbours get different ones.
pub fn colour(palette: &Palette, index: usize, field: &Field) -> Color32 {
    let colours = [palette.accent, palette.target, palette.plugin, palette.static_plugin, palette.option];
    if field.known { colours[index % colours.len()] } else { palette.error }
}

pub struct Strip<'a> {
    pub fields: &'a [Field],
    /// The bits to mark as different from the baseline's.
    pub differing: u32,
    pub rect: Rect,
}

impl Strip<'_> {
    pub fn paint(&self, painter: &Painter, palette: &Palette) {
        for bit in 0..u32::BITS {
            let rect = self.bit_rect(bit);
            let field = self.field_of(bit);
            let is_set = field.is_some_and(|(_, field)| field.value >> bit & 1 == 1);
            let (fill, ink) = match field.map(|(index, field)| colour(palette, index, field)) {
                Some(colour) if is_set => (colour, palette.on_accent),
                Some(colour) => (palette.canvas.lerp_to_gamma(colour, 0.22), colour),
                None => (palette.panel, palette.faint),
            };
            painter.rect_filled(rect.shrink2(vec2(0.5, 0.0)), 2, fill);
            painter.text(
                rect.center(),
                Align2::CENTER_CENTER,
                u8::from(is_set),
                FontId::monospace(11.0),
                ink,
            );
            if bit % 4 == 0 || bit % BITS_IN_ROW == BITS_IN_ROW - 1 {
                let font = FontId::proportional(9.0);
                painter.text(rect.center_top(), Align2::CENTER_BOTTOM, bit, font, palette.faint);
            }
            if self.differing >> bit & 1 == 1 {
                let x = rect.x_range().shrink(0.5);
                painter.hline(x, rect.bottom() + 2.0, Stroke::new(2.5, palette.site));
            }
        }
    }

    /// Names the bit under the pointer.
    pub fn explain(&self, response: Response) -> Response {
        let under = |pointer: Pos2| (0..u32::BITS).find(|&bit| self.bit_rect(bit).contains(pointer));
        let Some(bit) = response.hover_pos().and_then(under) else { return response };
        response.on_hover_text_at_pointer(match self.field_of(bit) {
            Some((_, Field { name, meaning, mask, value, .. })) => {
                format!("Bit {bit}, {name}: {meaning}\nmask {mask:#x}, value {value:#x}")
            }
            None => format!("Bit {bit} belongs to no known field"),
        })
    }

    fn field_of(&self, bit: u32) -> Option<(usize, &Field)> {
        self.fields.iter().enumerate().find(|(_, field)| field.mask >> bit & 1 == 1)
    }

    fn bit_rect(&self, bit: u32) -> Rect {
        const NIBBLE_GAP: f32 = 3.0;
        let width = ((self.rect.width() - 3.0 * NIBBLE_GAP) / BITS_IN_ROW as f32).min(18.0).floor();
        let (row, place) = ((31 - bit) / BITS_IN_ROW, (31 - bit) % BITS_IN_ROW);
        let x = self.rect.left() + place as f32 * width + (place / 4) as f32 * NIBBLE_GAP;
        let y = self.rect.top() + row as f32 * ROW_HEIGHT + RULER_HEIGHT;
        Rect::from_min_size(pos2(x, y), vec2(width, BOX_HEIGHT))
    }
}
