//! An instruction's place in the source, from its debug info.

use std::fmt;

use anyhow::Result;
use serde::Serialize;

use crate::analysis::tables::Tables;
use crate::ir::references::Sigil;
use crate::ir::token::{Token, tokens};

/// Ends the cycles that damaged debug info may have.
const MAX_DEPTH: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Location {
    pub file: String,
    pub directory: String,
    /// 0 where LLVM merged instructions of different lines.
    pub line: u32,
    /// 0 if unknown.
    pub column: u32,
    pub function: String,
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, function, .. } = self;
        match (self.line, self.column) {
            (0, _) => write!(out, "{file} (no line) in {function}"),
            (line, 0) => write!(out, "{file}:{line} in {function}"),
            (line, column) => write!(out, "{file}:{line}:{column} in {function}"),
        }
    }
}

/// The item's location, then each call at which it was inlined.
pub fn locations(item: &str, tables: &mut Tables) -> Result<Vec<Location>> {
    let (mut chain, mut next) = (Vec::new(), attached(item));
    while let Some(number) = next.filter(|_| chain.len() < MAX_DEPTH)
        && let Some(node) = tables.node(number)?
    {
        let integer = |name| field(&node, name).and_then(|value| value.parse().ok()).unwrap_or(0);
        let mut location =
            Location { line: integer("line"), column: integer("column"), ..Location::default() };
        fill_from_scopes(&mut location, number, tables)?;
        chain.push(location);
        next = link(&node, "inlinedAt");
    }
    Ok(chain)
}

/// A debug record has its location as its last argument.
fn attached(item: &str) -> Option<u32> {
    let is_record = item.trim_start().starts_with("#dbg_");
    let words = item.lines().flat_map(tokens).map(|token| token.text);
    let mut nodes =
        words.skip_while(|&word| !is_record && word != "!dbg").filter_map(|word| Sigil::Node.number_of(word));
    if is_record { nodes.last() } else { nodes.next() }
}

/// The file is that of the innermost scope, and the function is the first subprogram.
fn fill_from_scopes(location: &mut Location, start: u32, tables: &mut Tables) -> Result<()> {
    let mut scope = Some(start);
    for _ in 0..MAX_DEPTH {
        let Some(node) = scope.map(|number| tables.node(number)).transpose()?.flatten() else { break };
        if let Some(file) = link(&node, "file").filter(|_| location.file.is_empty()) {
            let file = tables.node(file)?.unwrap_or_default();
            (location.file, location.directory) = (string(&file, "filename"), string(&file, "directory"));
        }
        if node.trim_start_matches("distinct ").starts_with("!DISubprogram(") {
            location.function = string(&node, "name");
            break;
        }
        scope = link(&node, "scope");
    }
    Ok(())
}

fn field<'a>(node: &'a str, name: &str) -> Option<&'a str> {
    let words: Vec<Token> = tokens(node).filter(|token| !token.is_space()).collect();
    words.windows(3).find(|words| words[0].text == name && words[1].text == ":").map(|words| words[2].text)
}

fn link(node: &str, name: &str) -> Option<u32> {
    Sigil::Node.number_of(field(node, name)?)
}

/// LLVM writes a backslash twice, and other awkward bytes as `\C3`.
fn string(node: &str, name: &str) -> String {
    let mut rest = field(node, name).unwrap_or_default().trim_matches('"');
    let mut bytes = Vec::new();
    while let Some((plain, escaped)) = rest.split_once('\\') {
        let byte = escaped.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.extend(plain.bytes().chain([byte.unwrap_or(b'\\')]));
        rest = if byte.is_some() { &escaped[2..] } else { escaped.strip_prefix('\\').unwrap_or(escaped) };
    }
    bytes.extend(rest.bytes());
    String::from_utf8_lossy(&bytes).into()
}
