//! Takes in each dump, and tells how much of its news is surely the work of one step.

use std::collections::HashSet;

use anyhow::Result;
use xxhash_rust::xxh3::xxh3_64;

use super::dump::Dump;
use super::entity_texts::{Author, EntityTexts};
use super::line::{Hashes, symbol};
use super::loops;
use crate::model::pipeline::UnitKind;
use crate::model::store::{Effect, Entity, EntityKind};
use crate::model::trace::{Outcome, Unit};

/// What is known of a dump besides its text.
pub struct DumpContext<'a> {
    pub unit: &'a Unit,
    /// Whether just one pass ran since the dump before.
    pub follows_one_pass: bool,
    /// Whether LLVM said that the pass changed something.
    pub is_change: bool,
    /// Whether the dump before was of the same unit, and so numbers `#N` and `!N` alike.
    pub is_same_unit: bool,
    /// Whether the pass makes machine code from IR.
    pub selects_instructions: bool,
}

pub struct DumpAttributor {
    pub texts: EntityTexts,
    /// Whether the texts are exactly the module as it is now.
    pub is_whole: bool,
    /// Whether it holds the tables of a module's dump.
    has_tables: bool,
    /// An SCC's manager erases dead functions without a word.
    pub may_lose_functions: bool,
    /// A function, and the blocks that it was seen to have since its last full dump.
    blocks: (String, HashSet<u64>),
    is_in_doubt: bool,
    /// The hash of the latest dump, which most dumps repeat.
    latest: Option<u64>,
}

fn is_numbered_table(entity: &Entity) -> bool {
    matches!(entity.kind, EntityKind::Attributes | EntityKind::Metadata | EntityKind::NamedMetadata)
}

pub fn loop_of(unit: &Unit) -> Entity {
    Entity { kind: EntityKind::Loop, name: unit.functions.concat() }
}

impl DumpAttributor {
    pub fn new(texts: EntityTexts) -> Self {
        let blocks = Default::default();
        Self {
            texts,
            is_whole: false,
            has_tables: false,
            may_lose_functions: false,
            blocks,
            is_in_doubt: false,
            latest: None,
        }
    }

    /// Changed, unchanged or unknown.
    pub fn take(&mut self, dump: &Dump, context: &DumpContext) -> Result<Outcome> {
        self.is_in_doubt = !context.follows_one_pass;
        // A filter shows only some functions of a module.
        self.is_in_doubt |= context.unit.kind == UnitKind::Module && dump.module.is_none();
        let hash = xxh3_64(dump.text().as_bytes());
        let is_repeated = self.latest.replace(hash) == Some(hash) && context.is_same_unit;
        match dump.kind() {
            _ if is_repeated => {}
            Some(EntityKind::Header) => self.take_module(dump, context)?,
            Some(EntityKind::Loop) => self.take_loop(dump.text(), context)?,
            _ => dump.pieces().try_for_each(|(entity, text)| self.take_function(entity, text, context))?,
        }
        Ok(match (self.texts.holds_change(), self.is_in_doubt) {
            (true, _) => Outcome::Changed,
            (false, true) => Outcome::Unknown,
            (false, false) => Outcome::Unchanged,
        })
    }

    /// A pass ran on the unit, and the log does not show what it left.
    pub fn lose_sight_of(&mut self, unit: &Unit) {
        (self.is_whole, self.latest) = (false, None);
        if unit.kind == UnitKind::Module {
            self.texts.doubt(|_| true);
        }
        for name in &unit.functions {
            for kind in [EntityKind::Function, EntityKind::Loop, EntityKind::MachineFunction] {
                self.texts.set_stale(&Entity { kind, name: name.clone() }, true);
            }
        }
    }

    /// Argument promotion rewrites the calls of its SCC, which its dump does not show.
    pub fn doubt_callers_of(&mut self, unit: &Unit) {
        for callee in unit.functions.iter().filter(|_| !self.is_whole) {
            let calls = |line: &str| line.starts_with(' ') && symbol(line).as_ref() == Some(callee);
            self.texts.doubt(|known| known.text.lines().any(calls));
        }
    }

    /// Other dumps number groups and metadata in their own way, so the tables would mislead.
    fn drop_tables(&mut self) -> Result<()> {
        self.is_whole = false;
        if std::mem::take(&mut self.has_tables) {
            for table in self.texts.entities(is_numbered_table) {
                self.texts.remove(&table, Author::Unseen, Effect::Bookkeeping)?;
            }
        }
        Ok(())
    }

    fn author(&mut self, is_sure: bool) -> Author {
        self.is_in_doubt |= !is_sure;
        if is_sure { Author::Step } else { Author::Unseen }
    }

    fn take_function(&mut self, entity: &Entity, text: &str, context: &DumpContext) -> Result<()> {
        self.blocks.0.clear();
        let old = self.texts.get(entity);
        let is_fresh = old.is_some_and(|old| !old.is_stale);
        let print = Hashes::of(text.lines());
        let is_alike = old.is_some_and(|old| old.print.loose == print.loose);
        // With nothing else to it, a new number is a change if the numbering cannot have moved.
        let has_new_number = is_fresh
            && context.unit.functions.len() == 1
            && (context.is_change || context.is_same_unit && old.is_some_and(|old| old.print != print));
        if is_alike && !has_new_number {
            self.texts.confirm(entity, print);
            return Ok(());
        }
        let is_made =
            old.is_none() && entity.kind == EntityKind::MachineFunction && context.selects_instructions;
        let by = self.author(is_made || (is_fresh && context.follows_one_pass));
        self.drop_tables()?;
        self.texts.write(entity, text, by, Effect::Changed, !is_alike)
    }

