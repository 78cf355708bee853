//! The sidebar's targets.

use egui::{RichText, Ui};

use crate::gui::state::action::Action;
use crate::gui::state::session::Session;
use crate::gui::state::theme::Palette;
use crate::gui::widgets;
use crate::gui::widgets::sidebar_rows::{self, Row};
use crate::model::recipe::Target;

/// Offered in menus. Any other target can be typed.
pub const COMMON_TARGETS: &[&str] = &[
    "x86_64-linux-gnu",
    "i686-linux-gnu",
    "aarch64-linux-gnu",
    "armv7-linux-gnueabihf",
    "thumbv7em-none-eabi",
    "riscv64,abi=lp64d,+m,+a,+f,+d,+c",
    "riscv32,abi=ilp32f,+f",
    "riscv32",
    "powerpc64le-linux-gnu",
    "mipsel-linux-gnu",
    "s390x-linux-gnu",
    "hexagon",
    "bpfel",
    "amdgcn-amd-amdhsa,cpu=gfx900",
    "nvptx64-nvidia-cuda",
    "wasm32",
];

#[derive(Default)]
pub struct Targets {
    draft: String,
    /// Why the draft is no target.
    error: Option<String>,
}

impl Targets {
    pub fn show(&mut self, ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
        let (recipe, runs) = (&session.recipe, &session.trace.runs);
        let mut added = None;
        sidebar_rows::heading(ui, "Targets", |ui| {
            widgets::icon_menu(ui, "+", "Add a common target", |ui| {
                let common = COMMON_TARGETS.iter().filter_map(|text| text.parse::<Target>().ok());
                for target in common.filter(|target| !recipe.targets.contains(target)) {
                    if ui.button(target.to_string()).clicked() {
                        added = Some(target);
                    }
                }
            });
        });
        let shown = runs.get(session.selection.run);
        for (index, name) in recipe.targets.iter().map(Target::to_string).enumerate() {
            let is_shown = recipe.targets.len() > 1 && shown.is_some_and(|run| run.target == name);
            let response = Row::new(&name).selected(is_shown).removable().show(ui);
            if response.removed {
                actions.push(Action::edit(recipe, |recipe| drop(recipe.targets.remove(index))));
            } else if response.clicked {
                let module = shown.map(|run| &run.module);
                let run = runs.iter().position(|run| run.target == name && Some(&run.module) == module);
                actions.extend(run.map(Action::SelectRun));
            }
        }
        if recipe.targets.is_empty() {
            sidebar_rows::hint(ui, "The module's own, else this machine's.");
        }
        if let Some(target) = self.field(ui).or(added).filter(|target| !recipe.targets.contains(target)) {
            // No targets means the module's own, which must be named to stay.
            let own = shown.filter(|_| recipe.targets.is_empty()).and_then(|run| run.target.parse().ok());
            let own = own.filter(|own| *own != target);
            actions
                .push(Action::edit(recipe, |recipe| recipe.targets.extend(own.into_iter().chain([target]))));
        }
    }

    fn field(&mut self, ui: &mut Ui) -> Option<Target> {
        let is_entered =
            sidebar_rows::field(ui, &mut self.draft, "Add a target", "Add triple,abi=A,+feature");
        let parsed = is_entered.then(|| self.draft.parse::<Target>());
        match &parsed {
            Some(Ok(_)) => self.draft.clear(),
            Some(Err(error)) => self.error = Some(error.clone()),
            None => {}
        }
        self.error.take_if(|_| self.draft.is_empty());
        if let Some(error) = &self.error {
            ui.label(RichText::new(error).small().color(Palette::of(ui).error));
        }
        parsed?.ok()
    }
}
