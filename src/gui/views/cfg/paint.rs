//! Paints the blocks and edges in sight, with less detail the further out the camera is.

use egui::emath::GuiRounding;
use egui::text::LayoutJob;
use egui::{
    Align2, Color32, FontId, Label, Painter, Pos2, Rect, RichText, Shape, Stroke, StrokeKind, TextFormat, Ui,
    vec2,
};

use super::picture::Picture;
use crate::analysis::cfg::export::LABEL_COLUMNS;
use crate::analysis::cfg::layout::{COLUMNS, LINE_HEIGHT, PADDING, Route, TEXT_SIZE, TITLE_HEIGHT, clipped};
use crate::analysis::cfg::{Block, Edge, Line, Status};
use crate::analysis::source_lines;
use crate::base::text::{percent, printable};
use crate::gui::state::theme::{self, Palette};
use crate::gui::widgets::camera::Camera;
use crate::gui::widgets::ir_line::end_of;
use crate::ir::highlight::highlight;
use crate::ir::side::Side;

/// Further out, a box has only its name, and edges have no labels.
const CODE_ZOOM: f32 = 0.55;
/// Further out, a box is only a patch of colour.
const NAME_ZOOM: f32 = 0.12;
/// The Details panel wraps no more of a line.
const LISTED_COLUMNS: usize = 600;

pub struct Pen<'a> {
    pub painter: &'a Painter,
    pub camera: Camera,
    pub palette: &'a Palette,
    pub side: Option<Side>,
}

fn ink(palette: &Palette, status: Status) -> Color32 {
    match status {
        Status::Unchanged => palette.faint,
        Status::Changed => palette.warning,
        Status::Removed => palette.error,
        Status::Added => palette.good,
    }
}

fn paper(palette: &Palette, line: Line) -> Color32 {
    match line {
        Line::Code(Status::Added, _) => palette.added_line,
        Line::Code(Status::Removed, _) => palette.removed_line,
        _ => Color32::TRANSPARENT,
    }
}

fn line_job(palette: &Palette, line: Line, size: f32, columns: usize, gutter: usize) -> LayoutJob {
    let mut job = LayoutJob::default();
    let mut add = |text: &str, colour| {
        job.append(&printable(text), 0.0, TextFormat::simple(FontId::monospace(size), colour));
    };
    let (sign, text) = line.parts();
    let (code, location) = if gutter > 0 { source_lines::split(&text) } else { (&*text, "") };
    let location = if gutter > 0 { format!("{:>gutter$} ", end_of(location, gutter)) } else { String::new() };
    add(&location, palette.syntax.metadata);
    let text = clipped(code, columns - sign.len() - location.chars().count());
    match line {
        Line::Code(status, _) => {
            add(sign, ink(palette, status));
            // Without its indentation a result would be taken for a type.
            for (index, segment) in highlight(&format!(" {text}")).into_iter().enumerate() {
                add(&segment.text[usize::from(index == 0)..], palette.token(segment.class));
            }
        }
        Line::Gap(_) => add(&line.signed(), palette.faint),
    }
    job
}

/// A line in the Details panel, wrapped.
pub fn listed_line(ui: &mut Ui, line: Line) {
    let palette = Palette::of(ui);
    egui::Frame::new().fill(paper(palette, line)).show(ui, |ui| {
        ui.set_width(ui.available_width());
        ui.add(Label::new(line_job(palette, line, TEXT_SIZE, LISTED_COLUMNS, 0)).wrap());
    });
}

