//! What `#3`, `!12` and `@0` stand for at one moment of a run.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use anyhow::Result;
use rustc_hash::FxHashMap;

use crate::ir::attributes::{Attributes, group_contents};
use crate::ir::instruction::Instruction;
use crate::ir::metadata::{LoopHint, Node, node_definition};
use crate::ir::module::definition;
use crate::model::store::{Entity, EntityKind, IrStore, Items};

/// The metadata nodes in one entity of the store.
pub const PAGE: u32 = 512;

pub struct Tables<'a> {
    store: &'a IrStore,
    moment: u32,
    read: HashMap<Entity, Items>,
    /// By the number of their first node.
    pages: FxHashMap<u32, Items>,
}

impl<'a> Tables<'a> {
    pub fn new(store: &'a IrStore, moment: u32) -> Self {
        Self { store, moment, read: HashMap::new(), pages: FxHashMap::default() }
    }

    fn items(&mut self, kind: EntityKind, name: String) -> Result<&[Arc<str>]> {
        let entity = Entity { kind, name };
        if !self.read.contains_key(&entity) {
            self.read.insert(entity.clone(), self.store.history(&entity).items(self.moment)?);
        }
        Ok(&self.read[&entity])
    }

    /// `nounwind "a"="b"`.
    pub fn group(&mut self, number: u32) -> Result<Option<String>> {
        let entry = self.items(EntityKind::Attributes, String::new())?.get(number as usize);
        Ok(entry.and_then(|entry| group_contents(entry)).map(Into::into))
    }

    /// Those of a call, or of a function's header.
    pub fn attributes(&mut self, item: &str) -> Result<Attributes> {
        let group = Instruction(item).group().map(|number| self.group(number)).transpose()?;
        Ok(Attributes(group.flatten().unwrap_or_default()))
    }

    /// Whether a loop's list of hints has this one.
    pub fn has_hint(&mut self, hints: u32, wanted: LoopHint) -> Result<bool> {
        for hint in Node::new(&self.node(hints)?.unwrap_or_default()).links() {
            if self.node_text(hint)?.is_some_and(|text| wanted.is(text)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `distinct !{!12, !13}`.
    pub fn node(&mut self, number: u32) -> Result<Option<String>> {
        Ok(self.node_text(number)?.map(Into::into))
    }

    pub fn node_text(&mut self, number: u32) -> Result<Option<&str>> {
        let page = match self.pages.entry(number - number % PAGE) {
            Entry::Occupied(read) => read.into_mut(),
            Entry::Vacant(unread) => {
                let entity = Entity { kind: EntityKind::Metadata, name: unread.key().to_string() };
                unread.insert(self.store.history(&entity).items(self.moment)?)
            }
        };
        Ok(page.get((number % PAGE) as usize).and_then(|entry| node_definition(entry)))
    }

    /// The store's name for `@0`, `@1` and so on, which lasts through the run.
    pub fn unnamed_global(&self, number: u32) -> Result<Option<String>> {
        Ok(self.store.unnamed_globals(self.moment)?.names.get(number as usize).cloned())
    }

    /// `private constant i32 7`.
    pub fn global(&mut self, name: &str) -> Result<Option<String>> {
        let items = self.items(EntityKind::Global, name.into())?;
        Ok(items.first().and_then(|item| definition(item)).map(Into::into))
    }
}
