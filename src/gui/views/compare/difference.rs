//! Where the IR first differs: the two steps, and the function after each.

use std::sync::Arc;

use egui::{ComboBox, Frame, Label, Margin, Panel, RichText, Sides, Ui};

use super::Compared;
use super::code::CodePane;
use crate::analysis::compare::{Difference, Display, entity_name};
use crate::analysis::step_diff::EntityDiff;
use crate::base::text::printable;
use crate::gui::state::action::Action;
use crate::gui::state::{Shown, theme};
use crate::gui::widgets;
use crate::gui::widgets::async_query::AsyncQuery;
use crate::model::finding::Place;

/// The user's place in one comparison.
#[derive(Default)]
pub struct DifferencePane {
    /// An index into the differences.
    chosen: usize,
    diff: AsyncQuery<(usize, Display), Arc<EntityDiff>>,
    code: CodePane,
}

impl DifferencePane {
    pub fn show(&mut self, ui: &mut Ui, shown: &Shown, compared: &Arc<Compared>) -> Option<Action> {
        let (source, key @ (index, display)) = (Arc::clone(compared), (self.chosen, self.code.display));
        let read = move |_: &_| {
            Ok(source
                .comparison
                .diff(source.traces(), &source.comparison.differences[index], display)?
                .into())
        };
        let has_difference = index < compared.comparison.differences.len();
        let diff = has_difference.then(|| self.diff.get(ui.ctx(), key, read).cloned()).flatten();
        let bar = Frame::new().fill(shown.palette.panel).inner_margin(Margin::symmetric(10, 6));
        let ready = diff.as_ref().and_then(|diff| diff.as_deref().ok());
        let action =
            Panel::top("verdict").frame(bar).show(ui, |ui| self.verdict(ui, shown, compared, ready)).inner;
        match &diff {
            Some(Ok(diff)) => self.code.show(ui, diff),
            Some(Err(error)) => widgets::empty_state(ui, "No IR to show", error),
            None => {}
        }
        if key != (self.chosen, self.code.display) {
            self.code.clear();
            ui.ctx().request_repaint();
        }
        action
    }

    fn verdict(
        &mut self,
        ui: &mut Ui,
        shown: &Shown,
        compared: &Compared,
        diff: Option<&EntityDiff>,
    ) -> Option<Action> {
        let (comparison, traces) = (&compared.comparison, compared.traces());
        let title = match comparison.differences.get(self.chosen).filter(|_| self.chosen > 0) {
            Some(later) => format!("Later, {} differs here.", entity_name(&later.entity)),
            None => comparison.summary(),
        };
        let title =
            |ui: &mut Ui| ui.label(RichText::new(printable(&title)).font(theme::bold(theme::BODY_SIZE)));
        let menus =
            |ui: &mut Ui| (!comparison.differences.is_empty()).then(|| self.code.menus(ui, diff)).flatten();
        let (_, mut action) = Sides::new().shrink_left().truncate().show(ui, title, menus);
        let (differences, mut notes) = (&comparison.differences, comparison.notes(traces));
        notes.extend(differences.get(self.chosen).and_then(Difference::caveat));
        if !notes.is_empty() {
            ui.colored_label(shown.palette.warning, printable(&notes.join(" ")));
        }
        let difference = differences.get(self.chosen)?;
        let name = |index: usize| {
            let (side, name) =
                (differences[index].leading_side(traces), entity_name(&differences[index].entity));
            let step = differences[index].steps[side].and_then(|number| traces[side].step(number));
            let pass = step.map(|step| format!(", at {}", step.pass().name)).unwrap_or_default();
            printable(&(name + &pass)).into_owned()
        };
        if differences.len() > 1 {
            let chooser = ComboBox::from_id_salt("function").truncate();
            let response = chooser.width(260.0).show_index(ui, &mut self.chosen, differences.len(), name);
            widgets::name(ui, &response, "Function that differs");
        }
        ui.columns(2, |columns| {
            for (side, ui) in columns.iter_mut().enumerate() {
                let text = printable(&difference.step_text(traces, side)).into_owned();
                match difference.steps[side]
                    .filter(|_| side == 1 || Arc::ptr_eq(&compared.traces[0], &compared.traces[1]))
                {
                    Some(step) if ui.link(&text).on_hover_text("Show this step").clicked() => {
                        action = Some(Action::GoTo(Place::Step(step)));
                    }
                    Some(_) => {}
                    None => _ = ui.add(Label::new(text).truncate()),
                }
            }
        });
        action
    }
}
