//! Colours source code.

use std::ops::Range;
use std::sync::LazyLock;

use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::ir::{Class, Listing};

/// A longer line stays plain, since a grammar can be slow on it.
const LONGEST_LINE: usize = 1000;
/// How far back the end of a function is sought, where no comment or string is open.
const RUN_UP: usize = 1000;
/// The first that fits counts.
const CLASSES: [(&str, Class); 12] = [
    ("comment", Class::Comment),
    ("string", Class::String),
    ("constant", Class::Constant),
    ("keyword.operator", Class::Plain),
    ("keyword.control.import", Class::Label),
    ("keyword", Class::Opcode),
    ("storage.modifier", Class::Opcode),
    ("storage", Class::Type),
    ("support.type", Class::Type),
    ("entity.name", Class::Global),
    ("variable.function", Class::Global),
    ("support", Class::Global),
];

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_nonewlines);

/// The pieces of one line. It has none if it is plain.
pub type Pieces = Vec<(Class, Range<usize>)>;

/// Those of each of these lines.
pub fn colour(path: &str, text: &Listing, lines: Range<usize>) -> Vec<Pieces> {
    // C's grammar is nearly C++'s, and a header does not tell which it is in.
    let Some(grammar) = GRAMMARS.find_syntax_by_extension(if path.ends_with(".rs") { "rs" } else { "cpp" })
    else {
        return Vec::new();
    };
    let classes =
        CLASSES.iter().filter_map(|(name, class)| Some((Scope::new(name).ok()?, *class))).collect::<Vec<_>>();
    let earliest = lines.start.saturating_sub(RUN_UP);
    let start =
        (earliest..lines.start).rfind(|&line| text.get(line) == Some("}")).map_or(earliest, |line| line + 1);
    let (mut state, mut stack) = (ParseState::new(grammar), ScopeStack::new());
    let pieces = |line: &str| {
        let changes =
            if line.len() <= LONGEST_LINE { state.parse_line(line, &GRAMMARS).ok()? } else { return None };
        let piece = |(range, change)| {
            stack.apply(change).ok()?;
            let fits = |(start, _): &&(Scope, Class)| {
                stack.as_slice().iter().any(|scope| start.is_prefix_of(*scope))
            };
            Some((classes.iter().find(fits).map_or(Class::Plain, |(_, class)| *class), range))
        };
        ScopeRangeIterator::new(&changes, line).map(piece).collect::<Option<Pieces>>()
    };
    let all = (start..lines.end).map_while(|line| text.get(line)).map(pieces);
    all.map(Option::unwrap_or_default).collect::<Vec<_>>().into_iter().skip(lines.start - start).collect()
}
