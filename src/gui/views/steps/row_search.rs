//! From a diff's rows to the lines, values and matches in them.

use super::diff_rows::{DiffRows, Item};
use super::document::Document;
use super::marks::{Value, holds, names};
use crate::ir::diff::{Pair, Row};
use crate::ir::side::Side;
use crate::model::store::EntityKind;

impl DiffRows {
    pub fn rows_with(&self, document: &Document, text: &str) -> Vec<usize> {
        let has_text = |item: &Item| match item {
            Item::Listed(line) => holds(document.listing.line(*line), text),
            Item::Diff(section, row @ (Row::Both(pair) | Row::One(pair, _))) => {
                Side::BOTH.iter().any(|&side| {
                    let shown = document.sections[*section].diff.shown(side);
                    !matches!(row, Row::One(_, only) if *only != side)
                        && pair.line(side).is_some_and(|line| holds(shown.line(line), text))
                })
            }
            _ => false,
        };
        (0..self.items.len()).filter(|&row| has_text(&self.items[row])).collect()
    }

    /// The value that has this name on one side of a row.
    pub fn value(&self, document: &Document, row: usize, side: Side, name: String) -> Value {
        let Some(&Item::Diff(section, _)) = self.items.get(row) else {
            return Value { section: None, names: [None, Some(name)], pairs: Vec::new() };
        };
        let diff = &document.sections[section].diff;
        let both =
            Side::BOTH.map(|of| if of == side { Some(name.clone()) } else { diff.counterpart(&name, side) });
        let is_named = |pair: &Pair| {
            pair.after
                .zip(both[1].as_ref())
                .is_some_and(|(line, name)| names(diff.shown(Side::After).line(line), name))
        };
        let pairs = (0..diff.pairs().len()).filter(|&at| is_named(&diff.pairs()[at])).collect();
        Value { section: Some(section), names: both, pairs }
    }

    /// The function that one side of a row is in, the side of the step, and the line's index.
    pub fn line_of(&self, document: &Document, row: usize, side: Side) -> Option<(String, Side, usize)> {
        match self.items.get(row)? {
            Item::Diff(section, Row::Both(pair) | Row::One(pair, _)) => {
                let entity = &document.sections[*section].entity;
                matches!(entity.kind, EntityKind::Function | EntityKind::MachineFunction).then_some((
                    entity.name.clone(),
                    side,
                    pair.line(side)?,
                ))
            }
            Item::Listed(line) => {
                let (function, line) = document.listing.function_at(*line)?;
                Some((function.into(), Side::Before, line))
            }
            _ => None,
        }
    }
}
