//! Asks before running the parts of a trace's recipe that can run any code.

use egui::{ScrollArea, Ui};

use super::{Reply, buttons};
use crate::gui::action::Action;
use crate::gui::widgets;
use crate::recipe::Recipe;
use crate::text;

fn risks(recipe: &Recipe) -> Vec<(&'static str, Vec<String>)> {
    let prefix = recipe.llvm.iter().chain(&recipe.compared_llvms).filter(|llvm| llvm.parse::<u32>().is_err());
    let mut risks = vec![
        ("Plugins", recipe.plugins.iter().map(|path| path.display().to_string()).collect()),
        ("LLVM installation", prefix.cloned().collect()),
        ("LLVM options", recipe.mllvm.clone()),
        ("Compiler flags", recipe.cflags.clone()),
        ("Link arguments", recipe.link_args.clone()),
    ];
    risks.retain(|(_, items)| !items.is_empty());
    risks
}

pub fn needs_consent(recipe: &Recipe) -> bool {
    !risks(recipe).is_empty()
}

pub(super) fn show(ui: &mut Ui, recipe: &Recipe) -> Reply {
    ui.label("These can run any code with your rights. Go on only if you trust whoever made the trace.");
    let list = ScrollArea::vertical().max_height(ui.ctx().content_rect().height() * 0.5);
    list.show(ui, |ui| {
        for (title, items) in risks(recipe) {
            widgets::section(ui, &format!("{title}  {}", items.len()));
            let lines: Vec<_> =
                items.iter().map(|item| text::printable(item).replace('\n', "\\0A")).collect();
            widgets::code(ui, &lines.join("\n"));
        }
    });
    buttons(ui, "Do not run", Some(("Trust and run", Action::RunTrusted)))
}
