//! The Extension points tab: each point against the named pipelines and their levels.

mod details;
mod grid;
mod header;
mod loader;

use egui::{Align, ComboBox, Frame, Label, Layout, Margin, Panel, RichText, ScrollArea, Ui};

use crate::analysis::matrix::{Band, Table};
use crate::gui::state::action::Action;
use crate::gui::state::{Shown, edits};
use crate::gui::widgets;
use crate::model::recipe::Level;
use crate::model::trace::Run;
pub use grid::KEYS;
use loader::{MatrixLoader, Status};

/// A cell, as indices into a table's rows and bands.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
struct Spot {
    row: usize,
    band: usize,
}

#[derive(Default)]
pub struct MatrixView {
    pub loader: MatrixLoader,
    cursor: Option<Spot>,
}

impl MatrixView {
    /// Fills the tab, which has no margin.
    pub fn show(&mut self, ui: &mut Ui, shown: &Shown) -> Option<Action> {
        if self.loader.tables.is_empty() {
            return self.without_table(ui);
        }
        let bar = Frame::new().fill(shown.palette.canvas).inner_margin(Margin::symmetric(10, 4));
        let chosen = Panel::top("matrix tools")
            .frame(bar)
            .resizable(false)
            .show(ui, |ui| self.toolbar(ui, shown))
            .inner;
        Panel::bottom("matrix key").frame(bar).resizable(false).show(ui, |ui| {
            let key = "A pill counts a point's sites, and is filled if passes are added there. \
                       Levels that agree share a column. Click a cell to open its graph.";
            ui.add(Label::new(RichText::new(key).small().weak()).wrap());
        });
        let table = table_for(&self.loader.tables, shown)?;
        self.cursor.take_if(|spot| spot.row >= table.rows.len() || spot.band >= table.bands.len());
        let opened = grid::show(ui, shown, table, &mut self.cursor);
        let open = |spot: Spot| open(shown, table, spot, level_to_open(&table.bands[spot.band], shown));
        opened.map(open).or(chosen)
    }

    /// Describes the cell at the cursor, inside the scroll area of the Details panel.
    pub fn details(&mut self, ui: &mut Ui, shown: &Shown) -> Option<Action> {
        let table = table_for(&self.loader.tables, shown);
        let cursor = table.zip(self.cursor);
        let Some((table, spot)) =
            cursor.filter(|(table, spot)| spot.row < table.rows.len() && spot.band < table.bands.len())
        else {
            details::introduction(ui, shown, table);
            return None;
        };
        details::cell(ui, shown, table, spot);
        details::levels(ui, &table.bands[spot.band]).map(|level| open(shown, table, spot, level))
    }

