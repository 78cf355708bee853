//! Draws the matrix, and takes clicks and keys on its cells.

use egui::{
    Align2, Color32, EventFilter, FontId, Key, Modifiers, Painter, Pos2, Rangef, Rect, Response, Role,
    ScrollArea, Sense, StrokeKind, Ui, WidgetInfo, pos2, vec2,
};

use super::{Spot, details, header, is_current};
use crate::analysis::graph::figure::{self, Ink, Paint};
use crate::analysis::graph::geometry::{self, point};
use crate::analysis::graph::label::Mark;
use crate::analysis::matrix::{Line, Table};
use crate::base::text;
use crate::gui::state::{Shown, theme};
use crate::gui::views::pipeline::paint_shapes;

/// The grid's keys and what they do, for the list under Help.
pub const KEYS: &[(&str, &str)] = &[
    ("← → ↑ ↓", "Move to a neighbouring cell, once the matrix has the focus"),
    ("Enter", "Open the cell's graph"),
];

const MARGIN: f32 = 10.0;
const LINE_HEIGHT: f32 = 22.0;
const ROW_HEIGHT: Rangef = Rangef { min: 28.0, max: 44.0 };
const LABEL_WIDTH: Rangef = Rangef { min: 220.0, max: 290.0 };
const BAND_WIDTH: Rangef = Rangef { min: 46.0, max: 104.0 };
/// Room for the longest name of a pipeline.
const PIPELINE_WIDTH: f32 = 112.0;
const CHIP: geometry::Rect = geometry::Rect { left: -19.0, top: -9.0, width: 38.0, height: 18.0 };

/// Returns the cell to open.
pub fn show(ui: &mut Ui, shown: &Shown, table: &Table, cursor: &mut Option<Spot>) -> Option<Spot> {
    let room = ui.available_size() - egui::Vec2::splat(2.0 * MARGIN);
    let contents = |ui: &mut Ui| {
        let corner = ui.cursor().min + egui::Vec2::splat(MARGIN);
        let grid = Grid::new(ui.painter().clone(), shown, table, Rect::from_min_size(corner, room));
        let area = ui.allocate_rect(grid.bounds.expand(MARGIN), Sense::click());
        area.widget_info(|| WidgetInfo::labeled(Role::Grid, true, "Extension-point matrix"));
        let before = *cursor;
        let entered = keys(ui, &area, table, cursor);
        if let Some(spot) = cursor.filter(|_| *cursor != before) {
            ui.scroll_to_rect(grid.cell(spot).expand(header::HEIGHT), None);
        }
        grid.paint_frame();
        let clicked = grid.cells(ui, &area, *cursor);
        header::show(ui, shown, table, grid.bounds, &grid.bands);
        if clicked.is_some() || area.clicked() {
            area.request_focus();
        }
        *cursor = clicked.or(*cursor);
        clicked.or(entered)
    };
    ScrollArea::both().auto_shrink(false).show(ui, contents).inner
}

fn keys(ui: &Ui, area: &Response, table: &Table, cursor: &mut Option<Spot>) -> Option<Spot> {
    if !area.has_focus() {
        return None;
    }
    let filter = EventFilter { horizontal_arrows: true, vertical_arrows: true, ..EventFilter::default() };
    ui.memory_mut(|memory| memory.set_focus_lock_filter(area.id, filter));
    let presses = |key| ui.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key));
    let moved =
        |at: usize, back, on, count: usize| (at + presses(on)).saturating_sub(presses(back)).min(count - 1);
    let spot = cursor.get_or_insert_default();
    spot.row = moved(spot.row, Key::ArrowUp, Key::ArrowDown, table.rows.len());
    spot.band = moved(spot.band, Key::ArrowLeft, Key::ArrowRight, table.bands.len());
    cursor.filter(|_| presses(Key::Enter) > 0)
}

