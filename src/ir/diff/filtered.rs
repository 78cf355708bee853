//! A diff of lines as the display filters show them. It keeps LLVM's own text and line numbers beside them.

use super::{Diff, Listing, Mode, Pair, Renaming};
use crate::ir::side::Side;
#[cfg(feature = "gui")]
use crate::ir::token::Token;
use crate::ir::token::tokens;

/// LLVM's text, and each of its lines as it is shown, if it is.
pub type Seen = (String, Vec<Option<String>>);

/// Each listing has a line for every line of LLVM's text.
#[derive(Debug)]
pub(super) struct Filtered {
    pub before: Listing,
    pub after: Listing,
    /// The side before with the other side's `#N`, `!N` and `@N`, token for token.
    pub renamed: Listing,
}

impl Diff {
    pub fn filtered(before: Seen, after: Seen, renaming: &Renaming, mode: Mode) -> Self {
        if before.0.lines().chain(after.0.lines()).next().is_some_and(crate::ir::mlir::is_mlir) {
            return Self::new(before.0, after.0, mode);
        }
        let rename = |line: &String| -> String {
            if renaming.is_empty() {
                return line.clone();
            }
            tokens(line).map(|token| renaming.get(token.text).map_or(token.text, String::as_str)).collect()
        };
        let renamed: Vec<Option<String>> = before.1.iter().map(|line| line.as_ref().map(rename)).collect();
        let visible =
            |lines: &[Option<String>]| lines.iter().flatten().flat_map(|line| [line, "\n"]).collect();
        let diff = Self::new(visible(&renamed), visible(&after.1), mode);

        let places = |lines: &[Option<String>]| (0..lines.len()).filter(|&at| lines[at].is_some()).collect();
        let (old, new): (Vec<usize>, Vec<usize>) = (places(&before.1), places(&after.1));
        let placed = |pair: &Pair| Pair {
            before: pair.before.map(|line| old[line]),
            after: pair.after.map(|line| new[line]),
            changed: pair.changed,
        };
        let padded = |lines: &[Option<String>]| {
            Listing::new(lines.iter().flat_map(|line| [line.as_deref().unwrap_or_default(), "\n"]).collect())
        };
        Self {
            pairs: diff.pairs.iter().map(placed).collect(),
            filtered: Some(Filtered {
                before: padded(&before.1),
                after: padded(&after.1),
                renamed: padded(&renamed),
            }),
            before: Listing::new(before.0),
            after: Listing::new(after.0),
            ..diff
        }
    }

    /// The lines as they are shown.
    pub fn shown(&self, side: Side) -> &Listing {
        match (&self.filtered, side) {
            (Some(filtered), Side::Before) => &filtered.before,
            (Some(filtered), Side::After) => &filtered.after,
            (None, _) => self.listing(side),
        }
    }

    /// What a value or block of one side is called on the other. An unnamed one may be absent there.
    #[cfg(feature = "gui")]
    pub fn counterpart(&self, name: &str, side: Side) -> Option<String> {
        let slot = tokens(name).next().as_ref().and_then(Token::slot);
        let Some((slot, values)) = slot.zip(self.values.as_ref()) else { return Some(name.into()) };
        let other = if side == Side::Before { values.successor(slot) } else { values.predecessor(slot) };
        other.map(|slot| format!("%{slot}"))
    }
}
