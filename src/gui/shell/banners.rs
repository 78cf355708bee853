//! What the window says about its own state: banners, confirmations, and the view without a trace.

use egui::{Align2, Frame, RichText, ScrollArea, Ui};

use super::app::App;
use crate::analysis::diagnose::by_importance;
use crate::base::place::file_name;
use crate::gui::state::action::Action;
use crate::gui::state::session::{Focus, Source};
use crate::gui::state::theme::{self, Palette};
use crate::gui::widgets::notices::{banner, message};
use crate::gui::widgets::{self, finding};
use crate::model::finding::Severity;
use crate::model::trace::Status;

/// Says why the picture is not simply the result of the recipe.
pub fn banners(ui: &mut Ui, app: &App, actions: &mut Vec<Action>) {
    let (palette, session) = (Palette::of(ui), &app.session);
    let mut show = |colour, headline: &str, text: &str, button: Option<(&str, Action)>| {
        if banner(ui, colour, headline, text, button.as_ref().map(|(label, _)| *label)) {
            actions.extend(button.map(|(_, action)| action));
        }
    };
    if let Some(advice) = app.missing_llvm().filter(|_| session.source == Source::Bundled) {
        let headline = "No LLVM was found, so this is the recording of an earlier run";
        return show(palette.warning, headline, advice, Some(("Look again", Action::FindToolchains)));
    }
    if let Some((title, hint)) = session.hint {
        show(palette.accent, title, hint, Some(("Close", Action::CloseHint)));
    }
    if let Some(change) = app.undoing.first() {
        show(
            palette.good,
            &format!("The fix is in {}", file_name(&change.path)),
            "",
            Some(("Undo", Action::UndoEdit)),
        );
    }
    if !session.has_picture() || session.recording.is_some() {
        return;
    }
    let error = by_importance(&session.trace.findings).first().copied();
    let error = error.filter(|(_, finding)| finding.severity == Severity::Error).map(|(index, _)| index);
    if let Some(failure) = &session.failure {
        show(palette.error, "The run failed; the picture is from before it", failure, None);
    } else if session.is_stale {
        let text = match &session.source {
            Source::File(path) => {
                format!("It shows {} as it was recorded. Press Run to record anew.", file_name(path))
            }
            _ => "The run was cancelled. Press Run to start it again.".into(),
        };
        show(palette.accent, "The picture does not have your changes", &text, None);
    } else if session.trace.status == Status::Cancelled {
        show(palette.warning, "The run was cancelled", "This is what had been recorded by then.", None);
    } else if let Some(index) = error.filter(|_| session.trace.status == Status::Failed) {
        let button = ("Show", Action::Focus(Some(Focus::Finding(index))));
        show(palette.error, "The run failed", &session.trace.findings[index].message, Some(button));
    }
}

/// Fills the view's place while there is no trace to show.
pub fn without_picture(ui: &mut Ui, app: &App, actions: &mut Vec<Action>) {
    let session = &app.session;
    if let Some(recording) = &session.recording {
        let headline = if session.log().is_some() { "Reading the log" } else { "Running LLVM" };
        busy(ui, headline, &recording.progress().stage);
    } else if app.is_loading() {
        busy(ui, "Opening", "");
    } else if session.failure.is_some() || !session.trace.findings.is_empty() {
        failed(ui, app);
    } else {
        actions.extend(super::start::page(ui));
    }
}

fn busy(ui: &mut Ui, headline: &str, stage: &str) {
    widgets::empty_state(ui, headline, stage);
    ui.vertical_centered(|ui| widgets::busy_dots(ui, 22.0));
}

fn failed(ui: &mut Ui, app: &App) {
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        Frame::new().inner_margin(32).show(ui, |ui| {
            ui.set_max_width(ui.available_width().min(820.0));
            ui.label(RichText::new("The run failed").heading().color(Palette::of(ui).error));
            ui.add_space(6.0);
            match &app.session.failure {
                Some(failure) => message(ui, failure),
                None => app.session.trace.findings.iter().for_each(|finding| finding::finding(ui, finding)),
            }
            ui.add_space(10.0);
            if app.session.log().is_none() {
                ui.weak("Change a setting, or mend the file and press Run.");
            }
        });
    });
}

/// Covers the window while files are dragged over it.
pub fn drop_hint(ui: &Ui) {
    if ui.input(|input| input.raw.hovered_files.is_empty()) {
        return;
    }
    let (palette, rect) = (Palette::of(ui), ui.ctx().content_rect());
    let painter = ui.ctx().layer_painter(egui::LayerId::new(egui::Order::Tooltip, egui::Id::unique("drop")));
    let fill = palette.canvas.gamma_multiply(0.9);
    painter.rect(rect.shrink(10.0), 10, fill, (2.0, palette.accent), egui::StrokeKind::Inside);
    let text = "Drop IR, source, plugins, objects or a trace";
    painter.text(rect.center(), Align2::CENTER_CENTER, text, theme::bold(20.0), palette.accent);
}
