//! Replays the versions of a run's functions in order, and tells what each adds, removes and rewrites.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;

use crate::analysis::blame::moved_between_blocks;
use crate::analysis::locations::{Location, Locations};
use crate::base::limits;
use crate::ir::instruction::Instruction;
use crate::model::store::{Edit, Effect, IrStore, Version};

const DAMAGED: &str = "the trace's IR is damaged";

#[derive(Default)]
pub struct Item {
    pub text: Box<str>,
    pub location: Option<Arc<Location>>,
}

impl Item {
    pub fn instruction(&self) -> Instruction<'_> {
        Instruction(&self.text)
    }

    pub fn own(&self) -> Option<&Location> {
        self.location.as_ref()?.own()
    }
}

/// A version copies indices, which is much faster than copying shared text.
#[derive(Default)]
struct Function {
    items: Vec<Item>,
    order: Vec<u32>,
    unused: Vec<u32>,
}

/// Items that follow each other before and after.
struct Stretch {
    old: usize,
    new: usize,
    length: usize,
}

pub struct Change<'a> {
    pub function: &'a str,
    pub number: u32,
    pub version: &'a Version,
    pub added: Vec<&'a Item>,
    pub removed: Vec<&'a Item>,
    /// Before and after.
    pub rewritten: Vec<(&'a Item, &'a Item)>,
    items: &'a [Item],
    old: &'a [u32],
    new: &'a [u32],
    stretches: Vec<Stretch>,
}

impl<'a> Change<'a> {
    pub fn old_items(&self) -> impl Iterator<Item = &'a Item> + use<'a> {
        let items = self.items;
        self.old.iter().map(move |&index| &items[index as usize])
    }

    pub fn new_items(&self) -> impl Iterator<Item = &'a Item> + use<'a> {
        let items = self.items;
        self.new.iter().map(move |&index| &items[index as usize])
    }

    /// The new texts, whether added or rewritten.
    pub fn gained(&self) -> impl Iterator<Item = &'a Item> {
        self.added.iter().copied().chain(self.rewritten.iter().map(|pair| pair.1))
    }

    pub fn lost(&self) -> impl Iterator<Item = &'a Item> {
        self.removed.iter().copied().chain(self.rewritten.iter().map(|pair| pair.0))
    }

    /// The instructions that are in another block now, as they were. A move often takes their location.
    pub fn moved(&self) -> Vec<&'a Item> {
        if self.stretches.is_sorted_by_key(|stretch| stretch.old) {
            return Vec::new();
        }
        let mut parents = vec![None; self.new.len()];
        for Stretch { old, new, length } in &self.stretches {
            (0..*length).for_each(|offset| parents[new + offset] = Some(old + offset));
        }
        let old: Vec<&str> = self.old_items().map(|item| &*item.text).collect();
        let new: Vec<&str> = self.new_items().map(|item| &*item.text).collect();
        let flags = moved_between_blocks(&old, &new, &parents);
        let moved =
            parents.into_iter().zip(flags).filter_map(|(parent, has_moved)| parent.filter(|_| has_moved));
        moved.map(|parent| &self.items[self.old[parent] as usize]).collect()
    }

    /// Whether the whole body goes. The inliner leaves an `unreachable` of a callee that it is done with.
    pub fn drops_body(&self, is_inliner: bool) -> bool {
        let is_emptied = || self.added.iter().any(|item| item.instruction().opcode() == "unreachable");
        self.version.instructions == 0 || is_inliner && self.version.instructions == 1 && is_emptied()
    }

    pub fn is_news(&self) -> bool {
        self.version.effect != Effect::Bookkeeping
    }
}

#[derive(Default)]
pub struct Replay {
    /// By entity.
    functions: FxHashMap<u32, Function>,
}

impl Replay {
    /// Empty for a function that is gone.
    pub fn items(&self, entity: u32) -> Vec<&Item> {
        let Some(function) = self.functions.get(&entity) else { return Vec::new() };
        function.order.iter().map(|&index| &function.items[index as usize]).collect()
    }

    /// Applies a version. The change stays valid until the function's next one.
    pub fn apply<'a>(
        &'a mut self,
        store: &'a IrStore,
        (number, version): (u32, &'a Version),
        old: &'a mut Vec<u32>,
        locations: &mut Locations,
    ) -> Result<Change<'a>> {
        let entity = &store.entities()[version.entity as usize];
        let Function { items, order, unused } = self.functions.entry(version.entity).or_default();
        std::mem::swap(old, order);
        order.clear();
        let (mut stretches, mut added, mut rewritten, mut former) =
            (Vec::new(), Vec::new(), Vec::new(), None);
        for edit in store.history_at(version.entity).edits(number)? {
            match edit {
                Edit::Keep { start, count: 0 } => former = Some(start as usize),
                Edit::Keep { start, count } => {
                    let (start, length) = (start as usize, count as usize);
                    stretches.push(Stretch { old: start, new: order.len(), length });
                    order.extend_from_slice(old.get(start..start + length).context(DAMAGED)?);
                }
                Edit::Add(text) => {
                    let node = Instruction(&text).location().filter(|_| text.starts_with(' '));
                    let location = node.map(|number| locations.numbered(number)).transpose()?.flatten();
                    let index = unused.pop().unwrap_or_else(|| {
                        items.push(Item::default());
                        items.len() as u32 - 1
                    });
                    items[index as usize] = Item { text: text.into(), location };
                    match former.take() {
                        Some(start) => {
                            ensure!(start < old.len(), DAMAGED);
                            stretches.push(Stretch { old: start, new: order.len(), length: 1 });
                            rewritten.push((old[start], index));
                        }
                        None => added.push(index),
                    }
                    order.push(index);
                }
            }
            limits::ENTITY_LINES.check(order.len())?;
        }
        let removed = left_out(old, &stretches);
        unused.extend(removed.iter().chain(rewritten.iter().map(|pair| &pair.0)));
        let items = &*items;
        let item = |index: u32| &items[index as usize];
        Ok(Change {
            function: &entity.name,
            number,
            version,
            added: added.into_iter().map(item).collect(),
            removed: removed.into_iter().map(item).collect(),
            rewritten: rewritten.into_iter().map(|(before, after)| (item(before), item(after))).collect(),
            items,
            old,
            new: order,
            stretches,
        })
    }

    pub fn forget(&mut self, entity: u32) {
        self.functions.remove(&entity);
    }
}

fn left_out(old: &[u32], stretches: &[Stretch]) -> Vec<u32> {
    let mut kept: Vec<(usize, usize)> = stretches.iter().map(|it| (it.old, it.old + it.length)).collect();
    kept.sort_unstable();
    let (mut removed, mut next) = (Vec::new(), 0);
    for (start, end) in kept.into_iter().chain([(old.len(), old.len())]) {
        removed.extend_from_slice(&old[next.min(start)..start]);
        next = next.max(end);
    }
    removed
}
