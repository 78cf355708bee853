//! The table of functions, for a trace or a whole build, below a treemap.

mod details;
mod treemap;

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use egui::{Frame, Margin, Panel, Rect, Ui};
use itertools::Itertools;

use crate::analysis::functions::{Build, Detail, Heading, Order, Row, rows};
use crate::base::job::Job;
use crate::base::text::printable;
use crate::gui::state::Shown;
use crate::gui::state::action::Action;
use crate::gui::state::theme::{self, Palette};
use crate::gui::widgets;
use crate::gui::widgets::async_query::AsyncQuery;
use crate::gui::widgets::list::List;
use crate::gui::widgets::table::{self, Cell, Width};
use crate::ir::demangle::short_name;
use crate::project::{Runs, functions};
use treemap::Measure;

/// The narrower the table, the more of these columns it goes without. The Details panel has them all.
const SPARE_COLUMNS: [&str; 5] = ["Inlined", "Before", "Frame", "Spills", "Vectorised"];
const LEAST_NAME_WIDTH: f32 = 230.0;

struct Table {
    runs: Runs,
    build: Build,
    rows: Vec<Row>,
    /// For each row.
    names: Vec<String>,
    /// For each row, its module's place in the build.
    modules: Vec<usize>,
    headings: Vec<&'static Heading>,
    gaps: String,
}

impl Table {
    fn read(runs: Runs, run: usize, job: &Job) -> Result<Arc<Self>> {
        let build = functions::build(&runs, run, Detail::Table, job)?;
        let rows = rows(&build, true, |_| true);
        let names = rows.iter().map(|row| {
            if row.instances > 1 && row.demangled.contains('…') {
                row.demangled.clone()
            } else {
                short_name(&row.function).into_owned()
            }
        });
        let places: HashMap<&str, usize> =
            build.modules.iter().map(|module| &*module.name).unique().zip(0..).collect();
        let modules = rows.iter().map(|row| places[&*row.module]).collect();
        Ok(Arc::new(Self {
            modules,
            runs,
            headings: build.headings(),
            gaps: build.table_gaps().join(" "),
            names: names.collect(),
            build,
            rows,
        }))
    }

    fn show_steps(&self, row: usize) -> Action {
        let stage = self.build.functions[self.rows[row].members[0]].first();
        Action::ShowFunction(stage.symbol.clone()).inside(&self.runs, stage.module.trace.as_deref())
    }
}

pub struct FunctionsView {
    query: AsyncQuery<(u64, usize), Arc<Table>>,
    /// The one that the list's indices belong to.
    table: Option<Arc<Table>>,
    list: List<Order>,
    order: Order,
    measure: Measure,
}

impl Default for FunctionsView {
    fn default() -> Self {
        let (query, measure) = Default::default();
        Self { query, table: None, list: List::of("function"), order: Order::Time, measure }
    }
}

impl FunctionsView {
    pub fn of_trace(&mut self, ui: &mut Ui, shown: &Shown) -> Option<Action> {
        if shown.is_growing() {
            self.table = None;
            widgets::empty_state(ui, "Recording", "The functions appear when the run has ended.");
            return None;
        }
        let run = shown.trace.runs_beside(shown.selection.run).first().copied().unwrap_or_default();
        self.show(ui, Runs::Trace(Arc::clone(shown.trace)), (shown.revision, run))
    }

