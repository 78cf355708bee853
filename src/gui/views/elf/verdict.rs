//! What is wrong with the objects, in full, above their table.

use egui::{Frame, Label, Margin, RichText, ScrollArea, Ui};

use crate::analysis::diagnose::by_importance;
use crate::gui::state::Shown;
use crate::gui::state::action::Action;
use crate::gui::state::session::Focus;
use crate::gui::state::wording::for_window;
use crate::model::finding::{Place, Severity};

pub fn show(ui: &mut Ui, shown: &Shown) -> Option<Action> {
    let mut findings = by_importance(&shown.trace.findings);
    findings.retain(|(_, finding)| {
        finding.severity > Severity::Note && matches!(finding.place, Some(Place::Object(_)))
    });
    let colour = shown.palette.severity(findings.first()?.1.severity);
    let (height, mut action) = ((ui.available_height() * 0.22).round(), None);
    let frame = Frame::new().fill(shown.palette.tint(colour)).inner_margin(Margin::symmetric(12, 8));
    let area =
        ScrollArea::vertical().id_salt("object findings").auto_shrink([false, true]).max_height(height);
    let contents = |ui: &mut Ui| {
        ui.spacing_mut().item_spacing = egui::vec2(6.0, 3.0);
        for (index, finding) in findings {
            let message =
                RichText::new(for_window(&finding.message)).color(shown.palette.severity(finding.severity));
            ui.add(Label::new(message).wrap());
            ui.horizontal_wrapped(|ui| {
                ui.label(format!("Fix: {}", for_window(&finding.fix)));
                if ui.link("Evidence").clicked() {
                    action = Some(Action::Focus(Some(Focus::Finding(index))));
                }
            });
        }
    };
    frame.show(ui, |ui| area.show(ui, contents));
    action
}
