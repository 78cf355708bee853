//! What `#3`, `!12` and `@0` stand for at one moment of a run.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use crate::ir::side::Side;
use crate::model::store::{Entity, EntityKind, IrStore};
use crate::model::trace::StepRef;

/// The metadata nodes in one entity of the store.
const PAGE: u32 = 512;

pub struct Tables<'a> {
    store: &'a IrStore,
    moment: u32,
    read: HashMap<Entity, Arc<Vec<Arc<str>>>>,
}

impl<'a> Tables<'a> {
    pub fn new(store: &'a IrStore, moment: u32) -> Self {
        Self { store, moment, read: HashMap::new() }
    }

    pub fn at(step: StepRef<'a>, side: Side) -> Self {
        Self::new(&step.run.ir, side.moment(&step.versions))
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
        Ok(entry.and_then(|entry| Some(definition(entry)?.strip_prefix("{ ")?.strip_suffix(" }")?.into())))
    }

    /// `distinct !{!12, !13}`.
    pub fn node(&mut self, number: u32) -> Result<Option<String>> {
        let page = self.items(EntityKind::Metadata, (number - number % PAGE).to_string())?;
        Ok(page.get((number % PAGE) as usize).and_then(|entry| definition(entry)).map(Into::into))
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

fn definition(entry: &str) -> Option<&str> {
    Some(entry.split_once(" = ")?.1)
}
