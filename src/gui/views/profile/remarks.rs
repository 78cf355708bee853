//! The list of all remarks, and its filter.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use egui::{Align, Layout, Rect, ScrollArea, Sense, Ui};
use itertools::Itertools;

use super::step_log::kind_colour;
use crate::analysis::navigate::{Search, find_functions, find_passes};
use crate::analysis::remarks::{Page, Query, logs_on, pages, why_none};
use crate::base::cores;
use crate::base::text::{count, number, printable};
use crate::gui::state::action::Action;
use crate::gui::state::jobs::Computed;
use crate::gui::state::{Shown, theme};
use crate::gui::widgets;
use crate::gui::widgets::rows::list_row;
use crate::gui::widgets::scroll::Rows;
use crate::gui::widgets::table::{self, Cell, ROW_HEIGHT, Width};
use crate::ir::demangle::{short_name, with_brief_names};
use crate::model::finding::Place;
use crate::model::trace::Trace;
use crate::model::trace::log::{Remark, RemarkKind};

const HEADINGS: [&str; 5] = ["Step", "Kind", "Pass", "Function", "Message"];

/// A trace's generation and revision.
type Version = (u64, u64);

/// The rows in sight are read from the trace, in stretches of so many.
const STRETCH: usize = 256;

#[derive(Clone, Default, PartialEq)]
struct Typed {
    kind: Option<RemarkKind>,
    pass: String,
    function: String,
    text: String,
    /// A trace's generation, and a step of it.
    step: Option<(u64, u32)>,
}

/// What the rows are for: a trace, some of its runs, and a filter.
type Question = (Version, Range<usize>, Typed);

struct Found {
    /// Each page that has rows, and the index of its first.
    pages: Vec<(Page, usize)>,
    rows: usize,
    /// How many the chosen runs have.
    unfiltered: usize,
}

#[derive(Default)]
pub struct RemarkTable {
    typed: Typed,
    found: Computed<Question, Result<Arc<Found>>>,
    first_in_sight: usize,
    /// From a row on, each with the number of its step.
    in_sight: Computed<(Question, usize), Vec<(u32, Remark)>>,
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
        let Some((_, Ok(found))) = self.found.latest() else { return };
        let Found { rows, unfiltered, .. } = &**found;
        let some = if rows < unfiltered { format!("{} of ", number(*rows)) } else { String::new() };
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
        let question = ((shown.generation, shown.revision), runs.clone(), self.typed.clone());
        let (trace, typed) = (shown.trace.clone(), self.typed.clone());
        let found = self.found.get(ui.ctx(), question, move || typed.find(&trace, runs).map(Arc::new));
        let (question, found) = match found.filter(|(question, _)| question.0.0 == shown.generation) {
            Some((question, Ok(found))) => (question.clone(), Arc::clone(found)),
            Some((_, Err(error))) => return say(ui, &format!("{error:#}")),
            None => return say(ui, "Reading the remarks…"),
        };
        if found.rows == 0 {
            return say(ui, why_none(shown.trace));
        }
        let rows = Rows { count: found.rows, height: ROW_HEIGHT, overflow: 0.0 };
        let (trace, typed) = (shown.trace.clone(), question.2.clone());
        let first = (self.first_in_sight / STRETCH).saturating_sub(1) * STRETCH;
        // The pages were read once already, so this fails only if the file has changed since.
        let read = move || typed.read(&trace, &found, first).unwrap_or_default();
        let loaded = self.in_sight.get(ui.ctx(), (question.clone(), first), read);
        let loaded = loaded.filter(|((asked, _), _)| {
            asked.0.0 == question.0.0 && (&asked.1, &asked.2) == (&question.1, &question.2)
        });
        let mut action = None;
        let sight = rows.show(ui, ScrollArea::vertical().id_salt("remarks"), |ui, index, place, _| {
            if let Some((step, remark)) =
                loaded.and_then(|((_, first), some)| some.get(index.checked_sub(*first)?))
            {
                action = row(ui, shown, place, index, *step, remark).or(action.take());
            }
        });
        self.first_in_sight = (sight.top() / ROW_HEIGHT) as usize;
        action
    }
}

fn say(ui: &mut Ui, text: &str) -> Option<Action> {
    ui.centered_and_justified(|ui| ui.weak(text));
    None
}

impl Typed {
    fn query(&self, trace: &Trace) -> Query {
        let named = |text: &str, find: fn(&Trace, &str, Search) -> BTreeSet<String>| {
            Some(text.trim()).filter(|name| !name.is_empty()).map(|name| find(trace, name, Search::AsTyped))
        };
        let mut passes = named(&self.pass, find_passes);
        passes.iter_mut().for_each(|names| names.extend([self.pass.trim().to_owned()]));
        let (functions, words) = (named(&self.function, find_functions), Query::words_of(&self.text));
        Query { kind: self.kind, functions, passes, words }
    }

    /// The page's remarks that are wanted, and how many it has in all.
    fn rows_on(&self, trace: &Trace, query: &Query, page: Page) -> Result<(Vec<(u32, Remark)>, usize)> {
        let (mut rows, mut all) = (Vec::new(), 0);
        for (step, log) in logs_on(trace, page)? {
            all += log.remarks.len();
            if self.step.is_none_or(|(_, only)| only == step.number) {
                let kept = log.remarks.into_iter().filter(|remark| query.keeps(step, remark));
                rows.extend(kept.map(|remark| (step.number, remark)));
            }
        }
        Ok((rows, all))
    }

    fn find(&self, trace: &Trace, runs: Range<usize>) -> Result<Found> {
        let (query, all_pages) = (self.query(trace), pages(trace, runs).collect::<Vec<_>>());
        let count =
            |_, &page: &Page| self.rows_on(trace, &query, page).map(|(rows, all)| (page, rows.len(), all));
        let mut found = Found { pages: Vec::new(), rows: 0, unfiltered: 0 };
        for counted in cores::map(&all_pages, Result::is_err, count) {
            let (page, rows, all) = counted?;
            found.pages.extend((rows > 0).then_some((page, found.rows)));
            (found.rows, found.unfiltered) = (found.rows + rows, found.unfiltered + all);
        }
        Ok(found)
    }

    /// Three stretches of rows.
    fn read(&self, trace: &Trace, found: &Found, first: usize) -> Result<Vec<(u32, Remark)>> {
        let query = self.query(trace);
        let pages = &found.pages[found.pages.partition_point(|&(_, row)| row <= first) - 1..];
        let rows = pages.iter().map(|&(page, _)| self.rows_on(trace, &query, page).map(|(rows, _)| rows));
        rows.flatten_ok().skip(first - pages[0].1).take(3 * STRETCH).collect()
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
    let text =
        file_name.map(|name| format!("{name}: ")).unwrap_or_default() + &with_brief_names(&remark.message);
    message.text(ui, &text.replace('\n', " "), palette.text);
    let response = response.on_hover_ui(|ui| {
        ui.label(printable(text.trim_end()));
        ui.weak("Double-click to see the step's IR.");
    });
    match response.double_clicked() {
        true => Some(Action::GoTo(Place::Step(step))),
        false => response.clicked().then_some(Action::SelectStep(step)),
    }
}
