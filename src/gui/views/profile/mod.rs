//! The Profile tab: what each pass cost and did, and LLVM's remarks.

mod dialects;
mod passes;
mod remarks;
mod step_log;

use egui::{Frame, Margin, Panel, Ui};

use crate::analysis::dialects::AS_PRINTED;
use crate::gui::state::Shown;
use crate::gui::state::action::Action;
use crate::gui::widgets;
use crate::model::trace::Run;
use passes::PassTable;
use remarks::RemarkTable;
pub use step_log::StepLogView;

#[derive(Clone, Copy, Default, PartialEq)]
enum Page {
    #[default]
    Passes,
    Remarks,
    Dialects,
}

#[derive(Default)]
pub struct ProfileView {
    page: Page,
    has_all_runs: bool,
    passes: PassTable,
    remarks: RemarkTable,
    dialects: dialects::DialectChart,
}

impl ProfileView {
    /// Fills the tab, which has no margin.
    pub fn show(&mut self, ui: &mut Ui, shown: &Shown) -> Option<Action> {
        if shown.trace.step_count() == 0 {
            widgets::empty_state(
                ui,
                "Nothing to profile",
                "Add IR or source code, and run a pipeline on it.",
            );
            return None;
        }
        if self.page == Page::Dialects && !shown.run().is_some_and(Run::is_mlir) {
            self.page = Page::Passes;
        }
        let bar = Frame::new().fill(shown.palette.panel).inner_margin(Margin::symmetric(8, 5));
        Panel::top("profile tools").frame(bar).resizable(false).show(ui, |ui| self.tools(ui, shown));
        let run = shown.selection.run;
        let runs = if self.has_all_runs { 0..shown.trace.runs.len() } else { run..run + 1 };
        match self.page {
            Page::Passes => self.passes.show(ui, shown, runs),
            Page::Remarks => self.remarks.show(ui, shown, runs),
            Page::Dialects => self.dialects.show(ui, shown),
        }
    }

    pub fn show_remarks_of(&mut self, step: u32, shown: &Shown) {
        self.page = Page::Remarks;
        self.remarks.narrow_to_step(step, shown);
    }

    fn tools(&mut self, ui: &mut Ui, shown: &Shown) {
        ui.horizontal(|ui| {
            ui.selectable_value(&mut self.page, Page::Passes, "Passes");
            ui.selectable_value(&mut self.page, Page::Remarks, "Remarks");
            if shown.run().is_some_and(Run::is_mlir) {
                ui.selectable_value(&mut self.page, Page::Dialects, "Dialects");
            }
            ui.separator();
            if shown.trace.runs.len() > 1 && self.page != Page::Dialects {
                ui.checkbox(&mut self.has_all_runs, "All runs");
                ui.separator();
            }
            match self.page {
                Page::Passes => self.passes.tools(ui, shown),
                Page::Remarks => self.remarks.tools(ui),
                Page::Dialects => drop(
                    ui.weak("Operations after each step. Click to select one.").on_hover_text(AS_PRINTED),
                ),
            }
        });
        if self.page == Page::Remarks {
            ui.horizontal(|ui| self.remarks.fields(ui, shown));
        }
    }
}
