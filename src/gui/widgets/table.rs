//! What tables share: columns, rows and cells.

use egui::{Align, Color32, FontId, Rect, Role, Sense, Ui, WidgetInfo, vec2};

use super::rows::cell;
use crate::gui::state::theme::{self, Palette};

pub const ROW_HEIGHT: f32 = 22.0;
const GAP: f32 = 10.0;

#[derive(Clone, Copy)]
pub enum Width {
    /// For numbers, which stand at the right.
    Number(f32),
    Fixed(f32),
    /// This weight in sharing out what the others leave.
    Share(f32),
    Absent,
}

#[derive(Clone, Copy)]
pub struct Cell {
    pub rect: Rect,
    pub align: Align,
}

impl Cell {
    pub fn text(self, ui: &Ui, text: &str, colour: Color32) {
        self.text_in(ui, text, FontId::proportional(12.0), colour);
    }

    /// Returns whether it was clicked.
    pub fn sorting_heading(self, ui: &Ui, title: &str, is_sorted: bool) -> bool {
        let (response, palette) =
            (ui.interact(self.rect, ui.scope_id().with(title), Sense::click()), Palette::of(ui));
        response.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Sort by {title}")));
        let is_lit = is_sorted || response.hovered() || response.has_focus();
        let title = if is_sorted { format!("{title} ▾") } else { title.into() };
        self.text_in(
            ui,
            &title,
            theme::bold(theme::SMALL_SIZE),
            if is_lit { palette.text } else { palette.weak },
        );
        response.on_hover_cursor(egui::CursorIcon::PointingHand).clicked()
    }

    pub fn text_in(self, ui: &Ui, text: &str, font: FontId, colour: Color32) {
        cell(ui, self.rect, self.align, text, font, colour);
    }
}

pub fn cells<const N: usize>(row: Rect, widths: [Width; N]) -> [Cell; N] {
    let (mut spare, mut weights) = (row.width() - GAP, 0.0);
    for width in widths {
        match width {
            Width::Number(points) | Width::Fixed(points) => spare -= points + GAP,
            Width::Share(weight) => (spare, weights) = (spare - GAP, weights + weight),
            Width::Absent => {}
        }
    }
    let mut right = row.left();
    widths.map(|width| {
        let (points, align) = match width {
            Width::Number(points) => (points, Align::Max),
            Width::Fixed(points) => (points, Align::Min),
            Width::Share(weight) => (spare.max(0.0) * weight / weights, Align::Min),
            Width::Absent => return Cell { rect: Rect::NOTHING, align: Align::Min },
        };
        right += GAP + points;
        Cell { rect: Rect::from_x_y_ranges(right - points..=right, row.y_range()), align }
    })
}

/// Makes room for the headings, above a line.
pub fn heading_row(ui: &mut Ui) -> Rect {
    ui.spacing_mut().item_spacing.y = 0.0;
    let (row, _) = ui.allocate_exact_size(vec2(ui.available_width(), ROW_HEIGHT + 2.0), Sense::hover());
    ui.painter().hline(row.x_range(), row.bottom() - 0.5, (1.0, Palette::of(ui).border));
    row
}
