//! The short list, beside the hottest functions and what the settings gained.

use egui::{Align, FontId, Frame, Label, Margin, Panel, RichText, ScrollArea, Sense, Ui, vec2};

use crate::analysis::source::sentence;
use crate::base::text::{percent, printable};
use crate::experiment::hot::{Entry, Gain, Measured, Measurement, Report};
use crate::gui::state::action::Action;
use crate::gui::state::theme::{self, Palette};
use crate::gui::state::wording::for_window;
use crate::gui::views::source::{card_frame, fix, mark, trials};
use crate::gui::widgets::rows::cell;
use crate::gui::widgets::{self, panel_frame, prose};
use crate::ir::demangle::brief_name;

const LISTED_FUNCTIONS: usize = 15;

pub fn show(ui: &mut Ui, report: &Report) -> Option<Action> {
    let side = Panel::right("hot functions")
        .frame(panel_frame(ui, 0, 0))
        .size_range(200.0..=520.0)
        .default_size(300.0);
    side.show(ui, |ui| widgets::scrolling(ui, |ui| functions(ui, report)));
    let list = |ui: &mut Ui| {
        ui.set_max_width(ui.available_width().min(860.0));
        let mut action = report.measurement.as_ref().and_then(|it| measurement(ui, it));
        widgets::section(
            ui,
            if report.advice.entries.is_empty() {
                "No one loop or line stands out"
            } else {
                "Most worth doing"
            },
        );
        for (index, entry) in report.advice.entries.iter().enumerate() {
            action = ui.push_id(index, |ui| card_frame(ui, |ui| card(ui, report, entry))).inner.or(action);
        }
        ui.add_space(6.0);
        report
            .not_covered
            .iter()
            .for_each(|gap| _ = ui.add(Label::new(RichText::new(for_window(gap)).small().weak()).wrap()));
        action
    };
    ScrollArea::vertical()
        .auto_shrink(false)
        .show(ui, |ui| Frame::new().inner_margin(Margin::symmetric(12, 6)).show(ui, list).inner)
        .inner
}

fn functions(ui: &mut Ui, report: &Report) {
    widgets::section(ui, "Functions");
    ui.add(Label::new(RichText::new(printable(&report.advice.headline())).small().weak()).wrap());
    let (palette, outside) = (Palette::of(ui), report.advice.outside());
    let own = report
        .advice
        .functions()
        .take(LISTED_FUNCTIONS)
        .map(|it| (brief_name(&it.symbol), it.share, palette.heat(it.share)));
    for (name, share, colour) in
        own.chain(outside.iter().map(|it| ("Outside the recorded code".into(), it.0, palette.faint)))
    {
        let (row, response) = ui.allocate_exact_size(vec2(ui.available_width(), 24.0), Sense::hover());
        let bar = row.with_min_x(row.left() + 42.0);
        let filled = bar.with_min_y(bar.bottom() - 5.0).with_max_y(bar.bottom() - 2.0);
        ui.painter().rect_filled(
            filled.with_max_x(bar.left() + (bar.width() * share as f32).max(2.0)),
            1,
            colour,
        );
        let row = row.with_max_y(filled.top());
        cell(
            ui,
            row.with_max_x(bar.left() - 6.0),
            Align::Max,
            &percent(share),
            FontId::proportional(12.0),
            palette.weak,
        );
        cell(ui, row.with_min_x(bar.left()), Align::Min, &name, FontId::proportional(12.0), palette.text);
        response.on_hover_text(printable(&name));
    }
    outside
        .inspect(|(_, parts)| _ = ui.add(Label::new(RichText::new(printable(parts)).small().weak()).wrap()));
}

fn card(ui: &mut Ui, report: &Report, entry @ Entry { note, conclusion, gain }: &Entry) -> Option<Action> {
    let (mark, share) = (mark(note.kind, Palette::of(ui)), note.share.unwrap_or_default());
    let heading = |ui: &mut Ui| {
        ui.label(
            RichText::new(percent(share))
                .font(theme::bold(theme::BODY_SIZE + 2.0))
                .color(Palette::of(ui).heat(share)),
        );
        mark.show(ui);
        ui.label(RichText::new(mark.title).font(theme::bold(theme::BODY_SIZE)).color(mark.colour));
        let is_clicked = ui
            .link(printable(&format!("{}:{}", note.file.rsplit('/').next().unwrap_or_default(), note.line)))
            .clicked();
        ui.add(Label::new(RichText::new(printable(&format!("in {}", entry.holders()))).weak()).truncate());
        is_clicked.then(|| {
            Action::ShowLine(note.path.to_string(), note.line).inside(&report.runs, note.trace.as_deref())
        })
    };
    let action = ui.horizontal(heading).inner;
    ui.add(Label::new(prose(ui, &note.message)).wrap());
    fix(ui, note);
    gain.iter().filter(|it| !it.result.is_empty()).for_each(|gain| result(ui, "Measured: ", gain));
    conclusion
        .as_ref()
        .filter(|it| !it.tried.trials.is_empty())
        .and_then(|it| trials::show(ui, it, false))
        .or(action)
}

fn result(ui: &mut Ui, start: &str, gain: &Gain) {
    let colour = if gain.merit() > 0.0 { Palette::of(ui).good } else { Palette::of(ui).weak };
    ui.add(Label::new(RichText::new(printable(&format!("{start}{}", gain.result))).color(colour)).wrap());
}

fn measurement(ui: &mut Ui, Measurement { seconds, settings, best, .. }: &Measurement) -> Option<Action> {
    widgets::section(ui, &format!("Measured against {seconds:.2} s"));
    let action = card_frame(ui, |ui| {
        let Some(Measured { change, flags, patch, changes, gain }) = best else {
            ui.label("Nothing made the program measurably faster with the same output.");
            return None;
        };
        let title = RichText::new(format!("Best: {}", gain.result)).font(theme::bold(theme::BODY_SIZE + 1.0));
        ui.add(Label::new(title.color(Palette::of(ui).good)).wrap());
        ui.add(Label::new(prose(ui, &sentence(change))).wrap());
        let flags = Some(flags.join(" ")).filter(|it| !it.is_empty());
        flags.iter().for_each(|flags| widgets::code(ui, &printable(flags)));
        patch.iter().for_each(|patch| widgets::patch(ui, patch));
        let buttons = |ui: &mut Ui| {
            let edit = patch.as_ref().filter(|_| widgets::primary_button(ui, "Apply the patch…").clicked());
            let copied = flags.and_then(|flags| widgets::copy_button(ui, "Copy the flags", || flags));
            edit.map(|patch| Action::AskToEdit(changes.clone(), patch.clone())).or(copied)
        };
        ui.horizontal(buttons).inner
    });
    let all = egui::CollapsingHeader::new(RichText::new("Each setting by itself").small()).default_open(true);
    all.show_unindented(ui, |ui| {
        settings.iter().for_each(|it| result(ui, &format!("{}: ", it.flags.join(" ")), &it.gain))
    });
    action
}
