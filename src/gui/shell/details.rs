//! The Details panel: the selection or a finding; else a summary with the exact commands.

use egui::{RichText, Sides, Ui};

use super::tabs::{BAR_HEIGHT, Views};
use crate::analysis::describe;
use crate::analysis::diagnose::fate::Tally;
use crate::base::text;
use crate::gui::state::action::Action;
use crate::gui::state::session::Focus;
use crate::gui::state::wording::for_window;
use crate::gui::state::{Selection, Shown};
use crate::gui::views::plugins;
use crate::gui::widgets::finding::finding;
use crate::gui::widgets::{self, fact};
use crate::model::finding::{Place, Severity};
use crate::model::pipeline::{NodeId, NodeKind};
use crate::model::trace::{Command, Run, Status};

pub fn show(
    ui: &mut Ui,
    views: &mut Views,
    shown: &Shown,
    focus: Option<Focus>,
    tally: Option<&Tally>,
    actions: &mut Vec<Action>,
) {
    let entry = shown.tab.entry();
    // Objects alone have nothing to sum up, so the first one with a finding is described.
    let blamed = shown.trace.findings.iter().find_map(|finding| match finding.place {
        Some(Place::Object(index)) => Some(index),
        _ => None,
    });
    let first = (shown.trace.runs.is_empty() && !shown.trace.objects.is_empty()).then(|| blamed.unwrap_or(0));
    let shown = &Shown {
        selection: Selection { object: shown.selection.object.or(first), ..shown.selection },
        ..*shown
    };
    let has_selection = (entry.has_details)(shown.selection);
    let is_summary = focus == Some(Focus::Summary) || (focus.is_none() && !has_selection);
    let link = match focus {
        None if has_selection => Some(("Summary", Some(Focus::Summary))),
        None => None,
        Some(_) => Some(("Back", None)),
    };
    let heading = widgets::section_text(ui, if is_summary { "Summary" } else { "Details" });
    let switch = |ui: &mut Ui| link.filter(|(label, _)| ui.link(RichText::new(*label).small()).clicked());
    let (_, clicked) = Sides::new().height(BAR_HEIGHT - 4.0).show(ui, |ui| ui.label(heading), switch);
    actions.extend(clicked.map(|(_, focus)| Action::Focus(focus)));
    match focus {
        _ if is_summary => summary(ui, shown, tally, actions),
        Some(Focus::Finding(index)) => {
            if let Some(found) = shown.trace.findings.get(index) {
                finding(ui, found);
                actions.extend(plugins::fix_button(ui, found, shown));
            }
        }
        _ => actions.extend((entry.details)(views, ui, shown)),
    }
}

fn summary(ui: &mut Ui, shown: &Shown, tally: Option<&Tally>, actions: &mut Vec<Action>) {
    let trace = shown.trace;
    if let Some(run) = shown.run() {
        widgets::title(ui, if run.module.is_empty() { "No input" } else { &run.module });
    }
    if let Some((index, worst)) = trace
        .findings
        .iter()
        .enumerate()
        .rev()
        .filter(|(_, it)| it.severity > Severity::Note)
        // The banner has the error of a failed run.
        .filter(|(_, it)| it.severity < Severity::Error || shown.trace.status != Status::Failed)
        .max_by_key(|(_, it)| it.severity)
    {
        actions.extend(
            ui.add(
                egui::Label::new(
                    RichText::new(for_window(&worst.message)).color(shown.palette.severity(worst.severity)),
                )
                .wrap()
                .sense(egui::Sense::click()),
            )
            .clicked()
            .then_some(Action::Focus(Some(Focus::Finding(index)))),
        );
    }
    if let Some(totals) =
        tally.and_then(|tally| tally.runs.get(shown.selection.run)).filter(|run| run.steps > 0)
    {
        fact(
            ui,
            "Steps",
            format!("{}, {} changed IR", text::number(totals.steps), text::number(totals.changed)),
        );
        fact(
            ui,
            shown.run().map_or("Instructions", Run::size_title),
            format!("{} at the end", text::number(totals.instructions)),
        );
        if !shown.is_log() {
            fact(ui, "Pass time", text::duration(totals.nanoseconds));
        }
    }
    shown.run().inspect(|run| run_facts(ui, run));
    if shown.is_log() {
        ui.weak(describe::LOG_LIMITS);
    }
    if !trace.objects.is_empty() {
        fact(ui, "Objects", text::number(trace.objects.len()));
    }
    if let Some(llvm) = &trace.llvm {
        fact(ui, "LLVM", &llvm.version);
    }
    if trace.commands.is_empty() {
        return;
    }
    ui.add_space(10.0);
    egui::CollapsingHeader::new(widgets::section_text(ui, "Commands")).show_unindented(ui, |ui| {
        let script = || trace.commands.iter().map(|command| command.line() + "\n").collect();
        actions.extend(widgets::copy_button(ui, "Copy all", script));
        for (index, ran) in trace.commands.iter().enumerate() {
            ui.push_id(index, |ui| actions.extend(command(ui, ran)));
        }
    });
}

fn run_facts(ui: &mut Ui, run: &Run) {
    if !run.target.is_empty() {
        fact(ui, "Target", &run.target);
    }
    if run.lto.is_some() {
        fact(ui, "Phase", run.stage());
    }
    if !run.pipeline_name().is_empty() {
        fact(ui, "Pipeline", &run.pipeline_text);
    }
    let pipeline = &run.pipeline;
    let sites = pipeline.find(NodeId::ROOT, NodeKind::Site);
    let used = sites.iter().filter(|&&site| !pipeline.children(site).is_empty()).count();
    fact(ui, "Passes", text::number(pipeline.find(NodeId::ROOT, NodeKind::Pass).len()));
    if !run.is_imported() && !run.is_mlir() {
        fact(ui, "Sites", format!("{}, {used} in use", sites.len()));
    }
}

fn command(ui: &mut Ui, command: &Command) -> Option<Action> {
    ui.add_space(2.0);
    let copy = |ui: &mut Ui| widgets::copy_button(ui, "Copy", || command.line());
    let (_, action) = Sides::new().shrink_left().truncate().show(ui, |ui| ui.weak(&command.purpose), copy);
    widgets::code(ui, &command.line());
    let messages = command.messages.trim_end();
    if !messages.is_empty() {
        let title = format!("It printed {}", text::count(messages.lines().count(), "line"));
        egui::CollapsingHeader::new(title)
            .id_salt("messages")
            .show_unindented(ui, |ui| widgets::code(ui, messages));
    }
    action
}
