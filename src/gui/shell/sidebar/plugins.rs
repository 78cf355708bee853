//! The sidebar's plugins, each with its fate.

use std::path::Path;

use egui::Ui;
use itertools::Itertools;

use crate::analysis::diagnose::fate::Tally;
use crate::base::place::file_name;
use crate::base::text::option_name;
use crate::gui::state::action::{Action, Purpose};
use crate::gui::state::session::Session;
use crate::gui::state::theme::Palette;
use crate::gui::views::plugins::colour_of;
use crate::gui::widgets;
use crate::gui::widgets::sidebar_rows::{self, Row};
use crate::model::finding::Place;
use crate::model::trace::{Linkage, Plugin, Trace};

pub fn show(ui: &mut Ui, session: &Session, tally: Option<&Tally>, actions: &mut Vec<Action>) {
    if sidebar_rows::heading(ui, "Plugins", |ui| widgets::icon_button(ui, "+", "Load a plugin").clicked()) {
        actions.push(Action::Ask(Purpose::AddPlugin));
    }
    let (recipe, trace, palette) = (&session.recipe, &session.trace, Palette::of(ui));
    let is_at =
        |plugin: &Plugin, path: &Path| trace.directory.join(&plugin.path) == trace.directory.join(path);
    // An opt line may name one plugin with both flags.
    let named = recipe.libraries().unique().collect_vec();
    let asked = named.into_iter().map(|path| {
        let by_name = || trace.plugins.iter().position(|plugin| plugin.path.file_name() == path.file_name());
        (true, path, trace.plugins.iter().position(|plugin| is_at(plugin, path)).or_else(by_name))
    });
    let unasked = trace.plugins_of_note().filter(|(_, plugin)| plugin.linkage != Linkage::Dynamic);
    let entries: Vec<_> =
        asked.chain(unasked.map(|(index, plugin)| (false, &plugin.path, Some(index)))).collect();
    for &(in_recipe, path, in_trace) in &entries {
        let plugin = in_trace.map(|index| &trace.plugins[index]);
        let name = plugin.map_or_else(|| file_name(path), |plugin| plugin.name.clone());
        let is_static = plugin.is_some_and(|plugin| plugin.linkage == Linkage::Static);
        let badge = match in_trace.and_then(|index| tally?.plugins.get(index)) {
            Some(fate) => Some((fate.label.clone(), colour_of(fate, palette))),
            None if plugin.is_none() && session.recording.is_none() => {
                Some(("not loaded".into(), palette.warning))
            }
            None => None,
        };
        let row = Row::new(&name)
            .tooltip(path.display().to_string())
            .mark(if is_static { palette.static_plugin } else { palette.plugin })
            .badge(badge)
            .selected(in_trace.is_some() && in_trace == session.selection.plugin);
        let response = if in_recipe { row.removable() } else { row }.show(ui);
        if response.removed {
            actions.push(Action::edit(recipe, |recipe| {
                recipe.plugins.retain(|other| other != path);
                recipe.legacy_plugins.retain(|other| other != path);
                // LLVM rejects an option that nothing registers.
                recipe.mllvm.retain(|option| !plugin.is_some_and(|plugin| registers(plugin, option)));
            }));
        } else if response.clicked {
            actions.extend(in_trace.map(|index| Action::GoTo(Place::Plugin(index))));
        }
    }
    if entries.is_empty() {
        sidebar_rows::hint(ui, "Drop a pass plugin here.");
    }
}

fn registers(plugin: &Plugin, option: &str) -> bool {
    plugin.options.iter().any(|own| own == option_name(option))
}

/// Offers the options that the loaded plugins register, and starts the field with the chosen one.
pub fn option_menu(ui: &mut Ui, trace: &Trace, draft: &mut String) {
    let offers = |plugin: &&Plugin| plugin.linkage != Linkage::Static && !plugin.options.is_empty();
    let plugins: Vec<_> = trace.plugins.iter().filter(offers).collect();
    if plugins.is_empty() {
        return;
    }
    widgets::icon_menu(ui, "+", "Choose a plugin's option", |ui| {
        for plugin in plugins {
            ui.weak(&plugin.name);
            for option in &plugin.options {
                if ui.button(format!("-{option}")).clicked() {
                    *draft = format!("-{option}=");
                    sidebar_rows::focus_field(ui, super::OPTION_FIELD);
                }
            }
        }
    });
}
