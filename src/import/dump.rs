//! Picks the IR out of the lines below a banner, and cuts it into functions, globals and tables.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::{Result, ensure};

use super::diagnostic::is_detail;
use super::line::{is_label, symbol};
use crate::base::limits::LOG_DUMP;
use crate::ir::references::{Sigil, references};
use crate::model::store::{Entity, EntityKind};

/// The metadata nodes in one entity of the store.
const PAGE: usize = 512;

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Outside,
    Function,
    Loop,
    /// Another line has ended a loop's dump, which has no closing line of its own.
    AfterLoop,
    Machine,
    /// What follows is other output, such as the module that `opt -S` writes.
    Past,
}

#[derive(Default)]
pub struct Dump {
    text: String,
    pieces: Vec<(Entity, Range<usize>)>,
    place: Place,
    /// Where the next piece starts. A function's comment comes before its name.
    start: usize,
    nodes: usize,
    /// Whether other output has spoilt a part of it.
    pub is_tangled: bool,
    /// The identifier of the module, if all of it is printed.
    pub module: Option<String>,
    pub triple: Option<String>,
}

impl Dump {
    pub fn clear(&mut self) {
        self.text.clear();
        *self = Self { text: std::mem::take(&mut self.text), ..Self::default() };
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn pieces(&self) -> impl Iterator<Item = (&Entity, &str)> {
        self.pieces.iter().map(|(entity, range)| (entity, &self.text[range.clone()]))
    }

    pub fn kind(&self) -> Option<EntityKind> {
        self.pieces.first().map(|(entity, _)| entity.kind)
    }

    /// Whether it stops in the middle of a function.
    pub fn is_torn(&self) -> bool {
        matches!(self.place, Place::Function | Place::Machine)
    }

    /// Whether all that a module refers to by number or by name is there. It reads all the text.
    pub fn is_closed(&self) -> bool {
        let of = |kind| self.pieces().filter(move |(entity, _)| entity.kind == kind);
        let groups: usize = of(EntityKind::Attributes).map(|(_, text)| text.lines().count()).sum();
        let symbols = self.pieces().filter(|(entity, _)| entity.is_symbol());
        let names: HashSet<&str> = symbols.map(|(entity, _)| entity.name.as_str()).collect();
        let calls = self.text.lines().filter(|line| line.starts_with("  ") && !line.contains('"'));
        calls.filter_map(symbol).all(|name| names.contains(name.as_str()))
            && self.text.lines().flat_map(references).all(|found| match found.sigil {
                Sigil::Group => found.number < groups as u64,
                Sigil::Node => found.number < self.nodes as u64,
                _ => true,
            })
    }

    /// Returns whether the line belongs to the dump.
    pub fn take(&mut self, line: &str) -> Result<bool> {
        let is_taken = match self.place {
            Place::Function => self.take_in_function(line),
            Place::Outside => self.take_outside(line),
            Place::Loop => self.take_in_loop(line),
            Place::Machine => self.take_in_machine_code(line),
            Place::AfterLoop => self.look_for_rest_of_loop(line),
            Place::Past => false,
        };
        ensure!(
            LOG_DUMP.check(self.text.len()).is_ok(),
            "{LOG_DUMP}; -filter-print-funcs makes smaller ones"
        );
        Ok(is_taken)
    }

    fn push(&mut self, line: &str) {
        self.text.push_str(line);
        self.text.push('\n');
    }

    fn extend(&mut self, line: &str) -> bool {
        self.push(line);
        self.start = self.text.len();
        self.pieces.last_mut().map(|(_, range)| range.end = self.start).is_some()
    }

    /// Starts a piece, unless the line goes on with the latest table.
    fn begin(&mut self, kind: EntityKind, name: String, line: &str) -> bool {
        let entity = Entity { kind, name };
        if entity.is_symbol() || self.pieces.last().is_none_or(|(latest, _)| *latest != entity) {
            self.pieces.push((entity, self.start..self.start));
        }
        self.extend(line)
    }

    fn take_in_function(&mut self, line: &str) -> bool {
        if line == "}" {
            self.place = Place::Outside;
        }
        (is_instruction(line) || line == "}" || is_label(line)) && self.extend(line)
    }

    fn take_in_loop(&mut self, line: &str) -> bool {
        if is_instruction(line) || is_label(line) || matches!(line, "; Loop:" | "; Exit blocks") {
            return self.extend(line);
        }
        if !line.is_empty() {
            self.place = Place::AfterLoop;
        }
        self.look_for_rest_of_loop(line)
    }

    fn look_for_rest_of_loop(&mut self, line: &str) -> bool {
        if line.starts_with("; ModuleID = ") || line.starts_with("define ") {
            self.place = Place::Past;
        }
        self.is_tangled |= line.starts_with("  %") || line.starts_with("  br ");
        false
    }

    /// Slot indexes are printed only while that analysis lives, so they are left out.
    fn take_in_machine_code(&mut self, line: &str) -> bool {
        if line.starts_with("# End machine code for function ") {
            self.place = Place::Outside;
        }
        let is_index = |index: &str| index.bytes().all(|byte| byte.is_ascii_digit() || byte == b'B');
        let line = line.split_once('\t').filter(|(index, _)| is_index(index)).map_or(line, |(_, rest)| rest);
        is_machine_code(line) && self.extend(line)
    }

    fn take_outside(&mut self, line: &str) -> bool {
        if line.starts_with("; Function Attrs: ") || line == "; Materializable" {
            self.push(line);
            return true;
        }
        if let Some(name) = line.strip_prefix("; ModuleID = '") {
            if !self.pieces.is_empty() {
                self.place = Place::Past;
                return false;
            }
            self.module = Some(name.strip_suffix('\'').unwrap_or(name).into());
            return self.begin(EntityKind::Header, String::new(), line);
        }
        let is_definition = line.starts_with("define ") && line.ends_with('{');
        if let Some(name) = symbol(line).filter(|_| is_definition || line.starts_with("declare ")) {
            self.place = if is_definition { Place::Function } else { Place::Outside };
            return self.begin(EntityKind::Function, name, line);
        }
        if self.module.is_some() {
            return self.take_in_module(line);
        }
        let machine =
            line.strip_prefix("# Machine code for function ").and_then(|rest| rest.rsplit_once(':'));
        if let Some((name, _)) = machine {
            self.place = Place::Machine;
            return self.begin(EntityKind::MachineFunction, name.into(), line);
        }
        let is_loop = self.pieces.is_empty() && matches!(line, "; Preheader:" | "; Loop:");
        if is_loop || (self.pieces.is_empty() && is_label(line) && line.contains("; preds = ")) {
            self.place = Place::Loop;
            return self.begin(EntityKind::Loop, String::new(), line);
        }
        false
    }

    fn take_in_module(&mut self, line: &str) -> bool {
        if let Some(triple) = line.strip_prefix("target triple = ") {
            self.triple = Some(triple.trim_matches('"').into());
        }
        let is_header = ["source_filename = ", "target ", "module asm "].iter().any(|s| line.starts_with(s));
        let (kind, name) = match line.as_bytes() {
            _ if is_header => (EntityKind::Header, String::new()),
            _ if !line.contains(" = ") => return false,
            [b'@', ..] => (EntityKind::Global, symbol(line).unwrap_or_default()),
            [b'%', ..] => (EntityKind::Types, String::new()),
            [b'$', ..] if line.contains(" = comdat ") => (EntityKind::Comdats, String::new()),
            [b'!', b'0'..=b'9', ..] => {
                self.nodes += 1;
                (EntityKind::Metadata, ((self.nodes - 1) / PAGE * PAGE).to_string())
            }
            [b'!', ..] => (EntityKind::NamedMetadata, String::new()),
            _ if line.starts_with("attributes #") => (EntityKind::Attributes, String::new()),
            _ => return false,
        };
        self.begin(kind, name, line)
    }
}

/// Whether `MachineFunction::print` starts a line so. A diagnostic's excerpt of the source has a margin.
fn is_machine_code(line: &str) -> bool {
    const STARTS: [&str; 11] = [
        "  ",
        "bb.",
        "; ",
        "# End ",
        "%",
        "Frame Objects:",
        "Jump Tables:",
        "Constant Pool:",
        "Function Live Ins:",
        "save",
        "restore",
    ];
    let is_known = STARTS.iter().any(|start| line.starts_with(start));
    line.is_empty() || is_known && !is_detail(line)
}

/// A diagnostic's excerpt of the source is indented too, but starts with a number or a bar.
fn is_instruction(line: &str) -> bool {
    let bytes = line.as_bytes();
    matches!(bytes, [b' ', b' ', ..])
        && matches!(bytes.trim_ascii_start(), [b'%' | b'a'..=b'z' | b'#' | b']', ..])
}