struct Grid<'a> {
    painter: Painter,
    shown: &'a Shown<'a>,
    table: &'a Table,
    bounds: Rect,
    bands: Vec<Rangef>,
    /// Each with the lines of its passes.
    rows: Vec<Rangef>,
    row_height: f32,
}

/// Ranges of these lengths, end to end.
fn stack(start: f32, lengths: impl Iterator<Item = f32>) -> Vec<Rangef> {
    let next =
        |end: &mut f32, length: f32| Some(Rangef::new(std::mem::replace(end, *end + length.floor()), *end));
    lengths.scan(start.round(), next).collect()
}

impl<'a> Grid<'a> {
    fn new(painter: Painter, shown: &'a Shown<'a>, table: &'a Table, room: Rect) -> Self {
        let label_width = LABEL_WIDTH.clamp(room.width() * 0.27);
        let band_width = BAND_WIDTH.clamp((room.width() - label_width) / table.bands.len() as f32);
        let widths = table.pipelines().into_iter().flat_map(|bands| {
            std::iter::repeat_n(band_width.max(PIPELINE_WIDTH / bands.len() as f32), bands.len())
        });
        let bands = stack(room.left() + label_width, widths);

        let lines = table.rows.iter().map(|row| row.lines.len() as f32 * LINE_HEIGHT);
        let spare = room.height() - header::HEIGHT - lines.clone().sum::<f32>();
        let row_height = ROW_HEIGHT.clamp(spare / table.rows.len() as f32).floor();
        let rows = stack(room.top() + header::HEIGHT, lines.map(|lines| row_height + lines));
        let end = |ranges: &[Rangef]| ranges.last().map_or(0.0, |range| range.max);
        let bounds = Rect::from_min_max(room.min, pos2(end(&bands), end(&rows)));
        Self { painter, shown, table, bounds, bands, rows, row_height }
    }

    fn cell(&self, spot: Spot) -> Rect {
        Rect::from_x_y_ranges(self.bands[spot.band], self.rows[spot.row])
    }

