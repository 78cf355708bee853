//! The graph on the screen: panning, zooming, clicking, and keeping the user's place across steps.

use std::sync::Arc;

use egui::{Button, Key, Modifiers, Pos2, Rect, Response, Role, Sense, Ui, Vec2, WidgetInfo};

use super::paint::Pen;
use super::picture::Picture;
use crate::analysis::cfg::{Block, Status};
use crate::base::text::printable;
use crate::gui::state::jobs::discard;
use crate::gui::state::theme::Palette;
use crate::gui::widgets;
use crate::gui::widgets::camera::{Camera, MARGIN, MAX_ZOOM};
use crate::ir::side::Side;

const ZOOM_STEP: f32 = 1.25;
/// Unless asked, the graph scrolls rather than shrink further.
const LEGIBLE_ZOOM: f32 = 0.8;
/// So much of the graph always stays in sight, in pixels.
const FOOTHOLD: f32 = 80.0;
/// Smaller boxes are found by the pointer alone, not by a screen reader.
const WIDGET_ZOOM: f32 = 0.2;

/// The tab's keys and what they do, for the list under Help.
pub const KEYS: &[(&str, &str)] =
    &[("N", "Go to the next changed block"), ("+ − 0", "Zoom in, zoom out, fit")];

#[derive(Default)]
pub struct Canvas {
    picture: Option<Arc<Picture>>,
    camera: Camera,
    /// A block's key.
    selected: Option<String>,
}

impl Canvas {
    pub fn picture(&self) -> Option<Arc<Picture>> {
        self.picture.clone()
    }

    pub fn selected(&self) -> Option<&Block> {
        Some(&self.picture.as_ref()?.graph.blocks[self.selected_index()?])
    }

    fn selected_index(&self) -> Option<usize> {
        self.picture.as_ref()?.layout.find(self.selected.as_ref()?)
    }

    /// For a right-to-left bar.
    pub fn controls(&mut self, ui: &mut Ui, side: Option<Side>) {
        let has_keys = ui.is_enabled() && !ui.ctx().text_edit_focused();
        let pressed =
            |ui: &Ui, key| has_keys && ui.input_mut(|input| input.consume_key(Modifiers::NONE, key));
        if ui.button("Fit").on_hover_text("Show the whole graph").clicked() || pressed(ui, Key::Num0) {
            self.fit(0.0);
        }
        if widgets::icon_button(ui, "+", "Zoom in").clicked()
            || pressed(ui, Key::Plus)
            || pressed(ui, Key::Equals)
        {
            self.zoom(self.camera.area.center(), ZOOM_STEP);
        }
        ui.weak(format!("{:.0}%", self.camera.zoom * 100.0));
        if widgets::icon_button(ui, "−", "Zoom out").clicked() || pressed(ui, Key::Minus) {
            self.zoom(self.camera.area.center(), 1.0 / ZOOM_STEP);
        }
        let next = self.next_change(side);
        let button = ui.add_enabled(next.is_some(), Button::new("Changed block"));
        if (button.on_hover_text("Go to the next changed block (N)").clicked() || pressed(ui, Key::N))
            && let Some((picture, block)) = self.picture().zip(next)
        {
            self.selected = Some(picture.graph.blocks[block].key.clone());
            self.camera.zoom = self.camera.zoom.max(LEGIBLE_ZOOM);
            self.centre_on(self.camera.rect(picture.layout.boxes[block]));
        }
    }

    pub fn show(&mut self, ui: &mut Ui, palette: &Palette, picture: &Arc<Picture>, side: Option<Side>) {
        let area = ui.allocate_response(ui.available_size_before_wrap(), Sense::click_and_drag());
        area.widget_info(|| WidgetInfo::labeled(Role::Tree, true, "Control-flow graph"));
        self.camera.area = area.rect;
        if self.picture.as_ref().is_none_or(|shown| !Arc::ptr_eq(shown, picture)) {
            let old = self.picture();
            self.take_in(picture);
            discard(old);
            // The toolbar and the Details panel were drawn for the picture before.
            ui.ctx().request_repaint();
        }
        self.steer(ui, &area, picture);
        self.interact(ui, &area, picture, side);
        let painter = ui.painter_at(area.rect);
        Pen { painter: &painter, camera: self.camera, palette, side }.graph(picture, self.selected_index());
    }

