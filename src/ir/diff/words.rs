//! Marks the words in which two lines differ.

use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::values::Pairing;
use crate::ir::highlight::Segment;
use crate::ir::side::Side;
use crate::ir::token::{Class, Token, tokens};

/// Words are marked as lines are drawn. A longer stretch between the first difference and the last,
/// as in a table's initialiser, is marked whole.
const MAX_COMPARED_WORDS: usize = 400;

#[derive(PartialEq, Eq, Hash)]
enum Word<'a> {
    Text(&'a str),
    /// An unnamed value, by its number after the change. `None` if it is gone.
    Value(Option<u32>),
}

pub(super) fn mark<'a>(
    before: &'a str,
    after: &'a str,
    values: Option<&Pairing>,
    side: Side,
) -> Vec<Segment<'a>> {
    let (old, new): (Vec<Token>, Vec<Token>) = (tokens(before).collect(), tokens(after).collect());
    let (old_words, new_words) = (words(&old, values, Side::Before), words(&new, values, Side::After));
    let (old_changes, new_changes) = compare(&old_words, &new_words);
    let (line, changes) = if side == Side::Before { (old, old_changes) } else { (new, new_changes) };

    let mut changes = changes.into_iter();
    let segment = |token: Token<'a>| Segment::new(token, !token.is_space() && changes.next() == Some(true));
    let mut segments: Vec<Segment> = line.into_iter().map(segment).collect();
    // Where few words are kept, the lines only happen to stand side by side.
    let telling = segments.iter().filter(|segment| segment.class != Class::Plain);
    let is_related = 3 * telling.clone().filter(|segment| !segment.changed).count() > telling.count();
    for index in 0..segments.len() {
        let is_marked = |index: usize| segments.get(index).is_some_and(|segment| segment.changed);
        let joins_marks =
            segments[index].text == " " && index > 0 && is_marked(index - 1) && is_marked(index + 1);
        segments[index].changed = is_related && (segments[index].changed || joins_marks);
    }
    segments
}

fn words<'a>(line: &[Token<'a>], values: Option<&Pairing>, side: Side) -> Vec<Word<'a>> {
    let word = |token: &Token<'a>| match (token.slot().zip(values), side) {
        (Some((slot, values)), Side::Before) => Word::Value(values.successor(slot)),
        (Some((slot, _)), Side::After) => Word::Value(Some(slot)),
        (None, _) => Word::Text(token.text),
    };
    line.iter().filter(|token| !token.is_space()).map(word).collect()
}

/// For each word of each side, whether it changed.
fn compare(old: &[Word], new: &[Word]) -> (Vec<bool>, Vec<bool>) {
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (left, right) = (start..old.len() - end, start..new.len() - end);
    let mut old_changes: Vec<bool> = (0..old.len()).map(|index| left.contains(&index)).collect();
    let mut new_changes: Vec<bool> = (0..new.len()).map(|index| right.contains(&index)).collect();
    if left.len().max(right.len()) <= MAX_COMPARED_WORDS {
        for op in capture_diff_slices(Algorithm::Myers, &old[left], &new[right]) {
            if let DiffOp::Equal { old_index, new_index, len } = op {
                old_changes[start + old_index..][..len].fill(false);
                new_changes[start + new_index..][..len].fill(false);
            }
        }
    }
    (old_changes, new_changes)
}
