//! The parts of a long list that are painted in a given place, not laid out.

use std::sync::Arc;

use egui::text::{LayoutJob, TextWrapping};
use egui::{
    Align, Color32, CursorIcon, FontId, Galley, Label, Rect, Response, Role, Sense, Ui, WidgetInfo, pos2,
    vec2,
};

use crate::base::text::printable;
use crate::gui::state::theme::{self, Palette};
use crate::ir::shorten::fit;

/// The background of a row. `sense` is `Sense::CLICK` in a list with keys of its own, which Tab skips.
pub fn list_row(
    ui: &Ui,
    place: Rect,
    index: usize,
    sense: Sense,
    is_selected: bool,
    label: impl Fn() -> String,
) -> Response {
    let response = ui.interact(place, ui.scope_id().with(index), sense);
    response.widget_info(|| WidgetInfo::selected(Role::ListItem, true, is_selected, label()));
    let palette = Palette::of(ui);
    if is_selected || response.hovered() {
        ui.painter().rect_filled(place, 0, if is_selected { palette.selected } else { palette.raised });
    }
    outline_focus(ui, &response);
    response
}

/// The row that stands for hidden lines. Returns whether it was clicked.
pub fn fold(ui: &Ui, place: Rect, index: usize, text: &str) -> bool {
    let (palette, response) =
        (Palette::of(ui), ui.interact(place, ui.scope_id().with(index), Sense::click()));
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, text));
    ui.painter().rect_filled(place, 0, if response.hovered() { palette.selected } else { palette.panel });
    outline_focus(ui, &response);
    let (place, font) = (place.shrink2(vec2(12.0, 0.0)), FontId::proportional(theme::SMALL_SIZE));
    cell(ui, place, Align::Min, &format!("↕  {text}"), font, palette.accent);
    response.on_hover_cursor(CursorIcon::PointingHand).clicked()
}

fn outline_focus(ui: &Ui, response: &Response) {
    if response.has_focus() {
        ui.painter().rect_stroke(response.rect, 0, (1.0, Palette::of(ui).accent), egui::StrokeKind::Inside);
    }
}

/// One line of text. Long names in it are shortened, and what still does not fit is cut off.
pub fn fitted(ui: &Ui, text: &str, width: f32, font: FontId, colour: Color32) -> Arc<Galley> {
    let lay_out = |text: &str| {
        let mut job = LayoutJob::simple_singleline(printable(text).into(), font.clone(), colour);
        job.wrap = TextWrapping::truncate_at_width(width.max(0.0));
        ui.painter().layout_job(job)
    };
    let whole = lay_out(text);
    // Letters differ in width, so a shorter form needs some to spare.
    let columns = whole.rows.first().map_or(0, |row| row.glyphs.len()) * 19 / 20;
    if whole.elided { lay_out(&fit(text, columns)) } else { whole }
}

/// A label that takes at most the rest of the line, with the whole text as its tooltip.
pub fn name_label(ui: &mut Ui, text: &str, font: FontId, colour: Color32) -> Response {
    let galley = fitted(ui, text, ui.available_width(), font, colour);
    let is_whole = !galley.elided && galley.text() == text;
    let response = ui.add(Label::new(galley).show_tooltip_when_elided(false));
    if is_whole { response } else { response.on_hover_text(printable(text)) }
}

/// [`fitted`] text in a given place.
pub fn cell(ui: &Ui, place: Rect, align: Align, text: &str, font: FontId, colour: Color32) -> Rect {
    // Not even the ellipsis belongs in a column without width.
    let galley = fitted(ui, if place.width() < 1.0 { "" } else { text }, place.width(), font, colour);
    let left = if align == Align::Max { place.right() - galley.size().x } else { place.left() };
    let used = Rect::from_min_size(pos2(left, place.center().y - galley.size().y / 2.0), galley.size());
    ui.painter().galley(used.min, galley, colour);
    used
}
