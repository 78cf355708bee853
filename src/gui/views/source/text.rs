//! The pane with the user's source.

use std::sync::Arc;

use anyhow::Result;
use egui::{Frame, Key, Label, Margin, Modifiers, Rect, RichText, Role, Sense, Ui, WidgetInfo, pos2};
use itertools::Itertools;

use super::code::{Chosen, heading, pen};
use super::marks::{MARK_WIDTH, heat_width, mark, paint_heat, paint_line_colour};
use super::scrolling::Scrolling;
use super::syntax::{self, Pieces};
use super::{Place, Sight};
use crate::base::text::{count, printable};
use crate::gui::state::jobs::Computed;
use crate::gui::widgets;
use crate::gui::widgets::ir_line::{Line, TAB_COLUMNS};
use crate::ir::highlight::Segment;
use crate::ir::{Class, Listing};

const MOST_MARKS: usize = 3;
const MARGIN: f32 = 6.0 + MOST_MARKS as f32 * MARK_WIDTH;
/// Lines are coloured in stretches of so many, around those in sight.
const STRETCH: usize = 150;

/// A trace's revision, and a path.
type FileKey = (u64, Arc<str>);

#[derive(Default)]
pub struct TextPane {
    /// With the length of its longest line.
    text: Computed<FileKey, Result<(Arc<Listing>, usize)>>,
    colours: Computed<(FileKey, usize), Vec<Pieces>>,
    scrolling: Scrolling,
    revealed: Option<Place>,
    /// The text to search for, while the search field is open.
    search: Option<String>,
}

impl TextPane {
    /// Returns the next line with the text, when the user asks for it.
    fn search(&mut self, ui: &mut Ui, text: &Listing, selected: u32) -> Option<u32> {
        let opens = ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::F));
        let wanted = if opens { self.search.get_or_insert_default() } else { self.search.as_mut()? };
        let lower = wanted.to_lowercase();
        let matching = (1..)
            .zip(text.lines())
            .filter(|(_, line)| !lower.is_empty() && line.to_lowercase().contains(&lower));
        let lines: Vec<u32> = matching.map(|(number, _)| number).collect();
        let row = Frame::new().inner_margin(Margin::symmetric(8, 4)).show(ui, |ui| {
            ui.horizontal(|ui| {
                let width = (ui.available_width() - 80.0).clamp(40.0, 220.0);
                let field =
                    widgets::text_field(ui, wanted, "Search in the source", "Search, then Enter", width);
                ui.weak(count(lines.len(), "line"));
                field
            })
        });
        let (field, is_back) = (row.inner.inner, ui.input(|input| input.modifiers.shift));
        let is_entered = widgets::submitted(ui, &field);
        if opens || is_entered {
            widgets::focus_at_end(ui, &field, wanted);
        }
        self.search.take_if(|_| field.lost_focus() && ui.input(|input| input.key_pressed(Key::Escape)));
        let next = match is_back {
            true => lines.iter().rfind(|line| **line < selected).or(lines.last()),
            false => lines.iter().find(|line| **line > selected).or(lines.first()),
        };
        next.copied().filter(|_| is_entered)
    }

    pub fn show(&mut self, ui: &mut Ui, sight: &Sight) -> Option<Chosen> {
        let ((path, selected), overview) = (&sight.place, Arc::clone(&sight.overview));
        let (file, key) = (sight.overview.answer.files.get(path)?, (sight.subject.0, Arc::clone(path)));
        heading(ui, "Source", &file.name);
        let wanted = Arc::clone(path);
        let read = move || {
            let text = overview.answer.files[&wanted].text()?;
            let longest =
                text.lines().map(|line| line.len() + line.matches('\t').count() * (TAB_COLUMNS - 1)).max();
            Ok((Arc::new(text), longest.unwrap_or_default()))
        };
        let (text, longest) =
            match self.text.get(ui.ctx(), key.clone(), read).filter(|(read, _)| **read == key)?.1 {
                Ok(read) => read.clone(),
                Err(error) => return notice(ui, &format!("{error:#}")),
            };
        let found = self.search(ui, &text, *selected).map(|line| ((Arc::clone(path), line), None));
        file.absence().inspect(|sentence| _ = notice(ui, sentence));
        if self.revealed.replace(sight.place.clone()).as_ref() != Some(&sight.place) {
            self.scrolling.reveal(std::iter::once(selected.saturating_sub(1) as usize));
        }
        let first = (self.scrolling.first_row() / STRETCH).saturating_sub(1) * STRETCH;
        let (whole, name) = (Arc::clone(&text), Arc::clone(path));
        let colours = self.colours.get(ui.ctx(), (key.clone(), first), move || {
            syntax::colour(&name, &whole, first..first + 3 * STRETCH)
        });
        let colours = colours.filter(|((of, _), _)| *of == key);

        let count = text.line_count().max(file.lines.last_key_value().map_or(0, |(line, _)| *line as usize));
        let (pen, heat) = (pen(ui, count), &sight.overview.answer.heat);
        let (overflow, mut chosen) = (
            heat_width(heat) + MARGIN + pen.gutter(1) + (longest + 2) as f32 * pen.advance
                - ui.available_width(),
            found,
        );
        self.scrolling.show(ui, count, overflow, |ui, index, row, offset| {
            let (line, place) = (text.get(index).unwrap_or_default(), (Arc::clone(path), index as u32 + 1));
            let row = paint_heat(ui, row, heat, heat.of_line(path, place.1));
            let pieces = colours.and_then(|((_, first), all)| all.get(index.checked_sub(*first)?));
            let is_selected = place.1 == *selected;
            let line_of_text = Line {
                numbers: &[Some(index)],
                segments: &segments(line, pieces),
                change: None,
                is_selected,
            };
            ui.painter().rect_filled(
                row,
                0,
                if is_selected { pen.palette.selected } else { pen.palette.canvas },
            );
            pen.paint(ui, row.with_min_x(row.left() + MARGIN), offset, &line_of_text);
            if is_selected
                || file
                    .lines
                    .get(&place.1)
                    .is_some_and(|facts| facts.instructions + facts.machine_instructions > 0)
            {
                paint_line_colour(ui, row, place.1, is_selected);
            }
            if margin(ui, row, sight, &place, line) {
                chosen = Some((place, None));
            }
        });
        chosen
    }
}

