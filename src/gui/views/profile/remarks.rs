//! The list of all remarks, and its filter.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use egui::{Align, Layout, Rect, ScrollArea, Sense, Ui};

use super::step_log::kind_colour;
use crate::analysis::navigate::{Search, find_functions, find_passes};
use crate::analysis::remarks::{Query, logs, why_none};
use crate::base::text::{count, number, printable};
use crate::gui::state::action::Action;
use crate::gui::state::jobs::Computed;
use crate::gui::state::{Shown, Tab, theme};
use crate::gui::widgets;
use crate::gui::widgets::rows::list_row;
use crate::gui::widgets::scroll::Rows;
use crate::gui::widgets::table::{self, Cell, ROW_HEIGHT, Width};
use crate::ir::demangle::short_name;
use crate::model::trace::Trace;
use crate::model::trace::log::{Remark, RemarkKind};

const HEADINGS: [&str; 5] = ["Step", "Kind", "Pass", "Function", "Message"];

/// A trace's generation and revision.
type Version = (u64, u64);

/// Each with the number of its step.
type Remarks = Arc<Vec<(u32, Remark)>>;

#[derive(Clone, Default, PartialEq)]
struct Typed {
    kind: Option<RemarkKind>,
    pass: String,
    function: String,
    text: String,
    /// A trace's generation, and a step of it.
    step: Option<(u64, u32)>,
}

struct Found {
    all: Remarks,
    /// Indices into `all`.
    rows: Vec<usize>,
    /// How many the chosen runs have.
    unfiltered: usize,
}

#[derive(Default)]
pub struct RemarkTable {
    typed: Typed,
    all: Computed<Version, Result<Remarks>>,
    found: Computed<(Version, Range<usize>, Typed), Found>,
}

impl RemarkTable {
    pub fn narrow_to_step(&mut self, step: u32, shown: &Shown) {
        self.typed = Typed { step: Some((shown.generation, step)), ..Typed::default() };
    }

    pub fn tools(&mut self, ui: &mut Ui) {
        ui.selectable_value(&mut self.typed.kind, None, "All");
        for (kind, title) in RemarkKind::ALL.into_iter().zip(["Passed", "Missed", "Analysis"]) {
            ui.selectable_value(&mut self.typed.kind, Some(kind), title);
        }
        let Some((_, Found { rows, unfiltered, .. })) = self.found.latest() else { return };
        let some =
            if rows.len() < *unfiltered { format!("{} of ", number(rows.len())) } else { String::new() };
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            ui.weak(format!("{some}{}", count(*unfiltered, "remark")));
        });
    }

    pub fn fields(&mut self, ui: &mut Ui, shown: &Shown) {
        let Typed { pass, function, text, step, .. } = &mut self.typed;
        step.take_if(|(generation, _)| *generation != shown.generation);
        step.take_if(|(_, step)| {
            ui.button(format!("Step {} ×", number(*step)))
                .on_hover_text("List every step's remarks")
                .clicked()
        });
        let width = (ui.available_width() * 0.24).min(200.0);
        widgets::text_field(ui, pass, "Remarks of a pass", "Pass", width);
        widgets::text_field(ui, function, "Remarks on a function", "Function", width);
        let hint = "Words in the message, name or location";
        widgets::text_field(ui, text, "Remarks with some text", hint, ui.available_width());
    }

    pub fn show(&mut self, ui: &mut Ui, shown: &Shown, runs: Range<usize>) -> Option<Action> {
        for (title, cell) in HEADINGS.iter().zip(cells(table::heading_row(ui))) {
            cell.text_in(ui, title, theme::bold(theme::SMALL_SIZE), shown.palette.weak);
        }
        let trace = shown.trace.clone();
        let read = self.all.get(ui.ctx(), (shown.generation, shown.revision), move || read(&trace));
        let (version, all) = match read.filter(|(version, _)| version.0 == shown.generation) {
            Some((version, Ok(all))) => (*version, all.clone()),
            Some((_, Err(error))) => return say(ui, &format!("{error:#}")),
            None => return say(ui, "Reading the remarks…"),
        };
        let (trace, typed) = (shown.trace.clone(), self.typed.clone());
        let key = (version, runs.clone(), typed.clone());
        let found = self.found.get(ui.ctx(), key, move || typed.find(&trace, runs, all));
        let (_, found) = found.filter(|(key, _)| key.0.0 == shown.generation)?;
        if found.rows.is_empty() {
            return say(ui, why_none(shown.trace));
        }
        let mut action = None;
        let rows = Rows { count: found.rows.len(), height: ROW_HEIGHT, overflow: 0.0 };
        rows.show(ui, ScrollArea::vertical().id_salt("remarks"), |ui, index, place, _| {
            let (step, remark) = &found.all[found.rows[index]];
            action = row(ui, shown, place, index, *step, remark).or(action.take());
        });
        action
    }
}

