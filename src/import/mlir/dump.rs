//! One dump of MLIR: its banner, and its text as the probe would have sent it.

use std::collections::HashMap;

use super::module::{Module, NO_IDENTITY};
use crate::base::limits::PIPELINE_DEPTH;
use crate::ir::escapes::plain_name;
use crate::ir::mlir::location::{chain, without_locations};
use crate::ir::mlir::{indent_of, is_function, is_mlir, operation_word};
use crate::ir::{Class, tokens};
use crate::llvm::probe::mlir::{Piece, Text};

/// An alias for more stays as it is. Those of debug info nest, and double at each level.
const LONGEST_ALIAS: usize = 4096;

pub struct Banner {
    pub is_before: bool,
    pub has_failed: bool,
    pub class: String,
    /// As pipeline text has it.
    pub text: String,
    /// The operation's name and its symbol, where the dump is of the whole module.
    pub unit: Option<(String, String)>,
}

impl Banner {
    /// Up to MLIR 22 it has `CSE (cse)`, and later `CSEPass: cse{options}`.
    pub fn parse(line: &str) -> Option<Self> {
        let body = line.strip_prefix("// -----// IR Dump ")?.trim_end().strip_suffix(" //----- //")?;
        let (side, rest) = body.split_once(' ')?;
        let (rest, unit) = match rest
            .rsplit_once(" ('")
            .and_then(|(rest, unit)| Some((rest, unit.split_once("' operation")?)))
        {
            Some((rest, (operation, symbol))) => {
                let symbol = symbol.strip_suffix(')').unwrap_or(symbol).trim_start_matches(": @");
                (rest, Some((operation.into(), symbol.into())))
            }
            None => (rest, None),
        };
        let described = rest.split_once(": ").or_else(|| rest.strip_suffix(')')?.rsplit_once(" ("));
        let (class, text) = described.unwrap_or((rest.trim_end_matches(':'), ""));
        let (has_failed, class) = (class.ends_with(" Failed"), class.trim_end_matches(" Failed"));
        let text = if text.trim().is_empty() { format!("unknown<{class}>") } else { text.into() };
        Some(Self { is_before: side == "Before", has_failed, class: class.into(), text, unit })
    }
}

#[derive(Default)]
pub struct Dump {
    lines: Vec<String>,
    aliases: HashMap<String, String>,
    /// Whether the operation has come to its end.
    pub is_closed: bool,
}

impl Dump {
    /// Returns whether the line is a part of it.
    pub fn take(&mut self, line: &str) -> bool {
        if let Some((name, value)) = line.split_once(" = ").filter(|_| line.starts_with(['#', '!'])) {
            self.aliases.insert(name.into(), value.into());
        } else if !self.is_closed
            && if self.lines.is_empty() { is_mlir(line) } else { line.starts_with([' ', '}', '^']) }
        {
            self.is_closed = !line.starts_with([' ', '^']) && !line.ends_with('{');
            self.lines.push(line.into());
        } else {
            return line.is_empty();
        }
        true
    }

    /// A module is printed with aliases, and a function without. So all are spelled out.
    fn spelled_out(&self, text: &str, known: &mut HashMap<String, String>, depth: usize) -> String {
        if self.aliases.is_empty() || !text.contains(['#', '!']) {
            return text.into();
        }
        let mut spelled = String::new();
        for (index, part) in text.split_inclusive('"').enumerate() {
            let mut rest = part;
            while let Some(start) = rest.find(['#', '!']).filter(|_| index % 2 == 0) {
                let length = rest[start + 1..]
                    .bytes()
                    .take_while(|byte| byte.is_ascii_alphanumeric() || b"_.$-".contains(byte))
                    .count();
                let name = &rest[start..=start + length];
                if let Some(value) = self
                    .aliases
                    .get(name)
                    .filter(|_| !known.contains_key(name) && PIPELINE_DEPTH.check(depth).is_ok())
                {
                    known.insert(name.into(), name.into());
                    let value = self.spelled_out(value, known, depth + 1);
                    known.extend((value.len() <= LONGEST_ALIAS).then(|| (name.into(), value)));
                }
                spelled.extend([&rest[..start], known.get(name).map_or(name, String::as_str)]);
                rest = &rest[start + name.len()..];
            }
            spelled += rest;
        }
        spelled
    }

