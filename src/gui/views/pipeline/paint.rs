//! Paints the graph's shapes. Text is laid out at its size on the screen, so it is crisp at any zoom.

use egui::emath::GuiRounding;
use egui::{Align2, Color32, FontId, Painter, Pos2, Rect, Stroke, StrokeKind, Vec2, vec2};

use crate::analysis::graph::figure::{Ink, Paint, Shape};
use crate::analysis::graph::geometry::Point;
use crate::gui::state::theme::Palette;
use crate::gui::widgets::camera::Camera;

/// Smaller text is drawn as a bar.
const MIN_TEXT_SIZE: f32 = 5.5;

#[derive(Clone, Copy)]
pub struct Brush<'a> {
    pub painter: &'a Painter,
    pub camera: Camera,
    pub palette: &'a Palette,
    /// 1, or less to fade into the background.
    pub strength: f32,
}

impl Brush<'_> {
    fn colour(&self, Paint(ink, amount): Paint) -> Color32 {
        let palette = self.palette;
        let is_dark = palette.canvas.intensity() < 0.5;
        let full = match ink {
            Ink::Background => palette.canvas,
            Ink::Card if is_dark => palette.hovered.lerp_to_gamma(palette.strong_border, 0.3),
            Ink::Card => palette.canvas,
            Ink::Text => palette.text,
            Ink::Frame => palette.weak.lerp_to_gamma(palette.accent, 0.25),
            Ink::Site => palette.site,
            Ink::Origin(kind) => palette.origin(kind),
        };
        palette.canvas.lerp_to_gamma(full, amount * self.strength)
    }

    pub fn shape(&self, shape: &Shape) {
        let Self { painter, camera, .. } = self;
        let thickness = camera.zoom.floor().max(1.0);
        let on_screen =
            |points: &[Point]| points.iter().map(|&point| camera.point(point)).collect::<Vec<_>>();
        match *shape {
            Shape::Rect { rect, radius, fill, edge, edge_width } => {
                let edge = Stroke::new(edge_width * thickness, self.colour(edge));
                painter.rect(
                    camera.rect(rect),
                    radius * camera.zoom,
                    self.colour(fill),
                    edge,
                    StrokeKind::Inside,
                );
            }
            Shape::Line { ref points, paint } => {
                let sharp = |point: egui::Pos2| point.round_to_pixel_center(painter.pixels_per_point());
                let mut points: Vec<_> = on_screen(points).into_iter().map(sharp).collect();
                points.dedup();
                painter.line(points, Stroke::new(thickness, self.colour(paint)));
            }
            Shape::Polygon { ref points, fill, edge } => {
                let edge = edge.map_or(Stroke::NONE, |edge| Stroke::new(thickness, self.colour(edge)));
                // The first corner of an arrow's head is its tip, which must meet its line.
                let mut points = on_screen(points);
                let shift = points[0].round_to_pixel_center(painter.pixels_per_point()) - points[0];
                points.iter_mut().for_each(|point| *point += shift);
                painter.add(egui::Shape::convex_polygon(points, self.colour(fill), edge));
            }
            Shape::Text { at, text, size, width, paint } => {
                // Each distinct size takes room in the font atlas.
                let size = (size * camera.zoom * 4.0 + 0.01).floor() / 4.0;
                let (at, colour) = (camera.point(at), self.colour(paint));
                if size >= MIN_TEXT_SIZE {
                    painter.text(at, Align2::LEFT_CENTER, text, FontId::proportional(size), colour);
                } else {
                    let bar = Align2::LEFT_CENTER.anchor_size(at, vec2(width * camera.zoom, 1.0));
                    painter.rect_filled(bar, 0, colour.gamma_multiply(0.5));
                }
            }
        }
    }

    /// Gives a box that has been painted another colour inside its edge.
    pub fn refill(&self, shape: &Shape, colour: Color32) {
        if let Shape::Rect { rect, radius, .. } = *shape {
            let colour = self.palette.canvas.lerp_to_gamma(colour, self.strength);
            let inside = self.camera.rect(rect).shrink(self.camera.zoom.floor().max(1.0));
            self.painter.rect_filled(inside, (radius - 1.0) * self.camera.zoom, colour);
        }
    }

    /// A glowing outline around a node.
    pub fn ring(&self, rect: Rect, radius: f32, colour: Color32) {
        let radius = radius * self.camera.zoom;
        self.painter.rect_stroke(rect, radius, (4.0, colour.gamma_multiply(0.28)), StrokeKind::Outside);
        self.painter.rect_stroke(rect.shrink(1.0), radius - 1.0, (2.0, colour), StrokeKind::Outside);
    }
}

/// Paints shapes of the graph elsewhere, at their own size, with their origin at `at`.
pub fn paint_shapes(painter: &Painter, palette: &Palette, at: Pos2, shapes: &[Shape]) {
    let camera = Camera { area: Rect::from_pos(at), zoom: 1.0, offset: Vec2::ZERO };
    let brush = Brush { painter, camera, palette, strength: 1.0 };
    shapes.iter().for_each(|shape| brush.shape(shape));
}