fn say(ui: &mut Ui, text: &str) -> Option<Action> {
    ui.centered_and_justified(|ui| ui.weak(text));
    None
}

fn read(trace: &Trace) -> Result<Remarks> {
    let mut all = Vec::new();
    for entry in logs(trace) {
        let (step, log) = entry?;
        all.extend(log.remarks.into_iter().map(|remark| (step.number, remark)));
    }
    Ok(Arc::new(all))
}

impl Typed {
    fn find(&self, trace: &Trace, runs: Range<usize>, all: Remarks) -> Found {
        let named = |text: &str, find: fn(&Trace, &str, Search) -> BTreeSet<String>| {
            Some(text.trim()).filter(|name| !name.is_empty()).map(|name| find(trace, name, Search::AsTyped))
        };
        let mut passes = named(&self.pass, find_passes);
        passes.iter_mut().for_each(|names| names.extend([self.pass.trim().to_owned()]));
        let (functions, words) = (named(&self.function, find_functions), Query::words_of(&self.text));
        let query = Query { kind: self.kind, functions, passes, words };
        let (mut rows, mut unfiltered) = (Vec::new(), 0);
        for (index, (number, remark)) in all.iter().enumerate() {
            let Some(step) = trace.step(*number).filter(|step| runs.contains(&step.run_index)) else {
                continue;
            };
            unfiltered += 1;
            if self.step.is_none_or(|(_, only)| only == *number) && query.keeps(step, remark) {
                rows.push(index);
            }
        }
        Found { all, rows, unfiltered }
    }
}

fn cells(row: Rect) -> [Cell; 5] {
    use Width::{Fixed, Number, Share};
    table::cells(row, [Number(48.0), Fixed(50.0), Share(1.1), Share(1.0), Share(4.5)])
}

fn row(ui: &Ui, shown: &Shown, place: Rect, index: usize, step: u32, remark: &Remark) -> Option<Action> {
    let (palette, is_selected) = (shown.palette, shown.selection.step == Some(step));
    let response = list_row(ui, place, index, Sense::click(), is_selected, || {
        format!("Step {step}: {}", remark.message)
    });
    let [at, kind, pass, function, message] = cells(place);
    at.text(ui, &number(step), palette.faint);
    kind.text(ui, remark.kind.name(), kind_colour(remark.kind, palette));
    let name = shown.trace.step(step).map_or("", |step| &step.pass().name);
    pass.text(ui, name, palette.text);
    function.text(ui, &short_name(&remark.function), palette.weak);
    let file_name = remark.location.rsplit('/').next().filter(|name| !name.is_empty());
    let text = file_name.map(|name| format!("{name}: ")).unwrap_or_default() + &remark.message;
    message.text(ui, &text.replace('\n', " "), palette.text);
    let response = response.on_hover_ui(|ui| {
        ui.label(printable(text.trim_end()));
        ui.weak("Double-click to see the step's IR.");
    });
    match response.double_clicked() {
        true => Some(Action::OpenTab(Tab::Steps)),
        false => response.clicked().then_some(Action::SelectStep(step)),
    }
}
