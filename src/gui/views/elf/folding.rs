//! Which objects get a column: those that agree share one, and the odd ones come first.

use std::cmp::Reverse;

use itertools::Itertools;

use super::overview::Overview;
use crate::elf::table::{Cell, Row, Table, Topic};

/// For each column on the screen, its objects. The first stands for the others.
pub struct Folding(pub Vec<Vec<usize>>);

impl Folding {
    pub fn none(table: &Table) -> Self {
        Self((0..table.columns.len()).map(|column| vec![column]).collect())
    }

    pub fn new(table: &Table, overview: &Overview) -> Self {
        let judged =
            table.groups.iter().filter(|group| !group.topic.is_of_contents() && group.topic != Topic::Causes);
        let rows = judged.flat_map(|group| &group.rows).collect_vec();
        let facts = |&column: &usize| {
            let cells = rows.iter().map(|row| table.cell(row, column).map(|cell| &cell.text));
            (overview.marks[column], &table.columns[column].reason, cells.collect_vec())
        };
        let mut sets = (0..table.columns.len()).into_group_map_by(facts).into_values().collect_vec();
        sets.sort_by_key(|set| (Reverse(overview.marks[set[0]]), set[0]));
        Self(sets)
    }

    /// The first object of the largest set that has a header, which the odd ones are best compared with.
    pub fn commonest(&self, table: &Table) -> Option<usize> {
        let readable = self.0.iter().filter(|set| table.columns[set[0]].header.is_some());
        readable.max_by_key(|set| set.len()).map(|set| set[0])
    }

    pub fn position_of(&self, object: usize) -> Option<usize> {
        self.0.iter().position(|set| set.contains(&object))
    }

    /// Whether the objects of a column have different things in a row.
    pub fn varies(&self, position: usize, table: &Table, row: &Row) -> bool {
        !self.0[position]
            .iter()
            .map(|&object| table.cell(row, object).map(|cell: &Cell| &cell.text))
            .all_equal()
    }
}
