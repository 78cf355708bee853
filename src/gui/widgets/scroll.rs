//! A scroll area of equal rows, of which only those in sight are drawn.

use egui::{Rect, ScrollArea, Ui, Vec2, vec2};

pub struct Rows {
    pub count: usize,
    pub height: f32,
    /// How far the rows can scroll sideways. They stay in place, and shift what they hold.
    pub overflow: f32,
}

impl Rows {
    /// Fills the rest of `ui`. `draw` gets a row's index, its place and the sideways offset.
    /// Returns the part of the content that is in sight.
    pub fn show(
        &self,
        ui: &mut Ui,
        area: ScrollArea,
        mut draw: impl FnMut(&mut Ui, usize, Rect, f32),
    ) -> Rect {
        let frame = ui.available_rect_before_wrap();
        // A bar that shows only under the pointer would hide that lines go on.
        ui.spacing_mut().scroll.dormant_handle_opacity = 0.5;
        ui.spacing_mut().scroll.floating_width = 4.0;
        let area = area.auto_shrink(false).min_scrolled_height(0.0);
        let output = area.show_viewport(ui, |ui, sight| {
            ui.set_min_size(vec2(frame.width() + self.overflow, self.count as f32 * self.height));
            ui.shrink_clip_rect(frame);
            let first = (sight.top() / self.height) as usize;
            let last = (sight.bottom() / self.height) as usize;
            for row in first..self.count.min(last + 1) {
                // Far down a long list, an f32 no longer resolves a pixel.
                let top = (row as f64 * f64::from(self.height) - f64::from(sight.top())).round() as f32;
                let place = Rect::from_min_size(frame.min + top * Vec2::Y, vec2(frame.width(), self.height));
                draw(ui, row, place, sight.left());
            }
            sight
        });
        output.inner
    }
}
