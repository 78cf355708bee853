//! The sidebar's findings, the gravest first.

use egui::{FontId, RichText, Ui};

use super::rows;
use crate::diagnose::{Finding, by_importance};
use crate::gui::action::Action;
use crate::gui::session::{Focus, Session};
use crate::gui::theme::{self, Palette};
use crate::trace::Status;

pub fn show(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    let findings = &session.trace.findings;
    if findings.is_empty() {
        if session.trace.status == Status::Complete {
            rows::heading(ui, "Findings", |_| ());
            rows::hint(ui, "None.");
        }
        return;
    }
    rows::heading(ui, &format!("Findings  {}", findings.len()), |_| ());
    for (index, finding) in by_importance(findings) {
        let focus = Some(Focus::Finding(index));
        if row(ui, finding, None, session.focus == focus) {
            actions.push(Action::Focus(focus));
        }
    }
}

/// Returns whether it was clicked.
pub fn row(ui: &mut Ui, finding: &Finding, note: Option<&str>, is_selected: bool) -> bool {
    let (name, palette) = (format!("{}: {}", finding.severity.name(), finding.code), Palette::of(ui));
    let row = rows::clickable(ui, &name, is_selected, |ui| {
        ui.add_space(4.0);
        let colour = palette.severity(finding.severity);
        ui.add(
            egui::Label::new(RichText::new(&name).font(theme::bold(theme::SMALL_SIZE)).color(colour))
                .truncate(),
        );
        let (font, width) = (FontId::proportional(theme::CODE_SIZE), ui.available_width());
        let mut message = egui::text::LayoutJob::simple(finding.message.clone(), font, palette.text, width);
        message.wrap.max_rows = 3;
        ui.label(ui.painter().layout_job(message));
        note.into_iter().for_each(|note| rows::hint(ui, note));
        ui.add_space(4.0);
    });
    row.clicked()
}
