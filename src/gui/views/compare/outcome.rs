//! What got worse or better: the ranked functions, and one function's cause, remarks and final code.

use std::sync::Arc;

use egui::{Frame, Label, Margin, Panel, Rect, RichText, Sides, Ui};

use super::code::CodePane;
use crate::analysis::compare::{Display, SIDES};
use crate::analysis::outcome::Change;
use crate::base::text::{number, printable};
use crate::gui::state::action::Action;
use crate::gui::state::theme::{self, Palette};
use crate::gui::state::wording::for_window;
use crate::gui::widgets;
use crate::gui::widgets::async_query::AsyncQuery;
use crate::gui::widgets::list::List;
use crate::gui::widgets::table::{self, Width};
use crate::ir::demangle::short_name;
use crate::model::finding::Place;
use crate::project::functions::{Compared, Evidence};

const WIDTHS: [Width; 4] = [Width::Share(2.0), Width::Share(0.8), Width::Share(4.0), Width::Share(1.2)];
const LISTED_REMARKS: usize = 200;

#[derive(Clone, Copy, PartialEq)]
enum Page {
    Ir,
    Assembly,
    Remarks,
}

/// The user's place in one comparison.
pub struct OutcomePane {
    list: List<()>,
    page: Page,
    evidence: AsyncQuery<(usize, Display), Arc<Evidence>>,
    /// What the code pane has.
    shown: Option<(usize, Display)>,
    code: CodePane,
}

impl Default for OutcomePane {
    fn default() -> Self {
        let (mut list, (evidence, code)) = (List::of("function"), Default::default());
        list.wants_keyboard = false;
        Self { list, page: Page::Ir, evidence, shown: None, code }
    }
}

impl OutcomePane {
    pub fn show(&mut self, ui: &mut Ui, compared: &Arc<Compared>) -> Option<Action> {
        let (outcome, palette) = (&compared.outcome, Palette::of(ui));
        let bar = Frame::new().fill(palette.panel).inner_margin(Margin::symmetric(10, 5));
        if !outcome.not_covered.is_empty() {
            let gaps = |ui: &mut Ui| {
                ui.add(
                    Label::new(RichText::new(for_window(&outcome.not_covered.join(" "))).weak()).truncate(),
                )
            };
            Panel::bottom("outcome gaps").frame(bar).resizable(false).show(ui, gaps);
        }
        if outcome.changes.is_empty() {
            widgets::empty_state(
                ui,
                &outcome.summary(),
                "This compares vectorisation, inlining, checks and size.",
            );
            return None;
        }
        let height = ui.available_height();
        let needed = 84.0 + outcome.changes.len() as f32 * table::ROW_HEIGHT;
        let panel = Panel::top(egui::Id::unique(("changes", outcome.changes.len().min(20))))
            .frame(Frame::new())
            .resizable(true);
        let panel =
            panel.default_size(needed.min(height * 0.38).round()).size_range(70.0..=(height * 0.9).max(70.0));
        let opened = panel.show(ui, |ui| self.changes(ui, compared)).inner;
        let index = self.list.selected.or(self.list.listed().first().copied())?;
        self.list.selected = Some(index);
        let (change, source) = (&outcome.changes[index], Arc::clone(compared));
        let key = (index, Display { assembly: self.page == Page::Assembly, ..self.code.display });
        if self.shown.replace(key) != Some(key) {
            self.code.clear();
        }
        let read = move |_: &_| Ok(source.evidence(&source.outcome.changes[index], key.1)?.into());
        let evidence = self.evidence.get(ui.ctx(), key, read).cloned();
        let ready = evidence.as_ref().and_then(|evidence| evidence.as_deref().ok());
        let action =
            Panel::top("change").frame(bar).show(ui, |ui| self.heading(ui, compared, change, ready)).inner;
        match &evidence {
            Some(Ok(evidence)) if self.page == Page::Remarks => remarks(ui, evidence),
            Some(Ok(evidence)) => self.code.show(ui, &evidence.code),
            Some(Err(error)) => widgets::empty_state(ui, "No code to show", error),
            None => _ = widgets::busy_dots(ui, 24.0),
        }
        action.or(opened.and_then(|index| to_cause(compared, &outcome.changes[index])))
    }

