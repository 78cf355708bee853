//! Takes out of printed IR what it tells of the user's program besides the code that is asked for.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::instruction::{name_at, names};
use super::references::{Sigil, references};

/// A compile unit's fields on the rest of its file, and on its command.
const UNIT_FIELDS: [&str; 6] = ["flags", "enums", "retainedTypes", "globals", "imports", "macros"];
/// The named metadata that passes read.
const NEEDED_LISTS: [&str; 2] = ["!llvm.module.flags", "!llvm.dbg.cu"];

/// A line of IR or assembly without the source file that `-gembed-source` puts there. It is the last field.
pub fn without_embedded_source(line: &str) -> Cow<'_, str> {
    if line.starts_with("\t.file\t") {
        return line.split_once(" source \"").map_or(line, |(start, _)| start).into();
    }
    let is_file =
        line.starts_with('!') && line.split_once(" = ").is_some_and(|(_, node)| node.starts_with("!DIFile("));
    match line.rsplit_once(", source: \"").filter(|_| is_file) {
        Some((start, _)) => format!("{start})").into(),
        None => line.into(),
    }
}

/// A string cannot hold a quote, and the other values of these fields cannot hold a comma.
fn without_field(node: &str, name: &str) -> String {
    let Some((start, value)) = node.split_once(&format!(", {name}: ")) else { return node.into() };
    let end = match value.strip_prefix('"') {
        Some(text) => text.find('"').map(|end| end + 2),
        None => value.find([',', ')']),
    };
    format!("{start}{}", &value[end.unwrap_or(value.len())..])
}

/// Only the module's function bodies, and what those refer to.
pub fn only_what_bodies_need(module: &str) -> String {
    let lines = module.lines().map(|line| {
        match line.contains(" = distinct !DICompileUnit(") && line.starts_with('!') {
            true => UNIT_FIELDS.iter().fold(line.to_owned(), |node, name| without_field(&node, name)),
            false => without_embedded_source(line).into(),
        }
    });
    let lines = lines
        .filter(|line| !line.starts_with("module asm ") && !line.starts_with("; Function Attrs:"))
        .collect_vec();
    let mut unused: HashMap<&str, usize> =
        lines.iter().enumerate().filter_map(|(index, line)| Some((defined_name(line)?, index))).collect();
    let defining: HashSet<usize> = unused.values().copied().collect();
    let mut pending = (0..lines.len()).filter(|index| !defining.contains(index)).collect_vec();
    let mut kept: HashSet<usize> = pending.iter().copied().collect();
    while let Some(line) = pending.pop().map(|index| &lines[index]) {
        let numbered = references(line).filter(|it| it.sigil == Sigil::Node || it.sigil == Sigil::Group);
        let used = names(line).map(|(_, name)| name).chain(numbered.map(|it| &line[it.start..it.end]));
        let found = used.filter_map(|name| unused.remove(name)).collect_vec();
        kept.extend(&found);
        pending.extend(found);
    }
    // The parser takes a gap in the numbers of unnamed globals only from LLVM 18 on.
    let is_numbered_global =
        |line: &str| line.strip_prefix('@').is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()));
    let shown = lines.iter().enumerate().filter_map(|(index, line)| match kept.contains(&index) {
        true => Some(line.clone()),
        false => is_numbered_global(line).then(|| format!("{} = external global i8", name_at(line))),
    });
    shown.coalesce(|a, b| if a.is_empty() && b.is_empty() { Ok(a) } else { Err((a, b)) }).join("\n") + "\n"
}

/// Of a line that is needed only if something refers to it.
fn defined_name(line: &str) -> Option<&str> {
    match line.split(' ').next()? {
        "declare" => names(line).map(|(_, name)| name).find(|name| name.starts_with('@')),
        "attributes" => line.split(' ').nth(1),
        name if name.starts_with('!') => Some(name).filter(|name| !NEEDED_LISTS.contains(name)),
        name if name.starts_with(['@', '%']) => Some(name_at(line)),
        _ => None,
    }
}
