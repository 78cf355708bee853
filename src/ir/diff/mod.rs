//! A line diff of printed IR that sees through renumbering.
//!
//! Deleting one instruction renumbers every later `%N`. So lines are aligned without those numbers
//! (`shape`, `align`), each unnamed value is paired with its successor (`values`), and only then are
//! aligned lines compared. The pairing is one to one, so a poor alignment can show too much, but can
//! never hide a change.

mod align;
mod filtered;
mod mlir;
mod rows;
mod shape;
#[cfg(test)]
mod tests;
mod values;
mod words;

use std::cell::LazyCell;
use std::collections::HashMap;

use super::Listing;
use super::highlight::{Segment, highlight};
use crate::ir::side::Side;
pub use rows::{Layout, Row};
use shape::Shapes;
pub use shape::mix;
use values::Pairing;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mode {
    /// A line in which values and blocks were only renumbered is unchanged.
    #[default]
    Quiet,
    /// Every difference in the text is a change.
    Exact,
}

/// A line before and its counterpart after, as indices. At least one is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pair {
    pub before: Option<usize>,
    pub after: Option<usize>,
    pub changed: bool,
}

impl Pair {
    pub fn line(&self, side: Side) -> Option<usize> {
        match side {
            Side::Before => self.before,
            Side::After => self.after,
        }
    }
}

#[derive(Debug)]
pub struct Diff {
    before: Listing,
    after: Listing,
    /// Every line of both sides, in order.
    pairs: Vec<Pair>,
    /// Absent in the exact mode.
    values: Option<Pairing>,
    filtered: Option<filtered::Filtered>,
    /// What the lines do not tell at a glance, such as how an attribute group differs.
    pub notes: Vec<String>,
}

impl Diff {
    pub fn new(before: String, after: String, mode: Mode) -> Self {
        let (before, after) = (Listing::new(before), Listing::new(after));
        if [&before, &after].iter().any(|side| side.get(0).is_some_and(super::mlir::is_mlir)) {
            return Self::of_mlir(before, after, mode);
        }
        let shapes = LazyCell::new(|| [Shapes::new(&before), Shapes::new(&after)]);
        let matches =
            align::in_place(&before, &after).unwrap_or_else(|| align::matches(&shapes[0], &shapes[1]));
        let values = (mode == Mode::Quiet).then(|| Pairing::new(&shapes[0], &shapes[1], &matches));
        let is_same = |left: usize, right: usize| match &values {
            Some(values) => values.is_same_line(&shapes[0].lines[left], &shapes[1].lines[right]),
            None => before.line(left) == after.line(right),
        };
        let pairs = pairs([&before, &after], &matches, is_same);
        Self { before, after, pairs, values, filtered: None, notes: Vec::new() }
    }

    /// LLVM's own text, whatever the display filters are.
    pub fn listing(&self, side: Side) -> &Listing {
        match side {
            Side::Before => &self.before,
            Side::After => &self.after,
        }
    }

    pub fn pairs(&self) -> &[Pair] {
        &self.pairs
    }

    /// How many lines were removed from the side before, or added to the side after.
    #[cfg(feature = "gui")]
    pub fn changed_lines(&self, side: Side) -> usize {
        self.pairs.iter().filter(|pair| pair.changed && pair.line(side).is_some()).count()
    }

    /// One side of a pair, with its changed words marked. Empty if the pair lacks that side.
    pub fn segments(&self, pair: Pair, side: Side) -> Vec<Segment<'_>> {
        match (pair.before, pair.after) {
            (Some(before), Some(after)) if pair.changed => {
                let compared = self.filtered.as_ref().map_or(&self.before, |filtered| &filtered.renamed);
                let after = self.shown(Side::After).line(after);
                let mut segments = words::mark(compared.line(before), after, self.values.as_ref(), side);
                if side == Side::Before {
                    let own = highlight(self.shown(side).line(before));
                    segments.iter_mut().zip(own).for_each(|(segment, own)| segment.text = own.text);
                }
                segments
            }
            _ => pair.line(side).map(|line| highlight(self.shown(side).line(line))).unwrap_or_default(),
        }
    }
}

fn pairs(
    sides: [&Listing; 2],
    matches: &[align::Match],
    is_same: impl Fn(usize, usize) -> bool,
) -> Vec<Pair> {
    let pair = |(before, after): (Option<usize>, Option<usize>)| Pair {
        before,
        after,
        changed: !before.zip(after).is_some_and(|(left, right)| is_same(left, right)),
    };
    align::side_by_side(matches, sides[0].line_count(), sides[1].line_count()).into_iter().map(pair).collect()
}

/// From the tokens before to what they are compared as.
pub type Renaming = HashMap<String, String>;
