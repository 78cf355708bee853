//! Decides which line before is which line after.

use std::collections::HashSet;
use std::ops::Range;

use similar::{Algorithm, DiffOp, capture_diff};

use super::shape::{Line, Shapes};
use crate::ir::Listing;

/// The indices of a line before and of its counterpart after.
pub(super) type Match = (usize, usize);

/// Each line with the one in its place, if lines were only reworded there, as by a new attribute.
pub(super) fn in_place(before: &Listing, after: &Listing) -> Option<Vec<Match>> {
    if before.line_count() != after.line_count() {
        return None;
    }
    let (mut old_shapes, mut new_shapes) = (HashSet::new(), HashSet::new());
    for (old, new) in before.lines().zip(after.lines()).filter(|(old, new)| old != new) {
        let (old, new) = (Line::new(old), Line::new(new));
        if (old.role, &old.defines, &old.uses) != (new.role, &new.defines, &new.uses) {
            return None;
        }
        old_shapes.insert(old.shape);
        new_shapes.insert(new.shape);
    }
    // A shape on both sides may have moved.
    old_shapes.is_disjoint(&new_shapes).then(|| (0..before.line_count()).map(|line| (line, line)).collect())
}

/// Many lines have one shape, as every `load` of a pointer does. So lines are first matched by keys
/// that take in their operands and users, and the gaps that are left by ever weaker keys.
pub(super) fn matches(old: &Shapes, new: &Shapes) -> Vec<Match> {
    let mut matches = Vec::new();
    for (old_keys, new_keys) in keys(old).iter().zip(&keys(new)) {
        let open = gaps(&matches, old_keys.len(), new_keys.len());
        for (left, right) in open.into_iter().filter(|(left, right)| !left.is_empty() && !right.is_empty()) {
            for op in capture_diff(Algorithm::Myers, old_keys, left, new_keys, right) {
                if let DiffOp::Equal { old_index, new_index, len } = op {
                    matches.extend((old_index..old_index + len).zip(new_index..));
                }
            }
        }
        matches.sort_unstable();
    }
    matches
}

/// From the strongest to the weakest.
fn keys(shapes: &Shapes) -> [Vec<u64>; 5] {
    let shape: Vec<u64> = shapes.lines.iter().map(|line| line.shape).collect();
    let operands = shapes.with_operands(&shapes.with_operands(&shape));
    let surroundings = shapes.with_operands(&shapes.with_users(&shapes.with_users(&operands)));
    let users = shapes.with_users(&shape);
    [surroundings, operands, users, shape, shapes.lines.iter().map(|line| line.role).collect()]
}

/// The unmatched lines before each match, and after the last.
pub(super) fn gaps(matches: &[Match], old: usize, new: usize) -> Vec<(Range<usize>, Range<usize>)> {
    let starts = std::iter::once((0, 0)).chain(matches.iter().map(|&(left, right)| (left + 1, right + 1)));
    let ends = matches.iter().copied().chain([(old, new)]);
    starts.zip(ends).map(|(start, end)| (start.0..end.0, start.1..end.1)).collect()
}

/// Every line of both sides. Unmatched lines in one gap stand next to each other.
pub(super) fn side_by_side(matches: &[Match], old: usize, new: usize) -> Vec<(Option<usize>, Option<usize>)> {
    let mut rows = Vec::new();
    for (index, (mut left, mut right)) in gaps(matches, old, new).into_iter().enumerate() {
        while !left.is_empty() || !right.is_empty() {
            rows.push((left.next(), right.next()));
        }
        rows.extend(matches.get(index).map(|&(left, right)| (Some(left), Some(right))));
    }
    rows
}
