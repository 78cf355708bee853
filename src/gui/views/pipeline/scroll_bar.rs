//! The bar at the graph's right edge, which shows and moves the part that is in sight.

use egui::{Id, Rangef, Rect, Role, Sense, Ui, WidgetInfo};

use crate::analysis::graph::geometry;
use crate::gui::state::theme::Palette;
use crate::gui::widgets::camera::{Camera, MARGIN};

/// Of the strip that takes the pointer. The bar itself is thinner.
const TRACK_WIDTH: f32 = 10.0;
const MIN_LENGTH: f32 = 28.0;

/// There is no bar for a graph that fits.
pub fn show(ui: &Ui, id: Id, camera: &mut Camera, graph: geometry::Rect) {
    let (area, height) = (camera.area, camera.rect(graph).height() + 2.0 * MARGIN);
    let hidden = height - area.height();
    let length = (area.height() * area.height() / height).max(MIN_LENGTH);
    if hidden <= 1.0 || length >= area.height() {
        return;
    }
    // How far the graph moves for each pixel that the bar does.
    let ratio = hidden / (area.height() - length);
    let top = area.top() + (MARGIN - camera.offset.y) / ratio;
    let along = Rangef::new(top, top + length);

    let track = ui.interact(area.with_min_x(area.right() - TRACK_WIDTH), id, Sense::DRAG);
    track.widget_info(|| WidgetInfo::labeled(Role::ScrollBar, true, "Graph scroll bar"));
    if let Some(pointer) = track.interact_pointer_pos() {
        // The bar stays under the pointer where it was taken; a press beside it brings its middle there.
        let taken = if along.contains(pointer.y) { pointer.y - top } else { length / 2.0 };
        let is_new = ui.input(|input| input.pointer.any_pressed());
        let grip = ui.data_mut(|data| {
            let grip = data.get_temp_mut_or(id, taken);
            *grip = if is_new { taken } else { *grip };
            *grip
        });
        camera.offset.y = MARGIN - (pointer.y - grip - area.top()) * ratio;
        camera.confine(graph);
        ui.ctx().request_repaint();
    }
    let palette = Palette::of(ui);
    let (width, colour) =
        if track.hovered() || track.dragged() { (7.0, palette.weak) } else { (4.0, palette.strong_border) };
    let across = Rangef::new(area.right() - 1.0 - width, area.right() - 1.0);
    ui.painter().rect_filled(Rect::from_x_y_ranges(across, along), width / 2.0, colour);
}
