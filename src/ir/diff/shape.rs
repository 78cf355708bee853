//! What each line is once the numbers of unnamed values and blocks are taken out.

use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::ir::Listing;
use crate::ir::token::{Class, Token, tokens};

#[derive(Default)]
pub(super) struct Line {
    /// A hash of the text without the numbers.
    pub shape: u64,
    /// A hash of the name that the line defines, else of its opcode. It outlasts most edits.
    pub role: u64,
    /// The numbers that it defines: a result, a block, or a function's arguments.
    pub defines: Vec<u32>,
    pub uses: Vec<u32>,
}

pub(super) struct Shapes {
    pub lines: Vec<Line>,
    /// The line that defines each number.
    pub definitions: HashMap<u32, usize>,
    /// The number of an unnamed entry block, which LLVM refers to and does not print.
    pub entry: Option<u32>,
}

pub fn mix(hash: u64, value: u64) -> u64 {
    xxh3_64_with_seed(&value.to_le_bytes(), hash)
}

impl Shapes {
    pub fn new(listing: &Listing) -> Self {
        let shapes = Self::of_lines(listing.lines().map(Line::new).collect());
        let entry =
            listing.lines().position(is_header).map(|header| shapes.lines[header].defines.len() as u32);
        Self { entry: entry.filter(|slot| !shapes.definitions.contains_key(slot)), ..shapes }
    }

    pub fn of_lines(lines: Vec<Line>) -> Self {
        let defined = lines.iter().enumerate();
        let definitions =
            defined.flat_map(|(index, line)| line.defines.iter().map(move |&slot| (slot, index))).collect();
        Self { lines, definitions, entry: None }
    }

    /// Mixes into each line's key the keys of the lines that define its operands.
    pub fn with_operands(&self, keys: &[u64]) -> Vec<u64> {
        let operand = |slot: &u32| match self.definitions.get(slot) {
            // An argument's number is its position.
            Some(&line) if let [first, _, ..] = self.lines[line].defines[..] => {
                u64::from(slot.wrapping_sub(first))
            }
            Some(&line) => keys[line],
            None => 0,
        };
        self.lines.iter().zip(keys).map(|(line, &key)| line.uses.iter().map(operand).fold(key, mix)).collect()
    }

    /// Mixes into each line's key the keys of the lines that use it, in any order.
    pub fn with_users(&self, keys: &[u64]) -> Vec<u64> {
        let mut mixed = keys.to_vec();
        for (line, &key) in self.lines.iter().zip(keys) {
            for (position, slot) in (0..).zip(&line.uses) {
                if let Some(&definition) = self.definitions.get(slot) {
                    mixed[definition] = mixed[definition].wrapping_add(mix(key, position));
                }
            }
        }
        mixed
    }
}

fn is_header(line: &str) -> bool {
    line.starts_with("define ")
}

impl Line {
    pub fn new(text: &str) -> Self {
        // The padding after a label depends on the length of its number.
        let words: Vec<Token> = tokens(text).filter(|token| !token.is_space()).collect();
        let defines_first = words.get(1).is_some_and(|second| matches!(second.text, "=" | ":"));
        let is_header = is_header(text);
        let mut line = Self::default();
        for (position, word) in words.iter().enumerate() {
            let Some(slot) = word.slot() else {
                line.shape = xxh3_64_with_seed(word.text.as_bytes(), line.shape);
                continue;
            };
            line.shape = mix(line.shape, 0);
            let ends_argument = || words.get(position + 1).is_some_and(|next| matches!(next.text, "," | ")"));
            if (position == 0 && defines_first) || (is_header && ends_argument()) {
                line.defines.push(slot);
            } else {
                line.uses.push(slot);
            }
        }
        let telling = words.iter().find(|word| word.slot().is_none() && word.text != "=");
        let role = telling.map_or("", |word| if word.class == Class::Comment { ";" } else { word.text });
        line.role = xxh3_64_with_seed(role.as_bytes(), 0);
        line
    }
}
