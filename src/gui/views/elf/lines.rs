//! Which lines of the table are shown, and at what height.

use std::collections::BTreeSet;
use std::sync::Arc;

use egui::Rangef;

use super::{bits, cells};
use crate::elf::table::{Row, RowKind, Table, Topic};

const GROUP_HEIGHT: f32 = 27.0;
const ROW_HEIGHT: f32 = 22.0;
const MAX_TEXT_LINES: usize = 5;

#[derive(Clone, Default, PartialEq)]
pub struct Filter {
    pub hide_equal: bool,
    /// The titles of the groups that the user has folded or unfolded.
    toggled: BTreeSet<&'static str>,
}

impl Filter {
    pub fn toggle(&mut self, title: &'static str) {
        if !self.toggled.remove(title) {
            self.toggled.insert(title);
        }
    }
}

pub struct Line {
    pub y: Rangef,
    pub group: usize,
    pub content: Content,
}

pub enum Content {
    Heading { folded: bool, differing: usize },
    Row(usize),
}

#[derive(Default)]
pub struct Lines {
    lines: Vec<Line>,
    made_for: Option<(Arc<Table>, Filter, usize)>,
}

impl Lines {
    pub fn update(&mut self, table: &Arc<Table>, filter: &Filter, column_width: f32) {
        let characters = cells::characters_in(column_width);
        let is_current = |(old, old_filter, old_characters): &(_, Filter, usize)| {
            Arc::ptr_eq(old, table) && old_filter == filter && *old_characters == characters
        };
        if self.made_for.as_ref().is_some_and(is_current) {
            return;
        }
        self.made_for = Some((Arc::clone(table), filter.clone(), characters));
        self.lines.clear();
        let hide_equal = filter.hide_equal && table.is_comparison();
        for (index, group) in table.groups.iter().enumerate() {
            let differing = group.differing_rows().count();
            // Causes explain differences. Where there are some, the other rows would only bury them.
            let is_causes = group.topic == Topic::Causes && table.is_comparison();
            let folded = filter.toggled.contains(group.title) != (is_causes && differing == 0);
            let hide_equal = (hide_equal && group.topic != Topic::Link) || (is_causes && differing > 0);
            self.push(GROUP_HEIGHT, index, Content::Heading { folded, differing });
            let rows = group.rows.iter().enumerate();
            for (number, row) in rows.filter(|(_, row)| !folded && (row.differs || !hide_equal)) {
                self.push(height(table, group.topic, row, characters), index, Content::Row(number));
            }
        }
    }

    fn push(&mut self, height: f32, group: usize, content: Content) {
        let top = self.height();
        self.lines.push(Line { y: Rangef::new(top, top + height), group, content });
    }

    pub fn height(&self) -> f32 {
        self.lines.last().map_or(0.0, |line| line.y.max)
    }

    pub fn within(&self, y: Rangef) -> &[Line] {
        let from = &self.lines[self.lines.partition_point(|line| line.y.max <= y.min)..];
        &from[..from.partition_point(|line| line.y.min < y.max)]
    }
}

fn height(table: &Table, topic: Topic, row: &Row, characters: usize) -> f32 {
    match (row.kind, topic) {
        (RowKind::Bits, _) => bits::HEIGHT + 10.0,
        // These groups can have too many cells to measure.
        (_, Topic::Sections | Topic::Symbols) => ROW_HEIGHT,
        _ => {
            let cells = (0..table.columns.len()).filter_map(|column| row.own_cell(column));
            let longest = cells.map(|cell| cell.label.len() + cell.text.len() + cell.note.len()).max();
            let lines = longest.unwrap_or_default().div_ceil(characters).clamp(1, MAX_TEXT_LINES);
            ROW_HEIGHT + (lines - 1) as f32 * cells::LINE_HEIGHT
        }
    }
}