fn notice(ui: &mut Ui, text: &str) -> Option<Chosen> {
    let label = Label::new(RichText::new(printable(text)).color(ui.visuals().warn_fg_color)).wrap();
    Frame::new().inner_margin(Margin::symmetric(10, 6)).show(ui, |ui| ui.add(label));
    None
}

fn segments<'a>(line: &'a str, pieces: Option<&Pieces>) -> Vec<Segment<'a>> {
    let segment = |(class, range): &(Class, std::ops::Range<usize>)| {
        Some(Segment { class: *class, text: line.get(range.clone())?, changed: false })
    };
    let coloured =
        pieces.filter(|pieces| !pieces.is_empty()).and_then(|pieces| pieces.iter().map(segment).collect());
    coloured.unwrap_or_else(|| vec![Segment { class: Class::Plain, text: line, changed: false }])
}

/// Paints a row's marks. Returns whether the row was clicked.
fn margin(ui: &Ui, row: Rect, sight: &Sight, place: &Place, text: &str) -> bool {
    let marks = || {
        sight
            .overview
            .notes_at(place)
            .map(|note| note.kind)
            .unique()
            .map(|kind| mark(kind, sight.shown.palette))
    };
    for (index, mark) in marks().take(MOST_MARKS).enumerate() {
        mark.paint(ui, pos2(row.left() + 7.0 + (index as f32 + 0.5) * MARK_WIDTH, row.center().y));
    }
    let response = ui.interact(row, ui.scope_id().with(place.1), Sense::CLICK);
    response.widget_info(|| {
        let marks: String = marks().map(|mark| format!(" [{}]", mark.title)).collect();
        WidgetInfo::selected(
            Role::ListItem,
            true,
            *place == sight.place,
            format!("Line {}: {}{marks}", place.1, text.trim()),
        )
    });
    let is_on_marks = response.hover_pos().is_some_and(|at| at.x < row.left() + MARGIN);
    if is_on_marks && marks().next().is_some() {
        response.show_tooltip_text(printable(
            &sight.overview.notes_at(place).take(6).map(|note| &note.message).join("\n"),
        ));
    }
    response.clicked()
}
