//! The list of a project's traces, and the details of the selected one.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use egui::{Label, Rect, RichText, Ui};
use itertools::Itertools;

use super::overview::Narrowing;
use crate::base::place::file_name;
use crate::base::text::{duration, number, printable};
use crate::gui::state::action::{Action, Purpose};
use crate::gui::state::theme::Palette;
use crate::gui::views::plugins::colour_of;
use crate::gui::widgets::list::{List, Words, path_cell};
use crate::gui::widgets::table::{self, Width};
use crate::gui::widgets::{self, command, finding};
use crate::project::{Kind, Project, Summary};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Column {
    #[default]
    Output,
    Kind,
    Steps,
    Time,
    Plugins,
    Findings,
}

const COLUMNS: [(Column, &str, Width); 6] = [
    (Column::Output, "Output", Width::Share(2.0)),
    (Column::Kind, "Kind", Width::Fixed(80.0)),
    (Column::Steps, "Steps", Width::Number(56.0)),
    (Column::Time, "Pass time", Width::Number(76.0)),
    (Column::Plugins, "Plugins", Width::Share(1.0)),
    (Column::Findings, "Findings", Width::Share(1.1)),
];

#[derive(Default)]
pub struct TraceList {
    pub list: List<(Option<Narrowing>, Column)>,
    pub narrowing: Option<Narrowing>,
    order: Column,
}

impl TraceList {
    pub fn show(&mut self, ui: &mut Ui, project: &Arc<Project>, is_opening: bool) -> Option<Action> {
        let (narrowing, order, shared) = (self.narrowing, self.order, project.clone());
        self.list.update(ui, (narrowing, order), move |words| find(&shared, narrowing, order, &words));
        let hint = "Filter by output, kind, plugin or finding";
        let entered = self.list.bar(ui, hint, project.traces.len(), |ui| {
            if narrowing.is_some() && ui.button("Show all").clicked() {
                self.narrowing = None;
            }
            if is_opening {
                widgets::busy_dots(ui, 14.0);
            }
        });
        self.headings(ui);
        let name = |index: usize| project.traces[index].output.clone();
        let clicked = self.list.rows(ui, name, |ui, index, place| row(ui, project, index, place));
        entered.or(clicked).map(|index| open(project, index))
    }

    fn headings(&mut self, ui: &mut Ui) {
        let cells = table::cells(table::heading_row(ui), COLUMNS.map(|column| column.2));
        for ((column, title, _), cell) in COLUMNS.into_iter().zip(cells) {
            if cell.sorting_heading(ui, title, self.order == column) {
                self.order = column;
            }
        }
    }

    pub fn details(&self, ui: &mut Ui, project: &Project) -> Option<Action> {
        let action = self.list.selected.and_then(|index| trace_details(ui, project, index));
        match (self.narrowing, self.list.selected) {
            (Some(Narrowing::Finding(index)), _) => {
                widgets::section(ui, "Finding");
                finding::finding(ui, &project.findings[index].finding);
            }
            (_, None) => {
                widgets::section(ui, "Command");
                ui.weak("Select a command to see it here. Enter or a double click opens its trace.");
            }
            _ => {}
        }
        action
    }
}

fn open(project: &Project, index: usize) -> Action {
    Action::UseFiles(Purpose::Open, vec![project.folder.join(&project.traces[index].file)])
}

/// `tally ran 3×`.
fn plugins_text(trace: &Summary) -> String {
    let parts = trace.plugins.iter().map(|part| format!("{} {}", part.plugin.name, part.fate.label));
    parts.collect::<Vec<_>>().join(", ")
}

fn findings_text(project: &Project, index: usize) -> String {
    let codes = project.findings_of(index).map(|finding| finding.code.to_string());
    codes.unique().join(", ")
}

fn find(project: &Project, narrowing: Option<Narrowing>, order: Column, words: &Words) -> Vec<usize> {
    let traces = &project.traces;
    let mut rows = narrowing.map_or_else(|| (0..traces.len()).collect(), |by| by.traces(project).to_vec());
    rows.retain(|&index| {
        let trace = &traces[index];
        let (kind, findings) = (trace.kind.name(), || findings_text(project, index));
        words.are_in(|| format!("{} {kind} {} {}", trace.output, plugins_text(trace), findings()))
    });
    match order {
        Column::Output => {}
        Column::Kind => rows.sort_by_key(|&index| Reverse(traces[index].kind)),
        Column::Steps => rows.sort_by_key(|&index| Reverse(traces[index].steps)),
        Column::Time => rows.sort_by_key(|&index| Reverse(traces[index].nanoseconds)),
        Column::Plugins => rows.sort_by_cached_key(|&index| {
            Reverse(
                traces[index].plugins.iter().map(|part| part.compile_runs + part.link_runs).sum::<usize>(),
            )
        }),
        Column::Findings => rows.sort_by_cached_key(|&index| {
            Reverse(project.findings_of(index).map(|finding| finding.severity).collect::<Vec<_>>())
        }),
    }
    rows
}

fn row(ui: &Ui, project: &Project, index: usize, place: Rect) {
    let (trace, palette) = (&project.traces[index], Palette::of(ui));
    let [output, kind, steps, time, plugins, findings] = table::cells(place, COLUMNS.map(|column| column.2));
    path_cell(ui, output, Path::new(&trace.output));
    if let Some(error) = &trace.error {
        kind.text(ui, trace.kind.name(), palette.error);
        return table::Cell { rect: steps.rect.union(findings.rect), ..kind }.text(ui, error, palette.weak);
    }
    kind.text(ui, trace.kind.name(), if trace.kind.links() { palette.accent } else { palette.weak });
    if trace.kind != Kind::Outdated {
        steps.text(ui, &number(trace.steps), palette.text);
        time.text(ui, &duration(trace.nanoseconds), palette.text);
    }
    if let Some(worst) = trace.plugins.iter().max_by_key(|part| part.fate.severity) {
        plugins.text(ui, &plugins_text(trace), colour_of(&worst.fate, palette));
    }
    if let Some(gravest) = project.findings_of(index).next() {
        findings.text(ui, &findings_text(project, index), palette.severity(gravest.severity));
    }
}

fn trace_details(ui: &mut Ui, project: &Project, index: usize) -> Option<Action> {
    let (trace, palette) = (&project.traces[index], Palette::of(ui));
    widgets::section(ui, trace.kind.name());
    widgets::title(ui, &printable(&file_name(Path::new(&trace.output))));
    ui.add(Label::new(RichText::new(printable(&trace.file.to_string_lossy())).small().weak()).wrap());
    if let Some(error) = &trace.error {
        ui.colored_label(palette.error, printable(error));
        return None;
    }
    let opened = widgets::primary_button(ui, "Open the trace").clicked().then(|| open(project, index));
    ui.add_space(4.0);
    for part in &trace.plugins {
        widgets::fact(ui, &printable(&part.plugin.name), &part.fate.summary);
    }
    for reason in trace.findings.iter().filter(|_| trace.kind == Kind::Outdated) {
        finding::finding(ui, reason);
    }
    ui.horizontal_wrapped(|ui| {
        for finding in project.findings_of(index).take(12).filter(|_| trace.kind != Kind::Outdated) {
            widgets::badge(ui, &printable(&finding.code.to_string()), palette.severity(finding.severity))
                .on_hover_text(printable(&finding.message));
        }
    });
    trace.command.as_ref().and_then(|command| command::text(ui, command)).or(opened)
}
