//! Finds text in the IR of every trace of a folder.

use egui::{Frame, Margin, ScrollArea, Sense, Ui};

use crate::base::text::{count, printable};
use crate::gui::state::action::Action;
use crate::gui::state::theme::Palette;
use crate::gui::widgets;
use crate::gui::widgets::async_query::{AsyncQuery, answered};
use crate::gui::widgets::rows::list_row;
use crate::gui::widgets::scroll::Rows;
use crate::gui::widgets::table::{self, ROW_HEIGHT, Width};
use crate::model::finding::Place;
use crate::project::Runs;
use crate::project::search::{Sightings, search};

#[derive(Default)]
pub struct SearchPage {
    typed: String,
    /// The text that was submitted.
    sought: String,
    has_had_keyboard: bool,
    found: AsyncQuery<String, Sightings>,
}

impl SearchPage {
    pub fn show(&mut self, ui: &mut Ui, runs: &Runs) -> Option<Action> {
        let (shared, text, is_asked) = (runs.clone(), self.sought.clone(), !self.sought.is_empty());
        let (stage, mut is_given_up) = (self.found.stage(), false);
        let answer = is_asked
            .then(|| self.found.get(ui.ctx(), text.clone(), move |job| search(&shared, &text, None, job)))
            .flatten();
        let bar = |ui: &mut Ui| {
            let field =
                widgets::text_field(ui, &mut self.typed, "Text to find", "Part of a line of IR", 360.0);
            if !ui.is_sizing_pass() && !std::mem::replace(&mut self.has_had_keyboard, true) {
                field.request_focus();
            }
            if widgets::submitted(ui, &field) | ui.button("Find in all traces").clicked() {
                self.sought = self.typed.trim().into();
                ui.ctx().request_repaint();
            }
            let found = is_asked.then(|| answered(ui, answer)).flatten();
            if let Some(stage) = stage.filter(|_| answer.is_none()) {
                is_given_up = ui.button("Cancel").clicked();
                ui.add(egui::Label::new(egui::RichText::new(stage).weak()).truncate());
            }
            found.inspect(|found| _ = ui.weak(format!("{}.", count(found.all.len(), "result"))))
        };
        let head = |ui: &mut Ui| {
            let found = ui.horizontal(bar).inner?;
            found.not_covered.iter().for_each(|sentence| _ = ui.weak(printable(sentence)));
            Some(found)
        };
        let Some(found) = Frame::new().inner_margin(Margin::symmetric(10, 7)).show(ui, head).inner else {
            if is_given_up {
                self.sought.clear();
                self.found.cancel();
            }
            return None;
        };
        let (rows, mut action) = (Rows { count: found.all.len(), height: ROW_HEIGHT, overflow: 0.0 }, None);
        rows.show(ui, ScrollArea::vertical().id_salt("sightings"), |ui, index, place, _| {
            let (sighting, palette) = (&found.all[index], Palette::of(ui));
            if list_row(ui, place, index, Sense::click(), false, || sighting.text.clone()).clicked() {
                let step = sighting.occurrence.author.step().map(|step| Action::GoTo(Place::Step(step)));
                let function = || Action::ShowFunction(sighting.occurrence.entity.name.clone());
                action = Some(step.unwrap_or_else(function).inside(runs, sighting.trace.as_deref()));
            }
            let [trace, text] = table::cells(place, [Width::Share(1.0), Width::Share(4.0)]);
            trace.text(ui, sighting.trace.as_deref().unwrap_or_default(), palette.weak);
            text.text(ui, &sighting.text, palette.text);
        });
        action
    }
}
