//! The authors of MLIR's lines, whose edits say which operation is which, and whose names shift.

use itertools::Itertools;

use super::Authors;
use crate::analysis::author::Author;
use crate::ir::mlir::names::{operands, shape};
use crate::ir::mlir::{Item, indent_of};

/// `parents` has the old index of each new item that was kept or rewritten.
pub fn after(
    sides: [&[&str]; 2],
    parents: &[Option<usize>],
    authors: &[Authors],
    author: Author,
) -> Vec<Authors> {
    let [old, new] = sides.map(|items| items.iter().map(|item| Item(item).text()).collect_vec());
    let (old_operands, new_operands) = (operands(&old), operands(&new));
    let inherit = |(index, parent): (usize, &Option<usize>)| {
        let Some(parent) = *parent else { return Authors::introduced_by(author) };
        let mut own = authors[parent].clone();
        let former =
            new_operands[index].iter().map(|it| it.map(|(line, position)| (parents[line], position)));
        if !shape(old[parent]).eq(shape(new[index])) {
            (own.changed, own.operands_replaced) = (Some(author), None);
        } else if !former
            .eq(old_operands[parent].iter().map(|it| it.map(|(line, position)| (Some(line), position))))
        {
            own.operands_replaced = Some(author);
        }
        own.moves.extend((indent_of(old[parent]) != indent_of(new[index])).then_some(author));
        own
    };
    parents.iter().enumerate().map(inherit).collect()
}
