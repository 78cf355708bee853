//! Locations as MLIR prints them.

use itertools::Itertools;

use crate::ir::escapes::unescape;

/// A file, a line and a column.
pub type Place = (String, u32, u32);

/// `chain` has a place, then each call at which it was inlined.
pub fn spelled(chain: &[Place]) -> String {
    let escape = |file: &str| file.replace('\\', "\\5C").replace('"', "\\22").replace('\n', "\\0A");
    let places = chain.iter().map(|(file, line, column)| format!("\"{}\":{line}:{column}", escape(file)));
    let nested = places.rev().reduce(|caller, callee| format!("callsite({callee} at {caller})"));
    format!("loc({})", nested.as_deref().unwrap_or("unknown"))
}

/// With `--split-input-file`, MLIR 19 counts lines from the start of each part.
pub fn outside_split((file, line, column): &Place) -> Place {
    let part = file
        .strip_prefix("within split at ")
        .and_then(|rest| rest.strip_suffix(" offset ")?.rsplit_once(':'));
    match part.and_then(|(file, first)| Some((file, first.parse::<u32>().ok()?))) {
        Some((file, first)) => (file.into(), first.saturating_add(*line).saturating_sub(1), *column),
        None => (file.clone(), *line, *column),
    }
}

/// Of a fused location, it takes the first part that has a file.
pub fn chain(location: &str) -> Vec<Place> {
    let (mut chain, mut is_wanted) = (Vec::new(), true);
    for (file, after) in location.split('"').skip(1).tuples() {
        let mut numbers = after.split(':').skip(1).map(crate::ir::metadata::leading_number);
        if let Some(Some(line)) = numbers.next().filter(|_| after.starts_with(':') && is_wanted) {
            chain.push((unescape(file).into(), line, numbers.next().flatten().unwrap_or_default()));
            is_wanted = false;
        }
        is_wanted |= after.contains(" at ");
    }
    chain
}

/// The line without its locations, and the last of them.
pub fn without_locations(line: &str) -> (String, Option<&str>) {
    let (mut bare, mut last, mut rest) = (String::new(), None, line);
    while let Some((start, _)) =
        rest.match_indices(" loc(").find(|(at, _)| rest[..*at].matches('"').count() % 2 == 0)
    {
        let (mut depth, mut is_quoted) = (0, false);
        let closes = |byte: u8| {
            is_quoted ^= byte == b'"';
            depth += i32::from(!is_quoted && byte == b'(') - i32::from(!is_quoted && byte == b')');
            byte == b')' && depth == 0 && !is_quoted
        };
        let Some(end) = rest[start..].bytes().position(closes).map(|length| start + length + 1) else {
            break;
        };
        bare += &rest[..start];
        (last, rest) = (Some(&rest[start + 1..end]), &rest[end..]);
    }
    (bare + rest, last)
}

/// Whether two locations are plain places in the same file.
pub fn is_in_one_file(one: &str, other: &str) -> bool {
    one.starts_with("loc(\"")
        && other.starts_with("loc(\"")
        && one.split('"').nth(1) == other.split('"').nth(1)
}

/// Whether an item of a page of metadata is such a location, and not a node of LLVM's.
pub fn is_node(item: &str) -> bool {
    item.split_once(" = ").is_some_and(|(_, node)| node.starts_with("loc("))
}
