//! A document as rows: headings, lines and folds.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use egui::{Align, FontId, Rect, Role, Sense, Ui, WidgetInfo, vec2};

use super::document::Document;
use super::marks::{Marks, Placed};
use crate::analysis::step_diff::{CONTEXT, EntityDiff, Fate};
use crate::base::text::{self, count, number};
use crate::gui::state::theme;
use crate::gui::widgets::ir_line::{Line, Pen};
use crate::gui::widgets::rows::{cell, fold};
use crate::ir::diff::{Layout, Row};
use crate::ir::highlight::highlight;
use crate::ir::side::Side;

/// Which unchanged stretches are open: a section, and the first pair of a fold in it.
pub type Folds = BTreeSet<(usize, usize)>;

pub(super) enum Item {
    Heading(usize),
    Diff(usize, Row),
    Listed(usize),
    /// A section, and one of its notes.
    Note(usize, usize),
    More,
}

pub enum Event {
    OpenFold(usize, usize),
    NextPage,
    /// The pointer went down on a line, and perhaps on a name.
    Press(Side, Option<String>),
    /// It is dragged over the row.
    Sweep,
}

#[derive(Default)]
pub struct DiffRows {
    pub(super) items: Vec<Item>,
    pub layout: Layout,
    pub digits: usize,
}

impl DiffRows {
    /// With no `folds`, functions are shown whole.
    pub fn new(document: &Document, layout: Layout, folds: Option<&Folds>) -> Self {
        let mut items: Vec<Item> = (0..document.listing.line_count()).map(Item::Listed).collect();
        let mut longest = items.len();
        for (index, section) in document.sections.iter().enumerate() {
            let is_open = |pair| folds.is_none_or(|folds| folds.contains(&(index, pair)));
            let mut rows = section
                .diff
                .rows(layout, section.context(CONTEXT), |pair| section.is_symbol() && is_open(pair));
            rows.retain(|row| {
                section.is_symbol() || matches!(row, Row::One(pair, _) | Row::Both(pair) if pair.changed)
            });
            items.push(Item::Heading(index));
            items.extend((0..section.diff.notes.len()).map(|note| Item::Note(index, note)));
            items.extend(rows.into_iter().map(|row| Item::Diff(index, row)));
            longest = longest
                .max(section.listing(Side::Before).line_count())
                .max(section.listing(Side::After).line_count());
        }
        items.extend((document.remaining > 0).then_some(Item::More));
        Self { items, layout, digits: longest.to_string().len().max(3) }
    }

    /// LLVM's own text of one side of some rows, with what folds and filters hide.
    pub fn text(&self, document: &Document, rows: RangeInclusive<usize>, side: Side) -> String {
        let (mut lines, mut next) = (Vec::new(), None);
        for item in self.items.get(rows).unwrap_or_default() {
            match item {
                Item::Listed(line) => lines.push(document.listing.line(*line)),
                Item::Diff(section, row) => {
                    let diff = &document.sections[*section].diff;
                    let pairs = match row {
                        Row::One(_, only) if *only != side => &[],
                        Row::Both(pair) | Row::One(pair, _) => std::slice::from_ref(pair),
                        Row::Fold(pairs) => &diff.pairs()[pairs.clone()],
                    };
                    for line in pairs.iter().filter_map(|pair| pair.line(side)) {
                        let first = next.filter(|_| document.sections[*section].is_symbol()).unwrap_or(line);
                        lines.extend((first..=line).map(|line| diff.listing(side).line(line)));
                        next = Some(line + 1);
                    }
                }
                Item::Heading(_) | Item::Note(..) | Item::More => next = None,
            }
        }
        lines.iter().map(|line| format!("{line}\n")).collect()
    }

    pub fn draw(&self, document: &Document, row: &RowPainter) -> Option<Event> {
        match &self.items[row.index] {
            Item::Heading(section) => {
                row.heading(&document.sections[*section]);
                None
            }
            Item::Note(section, note) => {
                row.note(&document.sections[*section].diff.notes[*note]);
                None
            }
            Item::More => {
                let text = format!("Show more: {} not yet compared", count(document.remaining, "change"));
                row.button(&text).then_some(Event::NextPage)
            }
            Item::Listed(index) => {
                let segments = highlight(document.shown_listing.line(*index));
                let is_selected = row.selected.is_some();
                let line = Line { numbers: &[Some(*index)], segments: &segments, change: None, is_selected };
                row.line(row.place, (None, Side::After), &line)
            }
            Item::Diff(section, Row::Fold(pairs)) => {
                let mut text = count(pairs.len(), "unchanged line");
                if let Some(value) = row.marks.value.as_ref().filter(|value| value.section == Some(*section))
                    && let Some(name) = &value.names[1]
                    && let uses @ 1.. = value.pairs.iter().filter(|pair| pairs.contains(pair)).count()
                {
                    text += &format!(", {} with {name}", number(uses));
                }
                row.button(&text).then_some(Event::OpenFold(*section, pairs.start))
            }
            Item::Diff(section, shown @ (Row::Both(pair) | Row::One(pair, _))) => {
                let side_at = |place, side, numbers: &[Option<usize>]| {
                    let segments = document.sections[*section].diff.segments(*pair, side);
                    let is_shared = self.layout == Layout::Unified && !pair.changed;
                    let is_selected = row.selected.is_some_and(|selected| selected == side || is_shared);
                    let change = pair.changed.then_some(side);
                    row.line(
                        place,
                        (Some(*section), side),
                        &Line { numbers, segments: &segments, change, is_selected },
                    )
                };
                match (shown, self.layout) {
                    (Row::One(_, Side::Before), _) => side_at(row.place, Side::Before, &[pair.before, None]),
                    (Row::One(..), _) => side_at(row.place, Side::After, &[None, pair.after]),
                    (_, Layout::Unified) => side_at(row.place, Side::After, &[pair.before, pair.after]),
                    (_, Layout::SideBySide) => {
                        row.halves(|place, side| side_at(place, side, &[Some(pair.line(side)?)]))
                    }
                }
            }
        }
    }
}

