//! A finding, as a row of a list and in full.

use egui::{FontId, Label, RichText, Ui};

use super::sidebar_rows;
use crate::gui::state::theme::{self, Palette};
use crate::gui::state::wording::for_window;
use crate::gui::widgets;
use crate::model::finding::Finding;

pub fn finding(ui: &mut Ui, finding: &Finding) {
    ui.horizontal_wrapped(|ui| {
        widgets::badge(ui, finding.severity.name(), Palette::of(ui).severity(finding.severity));
        ui.label(RichText::new(finding.code.to_string()).monospace().weak());
    });
    ui.add(Label::new(for_window(&finding.message)).wrap());
    if !finding.fix.is_empty() {
        widgets::section(ui, "Fix");
        ui.add(Label::new(for_window(&finding.fix)).wrap());
    }
    if !finding.evidence.is_empty() {
        widgets::section(ui, "Evidence");
        widgets::code(ui, &finding.evidence.join("\n"));
    }
    ui.add_space(10.0);
}

/// Returns whether it was clicked.
pub fn row(ui: &mut Ui, finding: &Finding, note: Option<&str>, is_selected: bool) -> bool {
    let (name, palette) = (format!("{}: {}", finding.severity.name(), finding.code), Palette::of(ui));
    let row = sidebar_rows::clickable(ui, &name, is_selected, |ui| {
        ui.add_space(4.0);
        let colour = palette.severity(finding.severity);
        ui.add(
            egui::Label::new(RichText::new(&name).font(theme::bold(theme::SMALL_SIZE)).color(colour))
                .truncate(),
        );
        let (font, width) = (FontId::proportional(theme::CODE_SIZE), ui.available_width());
        let mut message =
            egui::text::LayoutJob::simple(for_window(&finding.message).into(), font, palette.text, width);
        message.wrap.max_rows = 3;
        ui.label(ui.painter().layout_job(message));
        note.into_iter().for_each(|note| sidebar_rows::hint(ui, note));
        ui.add_space(4.0);
    });
    row.clicked()
}
