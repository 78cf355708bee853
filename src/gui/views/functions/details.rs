//! One row of the table of functions in full, with the ways to its source and its steps.

use egui::{Label, RichText, Ui};
use itertools::Itertools;

use super::Table;
use crate::analysis::functions::Stage;
use crate::base::text::{count, duration, number, percent, printable};
use crate::gui::state::action::Action;
use crate::gui::widgets;
use crate::ir::demangle::short_name;
use crate::ir::shorten::fit;

/// About two lines of the panel.
const NAME_COLUMNS: usize = 80;
const LISTED: usize = 30;

pub fn show(ui: &mut Ui, table: &Table, index: usize) -> Option<Action> {
    let (row, mut action) = (&table.rows[index], None);
    let function = &table.build.functions[row.members[0]];
    let steps_of = |stage: &Stage| {
        Action::ShowFunction(stage.symbol.clone()).inside(&table.runs, stage.module.trace.as_deref())
    };
    widgets::section(ui, "Function");
    widgets::title(ui, &printable(&fit(&table.names[index], NAME_COLUMNS)));
    if row.demangled != table.names[index] {
        ui.add(Label::new(RichText::new(printable(&row.demangled)).small().weak()).wrap());
    }
    ui.horizontal_wrapped(|ui| {
        let stage = function.first();
        if ui.button("Its source").clicked() {
            action =
                Some(Action::ShowSourceOf(stage.clone()).inside(&table.runs, stage.module.trace.as_deref()));
        }
        if ui.button("Its history and steps").clicked() {
            action = Some(steps_of(stage));
        }
        if function.last().module.trace != stage.module.trace && ui.button("In the link").clicked() {
            action = Some(steps_of(function.last()));
        }
    });
    ui.add_space(4.0);
    widgets::fact(ui, "In", printable(&row.module));
    row.share.into_iter().for_each(|share| widgets::fact(ui, "Run time", percent(share)));
    widgets::fact(ui, "Compile time", duration(row.nanoseconds));
    let after = if row.instructions_after == 0 { "none".into() } else { number(row.instructions_after) };
    widgets::fact(ui, "Instructions", format!("{} → {after}", number(row.instructions_before)));
    row.bytes.into_iter().for_each(|bytes| widgets::fact(ui, "Object", count(bytes, "byte")));
    if let Some((bytes, spills)) = row.frame_bytes.zip(row.spills) {
        widgets::fact(ui, "Stack frame", format!("{}, {}", count(bytes, "byte"), count(spills, "spill")));
    }
    if let (Some(done), Some(missed), Some(checks)) = (row.loops_vectorized, row.loops_missed, row.checks) {
        widgets::fact(ui, "Loops", format!("{} vectorised, {} not", number(done), number(missed)));
        widgets::fact(ui, "Checks", format!("{} left", number(checks)));
    }
    names(
        ui,
        "Inlined into",
        row.inlined_into.iter().map(|caller| short_name(caller).into_owned()).unique().collect(),
    );
    names(ui, "Imported into", row.imported_into.iter().cloned().collect());
    if row.instances > 1 {
        widgets::section(ui, &count(row.instances, "instance"));
        for instance in row.members.iter().take(LISTED).map(|&member| &table.build.functions[member]) {
            let stage = instance.first();
            let name = fit(&short_name(&stage.symbol), NAME_COLUMNS).into_owned();
            if ui.link(printable(&name)).clicked() {
                action = Some(steps_of(stage));
            }
            let sizes = [instance.instructions_before, instance.instructions_after].map(number).join(" → ");
            ui.weak(printable(&format!("{sizes} instructions, in {}", stage.module.unit())));
        }
        more(ui, row.instances);
    }
    action
}

fn names(ui: &mut Ui, title: &str, names: Vec<String>) {
    if !names.is_empty() {
        widgets::section(ui, title);
        let (font, colour) = (egui::TextStyle::Body.resolve(ui.style()), ui.visuals().text_color());
        names
            .iter()
            .take(LISTED)
            .for_each(|name| _ = widgets::rows::name_label(ui, name, font.clone(), colour));
        more(ui, names.len());
    }
}

fn more(ui: &mut Ui, all: usize) {
    if all > LISTED {
        ui.weak(format!("and {} more", number(all - LISTED)));
    }
}
