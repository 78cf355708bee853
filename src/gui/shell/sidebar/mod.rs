//! The sidebar: the recipe's lists, each plugin's fate, and the findings.

mod autoload;
mod back_end;
pub mod command;
pub mod findings;
mod plugins;
mod skips;
mod targets;

use egui::Ui;

use crate::analysis::diagnose::fate::Tally;
use crate::base::place::file_name;
use crate::base::text::printable;
use crate::gui::state::action::{Action, Purpose};
use crate::gui::state::edits::is_rust;
use crate::gui::state::session::Session;
use crate::gui::state::theme::Palette;
use crate::gui::widgets;
use crate::gui::widgets::sidebar_rows::{self, Row};
use crate::model::recipe::Recipe;
use crate::record::file_kind::SOURCE_EXTENSIONS;
pub use targets::COMMON_TARGETS;

/// What is being typed into the sidebar's fields.
#[derive(Default)]
pub struct Sidebar {
    option: String,
    cflag: String,
    rustc_flag: String,
    export: String,
    link_argument: String,
    targets: targets::Targets,
}

impl Sidebar {
    pub fn show(&mut self, ui: &mut Ui, session: &Session, tally: Option<&Tally>, actions: &mut Vec<Action>) {
        ui.spacing_mut().item_spacing.y = 2.0;
        let recipe = &session.recipe;
        ui.add_space(-6.0);
        if let Some(command) = &recipe.command {
            command::show(ui, command, session, tally, actions);
            return findings::show(ui, session, actions);
        }
        if let Some(name) = session.log() {
            sidebar_rows::heading(ui, "Log", |_| ());
            ui.add(egui::Label::new(printable(name)).truncate());
            sidebar_rows::hint(
                ui,
                "A log cannot run again. Open IR or source to choose plugins and targets.",
            );
            return findings::show(ui, session, actions);
        }
        inputs(ui, session, actions);
        let is_source = |extension: &str| SOURCE_EXTENSIONS.contains(&extension.to_lowercase().as_str());
        let mut extensions = recipe.inputs.iter().filter_map(|input| input.extension()?.to_str());
        if !recipe.rustc_flags.is_empty() || is_rust(recipe) {
            sidebar_rows::heading(ui, "rustc's flags", |_| ());
            let list = WordList {
                name: "Add a flag for rustc",
                hint: "Add -Cpanic=abort",
                of: |recipe| &mut recipe.rustc_flags,
            };
            list.show(ui, recipe, &recipe.rustc_flags, &mut self.rustc_flag, actions);
        }
        if !recipe.cflags.is_empty() || extensions.any(is_source) {
            sidebar_rows::heading(ui, "Compiler flags", |_| ());
            let list = WordList {
                name: "Add a compiler flag",
                hint: "Add -DNAME or -Ifolder",
                of: |recipe| &mut recipe.cflags,
            };
            list.show(ui, recipe, &recipe.cflags, &mut self.cflag, actions);
        }
        plugins::show(ui, session, tally, actions);
        if !recipe.has_mlir_input() {
            autoload::show(ui, session, actions);
        }
        sidebar_rows::heading(ui, "Options", |ui| plugins::option_menu(ui, &session.trace, &mut self.option));
        let list = WordList { name: OPTION_FIELD, hint: "Add -option=value", of: |recipe| &mut recipe.mllvm };
        list.show(ui, recipe, &recipe.mllvm, &mut self.option, actions);
        if recipe.has_mlir_input() {
            return findings::show(ui, session, actions);
        }
        self.targets.show(ui, session, actions);
        back_end::show(ui, session, actions);
        if !recipe.lto.is_empty() {
            self.link(ui, recipe, actions);
        }
        if (recipe.lto.is_empty() && !session.trace.is_legacy() && !is_rust(recipe))
            || !recipe.site_passes.is_empty()
        {
            added_passes(ui, recipe, actions);
        }
        skips::show(ui, session, actions);
        findings::show(ui, session, actions);
    }

    fn link(&mut self, ui: &mut Ui, recipe: &Recipe, actions: &mut Vec<Action>) {
        sidebar_rows::heading(ui, "LTO link", |_| ());
        let hint =
            if recipe.exports.is_empty() { "Export only these symbols" } else { "Export another symbol" };
        let list = WordList { name: "Add an export", hint, of: |recipe| &mut recipe.exports };
        ui.push_id("exports", |ui| list.show(ui, recipe, &recipe.exports, &mut self.export, actions));
        let list = WordList {
            name: "Add a link argument",
            hint: "Add a link argument",
            of: |recipe| &mut recipe.link_args,
        };
        list.show(ui, recipe, &recipe.link_args, &mut self.link_argument, actions);
    }
}

const OPTION_FIELD: &str = "Add an option";

fn inputs(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    let recipe = &session.recipe;
    if sidebar_rows::heading(ui, "Inputs", |ui| widgets::icon_button(ui, "+", "Add an input").clicked()) {
        actions.push(Action::Ask(Purpose::AddInput));
    }
    for (index, input) in recipe.inputs.iter().enumerate() {
        let name = file_name(input);
        let response = Row::new(&name).tooltip(input.display().to_string()).removable().show(ui);
        if response.removed {
            actions.push(Action::edit(recipe, |recipe| drop(recipe.inputs.remove(index))));
        } else if response.clicked {
            let run = session.trace.runs.iter().position(|run| file_name(run.module.as_ref()) == name);
            actions.extend(run.map(Action::SelectRun));
        }
    }
    if recipe.strip_optnone && Row::new("Without optnone").removable().show(ui).removed {
        actions.push(Action::edit(recipe, |recipe| recipe.strip_optnone = false));
    }
    if recipe.inputs.is_empty() {
        sidebar_rows::hint(ui, "Drop IR, source or objects here.");
    }
}

fn added_passes(ui: &mut Ui, recipe: &Recipe, actions: &mut Vec<Action>) {
    sidebar_rows::heading(ui, "Added passes", |_| ());
    for (index, added) in recipe.site_passes.iter().enumerate() {
        let title = format!("{} at {}", added.text, added.extension_point);
        let colour = Palette::of(ui).option;
        if Row::new(&title).mark(colour).removable().show(ui).removed {
            actions.push(Action::edit(recipe, |recipe| drop(recipe.site_passes.remove(index))));
        }
    }
    if recipe.site_passes.is_empty() {
        sidebar_rows::hint(ui, "“Place a pass”, above the graph, adds one at a site ◇.");
    }
}

/// A list of command-line words, with a field that adds to it.
struct WordList {
    name: &'static str,
    hint: &'static str,
    of: fn(&mut Recipe) -> &mut Vec<String>,
}

impl WordList {
    fn show(
        &self,
        ui: &mut Ui,
        recipe: &Recipe,
        words: &[String],
        draft: &mut String,
        actions: &mut Vec<Action>,
    ) {
        for (index, word) in words.iter().enumerate() {
            if Row::new(word).removable().show(ui).removed {
                actions.push(Action::edit(recipe, |recipe| drop((self.of)(recipe).remove(index))));
            }
        }
        if sidebar_rows::field(ui, draft, self.name, self.hint) {
            let typed = std::mem::take(draft);
            let added = shlex::split(&typed).unwrap_or_else(|| vec![typed]);
            actions.push(Action::edit(recipe, |recipe| (self.of)(recipe).extend(added)));
        }
    }
}