    /// The block nearest to the middle stays where it is. Another function starts at its first change.
    fn take_in(&mut self, picture: &Arc<Picture>) {
        let old = self.picture.replace(picture.clone()).filter(|old| old.function == picture.function);
        let shared = old.iter().flat_map(|old| old.graph.blocks.iter().zip(&old.layout.boxes));
        let moves = shared.filter_map(|(block, &from)| {
            let to = picture.layout.boxes[picture.layout.find(&block.key)?];
            Some((self.camera.rect(from), self.camera.rect(to)))
        });
        let distance = |rect: &Rect| rect.distance_sq_to_pos(self.camera.area.center());
        if let Some((from, to)) = moves.min_by(|a, b| distance(&a.0).total_cmp(&distance(&b.0))) {
            self.camera.offset += from.min - to.min;
            return;
        }
        self.selected = None;
        self.fit(LEGIBLE_ZOOM);
        if let Some(&first) = picture.layout.boxes.get(self.next_change(None).unwrap_or(0)) {
            self.camera.reveal(first, picture.layout.bounds);
        }
    }

    /// The first changed block after the selected one, going round.
    fn next_change(&self, side: Option<Side>) -> Option<usize> {
        let blocks = &self.picture.as_ref()?.graph.blocks;
        let start = self.selected_index().map_or(0, |index| index + 1);
        let is_change = |status: Status| status != Status::Unchanged && status.is_on(side);
        (start..blocks.len()).chain(0..start).find(|&block| is_change(blocks[block].status))
    }

    fn whole_zoom(&self) -> f32 {
        let bounds = self.picture.as_ref().map(|picture| picture.layout.bounds).unwrap_or_default();
        let room = (self.camera.area.size() - Vec2::splat(2.0 * MARGIN)).max(Vec2::splat(1.0));
        (room / Vec2::new(bounds.width, bounds.height)).min_elem().min(1.0)
    }

    /// Centres what fits, and shows the start of what does not.
    fn fit(&mut self, least: f32) {
        let Some(bounds) = self.picture.as_ref().map(|picture| picture.layout.bounds) else { return };
        self.camera.zoom = self.whole_zoom().max(least);
        let spare = self.camera.area.size() - self.camera.rect(bounds).size();
        self.camera.offset = Vec2::new((spare.x / 2.0).max(MARGIN), MARGIN);
    }

    fn centre_on(&mut self, rect: Rect) {
        self.camera.offset += self.camera.area.center() - rect.center();
    }

    fn zoom(&mut self, about: Pos2, factor: f32) {
        let least = (self.whole_zoom() * 0.6).min(self.camera.zoom);
        self.camera.zoom_to(about, (self.camera.zoom * factor).clamp(least, MAX_ZOOM));
    }

    fn steer(&mut self, ui: &Ui, area: &Response, picture: &Picture) {
        self.camera.offset += area.drag_delta();
        if area.contains_pointer() {
            let (factor, scroll) = ui.input(|input| (input.zoom_delta(), input.translation_delta()));
            self.camera.offset += scroll;
            if factor != 1.0 {
                self.zoom(ui.input(|input| input.pointer.hover_pos()).unwrap_or(area.rect.center()), factor);
            }
        }
        // Looser than the pipeline's bounds, which would undo the anchoring.
        let size = self.camera.rect(picture.layout.bounds).size();
        let foothold = size.min(Vec2::splat(FOOTHOLD));
        self.camera.offset = self.camera.offset.max(foothold - size).min(area.rect.size() - foothold);
    }

    fn interact(&mut self, ui: &Ui, area: &Response, picture: &Picture, side: Option<Side>) {
        if area.clicked() {
            self.selected = None;
        }
        for (block, &rect) in picture.graph.blocks.iter().zip(&picture.layout.boxes) {
            let rect = self.camera.rect(rect);
            let is_pointed_at = || area.contains_pointer() && ui.rect_contains_pointer(rect);
            let is_widget =
                area.rect.intersects(rect) && (self.camera.zoom >= WIDGET_ZOOM || is_pointed_at());
            if !is_widget || !block.status.is_on(side) {
                continue;
            }
            let mut response = ui.interact(rect.intersect(area.rect), area.id.with(&block.key), Sense::CLICK);
            let label = || format!("Block {}, {}", printable(block.name(side)), block.status.name());
            let is_selected = self.selected.as_ref() == Some(&block.key);
            response.widget_info(|| WidgetInfo::selected(Role::TreeItem, true, is_selected, label()));
            if self.camera.zoom < LEGIBLE_ZOOM {
                response = response.on_hover_text(label());
            }
            if response.clicked() {
                self.selected = Some(block.key.clone());
                ui.ctx().request_repaint();
            }
        }
    }
}
