//! Two sides' code next to each other, with the display filters.

use std::collections::BTreeSet;

use egui::{ScrollArea, Ui};

use crate::analysis::compare::Display;
use crate::analysis::patch::Printer;
use crate::analysis::step_diff::{CONTEXT, EntityDiff};
use crate::base::text::count;
use crate::gui::state::action::Action;
use crate::gui::state::theme::Palette;
use crate::gui::widgets;
use crate::gui::widgets::ir_line::{self, Line, Pen, TAB_COLUMNS};
use crate::gui::widgets::rows::fold;
use crate::gui::widgets::scroll::Rows;
use crate::ir::diff::{Layout, Row};
use crate::ir::side::Side;

const ROW_HEIGHT: f32 = 18.0;

#[derive(Default)]
pub struct CodePane {
    pub display: Display,
    mangled: bool,
    open: BTreeSet<usize>,
    /// The rows, and the length of the longest line.
    laid_out: Option<(Vec<Row>, usize)>,
    /// Counts the diffs, so that each starts at its top.
    serial: u64,
}

impl CodePane {
    /// Call it before the next diff is shown.
    pub fn clear(&mut self) {
        (self.open, self.laid_out, self.serial) = (BTreeSet::new(), None, self.serial + 1);
    }

    /// Drawn from right to left.
    pub fn menus(&mut self, ui: &mut Ui, diff: Option<&EntityDiff>) -> Option<Action> {
        let printer = Printer { colour: false, demangle: !self.mangled, context: CONTEXT };
        let copied = ui.add_enabled(diff.is_some(), egui::Button::new("Copy the diff")).clicked();
        ui.menu_button("Show ▾", |ui| {
            widgets::outline_checkboxes(ui);
            ui.checkbox(&mut self.mangled, "Mangled names");
            ui.checkbox(&mut self.display.debug_info, "Debug info");
            ui.separator();
            ui.checkbox(&mut self.display.hide_metadata, "Hide other metadata");
            ui.checkbox(&mut self.display.ignore_flags, "Ignore flags such as nuw");
        });
        diff.filter(|_| copied).map(|diff| Action::Copy(printer.patch(diff)))
    }

    pub fn show(&mut self, ui: &mut Ui, change: &EntityDiff) {
        if let Some(reason) = change.why_empty() {
            return widgets::empty_state(ui, "No lines to show", reason);
        }
        let diff = &change.diff;
        let (listed, columns) = self.laid_out.get_or_insert_with(|| {
            let lines = Side::BOTH.into_iter().flat_map(|side| diff.listing(side).lines());
            let columns =
                lines.map(|line| line.len() + line.matches('\t').count() * TAB_COLUMNS).max().unwrap_or(0);
            (diff.rows(Layout::SideBySide, CONTEXT, |pair| self.open.contains(&pair)), columns)
        });
        let (palette, advance) =
            (Palette::of(ui), ui.fonts_mut(|fonts| fonts.glyph_width(&ir_line::font(), '0')));
        let digits = diff.pairs().len().to_string().len().max(3);
        let pen = Pen { palette, demangle: !self.mangled, advance, digits, location_columns: 0, part: None };
        let overflow =
            ((*columns + 2) as f32 * advance + pen.gutter(1) - ui.available_width() / 2.0).max(0.0);
        let (rows, mut opened) = (Rows { count: listed.len(), height: ROW_HEIGHT, overflow }, None);
        rows.show(ui, ScrollArea::both().id_salt(("code", self.serial)), |ui, index, place, offset| {
            match &listed[index] {
                Row::Fold(pairs) => {
                    opened = opened
                        .or(fold(ui, place, index, &count(pairs.len(), "equal line")).then_some(pairs.start));
                }
                Row::Both(pair) | Row::One(pair, _) => {
                    ui.painter().rect_filled(place, 0, palette.panel);
                    let (left, right) = place.split_left_right_at_fraction(0.5);
                    for (side, half) in Side::BOTH
                        .into_iter()
                        .zip([left, right])
                        .filter(|(side, _)| pair.line(*side).is_some())
                    {
                        let (segments, change) = (diff.segments(*pair, side), pair.changed.then_some(side));
                        pen.paint(
                            ui,
                            half,
                            offset,
                            &Line {
                                numbers: &[pair.line(side)],
                                segments: &segments,
                                change,
                                is_selected: false,
                            },
                        );
                    }
                    ui.painter().vline(right.left(), place.y_range(), (1.0, palette.border));
                }
            }
        });
        if let Some(first) = opened {
            self.open.insert(first);
            self.laid_out = None;
        }
    }
}
