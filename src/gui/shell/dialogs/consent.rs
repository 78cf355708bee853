//! Asks before running the parts of a trace's recipe that can run any code.

use egui::{ScrollArea, Ui};

use crate::gui::state::action::Action;
use crate::gui::widgets;
use crate::gui::widgets::modal::{Reply, buttons};
use crate::llvm::trust::Risk;

pub(super) fn show(ui: &mut Ui, risks: &[Risk]) -> Reply {
    ui.label("These can run any code with your rights. Go on only if you trust whoever made the trace.");
    let list = ScrollArea::vertical().max_height(ui.ctx().content_rect().height() * 0.5);
    list.show(ui, |ui| {
        for risk in risks {
            let lines = risk.lines();
            let many = if lines.len() > 1 { format!("  {}", lines.len()) } else { String::new() };
            widgets::section(ui, &format!("{}{many}", risk.title));
            widgets::code(ui, &lines.join("\n"));
        }
    });
    buttons(ui, "Do not run", Some(("Trust and run", Action::RunTrusted)))
}
