//! Adding a column, by adding a target to the recipe.

use egui::Ui;

use crate::gui::state::Shown;
use crate::gui::state::action::Action;
use crate::gui::widgets;
use crate::model::recipe::Target;

const SUGGESTIONS: [&str; 6] = [
    "aarch64-linux-gnu",
    "armv7-linux-gnueabihf",
    "riscv64,abi=lp64d,+d,+c",
    "riscv32,abi=ilp32f,+f",
    "mips-linux-gnu",
    "hexagon",
];

#[derive(Default)]
pub struct TargetPicker {
    typed: String,
    /// Why the typed text is no target.
    error: Option<String>,
}

/// Whether targets can be chosen: some input is a module, and not only objects that the user brought.
pub fn can_compile(shown: &Shown) -> bool {
    let objects = &shown.trace.objects;
    shown.has_choices() && (objects.is_empty() || objects.iter().any(|object| object.target.is_some()))
}

impl TargetPicker {
    pub fn suggestions(&mut self, ui: &mut Ui, shown: &Shown) -> Option<Action> {
        can_compile(shown).then(|| ui.horizontal_wrapped(|ui| self.choices(ui, shown)).inner)?
    }

    pub fn choices(&mut self, ui: &mut Ui, shown: &Shown) -> Option<Action> {
        let mut chosen = None;
        let suggestions = SUGGESTIONS.iter().filter_map(|text| text.parse::<Target>().ok());
        for target in suggestions.filter(|target| !shown.recipe.targets.contains(target)) {
            if ui.button(format!("+ {target}")).clicked() {
                chosen = Some(target);
            }
        }
        let field =
            widgets::text_field(ui, &mut self.typed, "Target to compare", "triple,cpu=…,+feature", 170.0);
        if field.changed() {
            self.error = None;
        }
        if widgets::submitted(ui, &field) {
            match self.typed.parse() {
                Ok(target) => (chosen, *self) = (Some(target), Self::default()),
                Err(error) => self.error = Some(error),
            }
        }
        if let Some(error) = &self.error {
            ui.colored_label(shown.palette.error, error);
        }
        chosen.map(|target| add(shown, target))
    }
}

/// A recipe without targets means the module's own, which must be named to keep its column.
fn add(shown: &Shown, target: Target) -> Action {
    let compiled = shown.trace.objects.iter().find_map(|object| object.target.as_ref());
    let own = compiled.or(shown.trace.runs.first().map(|run| &run.target)).and_then(|text| text.parse().ok());
    Action::edit(shown.recipe, |recipe| {
        if recipe.targets.is_empty() {
            recipe.targets.extend(own);
        }
        if !recipe.targets.contains(&target) {
            recipe.targets.push(target);
        }
    })
}
