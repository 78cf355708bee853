//! Tells the values and blocks of printed MLIR apart. Regions that stand side by side use the same names.

use rustc_hash::FxHashMap;

use super::{indent_of, operation_word};
use crate::ir::token::{Token, tokens};

/// A value or a block on a line.
#[derive(Clone, Copy)]
pub struct Mention {
    /// No other of the text has it.
    pub number: u32,
    pub is_definition: bool,
}

pub fn is_name(token: &Token) -> bool {
    token.text.len() > 1 && token.text.starts_with(['%', '^'])
}

/// For each line, one for each token that [`is_name`].
pub fn mentions<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<Vec<Mention>> {
    let (mut scopes, mut count) = (vec![FxHashMap::<&str, u32>::default()], 0);
    let read = |line: &'a str| {
        let text = &line[indent_of(line)..];
        if text.starts_with('}') && scopes.len() > 1 {
            scopes.pop();
        }
        let (opens, is_label) = (text.ends_with('{'), text.starts_with('^'));
        let (mut inner, mut is_result) =
            (FxHashMap::default(), text.starts_with('%') && operation_word(line).is_some());
        let mut mentions = Vec::new();
        for token in tokens(line) {
            is_result &= token.text != "=";
            if !is_name(&token) {
                continue;
            }
            // Each region numbers its blocks anew.
            let visible = if token.text.starts_with('^') { 1 } else { scopes.len() };
            let known = scopes
                .iter()
                .rev()
                .take(visible)
                .chain([&inner])
                .find_map(|scope| scope.get(token.text))
                .copied();
            let is_argument = opens && !is_result && known.is_none();
            let number = known.unwrap_or_else(|| {
                count += 1;
                let scope = if is_argument { Some(&mut inner) } else { scopes.last_mut() };
                scope.map(|scope| scope.insert(token.text, count));
                count
            });
            mentions.push(Mention { number, is_definition: is_result || is_label || is_argument });
        }
        scopes.extend(opens.then_some(inner));
        mentions
    };
    lines.map(read).collect()
}

/// The line without its names, its indentation and its comment.
pub fn shape(line: &str) -> impl Iterator<Item = &str> {
    let words = tokens(line).filter(|token| !token.is_space() && !token.text.starts_with("//"));
    words.map(|token| if is_name(&token) { &token.text[..1] } else { token.text })
}

/// For each line, where each of its operands is defined: a line, and a position on it.
pub fn operands(lines: &[&str]) -> Vec<Vec<Option<(usize, usize)>>> {
    let all = mentions(lines.iter().copied());
    let mut definitions = FxHashMap::default();
    for (line, mentions) in all.iter().enumerate() {
        let defined = mentions.iter().filter(|it| it.is_definition).enumerate();
        definitions.extend(defined.map(|(position, it)| (it.number, (line, position))));
    }
    let of_line = |mentions: &Vec<Mention>| {
        mentions
            .iter()
            .filter(|it| !it.is_definition)
            .map(|it| definitions.get(&it.number).copied())
            .collect()
    };
    all.iter().map(of_line).collect()
}
