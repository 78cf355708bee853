//! The list of steps.

use egui::{Align, Color32, FontId, Rect, ScrollArea, Sense, Ui, vec2};

use crate::base::text::number;
use crate::gui::state::Shown;
use crate::gui::state::action::Action;
use crate::gui::state::theme;
use crate::gui::widgets::rows::{cell, list_row};
use crate::gui::widgets::scroll::Rows;
use crate::model::trace::{Outcome, StepRef};

const ROW_HEIGHT: f32 = 20.0;
const HEADINGS: [&str; 7] = ["Step", "Outcome", "Pass", "Origin", "Ran on", "Time", "Instr."];
const GAP: f32 = 10.0;

#[derive(Default)]
pub struct StepList {
    /// The selected step and its row, when they were last brought into sight.
    revealed: Option<(u32, usize)>,
    sight: Option<Rect>,
}

impl StepList {
    pub fn show(&mut self, ui: &mut Ui, shown: &Shown, steps: &[u32]) -> Option<Action> {
        ui.spacing_mut().item_spacing.y = 0.0;
        let (heading, _) = ui.allocate_exact_size(vec2(ui.available_width(), ROW_HEIGHT), Sense::hover());
        for (text, (place, align)) in HEADINGS.iter().zip(columns(heading, shown)) {
            cell(ui, place, align, text, theme::bold(theme::SMALL_SIZE), shown.palette.weak);
        }
        ui.painter().hline(heading.x_range(), heading.bottom() - 0.5, (1.0, shown.palette.border));
        if steps.is_empty() {
            ui.centered_and_justified(|ui| ui.weak("No step matches the filter."));
            return None;
        }

        let mut area = ScrollArea::vertical().id_salt("steps");
        if let Some(offset) = self.reveal(shown.selection.step, steps, ui.available_height()) {
            area = area.vertical_scroll_offset(offset);
        }
        let mut clicked = None;
        let rows = Rows { count: steps.len(), height: ROW_HEIGHT, overflow: 0.0 };
        self.sight = Some(rows.show(ui, area, |ui, index, place, _| {
            if shown.trace.step(steps[index]).is_some_and(|step| row(ui, shown, step, place)) {
                clicked = Some(Action::SelectStep(steps[index]));
            }
        }));
        clicked
    }

    /// The offset that shows a newly selected step. A list that only grows is left where it is.
    fn reveal(&mut self, selected: Option<u32>, steps: &[u32], height: f32) -> Option<f32> {
        let selected = selected?;
        let row = steps.partition_point(|&step| step < selected);
        if self.revealed.replace((selected, row)) == Some((selected, row)) {
            return None;
        }
        let (top, offset) = (row as f32 * ROW_HEIGHT, self.sight.map_or(0.0, |sight| sight.top()));
        let nearest = offset.max(top + 2.0 * ROW_HEIGHT - height).min(top - ROW_HEIGHT);
        let is_jump = (nearest - offset).abs() > 2.0 * ROW_HEIGHT;
        let centred = top - (height / 2.0 / ROW_HEIGHT).floor() * ROW_HEIGHT;
        let end = steps.len() as f32 * ROW_HEIGHT - height;
        Some(if is_jump { centred } else { nearest }.min(end).max(0.0))
    }
}

/// Returns whether it was clicked.
fn row(ui: &Ui, shown: &Shown, step: StepRef, place: Rect) -> bool {
    let palette = shown.palette;
    let is_selected = shown.selection.step == Some(step.number);
    let label = || format!("Step {}: {}, {}", step.number, step.title(), outcome(step, shown).0);
    let response = list_row(ui, place, step.number as usize, Sense::CLICK, is_selected, label);
    if step.index == 0 && step.run_index > 0 {
        ui.painter().hline(place.x_range(), place.top(), (1.0, palette.strong_border));
    }
    for (index, ((text, colour), (place, align))) in
        cells(step, shown).iter().zip(columns(place, shown)).enumerate()
    {
        let is_bold = HEADINGS[index] == "Pass" && step.outcome == Outcome::Changed;
        let font = if is_bold { theme::bold(12.0) } else { FontId::proportional(12.0) };
        let used = cell(ui, place, align, text, font, *colour);
        let rest = place.with_min_x(used.right() + GAP);
        if HEADINGS[index] == "Ran on" && step.run.lto.is_some() && rest.width() > 50.0 {
            cell(
                ui,
                rest,
                Align::Max,
                &step.run.stage(),
                FontId::proportional(theme::SMALL_SIZE),
                palette.faint,
            );
        }
    }
    response.clicked()
}

fn outcome(step: StepRef, shown: &Shown) -> (&'static str, Color32) {
    match shown.is_wrong(step.number) {
        true => ("wrong", shown.palette.error),
        false => (step.outcome.name(), shown.palette.outcome(step.outcome)),
    }
}

fn cells(step: StepRef, shown: &Shown) -> [(String, Color32); 7] {
    let palette = shown.palette;
    let (outcome, outcome_ink) = outcome(step, shown);
    let ink = if step.outcome == Outcome::Unchanged { palette.weak } else { palette.text };
    let origin = step.origin();
    let origin_ink = if !origin.kind.is_added() { palette.faint } else { palette.origin(origin.kind) };
    [
        (number(step.number), palette.faint),
        (format!("{outcome}{}", if step.output().is_some() { " ✎" } else { "" }), outcome_ink),
        (step.pass().name.clone(), if !origin.kind.is_added() { ink } else { origin_ink }),
        (origin.name.clone(), origin_ink),
        (step.unit_name(), ink),
        (step.run.time_text(step.nanoseconds), palette.faint),
        (step.delta_text(), ink),
    ]
}

/// A log has no origins and no times, and needs their room for its long names.
fn columns(row: Rect, shown: &Shown) -> [(Rect, Align); 7] {
    let time = if shown.is_log() { 0.0 } else { 50.0 };
    let spare = (row.width() - 168.0 - time - 8.5 * GAP).max(0.0);
    let (pass, origin) = match shown.is_log() {
        true => (spare * 0.55, 0.0),
        false => ((spare * 0.4).min(220.0), (spare * 0.17).min(110.0)),
    };
    let mut left = row.left();
    [
        (48.0, Align::Max),
        (76.0, Align::Min),
        (pass, Align::Min),
        (origin, Align::Min),
        (spare - pass - origin, Align::Min),
        (time, Align::Max),
        (44.0, Align::Max),
    ]
    .map(|(width, align)| {
        left += GAP + width;
        (Rect::from_x_y_ranges(left - width..=left, row.y_range()), align)
    })
}
