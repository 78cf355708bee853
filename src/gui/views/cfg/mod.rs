//! The CFG tab: the control-flow graph of the selected step's function.

mod canvas;
mod paint;
mod picture;

use std::sync::Arc;

use egui::{Align, ComboBox, Frame, Layout, Margin, Panel, ScrollArea, Ui};

use crate::analysis::cfg::Line;
use crate::base::text::{count, printable};
use crate::gui::state::action::Action;
use crate::gui::state::jobs::Computed;
use crate::gui::state::{Shown, theme};
use crate::gui::widgets;
use crate::ir::demangle::short_name;
use crate::ir::shorten::fit;
use crate::ir::side::Side;
use crate::model::trace::{Outcome, StepRef};
use canvas::Canvas;
pub use canvas::KEYS;
use picture::{Picture, Request};

/// The Details panel lists no more of a block.
const MAX_LISTED_LINES: usize = 400;
const CHOOSER_COLUMNS: usize = 44;

#[derive(Default)]
pub struct CfgView {
    pictures: Computed<Request, Arc<Picture>>,
    canvas: Canvas,
    /// One side alone, or both with the changes marked.
    side: Option<Side>,
    has_debug_records: bool,
    /// The function that the user chose, which is shown for every step that has it.
    pub chosen: Option<String>,
}

impl CfgView {
    /// Fills the tab, which has no margin.
    pub fn show(&mut self, ui: &mut Ui, shown: &Shown) -> Option<Action> {
        let Some(step) = shown.step() else {
            widgets::empty_state(ui, "No steps", "Add IR or source code, and run a pipeline on it.");
            let steps = || shown.run().into_iter().flat_map(|_| shown.trace.steps_of(shown.selection.run));
            let first = steps().find(|step| step.outcome == Outcome::Changed).or_else(|| steps().next());
            return first.filter(|_| !shown.awaits_step()).map(|step| Action::SelectStep(step.number));
        };
        if step.run.is_mlir() {
            widgets::empty_state(
                ui,
                "No graph to show",
                "The graph needs LLVM IR, and this step is a pass of MLIR.",
            );
            return None;
        }
        let picture = self.load(ui, shown, step)?;
        let bar = Frame::new().fill(shown.palette.canvas).inner_margin(Margin::symmetric(10, 4));
        let top = Panel::top("cfg tools").frame(bar).resizable(false);
        top.show(ui, |ui| ui.horizontal(|ui| self.toolbar(ui, &picture)));
        if let Some(problem) = &picture.problem {
            widgets::empty_state(ui, "No graph to show", &printable(problem));
            return None;
        }
        let bottom = Panel::bottom("cfg legend").frame(bar).resizable(false);
        bottom.show(ui, |ui| paint::legend(ui, shown.palette, &picture.summary, !picture.shares.is_empty()));
        self.canvas.show(ui, shown.palette, &picture, self.side);
        None
    }

    /// The whole of the selected block. Returns false if there is none.
    pub fn details(&self, ui: &mut Ui) -> bool {
        let has_graph = self.pictures.latest().is_some_and(|(_, picture)| picture.problem.is_none());
        let Some(block) = self.canvas.selected().filter(|block| has_graph && block.status.is_on(self.side))
        else {
            return false;
        };
        widgets::title(ui, &printable(&block.title(self.side)));
        let length = block.lines(self.side).count();
        ui.weak(format!("{}, {}", count(length, "line"), block.status.name()));
        let lines =
            block.lines(self.side).take(MAX_LISTED_LINES).map(|(status, text)| Line::Code(status, text));
        let rest = length.checked_sub(MAX_LISTED_LINES).filter(|&rest| rest > 0).map(Line::Gap);
        ui.spacing_mut().item_spacing.y = 2.0;
        lines.chain(rest).for_each(|line| paint::listed_line(ui, line));
        true
    }

    /// The newest picture, which is of an earlier step until this one's is there.
    fn load(&mut self, ui: &Ui, shown: &Shown, step: StepRef) -> Option<Arc<Picture>> {
        let request = Request {
            step: (shown.generation, step.run_index, step.index),
            outcome: step.outcome,
            chosen: self.chosen.clone(),
            has_debug_records: self.has_debug_records,
            width: ui.available_width(),
        };
        let (trace, number, asked) = (shown.trace.clone(), step.number, request.clone());
        let previous = self.canvas.picture();
        let make = move || Arc::new(Picture::new(&trace, number, &asked, previous.as_deref()));
        self.pictures.get(ui.ctx(), request, make).map(|(_, picture)| picture.clone())
    }

    fn toolbar(&mut self, ui: &mut Ui, picture: &Picture) {
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            self.canvas.controls(ui, self.side);
            ui.separator();
            for (side, label) in
                [(Some(Side::After), "After"), (None, "Both"), (Some(Side::Before), "Before")]
            {
                ui.selectable_value(&mut self.side, side, label);
            }
            ui.toggle_value(&mut self.has_debug_records, "Debug records")
                .on_hover_text("Show the lines that only serve a debugger");
            widgets::sized(ui, ui.available_width(), |ui| self.function_chooser(ui, picture));
        });
    }

    fn function_chooser(&mut self, ui: &mut Ui, picture: &Picture) {
        let title = |name: &str| format!("@{}", printable(&fit(&short_name(name), CHOOSER_COLUMNS)));
        if picture.functions.len() < 2 {
            let name =
                picture.functions.first().map(|name| format!("@{}", short_name(name))).unwrap_or_default();
            widgets::rows::name_label(ui, &name, theme::bold(theme::BODY_SIZE), ui.visuals().text_color());
            return;
        }
        let width = ui.available_width().clamp(40.0, 360.0);
        let chooser = ComboBox::from_id_salt("cfg function").selected_text(title(&picture.function));
        let list = |ui: &mut Ui| {
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
            let (height, area) = (ui.spacing().interact_size.y, ScrollArea::vertical().max_height(360.0));
            area.show_rows(ui, height, picture.functions.len(), |ui, rows| {
                for (index, name) in rows.clone().zip(&picture.functions[rows]) {
                    let mark = if index < picture.changed { " (changed)" } else { "" };
                    if ui.selectable_label(*name == picture.function, title(name) + mark).clicked() {
                        self.chosen = Some(name.clone());
                    }
                }
            });
        };
        let response = widgets::sized(ui, width, |ui| chooser.truncate().width(width).show_ui(ui, list));
        widgets::name(ui, &response.response, "Shown function");
    }
}
