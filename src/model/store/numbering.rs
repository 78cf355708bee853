//! Turns stored items into LLVM's text: lasting numbers become LLVM's, and labels get its layout.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;

use anyhow::Result;

use super::{EntityKind, IrStore};
use crate::base::limits;
use crate::ir::escapes::plain_name;
use crate::ir::mlir::Item;
use crate::ir::references::{Reference, Sigil, references};

/// The column at which LLVM lists a block's predecessors.
const PREDECESSOR_COLUMN: usize = 50;

/// From lasting numbers to LLVM's.
type Slots = HashMap<u64, usize>;

/// LLVM numbers unnamed arguments, blocks and results in the order in which they are defined.
fn local_slots(items: &[impl AsRef<str>]) -> Slots {
    let mut slots = Slots::new();
    for (index, item) in items.iter().map(AsRef::as_ref).enumerate() {
        if index > 0 && !item.trim_start().starts_with("%#") {
            continue;
        }
        let is_definition =
            |reference: &Reference| index == 0 || item[..reference.start].trim_start().is_empty();
        for reference in Sigil::LastingLocal.find(item).take_while(is_definition) {
            let next = slots.len();
            slots.entry(reference.number).or_insert(next);
        }
    }
    slots
}

/// A module's unnamed globals at one moment.
#[derive(Default)]
pub struct UnnamedGlobals {
    /// The store's names for `@0`, `@1` and so on, which last through the run.
    pub names: Vec<String>,
    slots: Slots,
}

/// Numbers the values of a module as it is at one moment.
pub(super) struct Numbering<'a> {
    store: &'a IrStore,
    moment: u32,
    globals: Option<Arc<UnnamedGlobals>>,
    /// The locals of the functions that `blockaddress` constants name.
    foreign: HashMap<String, Slots>,
}

impl<'a> Numbering<'a> {
    pub fn new(store: &'a IrStore, moment: u32) -> Self {
        Self { store, moment, globals: None, foreign: HashMap::new() }
    }

    /// Appends the entity's text, which ends with a newline.
    pub fn write(&mut self, kind: EntityKind, items: &[Arc<str>], out: &mut String) -> Result<()> {
        let is_function = kind == EntityKind::Function;
        let locals = if is_function { local_slots(items) } else { Slots::new() };
        for (index, item) in items.iter().enumerate() {
            if is_function && index > 0 && item.starts_with('%') {
                self.write_label(item, index == 1, &locals, out)?;
            } else {
                match kind {
                    EntityKind::MachineFunction | EntityKind::Assembly => out.push_str(item),
                    _ => self.write_item(item, &locals, out)?,
                }
                out.push('\n');
            }
        }
        Ok(limits::MODULE.check(out.len())?)
    }

    /// A label is stored as `%name:`, then a tab and its comment.
    fn write_label(&mut self, item: &str, is_entry: bool, locals: &Slots, out: &mut String) -> Result<()> {
        if is_entry && item.starts_with("%#") {
            return Ok(());
        }
        let mut text = String::new();
        self.write_item(item, locals, &mut text)?;
        match text[1..].split_once('\t') {
            Some((label, comment)) => writeln!(out, "\n{label:<0$} {comment}", PREDECESSOR_COLUMN - 1)?,
            None => writeln!(out, "{}", &text[1..])?,
        }
        Ok(())
    }

    fn write_item(&mut self, item: &str, locals: &Slots, out: &mut String) -> Result<()> {
        let mut written = 0;
        for Reference { sigil, number, start, end } in references(item) {
            let slot = match sigil {
                Sigil::LastingLocal => match addressed_function(&item[..start]) {
                    Some(function) => self.foreign_slots(&function)?.get(&number),
                    None => locals.get(&number),
                },
                Sigil::LastingGlobal => self.global_slots()?.get(&number),
                Sigil::Local | Sigil::Global | Sigil::Group | Sigil::Node => continue,
            };
            out.push_str(&item[written..=start]);
            match slot {
                Some(slot) => write!(out, "{slot}")?,
                None => out.push_str("<badref>"),
            }
            written = end;
        }
        out.push_str(&item[written..]);
        Ok(())
    }

    fn global_slots(&mut self) -> Result<&Slots> {
        if self.globals.is_none() {
            self.globals = Some(self.store.unnamed_globals(self.moment)?);
        }
        Ok(&self.globals.get_or_insert_default().slots)
    }

    fn foreign_slots(&mut self, function: &str) -> Result<&Slots> {
        if !self.foreign.contains_key(function) {
            let version = self
                .store
                .find(EntityKind::Function, function)
                .and_then(|at| self.store.latest(at, self.moment));
            let items = version.map(|version| self.store.items(version)).transpose()?;
            self.foreign.insert(function.into(), local_slots(&items.unwrap_or_default()));
        }
        Ok(&self.foreign[function])
    }
}

/// The function `f`, if `before` ends with `blockaddress(@f, `.
fn addressed_function(before: &str) -> Option<std::borrow::Cow<'_, str>> {
    let text = before.strip_suffix(", ")?;
    let (opening, name) = text.split_at(text.rfind('@')?);
    (opening.ends_with("blockaddress(") && !name.contains(')')).then(|| plain_name(name))
}

impl IrStore {
    /// The entity once `moment` versions exist.
    pub(super) fn text(&self, entity: u32, moment: u32) -> Result<Option<String>> {
        let Some(version) = self.latest(entity, moment) else {
            return Ok(None);
        };
        if self.is_mlir() {
            return Ok(Some(
                self.items(version)?.iter().flat_map(|item| [Item(item).text(), "\n"]).collect(),
            ));
        }
        let mut text = String::new();
        Numbering::new(self, moment).write(self.entity(entity).kind, &self.items(version)?, &mut text)?;
        Ok(Some(text))
    }

    /// Some pieces of a function's `items` as LLVM prints them.
    pub fn printed(&self, pieces: &[&str], items: &[&str], moment: u32) -> Result<Vec<String>> {
        let (mut numbering, locals) = (Numbering::new(self, moment), local_slots(items));
        let print = |piece: &&str| {
            let mut text = String::new();
            numbering.write_item(piece, &locals, &mut text).map(|()| text)
        };
        pieces.iter().map(print).collect()
    }

    pub fn unnamed_globals(&self, moment: u32) -> Result<Arc<UnnamedGlobals>> {
        let order = self.find(EntityKind::Order, "").and_then(|entity| self.latest(entity, moment));
        let Some(version) = order else { return Ok(Arc::default()) };
        self.cache.unnamed_globals(version, || {
            let order = self.items(version)?;
            let names: Vec<String> =
                order.iter().filter(|name| name.starts_with("@#")).map(|name| name[1..].into()).collect();
            let slots = names.iter().filter_map(|name| name[1..].parse().ok()).zip(0..).collect();
            Ok(UnnamedGlobals { names, slots })
        })
    }

    /// The items of an entity of which a module has only one.
    pub(super) fn table(&self, kind: EntityKind, moment: u32) -> Result<super::rebuild::Items> {
        let version = self.find(kind, "").and_then(|entity| self.latest(entity, moment));
        Ok(version.map(|version| self.items(version)).transpose()?.unwrap_or_default())
    }
}
