//! The sidebar's findings, the gravest first.

use egui::Ui;

use crate::analysis::diagnose::by_importance;
use crate::gui::state::action::Action;
use crate::gui::state::session::{Focus, Session};
use crate::gui::widgets::finding::row;
use crate::gui::widgets::sidebar_rows;
use crate::model::trace::Status;

pub fn show(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    let findings = &session.trace.findings;
    if findings.is_empty() {
        if session.trace.status == Status::Complete {
            sidebar_rows::heading(ui, "Findings", |_| ());
            sidebar_rows::hint(ui, "None.");
        }
        return;
    }
    sidebar_rows::heading(ui, &format!("Findings  {}", findings.len()), |_| ());
    for (index, finding) in by_importance(findings) {
        let focus = Some(Focus::Finding(index));
        if row(ui, finding, None, session.focus == focus) {
            actions.push(Action::Focus(focus));
        }
    }
}
