//! What the Details panel and a tooltip say about a node.

use egui::{RichText, Ui};

use super::site::SiteEditor;
use super::{path, reordering};
use crate::analysis::node_stats::NodeStats;
use crate::base::text;
use crate::gui::state::action::Action;
use crate::gui::state::{Shown, theme};
use crate::gui::views::experiments;
use crate::gui::widgets;
use crate::model::pipeline::{Node, NodeId, NodeKind, Origin, Pipeline, UnitKind};
use crate::model::trace::Run;

/// `sroa pass`, `peephole site`: a node's name for screen readers.
pub fn heading(node: &Node) -> String {
    let kind = match node.kind {
        NodeKind::Manager => "manager",
        NodeKind::Pass => "pass",
        NodeKind::Site => "site",
    };
    format!("{} {kind}", node.name)
}

pub fn show(
    ui: &mut Ui,
    shown: &Shown,
    run: &Run,
    id: NodeId,
    stats: Option<NodeStats>,
    editor: &mut SiteEditor,
) -> Option<Action> {
    let (pipeline, node) = (&run.pipeline, run.pipeline.node(id));
    widgets::title(ui, &text::printable(&node.name));
    badges(ui, pipeline, id);
    pipeline.description(id).inspect(|sentence| _ = ui.label(*sentence));
    ui.add_space(4.0);
    let mut action = facts(ui, pipeline, id);
    if !node.parameters.is_empty() {
        widgets::section(ui, "Parameters");
        widgets::code(ui, &text::printable(&parameter_lines(node)));
    }
    if node.kind == NodeKind::Site {
        action = action.or(editor.show(ui, shown, pipeline, id));
    }
    let is_empty_site = node.kind == NodeKind::Site && pipeline.children(id).is_empty();
    if let Some(stats) = stats.filter(|_| !is_empty_site) {
        action = action.or(steps(ui, shown, id, stats));
    }
    if node.kind == NodeKind::Pass && !run.steps.is_empty() && shown.can_edit(run) {
        widgets::section(ui, "Experiments");
        action = action.or(experiments::pass_switch(ui, shown, &node.name));
        action = action.or(reordering::show(ui, shown, run, id, &mut editor.draft));
    }
    action
}

pub fn tooltip(ui: &mut Ui, pipeline: &Pipeline, id: NodeId, stats: Option<&NodeStats>) {
    let node = pipeline.node(id);
    ui.label(RichText::new(text::printable(&node.name)).font(theme::bold(theme::BODY_SIZE)));
    badges(ui, pipeline, id);
    pipeline.description(id).inspect(|sentence| _ = ui.label(*sentence));
    if !node.class.is_empty() {
        ui.weak(text::printable(&node.class));
    }
    if !node.parameters.is_empty() {
        ui.monospace(text::printable(&parameter_lines(node)));
    }
    if let Some(stats) = stats.filter(|stats| stats.runs + stats.skipped > 0) {
        let (runs, changed) = (text::count(stats.runs, "run"), text::number(stats.changed));
        let time =
            (node.origin != Origin::unknown()).then(|| format!(", {}", text::duration(stats.nanoseconds)));
        ui.label(format!("{runs}, {changed} changed the IR{}", time.unwrap_or_default()));
    }
    match node.kind {
        NodeKind::Site => drop(ui.weak("Click to see what is added here.")),
        NodeKind::Manager if id != NodeId::ROOT => drop(ui.weak("Double-click to fold or unfold.")),
        _ => {}
    }
}

fn badges(ui: &mut Ui, pipeline: &Pipeline, id: NodeId) {
    let (node, palette) = (pipeline.node(id), theme::Palette::of(ui));
    ui.horizontal_wrapped(|ui| {
        match node.kind {
            NodeKind::Site if pipeline.children(id).is_empty() => {
                widgets::badge(ui, "empty site", palette.site)
            }
            NodeKind::Site => widgets::badge(ui, "used site", palette.site),
            NodeKind::Manager => widgets::badge(ui, "manager", palette.weak),
            NodeKind::Pass => widgets::badge(ui, &format!("{} pass", node.unit.name()), palette.weak),
        };
        if node.kind != NodeKind::Site {
            widgets::origin_badge(ui, &node.origin);
        }
    });
}

fn facts(ui: &mut Ui, pipeline: &Pipeline, id: NodeId) -> Option<Action> {
    let node = pipeline.node(id);
    if !node.class.is_empty() && node.class != node.name {
        widgets::fact(ui, "Class", text::printable(&node.class));
    }
    let unit = match node.unit {
        UnitKind::Module => "the module",
        UnitKind::Cgscc => "each call-graph SCC",
        UnitKind::Function => "each function",
        UnitKind::Loop => "each loop",
        UnitKind::Operation => "each such operation",
        UnitKind::MachineFunction => "each machine function",
    };
    widgets::fact(ui, "Runs on", unit);
    if id != NodeId::ROOT {
        widgets::fact(ui, "Inside", path(pipeline, id));
    }
    if node.kind == NodeKind::Manager {
        widgets::fact(ui, "Holds", text::count(pipeline.find(id, NodeKind::Pass).len(), "pass"));
    }
    let site = pipeline.site_of(id)?;
    let label = RichText::new(format!("◆ {}", pipeline.node(site).name)).color(theme::Palette::of(ui).site);
    let button = ui.button(label).on_hover_text("The site that this was added at");
    button.clicked().then_some(Action::SelectNode(Some(site)))
}

fn steps(ui: &mut Ui, shown: &Shown, id: NodeId, stats: NodeStats) -> Option<Action> {
    widgets::section(ui, "In this run");
    if stats.runs + stats.skipped == 0 {
        ui.weak("It has not run.");
        return None;
    }
    let is_pass = shown.run()?.pipeline.node(id).kind == NodeKind::Pass;
    widgets::fact(ui, if is_pass { "Runs" } else { "Pass runs" }, text::number(stats.runs));
    widgets::fact(ui, "Changed", text::number(stats.changed));
    if stats.skipped > 0 {
        widgets::fact(ui, "Skipped", text::number(stats.skipped));
    }
    if stats.crashed > 0 {
        widgets::fact(ui, "Crashed", RichText::new(text::number(stats.crashed)).color(shown.palette.error));
    }
    if !shown.is_log() {
        widgets::fact(ui, "Time", text::duration(stats.nanoseconds));
    }
    ui.add_space(4.0);
    widgets::primary_button(ui, "Show its steps").clicked().then_some(Action::ShowStepsOf(id))
}

fn parameter_lines(node: &Node) -> String {
    node.parameters.trim_end_matches(';').replace(';', "\n")
}