    /// Returns the change that was opened.
    fn changes(&mut self, ui: &mut Ui, compared: &Arc<Compared>) -> Option<usize> {
        ui.take_available_space();
        let (changes, shared) = (&compared.outcome.changes, Arc::clone(compared));
        self.list.update(ui, (), move |words| {
            let text = |change: &Change| {
                format!("{} {} {} {}", change.demangled, change.unit, change.text(), change.cause.text())
            };
            (0..shared.outcome.changes.len())
                .filter(|&index| words.are_in(|| text(&shared.outcome.changes[index])))
                .collect()
        });
        let entered = self.list.bar(ui, "Filter by name, change or pass", changes.len(), |_| ());
        for (cell, title) in table::cells(table::heading_row(ui), WIDTHS).into_iter().zip([
            "Function",
            "In",
            "Change",
            "Likely cause",
        ]) {
            cell.text_in(ui, title, theme::bold(theme::SMALL_SIZE), Palette::of(ui).weak);
        }
        let label = |index: usize| format!("{}: {}", changes[index].demangled, changes[index].text());
        entered.or(self.list.rows(ui, label, |ui, index, place| paint(ui, &changes[index], place)))
    }

    fn heading(
        &mut self,
        ui: &mut Ui,
        compared: &Compared,
        change: &Change,
        evidence: Option<&Evidence>,
    ) -> Option<Action> {
        let title = |ui: &mut Ui| {
            widgets::rows::name_label(
                ui,
                &change.demangled,
                theme::bold(theme::BODY_SIZE),
                Palette::of(ui).text,
            )
        };
        let controls = |ui: &mut Ui| {
            let copied = self.code.menus(ui, evidence.map(|evidence| &evidence.code));
            let remarks =
                evidence.map(|evidence| format!(" ({})", number(evidence.remarks.len()))).unwrap_or_default();
            ui.separator();
            ui.selectable_value(&mut self.page, Page::Remarks, format!("Remarks{remarks}"));
            ui.selectable_value(&mut self.page, Page::Assembly, "Assembly");
            ui.selectable_value(&mut self.page, Page::Ir, "Final IR");
            copied
        };
        let (_, copied) = Sides::new().shrink_left().truncate().show(ui, title, controls);
        let because = change.because_text().map(|text| format!("Because: {text}"));
        because
            .into_iter()
            .chain(change.notes.iter().map(|it| it.sentence()))
            .for_each(|text| _ = ui.label(printable(&text.replace('`', ""))));
        let cause = format!("Likely cause: {}", printable(&change.cause.text()));
        match to_cause(compared, change) {
            Some(action) => {
                ui.link(cause).on_hover_text("Show this step").clicked().then_some(action).or(copied)
            }
            None => (ui.label(cause), copied).1,
        }
    }
}

/// Only the right side's steps can be opened.
fn to_cause(compared: &Compared, change: &Change) -> Option<Action> {
    let (_, visit) = change.cause.step.as_ref().filter(|(side, _)| *side == 1)?;
    Some(Action::GoTo(Place::Step(visit.number)).inside(&compared.runs[1], visit.module.trace.as_deref()))
}

fn paint(ui: &Ui, change: &Change, place: Rect) {
    let ([name, unit, mut free, cause], palette) = (table::cells(place, WIDTHS), Palette::of(ui));
    name.text(ui, &short_name(&change.function), palette.text);
    unit.text(ui, &change.unit, palette.faint);
    for (kind, phrase) in change.phrases() {
        if free.rect.width() > 30.0 {
            let ink = if kind.is_loss() { palette.error } else { palette.good };
            let used = widgets::rows::cell(
                ui,
                free.rect,
                free.align,
                &phrase,
                egui::FontId::proportional(12.0),
                ink,
            );
            free.rect.min.x = used.right() + 14.0;
        }
    }
    cause.text(ui, change.cause.step.as_ref().map_or("no step", |(_, visit)| &visit.pass), palette.weak);
}

fn remarks(ui: &mut Ui, evidence: &Evidence) {
    widgets::scrolling(ui, |ui| {
        ui.columns(2, |columns| {
            for (side, ui) in columns.iter_mut().enumerate() {
                widgets::section(ui, &format!("Only on the {}", SIDES[side]));
                let own: Vec<_> = evidence.remarks.iter().filter(|remark| remark.side == side).collect();
                own.iter()
                    .take(LISTED_REMARKS)
                    .for_each(|remark| _ = ui.add(Label::new(printable(&remark.text())).wrap()));
                match own.len() {
                    0 => _ = ui.weak("None."),
                    all if all > LISTED_REMARKS => {
                        _ = ui.weak(format!("and {} more", number(all - LISTED_REMARKS)))
                    }
                    _ => {}
                }
            }
        });
    });
}
