//! The latest text of each piece of a module of MLIR, and the edits that lead to the next.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::base::text::one_line;
use crate::import::items::edits_in_place;
use crate::ir::diff::{Diff, Mode, mix};
use crate::ir::mlir::location::{Place, outside_split, spelled};
use crate::ir::mlir::{Item, indent_of, is_function, nested_name, operation_word};
use crate::llvm::probe::mlir::{Piece, Text};
use crate::model::pipeline::UnitKind;
use crate::model::store::{Edit, Effect, Entity, EntityKind};
use crate::model::trace::Unit;

/// The identity of every operation of a log.
pub const NO_IDENTITY: u64 = u64::MAX;

/// A version that is yet to be stored.
pub struct Change {
    pub entity: Entity,
    pub effect: Effect,
    pub instructions: u32,
    pub edits: Vec<Edit>,
    /// Whether there was no such entity before.
    pub is_new: bool,
}

#[derive(Default)]
pub struct Lines {
    pub items: Vec<String>,
    /// For each item, that of its operation. Another line has one that derives from the operation around it.
    pub identities: Vec<u64>,
}

#[derive(Clone)]
pub struct Known {
    pub kind: EntityKind,
    pub lines: Arc<Lines>,
    pub children: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Module {
    /// By the entity's name.
    pub known: FxHashMap<String, Known>,
    /// The entity's name and its position among its siblings.
    pub by_key: FxHashMap<u64, (String, usize)>,
    /// The text of each location's node, and its number.
    pub locations: FxHashMap<String, u32>,
    /// For each location that the pieces number, that of its node.
    pub numbered: Vec<u32>,
    /// Whether any symbol has held others.
    pub has_nesting: bool,
}

impl Module {
    /// Returns the number by which a piece can refer to it.
    pub fn add_location(&mut self, chain: &[Place]) -> u32 {
        let (next, chain) = (self.locations.len() as u32, chain.iter().map(outside_split));
        self.numbered.push(*self.locations.entry(spelled(&chain.collect::<Vec<_>>())).or_insert(next));
        self.numbered.len() as u32 - 1
    }

    pub fn node_of(&self, location: u32) -> u32 {
        self.numbered.get(location as usize).copied().unwrap_or_default()
    }

    pub fn unit(&self, name: &str) -> Unit {
        let mut functions = Vec::new();
        let (kind, detail) = match self.known.get(name).map(|known| known.kind) {
            _ if name.is_empty() => return Unit { kind: UnitKind::Module, functions, detail: String::new() },
            Some(EntityKind::Function) => (UnitKind::Function, String::new()),
            _ => (UnitKind::Operation, name.into()),
        };
        self.visit(name, &mut |name, known| {
            functions.extend((known.kind == EntityKind::Function).then(|| name.into()))
        });
        Unit { kind, functions, detail }
    }

    /// The entity, and all that it holds.
    pub fn visit<'a>(&'a self, name: &'a str, take: &mut impl FnMut(&'a str, &'a Known)) {
        if let Some(known) = self.known.get(name) {
            take(name, known);
            known.children.iter().for_each(|child| self.visit(child, take));
        }
    }

    /// Puts the piece in the place of the entity with this name.
    pub fn take(&mut self, piece: Piece, name: &str) -> Vec<Change> {
        let (mut all, mut changes) = (Vec::new(), Vec::new());
        self.flatten(piece, name.into(), &mut all);
        let mut gone = FxHashMap::<String, EntityKind>::default();
        self.visit(name, &mut |name, known| gone.extend([(name.into(), known.kind)]));
        // A log may have dumped by itself an operation that the root has among its own lines.
        if name.is_empty() {
            gone.extend(self.known.iter().map(|(name, known)| (name.clone(), known.kind)));
        }
        for (name, new) in all {
            let old = self.known.get(&name).filter(|old| old.kind == new.kind);
            if old.is_some() {
                gone.remove(&name);
            }
            if old
                .is_none_or(|old| !Arc::ptr_eq(&old.lines, &new.lines) && old.lines.items != new.lines.items)
            {
                let operations =
                    new.lines.items.iter().skip(1).filter(|item| Item(item).location().is_some());
                changes.push(Change {
                    entity: Entity { kind: new.kind, name: name.clone() },
                    effect: Effect::Changed,
                    instructions: if new.kind == EntityKind::Global { 0 } else { operations.count() as u32 },
                    edits: edits(old.map_or(&Lines::default(), |old| &old.lines), &new.lines),
                    is_new: old.is_none(),
                });
            }
            self.known.insert(name, new);
        }
        for (name, kind) in itertools::sorted(gone) {
            if self.known.get(&name).is_some_and(|known| known.kind == kind) {
                self.known.remove(&name);
            }
            let (entity, edits) = (Entity { kind, name }, Vec::new());
            changes.push(Change { entity, effect: Effect::Deleted, instructions: 0, edits, is_new: false });
        }
        changes
    }

