//! The pane under the list: a step's diff, or its IR if it has none.

use std::sync::Arc;

use egui::{Frame, Label, Margin, Panel, RichText, Sides, Ui};

use super::code::{self, Pen};
use super::document::{Document, Request};
use super::reader::Reader;
use crate::gui::action::Action;
use crate::gui::jobs::Computed;
use crate::gui::state::Shown;
use crate::gui::theme;
use crate::ir::diff::{Layout, Mode};
use crate::text::printable;
use crate::trace::StepRef;
use crate::trace::store::Side;

/// A narrower pane is unified, until the user chooses.
const SIDE_BY_SIDE_WIDTH: f32 = 900.0;
/// A spinner that showed sooner would flicker while stepping.
const PATIENCE_SECONDS: f64 = 0.25;

#[derive(Default)]
pub struct DiffPane {
    options: Options,
    document: Computed<Request, Arc<Document>>,
    /// How many pages after the first were asked for, and of which step.
    more_pages: (u32, usize),
    waiting_since: Option<f64>,
    reader: Reader,
}

#[derive(Default)]
struct Options {
    layout: Option<Layout>,
    exact: bool,
    mangled: bool,
    whole: bool,
}

impl DiffPane {
    pub fn show(
        &mut self,
        ui: &mut Ui,
        shown: &Shown,
        step: StepRef,
        functions: &[String],
    ) -> Option<Action> {
        let is_slow = self.load(ui, shown, step, functions);
        let fitting =
            if ui.available_width() < SIDE_BY_SIDE_WIDTH { Layout::Unified } else { Layout::SideBySide };
        let layout = self.options.layout.unwrap_or(fitting);

        let bar = Frame::new().fill(shown.palette.panel).inner_margin(Margin::symmetric(8, 4));
        let title = |ui: &mut Ui| {
            ui.label(RichText::new(printable(&step.title())).font(theme::bold(theme::BODY_SIZE)));
        };
        let controls = |ui: &mut Ui| {
            let copied = self.options.show(ui, layout);
            is_slow.then(|| ui.spinner());
            copied
        };
        let sides = Sides::new().shrink_left().truncate();
        let (_, copied) =
            Panel::top("diff bar").frame(bar).show(ui, |ui| sides.show(ui, title, controls)).inner;

        ui.painter().rect_filled(ui.available_rect_before_wrap(), 0, shown.palette.canvas);
        ui.spacing_mut().item_spacing.y = 0.0;
        ui.multiply_opacity(if is_slow { 0.35 } else { 1.0 });
        if let Some(note) = &self.reader.document.note {
            let note = Label::new(RichText::new(printable(note)).color(shown.palette.weak)).wrap();
            Frame::new().inner_margin(Margin::symmetric(12, 6)).show(ui, |ui| ui.add(note));
        }
        self.reader.lay_out(layout, self.options.whole);
        let advance = ui.fonts_mut(|fonts| fonts.glyph_width(&code::font(), '0'));
        let (demangle, digits) = (!self.options.mangled, self.reader.sheet.digits);
        if self.reader.show(ui, Pen { palette: shown.palette, demangle, advance, digits }) {
            self.more_pages = (step.number, self.reader.request.as_ref().map_or(1, |request| request.pages));
        }
        copied
            .map(|side| self.reader.document.text(side))
            .or_else(|| self.reader.copied(ui))
            .map(Action::Copy)
    }

    /// Asks for the step's document. Returns whether it has been long in coming.
    fn load(&mut self, ui: &Ui, shown: &Shown, step: StepRef, functions: &[String]) -> bool {
        let wanted = Request {
            step: (shown.generation, step.run_index, step.index),
            outcome: step.outcome,
            mode: if self.options.exact { Mode::Exact } else { Mode::Quiet },
            functions: functions.to_vec(),
            pages: 1 + if self.more_pages.0 == step.number { self.more_pages.1 } else { 0 },
        };
        let (trace, number, request) = (Arc::clone(shown.trace), step.number, wanted.clone());
        let read = move || {
            Arc::new(trace.step(number).map(|step| Document::read(step, &request)).unwrap_or_default())
        };
        if let Some((request, document)) = self.document.get(ui.ctx(), wanted.clone(), read) {
            self.reader.open(request, document);
        }
        if self.reader.request.as_ref() == Some(&wanted) {
            self.waiting_since = None;
            return false;
        }
        ui.ctx().request_repaint_after_secs(PATIENCE_SECONDS as f32);
        let now = ui.input(|input| input.time);
        now - *self.waiting_since.get_or_insert(now) >= PATIENCE_SECONDS
    }
}

impl Options {
    /// Drawn from right to left. Returns a side to copy.
    fn show(&mut self, ui: &mut Ui, layout: Layout) -> Option<Side> {
        let mut copied = None;
        ui.menu_button("Copy ▾", |ui| {
            for (side, label) in [(Side::Before, "IR before the step"), (Side::After, "IR after the step")] {
                if ui.button(label).clicked() {
                    copied = Some(side);
                }
            }
        });
        ui.menu_button("Show ▾", |ui| {
            ui.checkbox(&mut self.whole, "Whole functions");
            ui.checkbox(&mut self.exact, "Renumbered values as changes");
            ui.checkbox(&mut self.mangled, "Mangled names");
        });
        for (choice, label) in [(Layout::Unified, "Unified"), (Layout::SideBySide, "Side by side")] {
            if ui.selectable_label(layout == choice, label).clicked() {
                self.layout = Some(choice);
            }
        }
        copied
    }
}
