//! Where the graph is on the screen, and how large.

use egui::{Pos2, Rect, Vec2, vec2};

use crate::analysis::graph::geometry;

pub const MIN_ZOOM: f32 = 0.2;
pub const MAX_ZOOM: f32 = 4.0;
/// Kept free around the graph, in screen pixels.
pub const MARGIN: f32 = 6.0;

#[derive(Clone, Copy)]
pub struct Camera {
    /// The part of the screen that shows the graph.
    pub area: Rect,
    pub zoom: f32,
    /// From the area's corner to the graph's.
    pub offset: Vec2,
}

impl Default for Camera {
    fn default() -> Self {
        Self { area: Rect::ZERO, zoom: 1.0, offset: Vec2::splat(MARGIN) }
    }
}

impl Camera {
    pub fn point(&self, point: geometry::Point) -> Pos2 {
        (self.area.min + self.offset).round() + vec2(point.x, point.y) * self.zoom
    }

    pub fn rect(&self, rect: geometry::Rect) -> Rect {
        let corner = self.point(geometry::point(rect.left, rect.top));
        Rect::from_min_size(corner, vec2(rect.width, rect.height) * self.zoom)
    }

    /// What is at `fixed` on the screen stays there.
    pub fn zoom_about(&mut self, fixed: Pos2, factor: f32) {
        self.zoom_to(fixed, (self.zoom * factor).clamp(MIN_ZOOM, MAX_ZOOM));
    }

    pub fn zoom_to(&mut self, fixed: Pos2, zoom: f32) {
        let fixed = fixed - self.area.min;
        self.offset = fixed - (fixed - self.offset) * zoom / self.zoom;
        self.zoom = zoom;
    }

    /// Moves no further than it takes to show `rect` with some of what is around it.
    pub fn reveal(&mut self, rect: geometry::Rect, graph: geometry::Rect) {
        if self.area.contains_rect(self.rect(graph)) {
            return;
        }
        let rect = self.rect(rect);
        let room = self.area.shrink2(vec2(MARGIN, self.area.height() / 5.0));
        for axis in 0..2 {
            self.offset[axis] +=
                (room.max[axis] - rect.max[axis]).min(0.0).max(room.min[axis] - rect.min[axis]);
        }
    }

    /// Keeps a small graph inside the area, and the area inside a large graph.
    pub fn confine(&mut self, graph: geometry::Rect) {
        let far = self.area.size() - self.rect(graph).size() - Vec2::splat(MARGIN);
        self.offset = self.offset.clamp(far.min(Vec2::splat(MARGIN)), far.max(Vec2::splat(MARGIN)));
    }
}