    fn flatten(&mut self, piece: Piece, name: String, all: &mut Vec<(String, Known)>) {
        let Piece { key, operation, symbol, text, children } = piece;
        let mut uses = FxHashMap::<&str, usize>::default();
        let names = children.iter().map(|Piece { symbol, operation, .. }| {
            let name = if symbol.is_empty() { operation.trim_start_matches("builtin.") } else { symbol };
            match uses.entry(name).and_modify(|count| *count += 1).or_insert(1) {
                1 => one_line(name).replace('\t', " "),
                count => format!("{}#{count}", one_line(name).replace('\t', " ")),
            }
        });
        let names: Vec<String> = names.collect();
        let lines = match text {
            Some(text) => Arc::new(self.lines(text, &names)),
            // It may have had another name.
            None => (self.by_key.get(&key).and_then(|(old, _)| self.known.get(old)))
                .map(|it| it.lines.clone())
                .unwrap_or_default(),
        };
        let kind = match () {
            () if name.is_empty() || symbol.is_empty() || !children.is_empty() => EntityKind::Operation,
            () if is_function(&operation) => EntityKind::Function,
            () if operation.contains("module") => EntityKind::Operation,
            () if operation.contains("global") || lines.items.len() == 1 => EntityKind::Global,
            () => EntityKind::Function,
        };
        let names: Vec<String> = names.iter().map(|own| nested_name(&name, own)).collect();
        self.has_nesting |= !name.is_empty() && !names.is_empty();
        self.by_key.entry(key).or_default().0.clone_from(&name);
        all.push((name, Known { kind, lines, children: names.clone() }));
        for (position, (child, name)) in children.into_iter().zip(names).enumerate() {
            let key = child.key;
            self.flatten(child, name, all);
            self.by_key.entry(key).or_default().1 = position;
        }
    }

    fn lines(&self, text: Text, symbols: &[String]) -> Lines {
        let (mut lines, mut symbols, mut open) =
            (Lines::default(), symbols.iter(), Vec::<(usize, u64)>::new());
        for (line, (identity, location)) in text.lines.lines().zip(text.operations) {
            let indent = indent_of(line);
            let (item, identity) = if line == "\t" {
                let item = Item::of_held_symbol(symbols.next().map_or("", String::as_str));
                let identity = xxhash_rust::xxh3::xxh3_64(item.as_bytes());
                (item, identity)
            } else if identity == 0 && location != 0 {
                (line.replace('\t', " "), mix(location.into(), 0))
            } else if identity == 0 {
                let around = open.iter_mut().rfind(|(own, _)| *own <= indent);
                let identity =
                    around.map(|(_, last)| std::mem::replace(last, mix(*last, 1))).unwrap_or_default();
                (line.replace('\t', " "), mix(identity, 0))
            } else {
                open.truncate(open.partition_point(|(own, _)| *own < indent));
                open.push((indent, identity));
                (Item::of_operation(line, self.node_of(location)), identity)
            };
            lines.items.push(item);
            lines.identities.push(identity);
        }
        lines
    }
}

fn edits(old: &Lines, new: &Lines) -> Vec<Edit> {
    let mut partners = vec![None; new.items.len()];
    if new.identities.first() == Some(&NO_IDENTITY) && !old.items.is_empty() {
        let [before, after] =
            [old, new].map(|lines| lines.items.iter().flat_map(|item| [Item(item).text(), "\n"]).collect());
        for (from, to) in Diff::new(before, after, Mode::Exact)
            .pairs()
            .iter()
            .filter_map(|pair| pair.before.zip(pair.after))
        {
            partners[to] =
                (operation_word(&old.items[from]) == operation_word(&new.items[to])).then_some(from);
        }
    } else {
        let mut places: FxHashMap<u64, usize> = old.identities.iter().copied().zip(0..).collect();
        partners = new.identities.iter().map(|identity| places.remove(identity)).collect();
    }
    edits_in_place(&old.items, &new.items, &partners)
}