pub fn legend(ui: &mut Ui, palette: &Palette, summary: &str, has_shares: bool) {
    ui.spacing_mut().interact_size.y = 14.0;
    let summary = |ui: &mut Ui| ui.label(RichText::new(summary).small());
    let keys = |ui: &mut Ui| {
        ui.label(RichText::new("↑ back edge").small().color(palette.accent));
        for status in [Status::Removed, Status::Added, Status::Changed] {
            ui.add_space(6.0);
            ui.label(RichText::new(format!("■ {}", status.name())).small().color(ink(palette, status)));
        }
        if has_shares {
            ui.add_space(6.0);
            ui.label(RichText::new("% of the run time").small().color(palette.heat(0.3)));
        }
    };
    egui::Sides::new().shrink_left().truncate().show(ui, summary, keys);
}

impl Pen<'_> {
    pub fn graph(&self, picture: &Picture, selected: Option<usize>) {
        let edges = picture.graph.edges.iter().zip(&picture.layout.routes);
        let edges = edges.filter(|(edge, _)| edge.status.is_on(self.side));
        for (edge, route) in edges.clone() {
            self.edge(edge, route, selected.is_some_and(|block| block == edge.from || block == edge.to));
        }
        for (index, (block, &rect)) in picture.graph.blocks.iter().zip(&picture.layout.boxes).enumerate() {
            let rect = self.camera.rect(rect);
            if block.status.is_on(self.side) && self.camera.area.intersects(rect) {
                self.block(block, rect, selected == Some(index), picture);
            }
        }
        if self.camera.zoom >= CODE_ZOOM {
            edges.for_each(|(edge, route)| self.label(edge, route));
        }
    }

    /// Each distinct size takes room in the font atlas.
    fn scaled(&self, size: f32) -> f32 {
        (size * self.camera.zoom * 4.0 + 0.01).floor() / 4.0
    }

    fn edge_colour(&self, edge: &Edge) -> Color32 {
        match edge.status {
            Status::Unchanged if edge.is_back => self.palette.accent,
            status => ink(self.palette, status),
        }
    }

    fn edge(&self, edge: &Edge, route: &Route, is_lit: bool) {
        let (colour, sight) = (self.edge_colour(edge), self.camera.area.expand(10.0));
        let width = if edge.status == Status::Unchanged { 1.0 } else { 1.6 } + if is_lit { 1.2 } else { 0.0 };
        let stroke = Stroke::new(width, colour);
        let sharp = |point: Pos2| point.round_to_pixel_center(self.painter.pixels_per_point());
        let pieces =
            route.points.windows(2).map(|piece| [piece[0], piece[1]].map(|end| self.camera.point(end)));
        for piece in pieces.filter(|&[from, to]| sight.intersects(Rect::from_two_pos(from, to))) {
            // Pieces are level or upright, so this cuts off what is out of sight.
            let ends = piece.map(|end| sharp(sight.clamp(end)));
            if edge.status == Status::Removed && self.camera.zoom >= NAME_ZOOM {
                self.painter.extend(Shape::dashed_line(&ends, stroke, 5.0, 3.0));
            } else {
                self.painter.line_segment(ends, stroke);
            }
        }
        let tip = route.points.last().map(|&tip| self.camera.point(tip));
        if let Some(tip) = tip.filter(|&tip| self.camera.zoom >= NAME_ZOOM && sight.contains(tip)).map(sharp)
        {
            let size = (4.0 * self.camera.zoom).max(2.5);
            let corners = vec![tip, tip + vec2(-size, -2.0 * size), tip + vec2(size, -2.0 * size)];
            self.painter.add(Shape::convex_polygon(corners, colour, Stroke::NONE));
        }
    }

    fn label(&self, edge: &Edge, route: &Route) {
        let at = self.camera.point(route.label);
        if !self.camera.area.expand(60.0).contains(at) {
            return;
        }
        let text = printable(&clipped(&edge.label(self.side), LABEL_COLUMNS)).into_owned();
        if text.is_empty() {
            return;
        }
        let colour =
            if edge.status == Status::Unchanged { self.palette.weak } else { self.edge_colour(edge) };
        let galley = self.painter.layout_no_wrap(text, FontId::proportional(self.scaled(TEXT_SIZE)), colour);
        let place = Align2::CENTER_CENTER.anchor_size(at, galley.size());
        self.painter.rect_filled(place.expand2(vec2(2.0, 0.0)), 2, self.palette.canvas);
        self.painter.galley(place.min, galley, colour);
    }

    fn block(&self, block: &Block, rect: Rect, is_selected: bool, picture: &Picture) {
        let Self { painter, palette, camera: Camera { zoom, .. }, .. } = *self;
        let (colour, radius) = (ink(palette, block.status), 5.0 * zoom);
        let is_plain = block.status == Status::Unchanged;
        let (wash, border, title_colour) = match is_plain {
            true => (palette.raised, Stroke::new(1.0, palette.strong_border), palette.text),
            false => (palette.tint(colour), Stroke::new(1.6, colour), colour),
        };
        let share = picture.shares.get(&block.key).copied().filter(|share| *share >= 0.002);
        let wash = share.map_or(wash, |share| wash.blend(palette.heat_wash(share)));
        if zoom < NAME_ZOOM {
            let least = if is_plain && share.is_none() { 0.3 } else { 1.5 };
            painter.rect_filled(
                rect.expand(least),
                0,
                share.filter(|_| is_plain).map_or(border.color, |it| palette.heat(it)),
            );
        } else if zoom < CODE_ZOOM {
            painter.rect(rect, radius, wash, border, StrokeKind::Inside);
            let size = (rect.height() - 2.0).floor().min(12.0);
            if size >= 7.0 {
                let name = clipped(block.name(self.side), ((rect.width() / (0.62 * size)) as usize).max(2));
                let font = FontId::monospace(size);
                painter.text(rect.center(), Align2::CENTER_CENTER, printable(&name), font, title_colour);
            }
        } else {
            let (head, body) = rect.split_top_bottom_at_y(rect.top() + TITLE_HEIGHT * zoom);
            painter.rect_filled(rect, radius, palette.canvas);
            painter.rect_filled(head, egui::CornerRadius { sw: 0, se: 0, ..radius.into() }, wash);
            let (head, font) = (head.shrink2(vec2(PADDING * zoom, 0.0)), theme::bold(self.scaled(TEXT_SIZE)));
            let title = clipped(&block.title(self.side), COLUMNS - 12);
            painter.text(head.left_center(), Align2::LEFT_CENTER, printable(&title), font, title_colour);
            let facts =
                [(!is_plain).then(|| block.status.name().into()), share.map(percent)].into_iter().flatten();
            let (facts, font) =
                (facts.collect::<Vec<_>>().join("  "), FontId::proportional(self.scaled(TEXT_SIZE)));
            painter.text(head.right_center(), Align2::RIGHT_CENTER, facts, font, title_colour);
            self.lines(block, body, picture);
            painter.rect_stroke(rect, radius, border, StrokeKind::Inside);
        }
        if is_selected {
            painter.rect_stroke(rect.expand(1.0), radius, (2.0, palette.accent), StrokeKind::Outside);
        }
    }

    fn lines(&self, block: &Block, body: Rect, picture: &Picture) {
        let (zoom, painter) = (self.camera.zoom, self.painter.with_clip_rect(body));
        for (index, line) in block.excerpt(self.side).into_iter().enumerate() {
            let corner = body.min + vec2(0.0, PADDING / 2.0 + index as f32 * LINE_HEIGHT) * zoom;
            let row = Rect::from_min_size(corner, vec2(body.width(), LINE_HEIGHT * zoom));
            painter.rect_filled(row, 0, paper(self.palette, line));
            let galley = painter.layout_job(line_job(
                self.palette,
                line,
                self.scaled(TEXT_SIZE),
                picture.layout.columns,
                picture.location_columns,
            ));
            let at = row.left_center() + vec2(PADDING * zoom, -galley.size().y / 2.0);
            painter.galley(at, galley, self.palette.text);
        }
    }
}