    /// The middle of a row's own line, and then of each of its passes' lines.
    fn middles(&self, row: usize) -> (f32, impl Iterator<Item = (f32, &'a Line)>) {
        let middle = (self.rows[row].min + self.row_height / 2.0).round();
        let lines = self.table.rows[row].lines.iter().enumerate();
        (middle, lines.map(move |(index, line)| (middle + (index + 1) as f32 * LINE_HEIGHT, line)))
    }

    fn paint_frame(&self) {
        let Self { painter, table, bounds, .. } = self;
        let palette = self.shown.palette;
        for (_, &across) in
            table.bands.iter().zip(&self.bands).filter(|(band, _)| is_current(band, self.shown))
        {
            let column = Rect::from_x_y_ranges(across, bounds.y_range());
            painter.rect_filled(column, 0, palette.canvas.lerp_to_gamma(palette.accent, 0.08));
        }
        for bands in table.pipelines() {
            painter.vline(self.bands[bands.start].min, bounds.y_range(), (1.0, palette.border));
        }
        for (index, row) in table.rows.iter().enumerate() {
            painter.hline(bounds.x_range(), self.rows[index].min, (1.0, palette.border));
            let (middle, lines) = self.middles(index);
            let left = bounds.left() + MARGIN;
            self.label(pos2(left, middle), &row.extension_point, theme::BODY_SIZE, palette.text);
            for (middle, line) in lines {
                let (kind, at) = (line.origin.kind, pos2(left + 18.0, middle));
                let mark = figure::mark(Mark::Origin(kind), point(-9.0, 0.0), Paint(Ink::Origin(kind), 1.0));
                paint_shapes(painter, palette, at, &[mark]);
                let end = self.label(at, &line.label, 12.0, palette.origin(kind));
                self.label(pos2(end + 6.0, middle), &line.tag(), theme::SMALL_SIZE, palette.weak);
            }
        }
        painter.rect_stroke(*bounds, 6, (1.0, palette.border), StrokeKind::Outside);
    }

    /// Writes what fits before the first band, and returns where it ends.
    fn label(&self, at: Pos2, label: &str, size: f32, colour: Color32) -> f32 {
        let room = self.bands[0].min - 4.0 - at.x;
        if room < 24.0 {
            return at.x;
        }
        let mut job = egui::text::LayoutJob::simple_singleline(
            text::printable(label).into(),
            FontId::proportional(size),
            colour,
        );
        job.wrap = egui::text::TextWrapping::truncate_at_width(room);
        let galley = self.painter.layout_job(job);
        let rect = Align2::LEFT_CENTER.anchor_size(at, galley.size());
        self.painter.galley(rect.min, galley, colour);
        rect.right()
    }

    /// Returns the one that was clicked.
    fn cells(&self, ui: &Ui, area: &Response, cursor: Option<Spot>) -> Option<Spot> {
        let palette = self.shown.palette;
        let spots =
            (0..self.rows.len()).flat_map(|row| (0..self.bands.len()).map(move |band| Spot { row, band }));
        let mut clicked = None;
        for spot in spots.filter(|&spot| ui.is_rect_visible(self.cell(spot))) {
            let (rect, is_cursor) = (self.cell(spot), cursor == Some(spot));
            let response = ui.interact(rect, area.id.with(spot), Sense::CLICK);
            response.widget_info(|| {
                WidgetInfo::selected(Role::GridCell, true, is_cursor, details::name(self.table, spot))
            });
            if response.hovered() {
                self.painter.rect_filled(rect.shrink(2.0), 5, palette.raised);
            }
            if is_cursor {
                let colour = if area.has_focus() { palette.accent } else { palette.strong_border };
                self.painter.rect_stroke(rect.shrink(2.0), 5, (2.0, colour), StrokeKind::Inside);
            }
            self.paint_cell(spot);
            let response = response.on_hover_cursor(egui::CursorIcon::PointingHand).on_hover_ui(|ui| {
                ui.set_max_width(340.0);
                details::cell(ui, self.shown, self.table, spot);
            });
            clicked = clicked.or(response.clicked().then_some(spot));
        }
        clicked
    }

    fn paint_cell(&self, spot: Spot) {
        let (painter, palette) = (&self.painter, self.shown.palette);
        let cell = &self.table.rows[spot.row].cells[spot.band];
        let (middle, lines) = self.middles(spot.row);
        let centre = pos2(self.bands[spot.band].center().round(), middle);
        if self.table.bands[spot.band].problem.is_some() {
            painter.text(centre, Align2::CENTER_CENTER, "!", theme::bold(theme::BODY_SIZE), palette.error);
            return;
        }
        if cell.sites.is_empty() {
            painter.circle_filled(centre, 1.5, palette.strong_border);
            return;
        }
        let used = cell.is_used();
        let (ink, colour) = if used { (Ink::Background, palette.canvas) } else { (Ink::Site, palette.site) };
        let mark = figure::mark(Mark::Site { used }, point(-7.0, 0.0), Paint(ink, 1.0));
        paint_shapes(painter, palette, centre, &[figure::site_pill(CHIP, used), mark]);
        painter.text(
            centre + vec2(6.0, 0.0),
            Align2::CENTER_CENTER,
            cell.sites.len(),
            theme::bold(12.0),
            colour,
        );
        for (middle, line) in lines.filter(|(_, line)| line.counts[spot.band] > 0) {
            let (at, kind) = (pos2(centre.x, middle), line.origin.kind);
            paint_shapes(painter, palette, at, &[figure::pass_card(CHIP, kind, 0, false)]);
            let count = format!("+{}", line.counts[spot.band]);
            painter.text(at, Align2::CENTER_CENTER, count, FontId::proportional(12.0), palette.text);
        }
    }
}
