//! The Details panel's account of a step.

use egui::{Button, RichText, Ui};

use super::StepsView;
use super::filter::FilterBar;
use crate::analysis::glossary::sentence_on;
use crate::base::text::{number, printable};
use crate::gui::state::action::Action;
use crate::gui::state::{Shown, Tab};
use crate::gui::views::experiments;
use crate::gui::widgets::finding::finding;
use crate::gui::widgets::{self, fact};
use crate::ir::demangle::short_name;
use crate::ir::shorten::fit;
use crate::model::code::Code;
use crate::model::finding::{Place, Severity};
use crate::model::pipeline::{NodeKind, UnitKind};
use crate::model::trace::{Outcome, Phase, StepRef};

const LISTED_FUNCTIONS: usize = 12;
/// About three lines of a fact, and one line of the panel.
const NAME_COLUMNS: usize = 72;
const LINK_COLUMNS: usize = 38;

pub fn show(ui: &mut Ui, shown: &Shown, step: StepRef, view: &mut StepsView) -> Option<Action> {
    let StepsView { filter, log, breakpoints, pages, pane, .. } = view;
    widgets::title(ui, &printable(&step.pass().name));
    ui.horizontal_wrapped(|ui| {
        widgets::badge(ui, step.outcome.name(), shown.palette.outcome(step.outcome));
        if shown.is_wrong(step.number) {
            widgets::badge(ui, "wrong", shown.palette.error);
        }
        widgets::origin_badge(ui, step.origin());
    });
    // A back end's pass makes no such claim, and its printer changes the assembly alone.
    if step.outcome == Outcome::Changed && step.claims_no_change && step.run.phase != Phase::Codegen {
        ui.colored_label(
            shown.palette.warning,
            "It changed the IR, yet said that it preserved every analysis.",
        );
    }
    let buttons = ui.horizontal_wrapped(|ui| {
        experiments::reduce_button(ui, shown, step).or(pages.buttons(ui, shown, step))
    });
    let mut action = buttons.inner;
    // Check has a section of its own.
    for found in shown
        .trace
        .findings_at(step.number)
        .filter(|it| it.severity == Severity::Error && it.code != Code::PassChangedBehavior)
    {
        ui.add_space(6.0);
        finding(ui, found);
    }
    action = experiments::check_section(ui, shown, step).or(action);
    if shown.tab == Tab::Steps && !step.run.is_mlir() && !pages.hides_diff(shown, step) {
        pane.answers.show(ui, shown);
    }
    if let Some(output) = step.output() {
        widgets::section(ui, "It printed");
        let area =
            egui::ScrollArea::vertical().id_salt("printed").min_scrolled_height(150.0).max_height(150.0);
        area.show(ui, |ui| widgets::code(ui, &printable(output.trim_end())));
    }
    let digest = log.digest(ui, shown, step);
    action = digest.as_ref().and_then(|digest| digest.remarks(ui, step)).or(action);
    facts(ui, step);
    action = place(ui, shown, step, filter).or(action);
    action = functions(ui, step, filter).or(action);
    action = experiments::step_section(ui, shown, step).or(action);
    breakpoints.details(ui, shown);
    digest.inspect(|digest| digest.analyses(ui));
    action
}

fn facts(ui: &mut Ui, step: StepRef) {
    widgets::section(ui, &format!("Step {}", number(step.number)));
    fact(ui, "Ran on", printable(&fit(&step.unit_name(), NAME_COLUMNS)));
    if !step.run.is_imported() {
        fact(ui, "Time", step.run.time_text(step.nanoseconds));
    }
    let (before, after) = (number(step.instructions_before), number(step.instructions_after));
    let delta = step.delta_text();
    fact(
        ui,
        step.run.size_title(),
        if delta.is_empty() { after } else { format!("{before} → {after} ({delta})") },
    );
    if step.unit().kind != UnitKind::Module {
        fact(ui, "In module", number(step.module_instructions));
    }
}

fn place(ui: &mut Ui, shown: &Shown, step: StepRef, filter: &mut FilterBar) -> Option<Action> {
    let pipeline = &step.run.pipeline;
    let node = pipeline.node(step.node);
    let is_listed = node.kind == NodeKind::Pass;
    widgets::section(ui, "Pass");
    let description =
        if is_listed { pipeline.description(step.node) } else { sentence_on(&step.pass().name) };
    description.inspect(|sentence| _ = ui.label(*sentence));
    if step.pass().class != step.pass().name {
        fact(ui, "Class", printable(&step.pass().class));
    }
    if is_listed && !node.parameters.is_empty() {
        fact(ui, "Parameters", printable(&node.parameters.replace(';', "\n")));
    }
    let around = std::iter::once(step.node).chain(pipeline.ancestors(step.node)).map(|id| pipeline.node(id));
    let mut managers: Vec<&str> =
        around.filter(|node| node.kind == NodeKind::Manager).map(|node| node.name.as_str()).collect();
    managers.reverse();
    fact(ui, "Inside", printable(&managers.join(" › ")));
    if let Some(site) = pipeline.site_of(step.node) {
        fact(ui, "Site", RichText::new(printable(&pipeline.node(site).name)).color(shown.palette.site));
    }
    let buttons = ui.horizontal_wrapped(|ui| {
        if ui.button("Its other steps").clicked() {
            filter.narrow_to_node(shown, step.node);
            return Some(Action::OpenTab(Tab::Steps));
        }
        let place = Place::Node { run: step.run_index, node: step.node };
        ui.button("Show in pipeline").clicked().then_some(Action::GoTo(place))
    });
    buttons.inner
}

fn functions(ui: &mut Ui, step: StepRef, filter: &mut FilterBar) -> Option<Action> {
    let changed = step.changed_functions();
    if !changed.is_empty() {
        widgets::section(ui, "Changed functions");
    }
    let mut action = None;
    for symbol in changed.iter().take(LISTED_FUNCTIONS) {
        let name = RichText::new(printable(&fit(&short_name(symbol), LINK_COLUMNS)))
            .color(ui.visuals().hyperlink_color);
        let link = ui.add(Button::new(name).frame(false).small().truncate());
        if link.on_hover_text(format!("Show the history of {}", printable(symbol))).clicked() {
            filter.narrow_to_function(symbol);
            action = Some(Action::OpenTab(Tab::Steps));
        }
    }
    if changed.len() > LISTED_FUNCTIONS {
        ui.weak(format!("and {} more", number(changed.len() - LISTED_FUNCTIONS)));
    }
    action
}
