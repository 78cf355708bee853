//! Finds the steps at which some text appears or disappears, in place of the list of steps.

use std::sync::Arc;

use egui::{Frame, Margin, ScrollArea, Ui};

use super::events::{EventRow, ROW_HEIGHT};
use crate::analysis::find::{Event, Occurrence, find};
use crate::base::text::count;
use crate::gui::state::Shown;
use crate::gui::widgets;
use crate::gui::widgets::async_query::{AsyncQuery, answered};
use crate::gui::widgets::scroll::Rows;

#[derive(Default)]
pub struct Finder {
    typed: String,
    pub wants_keyboard: bool,
    /// The text that was submitted.
    pub sought: String,
    sightings: AsyncQuery<(u64, bool, String, Vec<String>), Vec<Occurrence>>,
}

impl Finder {
    /// Returns a step to select.
    pub fn show(&mut self, ui: &mut Ui, shown: &Shown, functions: &[String]) -> Option<u32> {
        let (trace, text, named) = (Arc::clone(shown.trace), self.sought.clone(), functions.to_vec());
        let key = (shown.generation, shown.is_growing(), text.clone(), named.clone());
        let is_asked = !text.is_empty();
        let answer = match is_asked {
            true => self.sightings.get(ui.ctx(), key, move |job| find(&trace, &text, &named, job)),
            false => None,
        };
        let (mut is_submitted, mut is_cancelled, mut sightings) = (false, false, None);
        let bar = |ui: &mut Ui| {
            let draw = if self.wants_keyboard { widgets::focused_field } else { widgets::text_field };
            let field = draw(ui, &mut self.typed, "Text to find", "Part of a line of IR", 240.0);
            self.wants_keyboard &= ui.is_sizing_pass();
            is_submitted = widgets::submitted(ui, &field) | ui.button("Find in all steps").clicked();
            if is_asked {
                sightings = answered(ui, answer);
                is_cancelled = answer.is_none() && ui.button("Cancel").clicked();
            }
            match sightings.map(Vec::len) {
                Some(0) => _ = ui.weak("The recorded IR never has this text."),
                Some(found) => _ = ui.weak(count(found, "result")),
                None => {}
            }
        };
        Frame::new().inner_margin(Margin::symmetric(8, 5)).show(ui, |ui| ui.horizontal(bar));
        let chosen = list(ui, shown, sightings.map_or(&[], Vec::as_slice));
        if is_submitted || is_cancelled {
            self.sightings.cancel();
            self.sought = if is_cancelled { String::new() } else { self.typed.trim().into() };
            ui.ctx().request_repaint();
        }
        chosen
    }
}

fn list(ui: &mut Ui, shown: &Shown, sightings: &[Occurrence]) -> Option<u32> {
    let (rows, mut chosen) = (Rows { count: sightings.len(), height: ROW_HEIGHT, overflow: 0.0 }, None);
    rows.show(ui, ScrollArea::vertical().id_salt("sightings"), |ui, index, place, _| {
        let found @ &Occurrence { author, run, event, .. } = &sightings[index];
        let colour = match event {
            Event::Present => shown.palette.weak,
            Event::Appears => shown.palette.good,
            Event::Disappears => shown.palette.error,
        };
        let runs = &shown.trace.runs;
        let figure = runs.get(run).filter(|_| runs.len() > 1).map(|run| run.title()).unwrap_or_default();
        let row = EventRow { author, run, text: found.describe(), colour, figure };
        chosen = row.show(ui, shown, index, place).or(chosen);
    });
    chosen
}
