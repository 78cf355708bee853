//! A project's summary: its size, each plugin's fate and the findings. A click narrows the list.

use egui::{Label, RichText, Ui};

use crate::base::place::file_name;
use crate::base::text::{count, duration, number, printable};
use crate::gui::state::theme::{self, Palette};
use crate::gui::widgets::{self, finding, sidebar_rows};
use crate::project::{PluginSummary, Project};

/// Findings that name a function may differ in every trace.
const MAX_FINDINGS: usize = 60;

/// Some of a project's traces.
#[derive(Clone, Copy, PartialEq)]
pub enum Narrowing {
    Finding(usize),
    Absence { plugin: usize, reason: usize },
}

impl Narrowing {
    pub fn traces(self, project: &Project) -> &[usize] {
        match self {
            Self::Finding(index) => &project.findings[index].traces,
            Self::Absence { plugin, reason } => &project.plugins[plugin].absences[reason].traces,
        }
    }

    fn toggle(self, ui: &Ui, chosen: &mut Option<Self>) {
        *chosen = (*chosen != Some(self)).then_some(self);
        ui.ctx().request_repaint();
    }
}

pub fn show(ui: &mut Ui, project: &Project, chosen: &mut Option<Narrowing>) {
    ui.add_space(10.0);
    widgets::title(ui, &printable(&file_name(&project.folder)));
    ui.add(Label::new(project.census()).wrap());
    ui.weak(format!("{}, {} in passes", count(project.steps(), "step"), duration(project.nanoseconds())));
    ui.spacing_mut().item_spacing.y = 2.0;
    sidebar_rows::heading(ui, "Plugins", |_| ());
    for (index, summary) in project.plugins.iter().enumerate() {
        plugin(ui, index, summary, chosen);
    }
    if project.plugins.is_empty() {
        sidebar_rows::hint(ui, "No pass plugin took part.");
    }
    sidebar_rows::heading(ui, "Findings", |_| ());
    for (index, group) in project.findings.iter().enumerate().take(MAX_FINDINGS) {
        let (narrowing, note) =
            (Narrowing::Finding(index), format!("in {}", count(group.traces.len(), "command")));
        if finding::row(ui, &group.finding, Some(&note), *chosen == Some(narrowing)) {
            narrowing.toggle(ui, chosen);
        }
    }
    match project.findings.len() {
        0 => sidebar_rows::hint(ui, "None."),
        1..=MAX_FINDINGS => {}
        all => {
            sidebar_rows::hint(ui, &format!("{} more are with their commands.", number(all - MAX_FINDINGS)))
        }
    }
}

fn plugin(ui: &mut Ui, index: usize, summary: &PluginSummary, chosen: &mut Option<Narrowing>) {
    let palette = Palette::of(ui);
    let name = RichText::new(printable(&summary.plugin.name)).font(theme::bold(theme::BODY_SIZE));
    ui.add(Label::new(name.color(palette.plugin)).truncate());
    ui.add(Label::new(summary.summary()).wrap());
    for (reason, absence) in summary.absences.iter().enumerate().take(8) {
        let narrowing = Narrowing::Absence { plugin: index, reason };
        let text = format!("In {}, {}", count(absence.traces.len(), "command"), absence.reason);
        let row = sidebar_rows::clickable(ui, &text, *chosen == Some(narrowing), |ui| {
            ui.add_space(3.0);
            ui.add(Label::new(RichText::new(&text).size(theme::CODE_SIZE).color(palette.accent)).wrap());
            ui.add_space(3.0);
        });
        if row.clicked() {
            narrowing.toggle(ui, chosen);
        }
    }
    ui.add_space(6.0);
}
