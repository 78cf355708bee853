//! Where the IR first differs: the two steps, and the function after each.

use std::collections::BTreeSet;
use std::sync::Arc;

use egui::{ComboBox, Frame, Label, Margin, Panel, RichText, ScrollArea, Ui};

use super::Compared;
use crate::analysis::compare::{Difference, entity_name};
use crate::analysis::step_diff::CONTEXT;
use crate::base::text::{count, printable};
use crate::gui::state::action::Action;
use crate::gui::state::jobs::Computed;
use crate::gui::state::{Shown, theme};
use crate::gui::widgets;
use crate::gui::widgets::ir_line::{self, Line, Pen};
use crate::gui::widgets::rows::fold;
use crate::gui::widgets::scroll::Rows;
use crate::ir::diff::{Diff, Layout, Row};
use crate::ir::side::Side;
use crate::model::finding::Place;

const ROW_HEIGHT: f32 = 18.0;

struct Read {
    diff: Diff,
    rows: Vec<Row>,
    columns: usize,
}

impl Read {
    fn new(compared: &Compared, index: usize, open: &BTreeSet<usize>) -> anyhow::Result<Self> {
        let diff = compared.comparison.diff(compared.traces(), &compared.comparison.differences[index])?.diff;
        let lengths = Side::BOTH.into_iter().flat_map(|side| diff.listing(side).lines()).map(str::len);
        let (columns, rows) =
            (lengths.max().unwrap_or(0), diff.rows(Layout::SideBySide, CONTEXT, |pair| open.contains(&pair)));
        Ok(Self { diff, rows, columns })
    }
}

/// The user's place in one comparison.
#[derive(Default)]
pub struct DifferencePane {
    /// An index into the differences.
    chosen: usize,
    open: BTreeSet<usize>,
    read: Computed<(usize, usize), anyhow::Result<Read>>,
}

impl DifferencePane {
    pub fn show(&mut self, ui: &mut Ui, shown: &Shown, compared: &Arc<Compared>) -> Option<Action> {
        let bar = Frame::new().fill(shown.palette.panel).inner_margin(Margin::symmetric(10, 6));
        let action = Panel::top("verdict").frame(bar).show(ui, |ui| self.verdict(ui, shown, compared)).inner;
        compared.comparison.differences.get(self.chosen)?;
        let (source, index, open) = (Arc::clone(compared), self.chosen, self.open.clone());
        match self.read.get(ui.ctx(), (index, open.len()), move || Read::new(&source, index, &open)) {
            Some((key, Ok(read))) if key.0 == index => self.open.extend(lines(ui, shown, read, index)),
            Some((_, Err(error))) => widgets::empty_state(ui, "No IR to show", &format!("{error:#}")),
            _ => {}
        }
        action
    }

    fn verdict(&mut self, ui: &mut Ui, shown: &Shown, compared: &Compared) -> Option<Action> {
        let (comparison, traces) = (&compared.comparison, compared.traces());
        ui.label(RichText::new(printable(&comparison.summary())).font(theme::bold(theme::BODY_SIZE)));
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
            if response.changed() {
                self.open.clear();
            }
        }
        let mut action = None;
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

/// Returns a fold to open.
fn lines(ui: &mut Ui, shown: &Shown, read: &Read, salt: usize) -> Option<usize> {
    let (palette, advance) = (shown.palette, ui.fonts_mut(|fonts| fonts.glyph_width(&ir_line::font(), '0')));
    let pen = Pen {
        palette,
        demangle: false,
        advance,
        digits: read.diff.pairs().len().to_string().len().max(3),
        location_columns: 0,
    };
    let overflow =
        ((read.columns + 2) as f32 * advance + pen.gutter(1) - ui.available_width() / 2.0).max(0.0);
    let (rows, mut opened) = (Rows { count: read.rows.len(), height: ROW_HEIGHT, overflow }, None);
    rows.show(ui, ScrollArea::both().id_salt(("difference", salt)), |ui, index, place, offset| {
        match &read.rows[index] {
            Row::Fold(pairs) => {
                let text = count(pairs.len(), "equal line");
                opened = opened.or(fold(ui, place, index, &text).then_some(pairs.start));
            }
            Row::Both(pair) | Row::One(pair, _) => {
                ui.painter().rect_filled(place, 0, palette.panel);
                let (left, right) = place.split_left_right_at_fraction(0.5);
                for (side, half) in
                    Side::BOTH.into_iter().zip([left, right]).filter(|(side, _)| pair.line(*side).is_some())
                {
                    let (segments, change) = (read.diff.segments(*pair, side), pair.changed.then_some(side));
                    let line =
                        Line { numbers: &[pair.line(side)], segments: &segments, change, is_selected: false };
                    pen.paint(ui, half, offset, &line);
                }
                ui.painter().vline(right.left(), place.y_range(), (1.0, palette.border));
            }
        }
    });
    opened
}
