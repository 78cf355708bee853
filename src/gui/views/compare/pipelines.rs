//! Both pipelines side by side, with their equal stretches folded.

use std::collections::BTreeSet;

use egui::{Align, FontId, Rect, Role, ScrollArea, Sense, Ui, WidgetInfo, vec2};

use super::Compared;
use crate::analysis::compare::pipelines::{Line, Mark, Row, own_parameters};
use crate::gui::state::Shown;
use crate::gui::state::action::Action;
use crate::gui::state::theme::{self, Palette};
use crate::gui::widgets::rows::{cell, fold};
use crate::gui::widgets::scroll::Rows;
use crate::model::pipeline::NodeKind;

const ROW_HEIGHT: f32 = 20.0;
const CONTEXT_ROWS: usize = 2;
const INDENT: f32 = 10.0;

/// `open` holds the first rows of the folds that the user has opened.
pub fn show(ui: &mut Ui, shown: &Shown, compared: &Compared, open: &mut BTreeSet<usize>) -> Option<Action> {
    let (alignment, palette) = (&compared.comparison.pipelines, shown.palette);
    let lines = alignment.lines(CONTEXT_ROWS, |first| open.contains(&first));
    let (rows, mut action) = (Rows { count: lines.len(), height: ROW_HEIGHT, overflow: 0.0 }, None);
    rows.show(ui, ScrollArea::vertical().id_salt("pipelines"), |ui, index, place, _| match &lines[index] {
        Line::Fold(folded) => {
            let text = alignment.fold_text(folded.clone());
            open.extend(fold(ui, place, index, &text).then_some(folded.start));
        }
        Line::Row(row) => {
            let response = ui.interact(place, ui.scope_id().with(index), Sense::CLICK);
            let row = &alignment.rows[*row];
            let (left, right) = place.split_left_right_at_fraction(0.5);
            let [old, new] =
                [(0, left), (1, right)].map(|(side, place)| half(ui, place, compared, row, side, palette));
            let label = format!("{} {}", row.mark.name(), new.or(old).unwrap_or_default());
            response.widget_info(|| WidgetInfo::labeled(Role::ListItem, true, &label));
            ui.painter().vline(right.left(), place.y_range(), (1.0, palette.border));
            if row.nodes[1].is_some() && row.nodes[1] == shown.selection.node {
                ui.painter().rect_stroke(right, 0, (1.0, palette.accent), egui::StrokeKind::Inside);
            }
            if response.clicked() {
                action = Some(Action::SelectNode(row.nodes[1]));
            }
        }
    });
    action
}

/// Returns the node's name, if this side has one.
fn half<'a>(
    ui: &Ui,
    place: Rect,
    compared: &'a Compared,
    row: &Row,
    side: usize,
    palette: &Palette,
) -> Option<&'a str> {
    let pipeline = |side: usize| &compared.traces[side].runs[compared.comparison.runs[side]].pipeline;
    let (fill, ink) = match row.mark {
        _ if row.nodes[side].is_none() => (palette.panel, palette.text),
        Mark::Same => (palette.canvas, palette.text),
        Mark::Removed => (palette.removed_line, palette.error),
        Mark::Added => (palette.added_line, palette.good),
        Mark::Skipped(skipping) if skipping != side => (palette.canvas, palette.text),
        Mark::Changed | Mark::Skipped(_) => (palette.tint(palette.warning), palette.warning),
    };
    ui.painter().rect_filled(place, 0, fill);
    let (id, mut free) = (row.nodes[side]?, place.shrink2(vec2(10.0, 0.0)));
    cell(ui, free, Align::Min, row.mark.sign(), FontId::monospace(theme::CODE_SIZE), ink);
    free.min.x += 14.0 + INDENT * pipeline(side).ancestors(id).count() as f32;
    let mut write = |text: &str, font, colour| {
        if free.width() > INDENT {
            free.min.x = cell(ui, free, Align::Min, text, font, colour).right() + 8.0;
        }
    };
    let (node, small) = (pipeline(side).node(id), FontId::proportional(theme::SMALL_SIZE));
    match node.kind {
        NodeKind::Pass => write(&node.name, FontId::proportional(12.0), palette.text),
        NodeKind::Manager => write(&node.name, theme::bold(12.0), palette.weak),
        NodeKind::Site => write(&format!("◇ {}", node.name), FontId::proportional(12.0), palette.site),
    }
    if node.origin.kind.is_added() {
        write(
            &format!("{} {}", node.origin.kind.name(), node.origin.name),
            small.clone(),
            palette.origin(node.origin.kind),
        );
    }
    match row.nodes[1 - side] {
        _ if row.mark == Mark::Skipped(side) => write("skipped", small, ink),
        Some(other) => write(&own_parameters(node, pipeline(1 - side).node(other)), small, ink),
        None => write(&node.parameters, small, palette.weak),
    }
    Some(&node.name)
}