    fn toolbar(&mut self, ui: &mut Ui, shown: &Shown) -> Option<Action> {
        let mut action = None;
        ui.horizontal(|ui| {
            let tables = &self.loader.tables;
            let target = table_for(tables, shown).map_or("", |table| &table.target);
            ui.weak("For");
            if tables.len() == 1 {
                ui.add(Label::new(target).truncate());
            } else {
                let chooser =
                    ComboBox::from_id_salt("matrix target").selected_text(target).show_ui(ui, |ui| {
                        for table in tables {
                            if ui.selectable_label(table.target == target, &table.target).clicked() {
                                action = run_for(shown, table).map(Action::SelectRun);
                            }
                        }
                    });
                widgets::name(ui, &chooser.response, "Target of the matrix");
            }
            if matches!(self.loader.status, Status::Busy) {
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    self.stop_button(ui);
                    widgets::busy_dots(ui, 14.0);
                    ui.weak("Updating");
                });
            }
        });
        action
    }

    fn stop_button(&mut self, ui: &mut Ui) {
        if self.loader.is_working() && ui.button("Stop").clicked() {
            self.loader.fail("You stopped it.".into());
        }
    }

    fn without_table(&mut self, ui: &mut Ui) -> Option<Action> {
        let pressed = |ui: &mut Ui, label| {
            ui.vertical_centered(|ui| widgets::primary_button(ui, label).clicked()).inner
        };
        match &self.loader.status {
            Status::Busy | Status::Done => {
                widgets::empty_state(
                    ui,
                    "Assembling every pipeline",
                    "LLVM builds each one at each level, and runs none.",
                );
                ui.vertical_centered(|ui| {
                    widgets::busy_dots(ui, 22.0);
                    self.stop_button(ui);
                });
                None
            }
            Status::Unasked => {
                let advice = "A trace holds only the pipeline that ran. To see the others, passlens runs the \
                              trace's recipe again, with its plugins and options.";
                widgets::empty_state(ui, "The matrix needs a run of LLVM", advice);
                pressed(ui, "Run the recipe").then_some(Action::Run)
            }
            Status::NoLlvm => {
                let advice =
                    "Extension points differ between versions, so passlens asks the LLVM that is installed.";
                widgets::empty_state(ui, "The matrix needs an LLVM", advice);
                pressed(ui, "Look for LLVM").then_some(Action::FindToolchains)
            }
            Status::Impossible(reason) => {
                widgets::empty_state(ui, "No other pipelines to show", reason);
                None
            }
            Status::Failed(reason) => {
                let retry = ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                    widgets::empty_state(ui, "The pipelines were not assembled", reason);
                    pressed(ui, "Try again")
                });
                if retry.inner {
                    self.loader.restart();
                    ui.ctx().request_repaint();
                }
                None
            }
        }
    }
}

/// That of the selected run's target.
fn table_for<'a>(tables: &'a [Table], shown: &Shown) -> Option<&'a Table> {
    let target = shown.run().map(|run| &run.target);
    tables.iter().find(|table| Some(&table.target) == target).or(tables.first())
}

fn run_for(shown: &Shown, table: &Table) -> Option<usize> {
    let runs = &shown.trace.runs;
    let is_for_table = |&run: &usize| runs.get(run).is_some_and(|run| run.target == table.target);
    [shown.selection.run].into_iter().chain(0..runs.len()).find(is_for_table)
}

/// Whether the recipe's pipeline is among the band's.
fn is_current(band: &Band, shown: &Shown) -> bool {
    if !shown.recipe.lto.is_empty() {
        let is_run = |level: &Level| {
            let text = format!("{}<{}>", band.name, level.name());
            shown.trace.runs.iter().any(|run| run.pipeline_text == text)
        };
        return band.levels.iter().any(is_run);
    }
    edits::pipeline_name(shown.recipe) == Some(band.name)
        && band.levels.contains(&shown.recipe.effective_level())
}

fn level_to_open(band: &Band, shown: &Shown) -> Level {
    let wishes = [shown.recipe.effective_level(), Level::default()];
    wishes.into_iter().find(|level| band.levels.contains(level)).unwrap_or(band.levels[0])
}

fn open(shown: &Shown, table: &Table, spot: Spot, level: Level) -> Action {
    let mut recipe = shown.recipe.clone();
    let name = table.bands[spot.band].name;
    let text = format!("{name}<{}>", level.name());
    let is_phase = |run: &Run| run.lto.is_some() && run.target == table.target && run.pipeline_text == text;
    let mut run = run_for(shown, table).unwrap_or_default();
    if let Some(phase) = shown.trace.runs.iter().position(is_phase) {
        run = phase;
    } else if !recipe.lto.is_empty() {
        // Only without LTO can any named pipeline be run.
        recipe.lto.clear();
        edits::set_named(&mut recipe, name, level);
        let target = recipe.targets.iter().position(|target| target.to_string() == table.target);
        run = target.unwrap_or_default() * recipe.inputs.len();
    } else if (edits::pipeline_name(&recipe), recipe.effective_level()) != (Some(name), level) {
        edits::set_named(&mut recipe, name, level);
    }
    Action::OpenSite {
        recipe: Box::new(recipe),
        run,
        extension_point: table.rows[spot.row].extension_point.clone(),
    }
}