    fn take_loop(&mut self, text: &str, context: &DumpContext) -> Result<()> {
        let entity = loop_of(context.unit);
        let function = Entity::function(&entity.name);
        let previous = self.texts.fresh(&entity).filter(|_| context.is_same_unit);
        let is_continued = previous.is_some();
        let is_same = match previous {
            Some(old) => old.print.exact == Hashes::of(text.lines()).exact,
            None => self.has_blocks(&function, text),
        };
        if is_same && !context.is_change {
            return self.texts.write(&entity, text, Author::Unseen, Effect::Bookkeeping, false);
        }
        let earlier = self.texts.fresh(&function).filter(|_| !is_continued);
        let earlier = earlier.map(|function| loops::earlier_blocks(text, &function.text));
        let by = self.author(context.follows_one_pass && (is_continued || earlier.is_some()));
        self.drop_tables()?;
        if let Some(earlier) = earlier {
            self.texts.write(&entity, &earlier, Author::Unseen, Effect::Bookkeeping, false)?;
        }
        self.texts.set_stale(&function, true);
        self.blocks.1.extend(loops::block_prints(text));
        let effect = if by == Author::Step { Effect::Changed } else { Effect::Bookkeeping };
        self.texts.write(&entity, text, by, effect, false)
    }

    fn has_blocks(&mut self, function: &Entity, dump: &str) -> bool {
        if self.blocks.0 != function.name {
            let text = self.texts.get(function).map_or("", |known| &known.text);
            self.blocks = (function.name.clone(), loops::block_prints(text).collect());
        }
        loops::block_prints(dump).all(|block| self.blocks.1.contains(&block))
    }

    fn take_module(&mut self, dump: &Dump, context: &DumpContext) -> Result<()> {
        self.blocks.0.clear();
        let present: HashSet<&Entity> = dump.pieces().map(|(entity, _)| entity).collect();
        let is_gone = |entity: &Entity| entity.kind == EntityKind::Function && !present.contains(entity);
        let has_lost = self.may_lose_functions && self.texts.all().any(|(entity, _)| is_gone(entity));
        let is_exact = self.is_whole && context.follows_one_pass && !has_lost;
        let differs =
            |(entity, text): (&Entity, &str)| self.texts.get(entity).is_none_or(|old| old.text != text);
        let has_new_tables = dump.pieces().filter(|(entity, _)| is_numbered_table(entity)).any(differs);
        let symbols = dump.pieces().filter(|(entity, _)| entity.is_symbol());
        let order: String = symbols.flat_map(|(entity, _)| ["@", &entity.name, "\n"]).collect();
        let order = (&Entity { kind: EntityKind::Order, name: String::new() }, order.as_str());
        let mut seen = HashSet::new();
        for (entity, text) in dump.pieces().chain([order]).filter(|(entity, _)| seen.insert(*entity)) {
            let old = self.texts.get(entity);
            if let Some(old) = old.filter(|old| old.text == text) {
                self.texts.confirm(entity, old.print);
                continue;
            }
            let print = Hashes::of(text.lines());
            let is_renumbered = old.is_some_and(|old| match is_exact && !has_new_tables {
                true => old.print.exact == print.exact,
                false => old.print.loose == print.loose && entity.is_symbol(),
            });
            let has_body = old.is_some_and(|old| old.instructions > 0 && !old.is_stale);
            let (by, effect) = match (is_exact, is_renumbered) {
                (true, true) => (Author::Step, Effect::Bookkeeping),
                (true, false) => (Author::Step, Effect::Changed),
                (false, false) if entity.is_symbol() => {
                    (self.author(has_body && is_in_reach(entity, context)), Effect::Changed)
                }
                (false, _) => (Author::Unseen, Effect::Bookkeeping),
            };
            self.texts.write(entity, text, by, effect, !is_exact && by == Author::Step)?;
        }
        let is_of_module =
            |entity: &Entity| !matches!(entity.kind, EntityKind::Loop | EntityKind::MachineFunction);
        for entity in self.texts.entities(|entity| is_of_module(entity) && !seen.contains(entity)) {
            let was_there = self.texts.fresh(&entity).is_some() && !has_lost;
            let by = match context.unit.kind {
                _ if is_exact => Author::Step,
                UnitKind::Module | UnitKind::Cgscc => self.author(was_there && is_in_reach(&entity, context)),
                _ => Author::Unseen,
            };
            self.texts.remove(&entity, by, Effect::Deleted)?;
        }
        (self.is_whole, self.has_tables, self.may_lose_functions) = (true, true, false);
        Ok(())
    }
}

fn is_in_reach(entity: &Entity, DumpContext { unit, follows_one_pass, .. }: &DumpContext) -> bool {
    *follows_one_pass && (unit.kind == UnitKind::Module || unit.functions.contains(&entity.name))
}