    pub fn piece(&self, module: &mut Module) -> Piece {
        let (mut known, mut numbers) = (HashMap::new(), HashMap::new());
        module.numbered.clear();
        let unknown = module.add_location(&[]);
        let (mut lines, mut open) = (Vec::<Line>::new(), Vec::<usize>::new());
        for line in &self.lines {
            let (bare, location) = without_locations(line);
            let text = self.spelled_out(&bare, &mut known, 0);
            let is_operation = is_mlir(&text) || operation_word(&text).is_some() && !text.ends_with('{');
            // An operation with regions has its location behind the last.
            let owner = if text.trim_start().starts_with('}') {
                open.pop()
            } else {
                is_operation.then_some(lines.len())
            };
            open.extend(text.ends_with('{').then(|| owner.unwrap_or(lines.len())));
            let ends_operation = !text.ends_with('{');
            lines.push(Line { text, location: is_operation.then_some(unknown) });
            if let Some((owner, location)) = owner.zip(location).filter(|_| ends_operation) {
                let number = || module.add_location(&chain(&self.spelled_out(location, &mut known, 0)));
                lines[owner].location = Some(*numbers.entry(location).or_insert_with(number));
            }
        }
        piece_of(&lines, 0)
    }
}

struct Line {
    text: String,
    /// Only an operation has one.
    location: Option<u32>,
}

/// `func.func private @f`, or in the generic form `sym_name = "f"`.
fn symbol_of(line: &str) -> String {
    let generic = line.split_once("sym_name = \"").and_then(|(_, rest)| rest.split('"').next());
    let mut words = tokens(line).filter(|token| !token.is_space());
    let custom = words.find(|token| {
        matches!(token.class, Class::Global | Class::Local)
            || token.text == "("
            || token.text == "="
            || token.text == "{"
    });
    let custom =
        custom.filter(|token| token.class == Class::Global).map(|token| plain_name(token.text).into());
    custom.or(generic.map(String::from)).unwrap_or_default()
}

fn piece_of(lines: &[Line], depth: usize) -> Piece {
    let Some(first) = lines.first() else { return Piece::default() };
    let (indent, word) = (indent_of(&first.text), operation_word(&first.text).unwrap_or_default());
    let operation = if word == "module" { "builtin.module" } else { word };
    let may_hold = !is_function(operation) && PIPELINE_DEPTH.check(depth + 1).is_ok();
    let (mut text, mut children, mut at) = (Text::default(), Vec::new(), 0);
    while let Some(Line { text: line, location }) = lines.get(at) {
        let is_held = may_hold
            && location.is_some()
            && indent_of(line) == indent + 2
            && !line[indent + 2..].starts_with('%');
        if is_held
            && (operation_word(line).is_some_and(|word| word.ends_with("module"))
                || !symbol_of(line).is_empty())
        {
            let inside = |next: &&Line| {
                indent_of(&next.text) > indent + 2
                    || next.text.get(indent + 2..).is_some_and(|it| it.starts_with(['}', '^']))
            };
            let length = 1 + lines[at + 1..].iter().take_while(inside).count();
            children.push(piece_of(&lines[at..at + length], depth + 1));
            text.lines += "\t\n";
            text.operations.push((0, 0));
            at += length;
        } else {
            text.lines.extend([&line[indent.min(indent_of(line))..], "\n"]);
            text.operations.push(location.map_or((0, 0), |number| (NO_IDENTITY, number)));
            at += 1;
        }
    }
    Piece { key: 0, operation: operation.into(), symbol: symbol_of(&first.text), text: Some(text), children }
}