/// Draws in the place of one row.
pub struct RowPainter<'a> {
    pub ui: &'a Ui,
    pub pen: Pen,
    pub marks: &'a Marks,
    pub index: usize,
    pub place: Rect,
    pub offset: f32,
    /// The side on which the row is selected.
    pub selected: Option<Side>,
}

impl RowPainter<'_> {
    fn line(&self, place: Rect, owner @ (_, side): (Option<usize>, Side), line: &Line) -> Option<Event> {
        let skipped = self.pen.part.map_or(0, |part| self.pen.stretch(part, line).0);
        let offset = self.offset + skipped as f32 * self.pen.advance;
        self.pen.paint(self.ui, place, offset, line);
        let placed = Placed { pen: self.pen, line, place, offset };
        placed.mark(self.ui, self.marks, self.index, owner);
        let part = self.pen.part.map_or(0, |part| part.index);
        let id = self.ui.scope_id().with((self.index, side, part));
        let response = self.ui.interact(place, id, Sense::CLICK | Sense::DRAG);
        response.widget_info(|| {
            if part > 0 {
                return WidgetInfo::labeled(Role::ListItem, true, "continued");
            }
            let sign = line.change.map_or("", |side| if side == Side::Before { "-" } else { "+" });
            let text: String = line.segments.iter().map(|segment| segment.text).collect();
            WidgetInfo::labeled(Role::ListItem, true, format!("{sign}{text}"))
        });
        let is_pressed = response.hovered() && self.ui.input(|input| input.pointer.primary_pressed());
        if is_pressed {
            Some(Event::Press(side, response.hover_pos().and_then(|at| placed.name_at(at.x))))
        } else {
            response.contains_pointer().then_some(Event::Sweep)
        }
    }

    fn halves(&self, half: impl Fn(Rect, Side) -> Option<Event>) -> Option<Event> {
        let (painter, middle) = (self.ui.painter(), self.place.center().x.round());
        painter.rect_filled(self.place, 0, self.pen.palette.panel);
        let before = half(self.place.with_max_x(middle), Side::Before);
        let after = half(self.place.with_min_x(middle), Side::After);
        painter.vline(middle, self.place.y_range(), (1.0, self.pen.palette.border));
        before.or(after)
    }

    fn heading(&self, section: &EntityDiff) {
        let palette = self.pen.palette;
        self.ui.painter().rect_filled(self.place, 0, palette.raised);
        let (added, removed) = section.added_and_removed();
        let facts = match section.fate {
            Fate::NotRecorded => vec![("changed, but its IR was not recorded".into(), palette.warning)],
            Fate::Added => vec![("added".into(), palette.good)],
            Fate::Deleted => vec![("deleted".into(), palette.error)],
            Fate::Changed => vec![
                (format!("−{}", number(removed)), palette.error),
                (format!("+{}", number(added)), palette.good),
            ],
        };
        let mut free = self.place.shrink2(vec2(12.0, 0.0));
        for (text, colour) in facts {
            free.max.x =
                cell(self.ui, free, Align::Max, &text, FontId::proportional(12.0), colour).left() - 8.0;
        }
        let title = section.demangled().filter(|_| self.pen.demangle).unwrap_or_else(|| section.title());
        cell(self.ui, free, Align::Min, &title, theme::bold(12.0), palette.text);
        let response = self.ui.interact(self.place, self.ui.scope_id().with(self.index), Sense::hover());
        response.widget_info(|| WidgetInfo::labeled(Role::Heading, true, &title));
    }

    fn note(&self, text: &str) {
        let (palette, place) = (self.pen.palette, self.place.shrink2(vec2(12.0, 0.0)));
        self.ui.painter().rect_filled(self.place, 0, palette.panel);
        cell(self.ui, place, Align::Min, text, FontId::proportional(12.0), palette.text);
        let response = self.ui.interact(self.place, self.ui.scope_id().with(self.index), Sense::hover());
        response.widget_info(|| WidgetInfo::labeled(Role::Label, true, text));
        response.on_hover_text(text::printable(text));
    }

    fn button(&self, text: &str) -> bool {
        fold(self.ui, self.place, self.index, text)
    }
}
