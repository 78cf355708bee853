//! One block on both sides of a step, and the lines that are shown for it.

use similar::{Algorithm, capture_diff_slices};

use super::Status;
use crate::ir::side::Side;
use crate::model::store::{BodyBlock, BodyLine};

/// A box holds no more lines than this.
const MAX_LINES: usize = 16;
/// Past this many lines in a block, what lies between the first change and the last is not aligned.
const MAX_ALIGNED: usize = 4000;

#[derive(Clone, Debug)]
pub struct Block {
    /// The same in every step.
    pub key: String,
    pub status: Status,
    /// Before and after. Empty on a side that lacks the block.
    names: [String; 2],
    /// A line before and after. One that lacks a side was added or removed.
    rows: Vec<[Option<String>; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Line<'a> {
    Code(Status, &'a str),
    /// So many lines are left out.
    Gap(usize),
}

impl Block {
    pub(super) fn new(before: Option<&BodyBlock>, after: Option<&BodyBlock>) -> Self {
        let [old, new] = [before, after].map(|block| block.map_or(&[][..], |block| &block.lines));
        let rows = align(old, new);
        let status = match (before, after) {
            (None, _) => Status::Added,
            (_, None) => Status::Removed,
            _ if rows.iter().flatten().any(Option::is_none) => Status::Changed,
            _ => Status::Unchanged,
        };
        let key = after.or(before).map(|block| block.key.clone()).unwrap_or_default();
        let names = [before, after].map(|block| block.map(|block| block.name.clone()).unwrap_or_default());
        Self { key, status, names, rows }
    }

    /// `%7`, as on that side; for both sides, the latest.
    pub fn name(&self, side: Option<Side>) -> &str {
        &self.names[usize::from(side != Some(Side::Before) && self.status != Status::Removed)]
    }

    /// The name, with the earlier one if the block was renumbered and both sides are shown.
    pub fn title(&self, side: Option<Side>) -> String {
        match &self.names {
            [old, new] if side.is_none() && old != new && !old.is_empty() && !new.is_empty() => {
                format!("{new} (was {old})")
            }
            _ => self.name(side).into(),
        }
    }

    /// Without the indentation that all lines share.
    pub fn lines(&self, side: Option<Side>) -> impl Iterator<Item = (Status, &str)> {
        let lines = self.rows.iter().filter_map(move |row| match row {
            [Some(old), Some(_)] if side == Some(Side::Before) => Some((Status::Unchanged, old)),
            [Some(_), Some(new)] => Some((Status::Unchanged, new)),
            [Some(old), None] => Some((Status::Removed, old)),
            [None, new] => Some((Status::Added, new.as_ref()?)),
        });
        let lines = lines.filter(move |(status, _)| status.is_on(side));
        lines.map(|(status, text)| (status, text.strip_prefix("  ").unwrap_or(text)))
    }

    /// The most lines that an excerpt of either side has.
    pub fn excerpt_length(&self) -> usize {
        self.rows.len().min(MAX_LINES)
    }

    /// What fits a box: the lines around the first change, and the last line.
    pub fn excerpt(&self, side: Option<Side>) -> Vec<Line<'_>> {
        let mut lines: Vec<_> = self.lines(side).map(|(status, text)| Line::Code(status, text)).collect();
        if lines.len() > MAX_LINES {
            let change = self.lines(side).position(|(status, _)| status != Status::Unchanged);
            let start = change.unwrap_or(0).saturating_sub(2).min(lines.len() - MAX_LINES);
            if start > 0 {
                lines.splice(..=start, [Line::Gap(start + 1)]);
            }
            if lines.len() > MAX_LINES {
                let hidden = MAX_LINES - 2..lines.len() - 1;
                lines.splice(hidden.clone(), [Line::Gap(hidden.len())]);
            }
        }
        lines
    }
}

fn align(old: &[BodyLine], new: &[BodyLine]) -> Vec<[Option<String>; 2]> {
    let is_same = |(left, right): &(&BodyLine, &BodyLine)| left.lasting == right.lasting;
    let start = old.iter().zip(new).take_while(is_same).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(is_same).count();
    let (left, right) = (&old[start..old.len() - end], &new[start..new.len() - end]);
    let text = |line: &BodyLine| Some(line.text.clone());
    let mut rows = Vec::new();
    let mut add = |old: &[BodyLine], new: &[BodyLine], are_same: bool| {
        if are_same {
            rows.extend(old.iter().zip(new).map(|(old, new)| [text(old), text(new)]));
        } else {
            rows.extend(old.iter().map(|line| [text(line), None]));
            rows.extend(new.iter().map(|line| [None, text(line)]));
        }
    };
    add(&old[..start], &new[..start], true);
    if left.len().max(right.len()) > MAX_ALIGNED {
        add(left, right, false);
    } else {
        let keys = [left, right].map(|lines| lines.iter().map(|line| &line.lasting).collect::<Vec<_>>());
        for op in capture_diff_slices(Algorithm::Myers, &keys[0], &keys[1]) {
            add(&left[op.old_range()], &right[op.new_range()], op.tag() == similar::DiffTag::Equal);
        }
    }
    add(&old[old.len() - end..], &new[new.len() - end..], true);
    rows
}