    /// `key` changes when `runs` does, and ends with the index of the chosen run.
    pub fn show(&mut self, ui: &mut Ui, runs: Runs, key: (u64, usize)) -> Option<Action> {
        let table = match self.query.get(ui.ctx(), key, move |job| Table::read(runs, key.1, job)) {
            Some(Ok(table)) if !table.rows.is_empty() => Arc::clone(table),
            answer => {
                match answer {
                    Some(Ok(table)) => {
                        widgets::empty_state(ui, "No functions", &table.build.not_covered.join(" "))
                    }
                    Some(Err(error)) => widgets::empty_state(ui, "The functions cannot be read", error),
                    None => widgets::empty_state(ui, "Reading the functions…", ""),
                }
                self.table = None;
                return None;
            }
        };
        if self.table.replace(Arc::clone(&table)).is_none_or(|old| !Arc::ptr_eq(&old, &table)) {
            let query = std::mem::replace(&mut self.list, List::of("function")).query;
            self.list.query = query;
            if matches!(self.order, Order::Hot | Order::Time) {
                self.order = table.build.first_order();
                self.measure = if self.order == Order::Hot {
                    Measure::Run
                } else if self.measure == Measure::Run {
                    Measure::Time
                } else {
                    self.measure
                };
            }
        }
        let (order, shared) = (self.order, Arc::clone(&table));
        self.list.update(ui, order, move |words| {
            let has_words = |&index: &usize| {
                words.are_in(|| format!("{} {}", shared.rows[index].demangled, shared.rows[index].module))
            };
            let mut listed: Vec<usize> = (0..shared.rows.len()).filter(has_words).collect();
            listed.sort_by_cached_key(|&index| shared.rows[index].key(order));
            listed
        });
        let entered = self.list.bar(ui, "Filter by name or file", table.rows.len(), |ui| {
            ui.separator();
            ui.selectable_value(&mut self.measure, Measure::Size, "Size");
            ui.selectable_value(&mut self.measure, Measure::Time, "Compile time");
            if table.headings[0].order == Some(Order::Hot) {
                ui.selectable_value(&mut self.measure, Measure::Run, "Run time");
            }
            ui.weak("Area by");
        });
        let (palette, height) = (Palette::of(ui), ui.available_height());
        let bar = Frame::new().fill(palette.panel).inner_margin(Margin::symmetric(8, 5));
        Panel::bottom("function gaps")
            .frame(bar)
            .resizable(false)
            .show(ui, |ui| ui.weak(printable(&table.gaps)));
        let map = Panel::top("treemap").frame(Frame::new().inner_margin(Margin {
            left: 8,
            right: 8,
            top: 0,
            bottom: 8,
        }));
        let map = map
            .resizable(true)
            .default_size((height * 0.32).round())
            .size_range(40.0..=(height * 0.8).max(40.0));
        let clicked = map
            .show(ui, |ui| treemap::show(ui, &table, self.list.listed(), self.measure, self.list.selected));
        if let Some(row) = clicked.inner {
            self.list.reveal(row);
        }
        self.headings(ui, &table);
        let opened = self.list.rows(
            ui,
            |row| table.names[row].clone(),
            |ui, row, place| paint(ui, &table, row, place),
        );
        entered.or(opened).map(|row| table.show_steps(row))
    }

    pub fn details(&self, ui: &mut Ui) -> Option<Action> {
        let table = self.table.as_ref()?;
        details::show(ui, table, self.list.selected.or(self.list.listed().first().copied())?)
    }

    /// The symbol of the selected row.
    pub fn selected(&self) -> Option<String> {
        Some(self.table.as_ref()?.rows[self.list.selected?].function.clone())
    }

    fn headings(&mut self, ui: &mut Ui, table: &Table) {
        let ([name, place], figures) = cells(table::heading_row(ui), table);
        let plain =
            |cell: Cell, title| cell.text_in(ui, title, theme::bold(theme::SMALL_SIZE), Palette::of(ui).weak);
        plain(name, "Function");
        plain(place, "In");
        for (cell, &Heading { title, order, .. }) in figures {
            match order {
                Some(order) if cell.sorting_heading(ui, title, order == self.order) => self.order = order,
                Some(_) => {}
                None => plain(cell, title),
            }
        }
    }
}

/// Those of the name and the file, and those of the figures.
fn cells(row: Rect, table: &Table) -> ([Cell; 2], Vec<(Cell, &'static Heading)>) {
    let width = |heading: &Heading| (heading.title.len() as f32 * 6.2 + 14.0).max(48.0);
    let mut headings = table.headings.clone();
    for spare in SPARE_COLUMNS {
        if headings.iter().map(|it| width(it) + 10.0).sum::<f32>() + LEAST_NAME_WIDTH > row.width() {
            headings.retain(|it| it.title != spare);
        }
    }
    let widths: [Width; 13] = std::array::from_fn(|index| match index {
        0 => Width::Share(2.6),
        1 => Width::Share(1.0),
        _ => headings.get(index - 2).map_or(Width::Absent, |it| Width::Number(width(it))),
    });
    let [name, place, figures @ ..] = table::cells(row, widths);
    ([name, place], figures.into_iter().zip(headings).collect())
}

fn paint(ui: &Ui, table: &Table, index: usize, place: Rect) {
    let (([name, module], figures), row, palette) =
        (cells(place, table), &table.rows[index], Palette::of(ui));
    name.text(ui, &table.names[index], if row.instructions_after > 0 { palette.text } else { palette.weak });
    module.text(ui, &row.place(), palette.faint);
    for (cell, heading) in figures {
        let figure = (heading.cell)(row);
        let ink = match heading.title {
            _ if figure == "–" => palette.faint,
            "Run time" => palette.heat(row.share.unwrap_or_default()),
            "Vectorised" => palette.good,
            "Missed" => palette.error,
            "Checks" => palette.warning,
            "Before" | "Inlined" | "Spills" | "Frame" => palette.weak,
            _ => palette.text,
        };
        cell.text(ui, &figure, ink);
    }
}
