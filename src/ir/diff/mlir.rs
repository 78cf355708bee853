//! The diff of MLIR, in which names such as `%cst_2` shift as numbers do, and count only within a region.

use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::filtered::Filtered;
use super::shape::{Line, Shapes, mix};
use super::values::Pairing;
use super::{Diff, Mode, align, pairs};
use crate::ir::mlir::aliases::Aliases;
use crate::ir::mlir::names::{Mention, is_name, mentions, shape};
use crate::ir::mlir::operation_word;
use crate::ir::{Listing, tokens};

fn shapes(listing: &Listing, mentions: &[Vec<Mention>]) -> Shapes {
    let (hash, mut open) = (|seed: u64, word: &str| xxh3_64_with_seed(word.as_bytes(), seed), Vec::new());
    let line = |(text, mentions): (&str, &Vec<Mention>)| {
        let numbers = |wanted: bool| {
            mentions.iter().filter(|it| it.is_definition == wanted).map(|it| it.number).collect()
        };
        let closes = text.trim_start().starts_with('}');
        // A brace goes with the operation whose region it closes.
        let owner = closes.then(|| open.pop()).flatten();
        let role = owner.unwrap_or_else(|| hash(0, operation_word(text).unwrap_or_default()));
        open.extend(text.ends_with('{').then_some(role));
        Line {
            shape: shape(text).fold(role, hash),
            role: mix(role, closes.into()),
            defines: numbers(true),
            uses: numbers(false),
        }
    };
    Shapes::of_lines(listing.lines().zip(mentions).map(line).collect())
}

fn names<'a>(line: &'a str, mentions: &[Mention]) -> impl Iterator<Item = (u32, &'a str)> {
    mentions.iter().map(|it| it.number).zip(tokens(line).filter(is_name).map(|token| token.text))
}

impl Diff {
    pub(super) fn of_mlir(before: Listing, after: Listing, mode: Mode) -> Self {
        let [old_mentions, new_mentions] = [&before, &after].map(|side| mentions(side.lines()));
        let (old, new) = (shapes(&before, &old_mentions), shapes(&after, &new_mentions));
        let matches = align::matches(&old, &new);
        let values = (mode == Mode::Quiet).then(|| Pairing::new(&old, &new, &matches));
        let pairs = pairs([&before, &after], &matches, |left, right| match &values {
            Some(values) => values.is_same_line(&old.lines[left], &new.lines[right]),
            None => before.line(left) == after.line(right),
        });
        let aliases =
            Aliases::of([&before, &after].map(|side| if values.is_some() { side.text() } else { "" }));
        let (short, notes) = (|text: &str| Listing::new(aliases.apply(text)), aliases.definitions());
        let filtered = values.map(|values| {
            let later: HashMap<u32, &str> =
                after.lines().zip(&new_mentions).flat_map(|(line, it)| names(line, it)).collect();
            let mut renamed = String::new();
            for (line, mentions) in before.lines().zip(&old_mentions) {
                let mut successors =
                    mentions.iter().map(|it| later.get(&values.successor(it.number)?).copied());
                for token in tokens(line) {
                    renamed += if is_name(&token) {
                        successors.next().flatten().unwrap_or("%.gone")
                    } else {
                        token.text
                    };
                }
                renamed.push('\n');
            }
            Filtered { before: short(before.text()), after: short(after.text()), renamed: short(&renamed) }
        });
        Self { before, after, pairs, values: None, filtered, notes }
    }
}
