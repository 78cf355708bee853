//! Lays a diff out as rows, with its unchanged stretches folded.

use std::ops::Range;

use super::{Diff, Pair};
use crate::ir::side::Side;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    #[default]
    SideBySide,
    Unified,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Row {
    /// Both sides of a pair. In the unified layout it is an unchanged one.
    Both(Pair),
    /// One side of a changed pair, in the unified layout.
    One(Pair, Side),
    /// Unchanged pairs that are left out, as indices.
    #[cfg(feature = "gui")]
    Fold(Range<usize>),
}

impl Diff {
    /// The changed pairs with `context` others around them, as indices.
    pub fn hunks(&self, context: usize) -> Vec<Range<usize>> {
        let mut hunks: Vec<Range<usize>> = Vec::new();
        for (index, _) in self.pairs.iter().enumerate().filter(|(_, pair)| pair.changed) {
            let start = index.saturating_sub(context);
            let end = (index + 1).saturating_add(context).min(self.pairs.len());
            match hunks.last_mut() {
                Some(last) if start <= last.end => last.end = end,
                _ => hunks.push(start..end),
            }
        }
        hunks
    }

    /// The whole diff. `is_open` is asked about each fold, by its first pair.
    #[cfg(feature = "gui")]
    pub fn rows(&self, layout: Layout, context: usize, is_open: impl Fn(usize) -> bool) -> Vec<Row> {
        let (mut rows, mut done) = (Vec::new(), 0);
        let end = self.pairs.len();
        for hunk in self.hunks(context).into_iter().chain(std::iter::once(end..end)) {
            // A fold takes a row itself.
            if hunk.start - done > 1 && !is_open(done) {
                rows.push(Row::Fold(done..hunk.start));
                done = hunk.start;
            }
            rows.extend(self.unfolded(done..hunk.end, layout));
            done = hunk.end;
        }
        rows
    }

    /// The rows of some pairs.
    pub fn unfolded(&self, pairs: Range<usize>, layout: Layout) -> Vec<Row> {
        let mut rows = Vec::new();
        for stretch in self.pairs[pairs].chunk_by(|a, b| a.changed == b.changed) {
            if layout == Layout::SideBySide || !stretch[0].changed {
                rows.extend(stretch.iter().copied().map(Row::Both));
                continue;
            }
            for side in Side::BOTH {
                let present = stretch.iter().filter(|pair| pair.line(side).is_some());
                rows.extend(present.map(|&pair| Row::One(pair, side)));
            }
        }
        rows
    }
}
