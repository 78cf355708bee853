//! The matrix's pipelines and levels, which stay in sight while its rows scroll.

use egui::{Align2, CornerRadius, FontId, Rangef, Rect, Role, Sense, Ui, WidgetInfo, pos2};

use super::is_current;
use crate::analysis::matrix::Table;
use crate::gui::state::{Shown, theme};

pub const HEIGHT: f32 = 50.0;
const NAMES_HEIGHT: f32 = 26.0;

/// Comes after the cells, so that it hides those below it from the eye and from the pointer.
pub fn show(ui: &Ui, shown: &Shown, table: &Table, grid: Rect, bands: &[Rangef]) {
    let (painter, palette) = (ui.painter(), shown.palette);
    let top = grid.top().max(ui.clip_rect().top());
    let header = Rect::from_x_y_ranges(grid.x_range(), top..=top + HEIGHT);
    let response = ui.interact(header, ui.scope_id().with("header"), Sense::CLICK);
    response.widget_info(|| WidgetInfo::labeled(Role::ColumnHeader, true, "Pipelines and levels"));
    let radius = if top > grid.top() { 0 } else { 6 };
    painter.rect_filled(header, CornerRadius { nw: radius, ne: radius, sw: 0, se: 0 }, palette.panel);
    let levels = Rangef::new(top + NAMES_HEIGHT, header.bottom());
    for (band, &across) in table.bands.iter().zip(bands) {
        let place = Rect::from_x_y_ranges(across, levels);
        let (font, colour) = if is_current(band, shown) {
            painter.rect_filled(place, 0, palette.selected);
            (theme::bold(12.0), palette.accent)
        } else {
            (FontId::proportional(12.0), palette.weak)
        };
        painter.text(place.center(), Align2::CENTER_CENTER, band.span(), font, colour);
    }
    for columns in table.pipelines() {
        let across = Rangef::new(bands[columns.start].min, bands[columns.end - 1].max);
        let (at, name) = (pos2(across.center(), top + 15.0), table.bands[columns.start].name);
        painter.text(at, Align2::CENTER_CENTER, name, theme::bold(12.0), palette.text);
        painter.vline(across.min, header.y_range(), (1.0, palette.border));
    }
    painter.hline(header.x_range(), header.bottom(), (1.0, palette.border));
}
