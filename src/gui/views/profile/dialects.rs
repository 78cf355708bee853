//! The operations of each dialect after each step of MLIR, as stacked bars.

use std::sync::Arc;

use egui::ecolor::Hsva;
use egui::{
    Align2, Color32, FontId, Frame, Label, Margin, Mesh, Rect, RichText, Role, Sense, Ui, WidgetInfo, pos2,
    vec2,
};

use crate::analysis::dialects::Census;
use crate::base::text::{number, printable};
use crate::gui::state::action::Action;
use crate::gui::state::{Shown, theme};
use crate::gui::widgets::async_query::{AsyncQuery, answered};

const AXIS_WIDTH: f32 = 52.0;
const AXIS_HEIGHT: f32 = 22.0;

#[derive(Default)]
pub struct DialectChart {
    /// Keyed by the trace's revision and the run. It comes with the largest total.
    census: AsyncQuery<(u64, usize), (Census, u32)>,
}

/// Neighbours lie far apart on the colour wheel, and those that come close again differ in depth.
fn colour(dialect: usize, ui: &Ui) -> Color32 {
    let (saturation, value) = [(0.72, 0.62), (0.9, 0.26), (0.42, 0.8)][dialect / 5 % 3];
    let value = if ui.visuals().dark_mode { value * 0.85 } else { value };
    Hsva::new((0.58 + dialect as f32 * 0.382).fract(), saturation, value, 1.0).into()
}

/// Without `most`, each bar is as high as the area.
fn bars(ui: &Ui, shown: &Shown, census: &Census, area: Rect, most: Option<u32>) {
    for (share, percent) in [(0.0, "0"), (0.5, "50%"), (1.0, "100%")] {
        let label = most.map_or(percent.into(), |most| number((most as f32 * share) as u32));
        let at = pos2(area.left() - 8.0, area.bottom() - area.height() * share);
        ui.painter().hline(area.x_range(), at.y, (1.0, shown.palette.border));
        ui.painter().text(
            at,
            Align2::RIGHT_CENTER,
            label,
            FontId::proportional(theme::SMALL_SIZE),
            shown.palette.weak,
        );
    }
    let (rows, mut mesh) = (census.counts.len(), Mesh::default());
    let bars = rows.min(area.width().max(1.0) as usize);
    let width = area.width() / bars as f32;
    let gap = if width > 6.0 { 1.0 } else { 0.0 };
    for bar in 0..bars {
        let (left, mut bottom) = (area.left() + bar as f32 * width, area.bottom());
        let counts = &census.counts[(bar + 1) * rows / bars - 1];
        let whole = most.unwrap_or_else(|| counts.iter().sum());
        for (dialect, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
            let top = bottom - area.height() * count as f32 / whole as f32;
            mesh.add_colored_rect(
                Rect::from_x_y_ranges(left + gap..=left + width - gap, top..=bottom),
                colour(dialect, ui),
            );
            bottom = top;
        }
    }
    ui.painter().add(mesh);
}

impl DialectChart {
    pub fn show(&mut self, ui: &mut Ui, shown: &Shown) -> Option<Action> {
        let (trace, run) = (Arc::clone(shown.trace), shown.selection.run);
        let answer = self.census.get(ui.ctx(), (shown.revision, run), move |job| {
            let census = Census::of(&trace.runs[run], job)?;
            let most = census.counts.iter().map(|row| row.iter().sum()).fold(1, u32::max);
            Ok((census, most))
        });
        let chart =
            |ui: &mut Ui| answered(ui, answer).and_then(|(census, most)| chart(ui, shown, census, *most));
        Frame::new().inner_margin(Margin::same(12)).show(ui, chart).inner
    }
}

fn chart(ui: &mut Ui, shown: &Shown, census: &Census, most: u32) -> Option<Action> {
    // Row 0 is the input.
    let (first, rows, id) =
        (shown.trace.first_step_of(shown.selection.run), census.counts.len(), ui.scope_id().with("chart"));
    let selected = shown
        .selection
        .step
        .and_then(|step| (step + 1).checked_sub(first))
        .map(|row| row as usize)
        .filter(|&row| row < rows);
    let pointed = ui.data(|data| data.get_temp::<Option<usize>>(id)).flatten().filter(|&row| row < rows);
    let told = pointed.or(selected).unwrap_or(rows - 1);
    let step = shown.trace.step(first + told as u32 - 1).filter(|_| told > 0);
    let title = step
        .map_or("The input".into(), |step| format!("After step {}: {}", number(step.number), step.title()));
    ui.add(Label::new(RichText::new(printable(&title)).font(theme::bold(theme::BODY_SIZE))).truncate());
    ui.horizontal_wrapped(|ui| {
        for (index, (dialect, &count)) in census.dialects.iter().zip(&census.counts[told]).enumerate() {
            let mut entry = egui::text::LayoutJob::default();
            let ink = if count > 0 { shown.palette.text } else { shown.palette.faint };
            for (text, ink) in [
                ("■ ".into(), colour(index, ui)),
                (format!("{} {}  ", printable(dialect), number(count)), ink),
            ] {
                RichText::new(text).color(ink).append_to(
                    &mut entry,
                    ui.style(),
                    Default::default(),
                    egui::Align::Center,
                );
            }
            ui.add(Label::new(entry).extend());
        }
    });
    ui.add_space(10.0);

    let (whole, response) = ui.allocate_exact_size(ui.available_size(), Sense::click_and_drag());
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, "Operations by dialect"));
    let area = Rect::from_min_max(whole.min + vec2(AXIS_WIDTH, 6.0), whole.max - vec2(0.0, AXIS_HEIGHT));
    // Lowering multiplies the operations, so the early steps show only as shares.
    let (counts, shares) = area.split_top_bottom_at_fraction(0.45);
    bars(ui, shown, census, counts.with_max_y(counts.bottom() - AXIS_HEIGHT), Some(most));
    bars(ui, shown, census, shares, None);
    let font = FontId::proportional(theme::SMALL_SIZE);
    let x_of = |row: usize| area.left() + area.width() * (row as f32 + 0.5) / rows as f32;
    let spacing = (70.0 * rows as f32 / area.width().max(1.0)).ceil().max(1.0) as usize;
    for row in (0..rows).step_by(spacing).filter(|&row| x_of(row) < area.right() - 16.0) {
        let label = if row == 0 { "input".into() } else { number(first + row as u32 - 1) };
        ui.painter().text(
            pos2(x_of(row), area.bottom() + 5.0),
            Align2::CENTER_TOP,
            label,
            font.clone(),
            shown.palette.weak,
        );
    }
    for (row, ink) in [(pointed, shown.palette.weak), (selected, shown.palette.text)] {
        row.map(|row| ui.painter().vline(x_of(row), area.y_range(), (1.5, ink)));
    }
    let under = response
        .hover_pos()
        .map(|at| (((at.x - area.left()) / area.width() * rows as f32) as usize).min(rows - 1));
    if under != pointed {
        ui.data_mut(|data| data.insert_temp(id, under));
        ui.ctx().request_repaint();
    }
    under
        .filter(|&row| row > 0 && (response.clicked() || response.dragged()))
        .map(|row| Action::SelectStep(first + row as u32 - 1))
}
